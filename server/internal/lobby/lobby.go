// Package lobby bounds the connections that have yet to show a token.
//
// A full lobby turns out the guest who has waited longest. If it refused newcomers
// instead, anyone could lock all users out by filling it.
package lobby

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// The size and the grace of a node's lobbies.
const (
	Places = 10_000
	Grace  = 3 * time.Second
)

// A Lobby is safe for concurrent use.
type Lobby[Guest comparable] struct {
	places  int
	grace   time.Duration
	turnOut func(Guest)
	door    chan struct{} // held by the newcomer who is next
	freed   chan struct{}

	mu       sync.Mutex
	arrivals *simplelru.LRU[Guest, time.Time]
}

// New returns a lobby in which a guest is safe for the grace, so that a rush of
// good clients is slowed down and not dropped. TurnOut must not block.
func New[Guest comparable](places int, grace time.Duration, turnOut func(Guest)) *Lobby[Guest] {
	arrivals, _ := simplelru.NewLRU[Guest, time.Time](places, nil) // fails only for a size below one
	return &Lobby[Guest]{
		places: places, grace: grace, turnOut: turnOut,
		door: make(chan struct{}, 1), freed: make(chan struct{}, 1), arrivals: arrivals,
	}
}

// Enter waits for a place, and fails only if ctx ends first.
func (l *Lobby[Guest]) Enter(ctx context.Context, guest Guest) error {
	select {
	case l.door <- struct{}{}:
		defer func() { <-l.door }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for wait := l.seat(guest); wait > 0; wait = l.seat(guest) {
		select {
		case <-l.freed:
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// seat gives the guest a place, or says how long until it can.
func (l *Lobby[Guest]) seat(guest Guest) (wait time.Duration) {
	l.mu.Lock()
	oldest, arrived, _ := l.arrivals.GetOldest()
	full := l.arrivals.Len() == l.places
	if full {
		wait = l.grace - time.Since(arrived)
	}
	if wait <= 0 {
		l.arrivals.Add(guest, time.Now()) // in place of the oldest, if it is full
	}
	l.mu.Unlock()
	if full && wait <= 0 {
		l.turnOut(oldest)
	}
	return wait
}

// Leave frees a guest's place, if it has one.
func (l *Lobby[Guest]) Leave(guest Guest) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.arrivals.Remove(guest) {
		select {
		case l.freed <- struct{}{}:
		default:
		}
	}
}

type leaveKey struct{}

// WithLeave returns the context for the requests of a connection that is a guest.
func WithLeave(ctx context.Context, leave func()) context.Context {
	return context.WithValue(ctx, leaveKey{}, sync.OnceFunc(leave))
}

// Vouch lets a request's connection leave its lobby, if it is in one.
func Vouch(ctx context.Context) {
	if leave, ok := ctx.Value(leaveKey{}).(func()); ok {
		leave()
	}
}
