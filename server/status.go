package server

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/roomlog/roomlog/rooms"
	"github.com/roomlog/roomlog/server/internal/metrics"
	"github.com/roomlog/roomlog/server/internal/nodes"
)

// report makes the node known to its metrics and to the other nodes.
func (s *Server) report(ctx context.Context, config Config) (err error) {
	version := cmp.Or(config.Version, "unknown")
	usage := func() []metrics.Usage { return []metrics.Usage{} }
	if m := config.Metrics; m != nil {
		m.inner.Watch(metrics.Node{Engine: s.engine, Rooms: s.rooms, Version: version, Ready: s.ready})
		usage = m.inner.Usage
	}
	s.roster, err = nodes.Join(ctx, nodes.Config{DB: s.engine.DB(), Version: version, Load: s.load, Usage: usage, Logger: s.logger})
	return err
}

func (s *Server) load() nodes.Load {
	stats := s.rooms.Stats()
	return nodes.Load{
		Ready: s.ready() == nil, Connections: stats.Connections, Subscriptions: stats.Subscriptions,
		LagMS: s.engine.Staleness().Milliseconds(),
	}
}

func (s *Server) status(r *request) ([]byte, error) {
	if !r.claims.Admin {
		return nil, refusal(rooms.CodeForbidden, "only an admin token may see the status")
	}
	if err := s.rooms.Admit(r.Context(), r.claims); err != nil {
		return nil, err
	}
	all, err := s.roster.List(r.Context())
	if err != nil {
		return nil, err
	}
	storage, err := s.engine.Storage(r.Context())
	if err != nil {
		return nil, err
	}
	return json.Marshal(nodes.Describe(s.engine.Epoch(), all, storage))
}

func (s *Server) listRooms(r *request) ([]byte, error) {
	limit := r.limit()
	if r.err != nil {
		return nil, r.err
	}
	return s.rooms.Rooms(r.Context(), r.claims, r.query.Get("after"), limit)
}
