package rooms

import (
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/roomlog/roomlog/auth"
)

// writeRates limits each user's writes on this node. The user it forgets to make
// room is the one who has been quiet longest, whose allowance is likely full.
type writeRates struct {
	perSecond, burst int

	mu    sync.Mutex
	users *simplelru.LRU[string, *rate.Limiter]
}

func newWriteRates(limits Limits) *writeRates {
	users, _ := simplelru.NewLRU[string, *rate.Limiter](rememberedUsers, nil) // fails only for a size below one
	return &writeRates{perSecond: limits.WritesPerSecond, burst: limits.WriteBurst, users: users}
}

// take spends the allowance for some writes, or refuses them all and spends none.
func (w *writeRates) take(claims *auth.Claims, writes int) error {
	if claims.Admin {
		return nil
	}
	if writes > w.burst {
		return errorf(CodeTooLarge, "the request holds %d writes, and a user may send %d at once", writes, w.burst)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	limiter, ok := w.users.Get(claims.User)
	if !ok {
		limiter = rate.NewLimiter(rate.Limit(w.perSecond), w.burst)
		w.users.Add(claims.User, limiter)
	}
	now := time.Now()
	if limiter.AllowN(now, writes) {
		return nil
	}
	refusal := errorf(CodeRateLimited, "user is over the limit of %d writes a second", w.perSecond)
	refusal.RetryAfter = time.Duration((float64(writes) - limiter.TokensAt(now)) / float64(w.perSecond) * float64(time.Second))
	return refusal
}
