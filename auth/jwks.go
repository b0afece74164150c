package auth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"golang.org/x/time/rate"
)

const (
	jwksTimeout = 5 * time.Second
	// jwksRefreshInterval bounds how long a withdrawn key keeps working.
	jwksRefreshInterval = 10 * time.Minute
	// jwksUnknownKeyInterval keeps made-up key ids from flooding the provider.
	jwksUnknownKeyInterval = 10 * time.Second
)

// fetchKeySet loads the key set, and keeps it fresh until ctx ends.
func fetchKeySet(ctx context.Context, address string, log *slog.Logger) (keyfunc.Keyfunc, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the JWKS URL must begin with https:// or http://")
	}
	// Credentials and the query stay out of messages.
	shown := parsed.Scheme + "://" + parsed.Host + parsed.EscapedPath()

	keys, err := keyfunc.NewDefaultOverrideCtx(ctx, []string{address}, keyfunc.Override{
		NoErrorReturnFirstHTTPReq: new(false),
		HTTPTimeout:               jwksTimeout,
		RateLimitWaitMax:          jwksTimeout,
		RefreshInterval:           jwksRefreshInterval,
		RefreshUnknownKID:         rate.NewLimiter(rate.Every(jwksUnknownKeyInterval), 1),
		RefreshErrorHandlerFunc: func(string) func(context.Context, error) {
			return func(_ context.Context, err error) {
				if !errors.Is(err, context.Canceled) {
					log.Warn("can't refresh the JWKS, so the last keys stay in use", "url", shown, "error", fetchCause(err))
				}
			}
		},
	})
	if err != nil {
		return nil, fmt.Errorf("fetch the JWKS at %s: %w", shown, fetchCause(err))
	}
	if set, err := keys.VerificationKeySet(ctx); err != nil || len(set.Keys) == 0 {
		return nil, fmt.Errorf("the JWKS at %s holds no keys", shown)
	}
	return keys, nil
}

// fetchCause strips the wrappings of keyfunc and net/http, which repeat the URL.
func fetchCause(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	if joined, ok := errors.Unwrap(err).(interface{ Unwrap() []error }); ok {
		if cause := errors.Unwrap(joined.Unwrap()[0]); cause != nil {
			return cause
		}
	}
	return err
}
