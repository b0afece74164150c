package durable

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/roomlog/roomlog/auth"
)

const asAda, asBob = "User: ada", "User: bob"

func (r *rig) shareOf(user string) *share { return r.shares.Of(&auth.Claims{User: user}) }

func TestAUsersWritesAreLimited(t *testing.T) {
	r := newRig(t, func(h *Handler) { h.config.WritesPerSecond = 1 })
	began := time.Now()
	r.ok("PUT s", "", textPlain, asAda)
	writes := r.shareOf("ada").writes
	if writes.TokensAt(began) >= burstSeconds {
		t.Error("a write was not counted")
	}
	for range 1000 { // as if that many were being held back
		writes.ReserveN(time.Now(), 1)
	}
	for _, line := range []string{"POST s", "PUT other", "DELETE s"} {
		a := r.do(line, "x", textPlain, asAda)
		if a.refused(t, "1 writes a second"); a.StatusCode != http.StatusTooManyRequests || a.Header.Get("Retry-After") == "" {
			t.Errorf("%s: %d with %v", line, a.StatusCode, a.Header)
		}
	}
	r.ok("POST s", "bob", textPlain, asBob)
	r.ok("GET s", "", asAda)
	r.want("s", "bob")
}

func TestConcurrentWritesSpendWhatTheyTakeAndEarnNoMore(t *testing.T) {
	const perSecond, writers, writesEach = 1000, 100, 1000
	ada := newRig(t, func(h *Handler) { h.config.WritesPerSecond = perSecond }).shareOf("ada")
	began := time.Now()
	var taken atomic.Int64
	var all sync.WaitGroup
	for range writers {
		all.Go(func() {
			for range writesEach {
				if _, ok := ada.reserveWrite(); ok {
					taken.Add(1)
				}
			}
		})
	}
	all.Wait()
	now := time.Now()
	left := ada.writes.TokensAt(now)
	earned, due := left+float64(taken.Load())-burstSeconds*perSecond, perSecond*now.Sub(began).Seconds()
	if earned > due+1 { // one for rounding
		t.Errorf("%.0f writes were earned in the time for %.0f", earned, due)
	}
	if most := perSecond * maxWriteDelay.Seconds(); -left > most+1 {
		t.Errorf("%.0f writes are owed, and only %.0f may be waiting", -left, most)
	}
}

func TestAUsersReadsAreCounted(t *testing.T) {
	const follow = "GET s?offset=now&live=sse"
	r := newRig(t)
	r.ok("PUT s", "", textPlain)
	first := r.begin(follow, nil, asAda)
	defer r.begin(follow, nil, asAda).Body.Close()
	r.do("GET s?offset=now&live=long-poll", "", asAda).refused(t, "already has 2 reads")
	r.ok("GET s", "", asBob)
	first.Body.Close()
	eventually(t, "a read is given back", func() bool { return r.do("GET s", "", asAda).StatusCode == http.StatusOK })
}

func TestOneUserCannotHoldAllTheMemoryForBodies(t *testing.T) {
	r := newRig(t)
	r.ok("PUT s", "", textPlain)
	ada := r.shareOf("ada").admission
	ada.timeout = 1
	const bodies = heldBytes/maxAppendBytes + 1
	refused, senders := make(chan struct{}, bodies), []io.Closer{}
	for range bodies {
		body, sender := io.Pipe()
		senders = append(senders, sender)
		request := must(http.NewRequest(http.MethodPost, r.server.URL+Prefix+"s", body))
		request.Header, request.ContentLength = Headers(textPlain, asAda), maxAppendBytes
		go func() {
			if response, err := r.server.Client().Do(request); err == nil && response.StatusCode == http.StatusTooManyRequests {
				refused <- struct{}{}
			}
		}()
	}
	for range bodies - userPart(heldBytes)/maxAppendBytes {
		<-refused
	}
	r.ok("POST s", strings.Repeat("x", maxAppendBytes), textPlain, asBob)

	for _, sender := range senders {
		sender.Close()
	}
	r.wantAllMemoryBack(heldBytes, maxAppendBytes)
	eventually(t, "the user's share is given back", func() bool { return isFree(ada.large.all, userPart(heldBytes)) })
}

func TestAllUsersWaitWithinOneWindow(t *testing.T) {
	r := newRig(t)
	ada := r.shareOf("ada").admission
	ada.timeout = time.Hour
	ada.small.all.TryAcquire(userPart(smallHeldBytes))
	r.ok("PUT s", "", textPlain)
	r.admission.waiting.TryAcquire(waitingBytes)
	r.do("POST s", "x", textPlain, asAda).refused(t, "as many appends")
}

func TestOneUserCannotHoldAllTheMemoryForPages(t *testing.T) {
	r := newRig(t, withNoLargePages)
	r.ok("PUT s", strings.Repeat("x", 2*freePageBytes), textPlain)
	r.ok("GET s", "", asAda)
	eventually(t, "the user's share is free", func() bool { return r.shareOf("ada").smallPages.TryAcquire(userPart(heldSmallPageBytes)) })
	r.do("GET s", "", asAda).refused(t, "as many pages")
	r.ok("GET s", "", asBob)
	eventually(t, "the node's memory is free", func() bool { return isFree(r.smallPages, heldSmallPageBytes) })
}
