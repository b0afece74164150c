package server

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

func TestAnOutageOfTheIdentityProviderIsWorthARetry(t *testing.T) {
	t.Parallel()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	var down atomic.Bool
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
		fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","kid":"old","x":%q}]}`, base64.RawURLEncoding.EncodeToString(key[ed25519.SeedSize:]))
	}))
	defer provider.Close()
	n := start(t, setup{jwksURL: provider.URL})
	unsigned := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{"sub": "ada", "exp": time.Now().Add(time.Hour).Unix()})
	unsigned.Header["kid"] = "new"
	token, live := must(unsigned.SignedString(key)), n.connect(ada)
	down.Store(true)

	var requests sync.WaitGroup // side by side, so that they share a fetch
	for _, line := range []string{"GET /v1/inbox", "GET /v1/stream/s", "POST /v1/sse"} {
		requests.Go(func() { n.do(line, token, "").refused(t, http.StatusServiceUnavailable, "unavailable", "JWKS") })
	}
	live.send(`{"type":"auth","token":%q}`, token)
	n.connect(token).expectEnd("unavailable", 4000)
	requests.Wait()
	live.expect("error unavailable")
	live.expectQuiet()
}
