package cli

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/roomlog/roomlog/auth"
)

var errHeld = errors.New("in use by another roomlog process")

// lockPath locks a file until release is called or the process dies.
func lockPath(path string) (release func() error, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if held, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !held {
		return nil, errHeld
	}
	return lock.Unlock, nil
}

// keptSecret returns the secret in a data folder that the caller holds, and makes
// it if there is none.
func keptSecret(folder string) ([]byte, error) {
	secret, err := readSecret(folder)
	if errors.Is(err, errNoSecret) {
		return makeSecret(folder)
	} else if err != nil {
		return nil, err
	}
	if err := auth.CheckSecret(secret); err != nil {
		return nil, fmt.Errorf("%w: put a longer one in %s, or delete that file to have one made", err, filepath.Join(folder, secretFile))
	}
	return secret, nil
}

// makeSecret leaves the whole secret or none, even in a crash.
func makeSecret(folder string) ([]byte, error) {
	random := make([]byte, 32)
	_, _ = rand.Read(random) // It never fails.
	secret := hex.AppendEncode(nil, random)

	file, err := os.CreateTemp(folder, secretFile+"-*") // with mode 0600
	if err == nil {
		defer os.Remove(file.Name())
		_, err = fmt.Fprintf(file, "%s\n", secret)
		err = errors.Join(err, file.Sync(), file.Close())
	}
	if err == nil {
		err = os.Rename(file.Name(), filepath.Join(folder, secretFile))
	}
	if err != nil {
		return nil, fmt.Errorf("can't save a JWT secret (%w): choose another --data, or pass --jwt-secret", err)
	}
	if parent, err := os.Open(folder); err == nil {
		_ = parent.Sync() // Windows can't sync a folder.
		_ = parent.Close()
	}
	return secret, nil
}
