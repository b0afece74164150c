// Package intake reads request bodies and WebSocket messages, and bounds the
// memory that they hold together.
package intake

import (
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// freeBytes of each body are not counted, so that ordinary requests are served
// while large ones use up the budget.
const freeBytes = 16 << 10

var (
	// ErrTooLarge reports a body over its limit.
	ErrTooLarge = errors.New("the body is too large")
	// ErrBusy reports that the budget is spent.
	ErrBusy = errors.New("the server is holding too many large requests")
)

// A Budget is shared by many requests.
type Budget struct {
	// pools are the whole, and then the part of it if this is one.
	pools  []*semaphore.Weighted
	lifted atomic.Bool
}

// NewBudget returns a budget of so many bytes.
func NewBudget(bytes int64) *Budget { return new(Budget).Part(bytes) }

// Part returns a budget that draws on b, up to so many bytes.
func (b *Budget) Part(bytes int64) *Budget {
	return &Budget{pools: append(slices.Clip(b.pools), semaphore.NewWeighted(bytes))}
}

// Provisional returns the same part, for one client that holds one body at a time.
func (b *Budget) Provisional() *Budget { return &Budget{pools: b.pools} }

// Lift lets a provisional budget draw on the whole, from its next Read on.
func (b *Budget) Lift() { b.lifted.Store(true) }

// Read reads r to its end. Memory is taken as the bytes arrive, so announcing a
// large body and sending it slowly holds little. A body that is returned must
// be given to Release.
func (b *Budget) Read(r io.Reader, limit int) ([]byte, error) {
	if b.lifted.Load() {
		b.pools = b.pools[:1]
	}
	body := make([]byte, 0, 512)
	for {
		n, err := r.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		switch {
		case len(body) > limit:
			err = ErrTooLarge
		case errors.Is(err, io.EOF):
			return body, nil
		case err == nil && len(body) == cap(body):
			body, err = b.grow(body, min(4*cap(body), limit+1))
		}
		if err != nil {
			b.Release(body)
			return nil, err
		}
	}
}

// Hold counts bytes that are in memory already, if there is room. They must then be given to Release.
func (b *Budget) Hold(body []byte) bool { return b.take(cost(cap(body))) }

// Release returns a body's share of the budget.
func (b *Budget) Release(body []byte) { release(b.pools, cost(cap(body))) }

func (b *Budget) take(bytes int64) bool {
	for i, pool := range b.pools {
		if bytes > 0 && !pool.TryAcquire(bytes) {
			release(b.pools[:i], bytes)
			return false
		}
	}
	return true
}

func release(pools []*semaphore.Weighted, bytes int64) {
	for _, pool := range pools {
		if bytes > 0 {
			pool.Release(bytes)
		}
	}
}

func (b *Budget) grow(body []byte, size int) ([]byte, error) {
	if !b.take(cost(size) - cost(cap(body))) {
		return body, ErrBusy
	}
	return slices.Grow(body, size-len(body))[:len(body):size], nil
}

func cost(size int) int64 { return int64(max(size-freeBytes, 0)) }
