package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	defaultData = "./data"
	secretFile  = "jwt-secret"
)

var errNoSecret = errors.New("no JWT secret")

// secretFlags tell a command that signs tokens where the server's secret is.
type secretFlags struct {
	Data      string `default:"./data" placeholder:"DIR" help:"The server's data folder, which holds the secret that it made (default: ${default})."`
	JWTSecret string `name:"jwt-secret" placeholder:"SECRET" help:"The server's secret, if it was given one."`
}

func (f secretFlags) secret() ([]byte, error) {
	if f.JWTSecret != "" {
		return []byte(f.JWTSecret), nil
	}
	return readSecret(f.Data)
}

func readSecret(folder string) ([]byte, error) {
	secret, err := os.ReadFile(filepath.Join(folder, secretFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w in %s", errNoSecret, folder)
	} else if err != nil {
		return nil, fmt.Errorf("read the JWT secret: %w", err)
	}
	// The same bytes as $(cat jwt-secret) gives, however an editor ended the line.
	return bytes.TrimRight(secret, "\r\n"), nil
}
