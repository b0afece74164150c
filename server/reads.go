package server

import (
	"math"

	"github.com/roomlog/roomlog/rooms"
)

// limit returns the size of page that was asked for, or zero for the usual one.
func (r *request) limit() int { return int(min(r.positive("limit"), math.MaxInt32)) }

func (s *Server) presence(r *request) ([]byte, error) {
	room := r.path("room")
	if r.err != nil {
		return nil, r.err
	}
	return s.rooms.Presence(r.Context(), r.claims, room)
}

func (s *Server) events(r *request) ([]byte, error) {
	room := r.path("room")
	q := rooms.EventsQuery{After: r.number("after"), Before: r.number("before"), Limit: r.limit(), Epoch: r.query.Get("epoch")}
	if r.err != nil {
		return nil, r.err
	}
	return s.rooms.Events(r.Context(), r.claims, room, q)
}
