package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/roomlog/roomlog/server/internal/durable"
	"github.com/roomlog/roomlog/server/internal/lobby"
)

type listenFlags struct {
	Listen  string `default:"127.0.0.1:8080" help:"The address to serve on. :8080 is every interface, and port 0 is any free port."`
	TLSCert string `name:"tls-cert" and:"tls" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate chain."`
	TLSKey  string `name:"tls-key" and:"tls" placeholder:"FILE" help:"The certificate's PEM private key."`

	DrainDelay duration `default:"0" help:"After SIGTERM, fail /readyz but go on serving for this long, so that a load balancer turns away first."`
}

// A listener serves HTTP/1 and HTTP/2 on one port.
type listener struct {
	socket net.Listener
	server *http.Server
	url    string
}

func (f listenFlags) listen(ctx context.Context, handler http.Handler, log *slog.Logger) (*listener, error) {
	door := newDoorkeeper(handler, lobby.Places, lobby.Grace, log)
	server := &http.Server{
		Handler: door, ConnContext: door.admit, ConnState: door.observe,
		// Bodies and streams get their deadlines from the handler, one read or write at a time.
		ReadHeaderTimeout: 10 * time.Second,
		// Longer than load balancers keep an idle connection, so that they close it first.
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 320 << 10, // has room for the longest token
		ErrorLog:       slog.NewLogLogger(quietHandshakes{log.Handler()}, slog.LevelError),
		Protocols:      new(http.Protocols),
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: 1000,
			// Raw streams count on these windows to keep a deep pipeline of appends moving.
			MaxReceiveBufferPerConnection: durable.ConnectionWindow,
			MaxReceiveBufferPerStream:     durable.StreamWindow,
			SendPingTimeout:               time.Minute,
			WriteByteTimeout:              time.Minute,
		},
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)

	scheme := "http://"
	if f.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(f.TLSCert, f.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("can't load the certificate (%w): --tls-cert and --tls-key must name a matching pair of PEM files", err)
		}
		scheme, server.TLSConfig = "https://", &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", f.Listen)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s is already in use: stop what listens there, or choose another address with --listen", f.Listen)
	case errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("no permission to listen on %s: choose a port above 1023 with --listen", f.Listen)
	case err != nil:
		return nil, fmt.Errorf("%w: give --listen a HOST:PORT of this machine, such as 127.0.0.1:8080", err)
	}
	return &listener{socket: socket, server: server, url: scheme + socket.Addr().String()}, nil
}

func (l *listener) serve() error {
	if l.server.TLSConfig != nil {
		return l.server.ServeTLS(l.socket, "", "")
	}
	return l.server.Serve(l.socket)
}

// close closes the socket itself too, since the server knows it only once it serves.
func (l *listener) close() {
	_ = l.server.Close()
	_ = l.socket.Close()
}

// quietHandshakes turns net/http's reports of what a client got wrong, which any
// port scan causes, into debug messages. Panics and failures to accept stay errors.
type quietHandshakes struct{ slog.Handler }

func (q quietHandshakes) Handle(ctx context.Context, record slog.Record) error {
	if strings.HasPrefix(record.Message, "http: TLS handshake error") ||
		strings.HasPrefix(record.Message, "http2: ") && !strings.HasPrefix(record.Message, "http2: panic") {
		record.Level = slog.LevelDebug
	}
	if !q.Enabled(ctx, record.Level) {
		return nil
	}
	return q.Handler.Handle(ctx, record)
}
