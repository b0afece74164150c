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

// borrow spends n, and returns how long it will be until they are earned.
func (a *allowance) borrow(n int) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	return a.limiter.ReserveN(now, n).DelayFrom(now)
}

// giveBack undoes a borrow. Cancelling a reservation would not: what that gives
// back depends on the others, and can be more than was taken.
func (a *allowance) giveBack(n int) { a.borrow(-n) }
