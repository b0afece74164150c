// Package intake reads request bodies and WebSocket messages, and bounds the
// memory that they hold together.
package intake

import (
	"errors"
	"io"
	"slices"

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

// A Budget is shared by all of a server's requests.
type Budget struct {
	bytes *semaphore.Weighted
}

// NewBudget returns a budget of so many bytes.
func NewBudget(bytes int64) *Budget {
	return &Budget{semaphore.NewWeighted(bytes)}
}

// Read reads r to its end. Memory is taken as the bytes arrive, so announcing a
// large body and sending it slowly holds little. A body that is returned must
// be given to Release.
func (b *Budget) Read(r io.Reader, limit int) ([]byte, error) {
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

// Release returns a body's share of the budget.
func (b *Budget) Release(body []byte) {
	if share := cost(cap(body)); share > 0 {
		b.bytes.Release(share)
	}
}

func (b *Budget) grow(body []byte, size int) ([]byte, error) {
	if more := cost(size) - cost(cap(body)); more > 0 && !b.bytes.TryAcquire(more) {
		return body, ErrBusy
	}
	return slices.Grow(body, size-len(body))[:len(body):size], nil
}

func cost(size int) int64 { return int64(max(size-freeBytes, 0)) }
