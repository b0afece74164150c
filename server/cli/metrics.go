package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"time"
)

type metricsFlags struct {
	MetricsListen string `placeholder:"ADDRESS" help:"Serve /metrics and /debug/pprof/ on this address. They need no token, so keep it private (default: not served)."`
}

// serve starts the private listener, if there is to be one, and returns a line
// that says where it is.
func (f metricsFlags) serve(ctx context.Context, metrics http.Handler, log *slog.Logger) (greeting string, stop func(), _ error) {
	if f.MetricsListen == "" {
		return "", func() {}, nil
	}
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", f.MetricsListen)
	if err != nil {
		return "", nil, fmt.Errorf("%w: give --metrics-listen a free HOST:PORT of this machine, such as 127.0.0.1:9090", err)
	}
	// pprof.Cmdline is left out, since the arguments can hold secrets.
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", metrics)
	routes.HandleFunc("GET /debug/pprof/", pprof.Index)
	routes.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	server := &http.Server{
		Handler: routes, ReadTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		WriteTimeout: time.Minute, // pprof adds the length of a profile to it
		ErrorLog:     slog.NewLogLogger(log.Handler(), slog.LevelError),
	}
	go func() { _ = server.Serve(socket) }()
	return fmt.Sprintf("\nMetrics are at http://%s/metrics\n", socket.Addr()), func() { _ = server.Close() }, nil
}
