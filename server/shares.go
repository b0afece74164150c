package server

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/roomlog/roomlog/rooms"
	"github.com/roomlog/roomlog/server/internal/intake"
	"github.com/roomlog/roomlog/server/internal/respond"
)

// readsAtOnce bounds the pages that are being read for one user, or sent to them.
// Anonymous callers have twice as many between them.
const readsAtOnce = 16

// A share is what one user's HTTP requests may hold.
type share struct {
	bodies *intake.Budget
	reads  *semaphore.Weighted
}

func (s *Server) newShare(anonymous bool) *share {
	reads := int64(readsAtOnce)
	if anonymous {
		reads *= 2
	}
	return &share{bodies: s.partOfBodies(), reads: semaphore.NewWeighted(reads)}
}

// partOfBodies has room for the largest request.
func (s *Server) partOfBodies() *intake.Budget {
	return s.bodies.Part(max(s.patience.heldBytes/4, int64(s.limits.MaxRequestBytes)))
}

// awaitTurn takes one of the user's reads until the request is answered.
func (s *Server) awaitTurn(r *request) error {
	share := s.shares.Of(r.claims)
	if share == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), s.patience.turn)
	defer cancel()
	if share.reads.Acquire(ctx, 1) != nil {
		return respond.TryAgain(rooms.CodeRateLimited, "user has too many reads under way")
	}
	r.whenAnswered(func() { share.reads.Release(1) })
	return nil
}

// holdPage counts a page until the request is answered, since a client can be slow to take it.
func (s *Server) holdPage(r *request, page []byte) error {
	if !s.pages.Hold(page) {
		return respond.TryAgain(rooms.CodeUnavailable, "the node is sending as many pages as it can")
	}
	r.whenAnswered(func() { s.pages.Release(page) })
	return nil
}
