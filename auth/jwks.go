package auth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
)

const (
	jwksTimeout = 5 * time.Second
	// jwksRefreshInterval bounds how long a withdrawn key keeps working.
	jwksRefreshInterval = 10 * time.Minute
	// jwksPause between two fetches keeps made-up key ids from flooding the provider.
	jwksPause = 2 * time.Second
)

// A keySet is an identity provider's public keys.
//
// The library could refresh them too, but it reports a key as unknown when its
// fetch fails or is held back. A client with a good token would then give up.
type keySet struct {
	address string
	shown   string // without the credentials and the query
	keys    atomic.Pointer[keyfunc.Keyfunc]

	next    atomic.Pointer[fetch] // which has not begun
	wanted  chan struct{}
	stopped <-chan struct{}
}

// A fetch is shared by all the tokens that wait for it.
type fetch struct {
	done chan struct{}
	err  error
}

// openKeySet loads the keys, and keeps them fresh until ctx ends.
func openKeySet(ctx context.Context, address string, log *slog.Logger) (*keySet, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the JWKS URL must begin with https:// or http://")
	}
	k := &keySet{
		address: address, shown: parsed.Scheme + "://" + parsed.Host + parsed.EscapedPath(),
		wanted: make(chan struct{}, 1), stopped: ctx.Done(),
	}
	if err := k.load(ctx); err != nil {
		return nil, err
	}
	k.next.Store(&fetch{done: make(chan struct{})})
	go k.refresh(ctx, log)
	return k, nil
}

// keyFor calls a key unknown only if a fetch that began after the call lacks it.
func (k *keySet) keyFor(ctx context.Context, token *jwt.Token) (any, error) {
	next := k.next.Load()
	key, err := (*k.keys.Load()).Keyfunc(token)
	if !errors.Is(err, jwkset.ErrKeyNotFound) {
		return key, err
	}
	select {
	case k.wanted <- struct{}{}:
	default:
	}
	select {
	case <-next.done:
		if next.err == nil {
			return (*k.keys.Load()).Keyfunc(token)
		}
	case <-ctx.Done():
	case <-k.stopped:
	}
	return nil, ErrUnavailable
}

func (k *keySet) refresh(ctx context.Context, log *slog.Logger) {
	for {
		select {
		case <-k.wanted:
		case <-time.After(jwksRefreshInterval):
		case <-ctx.Done():
			return
		}
		f := k.next.Swap(&fetch{done: make(chan struct{})})
		if f.err = k.load(ctx); f.err != nil && ctx.Err() == nil {
			log.Warn("can't refresh the JWKS", "error", f.err)
		}
		close(f.done)
		select {
		case <-time.After(jwksPause):
		case <-ctx.Done():
			return
		}
	}
}

// load leaves the last keys in use if it can't fetch new ones. An empty set withdraws them all.
func (k *keySet) load(ctx context.Context) error {
	storage, err := jwkset.NewStorageFromHTTP(k.address, jwkset.HTTPClientStorageOptions{Ctx: ctx, HTTPTimeout: jwksTimeout})
	if err != nil {
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err // net/http repeats the URL
		} else if cause := errors.Unwrap(err); cause != nil {
			err = cause
		}
		return fmt.Errorf("fetch the JWKS at %s: %w", k.shown, err)
	}
	keys, err := keyfunc.New(keyfunc.Options{Storage: storage})
	if err != nil {
		return err
	}
	k.keys.Store(&keys)
	if set, err := keys.VerificationKeySet(ctx); err != nil || len(set.Keys) == 0 {
		return fmt.Errorf("the JWKS at %s holds no keys", k.shown)
	}
	return nil
}
