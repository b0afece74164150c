package durable

import (
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/roomlog/roomlog/rooms"
	"github.com/roomlog/roomlog/server/internal/respond"
)

const (
	// burstSeconds of a user's writes may come at once.
	burstSeconds = 5
	// maxWriteDelay is how long a write is held back before it is refused instead.
	maxWriteDelay = time.Second
)

// A share is what one user may take of the node's raw streams.
type share struct {
	writesMu sync.Mutex
	writes   *rate.Limiter

	reads      *semaphore.Weighted
	maxReads   int
	admission  *admission
	smallPages *semaphore.Weighted // in bytes
}

func (h *Handler) newShare(anonymous bool) *share {
	c := h.config
	s := &share{
		writes:     rate.NewLimiter(rate.Limit(c.WritesPerSecond), burstSeconds*c.WritesPerSecond),
		maxReads:   c.MaxReads,
		admission:  newAdmission(c.MaxAppendBytes, userPart),
		smallPages: newSmallPages(c.MaxAppendBytes, userPart),
	}
	// Users may share a connection, and so its window.
	s.admission.waiting = h.admission.waiting
	if anonymous {
		s.maxReads = c.MaxAnonymousReads
	}
	s.reads = semaphore.NewWeighted(int64(s.maxReads))
	return s
}

// A part says how much of some memory may be used.
type part func(bytes int64) int64

func whole(bytes int64) int64    { return bytes }
func userPart(bytes int64) int64 { return bytes / 4 * 3 }

// paceWrite slows a user's writes to their rate, and refuses those that would wait long.
func (x *exchange) paceWrite() error {
	if x.share == nil {
		return nil
	}
	delay, ok := x.share.reserveWrite()
	if !ok {
		return respond.TryAgain(rooms.CodeRateLimited, "user is over the limit of %d writes a second to raw streams", x.config.WritesPerSecond)
	}
	time.Sleep(delay)
	return nil
}

// reserveWrite spends nothing if the wait would be too long. The lock covers the
// clock too, since a limiter that is set back earns the same time twice.
func (s *share) reserveWrite() (delay time.Duration, ok bool) {
	s.writesMu.Lock()
	defer s.writesMu.Unlock()
	now := time.Now()
	turn := s.writes.ReserveN(now, 1)
	if delay = turn.DelayFrom(now); delay > maxWriteDelay {
		turn.CancelAt(now)
		return 0, false
	}
	return delay, true
}

// countRead takes one of the user's reads, which done gives back.
func (x *exchange) countRead() (done func(), _ error) {
	if x.share == nil {
		return func() {}, nil
	}
	if !x.share.reads.TryAcquire(1) {
		return nil, respond.TryAgain(rooms.CodeRateLimited, "user already has %d reads of raw streams under way, which is the limit", x.share.maxReads)
	}
	return func() { x.share.reads.Release(1) }, nil
}
