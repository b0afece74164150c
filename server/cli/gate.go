package cli

import (
	"net/http"
	"strings"
	"time"

	"github.com/roomlog/roomlog/rooms"
	"github.com/roomlog/roomlog/server/internal/respond"
	"github.com/roomlog/roomlog/server/internal/sse"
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

// answerUnavailable answers for a service that can't be asked.
func answerUnavailable(w http.ResponseWriter, r *http.Request, cause string) {
	// These answers hold nothing private, and a page that can't read them can't know to retry.
	w.Header().Set("Access-Control-Allow-Origin", "*")
	fault := respond.TryAgain(rooms.CodeUnavailable, "%s", cause)
	switch {
	case r.URL.Path == "/healthz":
		respond.Healthy(w)
	case r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/event-stream"):
		sse.Postpone(w, r, fault)
	default:
		respond.Error(w, fault)
	}
}
