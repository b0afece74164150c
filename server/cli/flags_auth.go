package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/roomlog/roomlog/auth"
)

type authFlags struct {
	JWTSecret         string   `name:"jwt-secret" placeholder:"SECRET" help:"The secret of HS256 tokens, 32 bytes or more (default: with SQLite, one made at the first start and kept under --data)."`
	JWTPreviousSecret []string `name:"jwt-previous-secret" sep:"none" placeholder:"SECRET" help:"Another secret whose tokens are accepted, for rotation. Repeatable."`
	JWKSURL           string   `name:"jwks-url" placeholder:"URL" help:"Where an identity provider publishes its keys for RS256, ES256 and EdDSA tokens."`
	JWTIssuer         string   `name:"jwt-issuer" placeholder:"ISS" help:"The iss that those tokens must have."`
	JWTAudience       string   `name:"jwt-audience" placeholder:"AUD" help:"An aud that those tokens must have."`
	Anonymous         string   `placeholder:"JSON" help:"Claims for requests that carry no token. In rooms they can only read (default: such requests are refused)."`
}

// config checks the flags. It lacks the secret under --data, if one is to be used.
func (f authFlags) config(clustered bool) (config auth.Config, err error) {
	config = auth.Config{JWKSURL: f.JWKSURL, Issuer: f.JWTIssuer, Audience: f.JWTAudience}
	if clustered && f.JWTSecret == "" && f.JWKSURL == "" {
		return config, errors.New(`with PostgreSQL every node needs the same secret, so none is made up: pass --jwt-secret (from "openssl rand -hex 32") or --jwks-url`)
	}
	if f.JWKSURL == "" && (f.JWTIssuer != "" || f.JWTAudience != "") {
		return config, errors.New("--jwt-issuer and --jwt-audience apply only to an identity provider's tokens: pass --jwks-url too")
	}
	for _, secret := range append([]string{f.JWTSecret}, f.JWTPreviousSecret...) {
		if secret == "" {
			continue
		}
		if err := auth.CheckSecret([]byte(secret)); err != nil {
			return config, fmt.Errorf(`%w: give --jwt-secret the output of "openssl rand -hex 32"`, err)
		}
		config.Secrets = append(config.Secrets, []byte(secret))
	}
	if f.Anonymous != "" {
		if config.Anonymous, err = auth.ParseAnonymous([]byte(f.Anonymous)); err != nil {
			return config, fmt.Errorf("--anonymous: %w", err)
		}
	}
	return config, nil
}

// newVerifier refreshes an identity provider's keys until ctx ends.
func newVerifier(ctx context.Context, config auth.Config, log *slog.Logger) (*auth.Verifier, error) {
	config.Logger = log
	verifier, err := auth.NewVerifier(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("%w: check --jwks-url", err)
	}
	return verifier, nil
}
