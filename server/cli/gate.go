package cli

import (
	"io"
	"net/http"
	"strings"
	"time"
)

// gateWait outlasts an ordinary start, so that its first requests aren't refused.
const gateWait = time.Second

// A gate answers for the service until it has started, and then hands over.
type gate struct {
	opened  chan struct{}
	service http.Handler
}

func newGate() *gate { return &gate{opened: make(chan struct{})} }

func (g *gate) open(service http.Handler) {
	g.service = service
	close(g.opened)
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	select {
	case <-g.opened:
	default:
		if r.URL.Path == "/healthz" || r.URL.Path == "/readyz" || !g.opensSoon() {
			answerUnavailable(w, r, "the server is starting")
			return
		}
	}
	g.service.ServeHTTP(w, r)
}

func (g *gate) opensSoon() bool {
	select {
	case <-g.opened:
		return true
	case <-time.After(gateWait):
		return false
	}
}

// answerUnavailable answers for a service that can't be asked. The cause must need no escaping in JSON.
func answerUnavailable(w http.ResponseWriter, r *http.Request, cause string) {
	// These answers hold nothing private, and a page that can't read them can't know to retry.
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Cache-Control", "no-store")
	switch {
	case r.URL.Path == "/healthz":
		_, _ = io.WriteString(w, "ok\n")
	case strings.Contains(r.Header.Get("Accept"), "text/event-stream"):
		// Any other status would stop an EventSource for good.
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "retry: 1000\n\n")
	default:
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = io.WriteString(w, `{"error":{"code":"unavailable","message":"`+cause+`","retry_after_ms":1000}}`+"\n")
	}
}
