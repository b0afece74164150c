package server

import "github.com/roomlog/roomlog/server/internal/respond"

func health(r *request) error {
	respond.Healthy(r.writer)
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
