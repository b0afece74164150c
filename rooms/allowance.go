package rooms

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// An allowance is a rate limit that a user's sessions share. It reads the clock
// under its own lock: a caller who brings a rate.Limiter an older time than the
// last sets it back, and the time between them is then earned twice.
type allowance struct {
	mu      sync.Mutex
	limiter *rate.Limiter
}

func newAllowance(perSecond rate.Limit, burst int) *allowance {
	return &allowance{limiter: rate.NewLimiter(perSecond, burst)}
}

// take spends one, if there is one.
func (a *allowance) take() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.limiter.Allow()
}

// reserve spends n, even if they have yet to be earned.
func (a *allowance) reserve(n int) *rate.Reservation {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.limiter.ReserveN(time.Now(), n)
}

// cancel gives back a turn that will not be used.
func (a *allowance) cancel(turn *rate.Reservation) {
	a.mu.Lock()
	defer a.mu.Unlock()
	turn.Cancel()
}
