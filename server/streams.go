package server

import (
	"cmp"
	"net/http"

	"github.com/roomlog/roomlog/auth"
	"github.com/roomlog/roomlog/rooms"
	"github.com/roomlog/roomlog/server/internal/durable"
)

func (s *Server) newDurable(config Config) *durable.Handler {
	return durable.New(durable.Config{
		Streams: s.raw, Rooms: s.rooms, Epoch: s.engine.Epoch(), Logger: s.logger,
		MaxAppendBytes:  int64(s.limits.MaxAppendBytes),
		LongPollTimeout: cmp.Or(config.LongPollTimeout, DefaultLongPollTimeout),
		Authenticate:    s.authenticate,
		WriteError: func(w http.ResponseWriter, status int, err *rooms.Error) {
			writeErrorAs(w, cmp.Or(status, statuses[err.Code]), err)
		},
	})
}

// streams serves the Durable Streams protocol, which has its own limits and answers.
func (s *Server) streams(r *request) error {
	if err := s.admitWrite(); err != nil {
		return err
	}
	defer s.writes.Done()
	s.durable.ServeHTTP(r.writer, r.Request)
	return nil
}

// authenticate returns claims that have not been revoked. The rooms' own reads
// and writes check that themselves, and need only the verifier.
func (s *Server) authenticate(r *http.Request, inQuery bool) (*auth.Claims, error) {
	token := bearerToken(r)
	if inQuery {
		token = newRequest(nil, r).streamToken()
	}
	claims, err := s.verifier.Verify(r.Context(), token)
	if err != nil {
		return nil, err
	}
	return claims, s.rooms.Admit(r.Context(), claims)
}
