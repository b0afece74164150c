package cli

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/roomlog/roomlog/server/internal/lobby"
)

const (
	maxReservedFiles = 1024
	// refusalTime is how long a connection that is to be refused may take to ask.
	refusalTime = time.Second
)

type crowdedKey struct{}

// A doorkeeper keeps the last file descriptors for storage. Without it, connections
// would take them all: every write would fail, and new clients would wait unanswered.
//
// A new connection gets the lowest free descriptor, so its number shows how many
// are taken, and nothing has to be counted. Only the connections that have yet to
// carry a good token are, in a lobby.
type doorkeeper struct {
	service   http.Handler
	log       *slog.Logger
	warnings  rate.Sometimes
	strangers *lobby.Lobby[net.Conn]
}

func newDoorkeeper(service http.Handler, places int, grace time.Duration, log *slog.Logger) *doorkeeper {
	return &doorkeeper{
		service: service, log: log, warnings: rate.Sometimes{Interval: time.Minute},
		strangers: lobby.New(places, grace, func(conn net.Conn) { _ = conn.Close() }),
	}
}

// bare returns the connection beneath TLS, whose Close could wait for the client.
func bare(conn net.Conn) net.Conn {
	if secure, ok := conn.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return conn
}

// observe is for [http.Server.ConnState].
func (d *doorkeeper) observe(conn net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		d.strangers.Leave(bare(conn))
	}
}

// admit is for [http.Server.ConnContext]. Half of the reserve serves to tell
// clients why they are refused. Beyond that they are just cut off.
func (d *doorkeeper) admit(ctx context.Context, conn net.Conn) context.Context {
	conn = bare(conn)
	descriptor, limit, known := descriptorOf(conn)
	reserve := min(limit/4, maxReservedFiles)
	if !known || descriptor < limit-reserve {
		// While it waits, the next connections stay in the kernel's queue.
		_ = d.strangers.Enter(ctx, conn) // ctx never ends
		return lobby.WithLeave(ctx, func() { d.strangers.Leave(conn) })
	}
	d.warnings.Do(func() {
		d.log.Warn("refusing connections, since few file descriptors are left: raise ulimit -n, or add nodes", "limit", limit)
	})
	if descriptor < limit-reserve/2 {
		time.AfterFunc(refusalTime, func() { _ = conn.Close() })
	} else {
		_ = conn.Close()
	}
	return context.WithValue(ctx, crowdedKey{}, true)
}

func (d *doorkeeper) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Context().Value(crowdedKey{}) == nil {
		d.service.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Connection", "close")
	answerUnavailable(w, r, "the server has too many connections")
}
