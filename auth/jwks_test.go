package auth_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"

	"github.com/roomlog/roomlog/auth"
)

// A provider serves a JWKS and counts its requests.
type provider struct {
	url      string
	keys     jwkset.Storage
	requests atomic.Int32
}

func startProvider(t *testing.T) *provider {
	p := &provider{keys: jwkset.NewMemoryStorage()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.requests.Add(1)
		_, _ = w.Write(must(p.keys.JSONPublic(r.Context())))
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *provider) publish(t *testing.T, keyID string, key crypto.Signer) {
	t.Helper()
	jwk := must(jwkset.NewJWKFromKey(key.Public(), jwkset.JWKOptions{Metadata: jwkset.JWKMetadataOptions{KID: keyID}}))
	if err := p.keys.KeyWrite(t.Context(), jwk); err != nil {
		t.Fatal(err)
	}
}

func newEdKey() ed25519.PrivateKey { return ed25519.NewKeyFromSeed([]byte(rand.Text() + "123456")) }

func TestJWKSTokens(t *testing.T) {
	keys := map[jwt.SigningMethod]crypto.Signer{
		jwt.SigningMethodRS256: must(rsa.GenerateKey(rand.Reader, 2048)),
		jwt.SigningMethodES256: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)),
		jwt.SigningMethodEdDSA: newEdKey(),
	}
	p := startProvider(t)
	for method, key := range keys {
		p.publish(t, method.Alg(), key)
	}
	verifier := must(auth.NewVerifier(t.Context(), auth.Config{JWKSURL: p.url, Issuer: "idp", Audience: "chat"}))
	good := jwt.MapClaims{"iss": "idp", "aud": []string{"mail", "chat"}}

	for method, key := range keys {
		for _, keyID := range []string{method.Alg(), ""} {
			if _, err := verifier.Verify(t.Context(), mint(method, key, keyID, good)); err != nil {
				t.Errorf("%s with kid %q: %v", method.Alg(), keyID, err)
			}
		}
		wantUnauthorized(t, verifier, mint(method, key, method.Alg(), jwt.MapClaims{"aud": "chat"}), "iss is not")
		wantUnauthorized(t, verifier, mint(method, key, method.Alg(), jwt.MapClaims{"iss": "idp", "aud": "mail"}), "aud doesn't")
	}
	wantUnauthorized(t, verifier, mint(jwt.SigningMethodEdDSA, newEdKey(), "EdDSA", good), "signature")

	// A public key is no secret, so it must never serve as an HMAC key.
	public := []byte(keys[jwt.SigningMethodEdDSA].Public().(ed25519.PublicKey))
	wantUnauthorized(t, verifier, mint(jwt.SigningMethodHS256, public, "EdDSA", good), "algorithm")
}

func TestNewKeyIsFetchedButUnknownKeysDoNotFloodTheProvider(t *testing.T) {
	p := startProvider(t)
	p.publish(t, "old", newEdKey())
	verifier := must(auth.NewVerifier(t.Context(), auth.Config{JWKSURL: p.url}))
	key := newEdKey()
	p.publish(t, "new", key)
	if _, err := verifier.Verify(t.Context(), mint(jwt.SigningMethodEdDSA, key, "new", nil)); err != nil {
		t.Fatal(err)
	}
	for i := range 20 {
		wantUnauthorized(t, verifier, mint(jwt.SigningMethodEdDSA, key, fmt.Sprint(i), nil), "not in the JWKS")
	}
	if got := p.requests.Load(); got > 3 {
		t.Errorf("the provider got %d requests", got)
	}
}

func TestFailedFirstFetchIsOneLineWithNoCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/html":
			_, _ = io.WriteString(w, "<html>")
		case "/empty":
			_, _ = io.WriteString(w, `{"issuer":"idp"}`)
		case "/drop":
			panic(http.ErrAbortHandler)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	for path, cause := range map[string]string{"/html": "decode", "/empty": "no keys", "/drop": "EOF", "/other": "404"} {
		_, err := auth.NewVerifier(t.Context(), auth.Config{JWKSURL: server.URL + path + "?key=hunter2"})
		wantError(t, err, cause)
		if message := fmt.Sprint(err); strings.Contains(message, "\n") || strings.Contains(message, "hunter2") {
			t.Errorf("%s: %q", path, message)
		}
	}
}
