package rooms

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnAllowanceEarnsNoMoreForBeingShared(t *testing.T) {
	const perSecond, callers, callsEach = 1000, 100, 1000
	const calls, burst = callers * callsEach, 1e9
	for name, spend := range map[string]func(*allowance){
		"take":   func(a *allowance) { a.take() },
		"borrow": func(a *allowance) { a.borrow(1) },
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

func TestAnAllowanceGetsBackJustWhatWasBorrowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAllowance(1, 1000)
		same(t, "the wait for the burst", a.borrow(1000), 0)
		same(t, "the first wait", a.borrow(1000), 1000*time.Second)
		same(t, "the second wait", a.borrow(100), 1100*time.Second)
		a.giveBack(1000)
		same(t, "the wait behind the second", a.borrow(1), 101*time.Second)
		a.giveBack(100)
		same(t, "the wait behind the third", a.borrow(1), 2*time.Second)

		time.Sleep(time.Hour)
		a.giveBack(1)
		a.borrow(1000)
		same(t, "whether there is more than the burst", a.take(), false)
	})
}
