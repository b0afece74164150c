package rooms

import (
	"sync"
	"testing"
	"time"
)

func TestAnAllowanceEarnsNoMoreForBeingShared(t *testing.T) {
	const perSecond, callers, callsEach = 1000, 100, 1000
	const calls, burst = callers * callsEach, 1e9
	for name, spend := range map[string]func(*allowance){
		"take":    func(a *allowance) { a.take() },
		"reserve": func(a *allowance) { a.reserve(1) },
	} {
		t.Run(name, func(t *testing.T) {
			a, began := newAllowance(perSecond, burst), time.Now()
			var all sync.WaitGroup
			for range callers {
				all.Go(func() {
					for range callsEach {
						spend(a)
					}
				})
			}
			all.Wait()
			now := time.Now()
			earned, due := a.limiter.TokensAt(now)-(burst-calls), perSecond*now.Sub(began).Seconds()
			if earned > due+1 { // one for rounding
				t.Errorf("%.0f were earned in the time for %.0f", earned, due)
			}
		})
	}
}
