package server

import (
	"net/http"

	"github.com/roomlog/roomlog/rooms"
)

func health(r *request) error {
	writeJSON(r.writer, http.StatusOK, []byte(`{"status":"ok"}`))
	return nil
}

func (s *Server) readiness(r *request) error {
	if err := s.ready(); err != nil {
		return err
	}
	return health(r)
}

// ready asks neither the database nor the store, so probes cost nothing.
func (s *Server) ready() error {
	s.mu.RLock()
	stopping := s.stopping || s.draining
	s.mu.RUnlock()
	if stopping {
		return errStopping
	}
	return s.rooms.Ready()
}

func (s *Server) compact(r *request) ([]byte, error) {
	if !r.claims.Admin {
		return nil, refusal(rooms.CodeForbidden, "only an admin token may compact")
	}
	if err := s.rooms.Admit(r.Context(), r.claims); err != nil {
		return nil, err
	}
	if err := s.readBody(r); err != nil { // which lifts its deadline
		return nil, err
	}
	return []byte("{}"), s.rooms.Compact(r.Context())
}
