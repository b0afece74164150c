package rooms

import (
	"context"
	"maps"
	"slices"
	"time"
)

// closingTime is how long a session that has ended may take to send its last frames.
const closingTime = 10 * time.Second

var (
	errStopping = &Error{Code: CodeUnavailable, Message: "the server is stopping", RetryAfter: retryUnavailable}
	errEnded    = &Error{Code: CodeUnavailable, Message: "the connection is closing", RetryAfter: retryUnavailable}
)

// An Ending says why a session ended, and so whether its client should come back.
type Ending uint8

// The reasons for which a session ends.
const (
	// EndGone is for a client that can no longer be told anything.
	EndGone Ending = iota + 1
	EndStopping
	EndUnavailable
	EndExpired
	EndUnresponsive
	EndNoAuth
	EndTooMany
	EndUnauthorized
	EndRevoked
	EndMisuse
	// EndFinished is for a session that has nothing left to follow.
	EndFinished
)

func (e Ending) String() string {
	return [...]string{
		"open", "gone", "server stopping", "unavailable", "token expired", "unresponsive",
		"not authenticated", "too many connections", "unauthorized", "revoked", "protocol misuse", "finished",
	}[e]
}

// EndingFor returns how a session ends whose first token is refused with err.
func EndingFor(err error) Ending {
	switch refusal := AsError(err); {
	case refusal == errRevoked:
		return EndRevoked
	case refusal.Code == CodeTokenExpired:
		return EndExpired
	case refusal.Code == CodeUnauthorized:
		return EndUnauthorized
	case refusal.Code == CodeRateLimited:
		return EndTooMany
	default:
		return EndUnavailable
	}
}

// awaitsWrites reports whether writes in flight are answered before the close.
func (e Ending) awaitsWrites() bool { return e == EndStopping || e == EndExpired }

// End stops the session's subscriptions and takes no more commands. The client
// gets the frames that it is due, then cause if that is not nil, and the close.
// The first reason stands, except that EndGone cuts any closing short.
func (s *Session) End(why Ending, cause error) {
	s.mu.Lock()
	first := s.ending == 0
	if why == EndGone {
		s.ending = why
	} else if first {
		if s.ending = why; cause != nil {
			s.farewell = AsError(cause)
		}
		s.setDeadline(time.Now().Add(closingTime))
	}
	if first && why != EndGone {
		// Only the writes of a client that left by itself are still carried out.
		s.claims, s.input = nil, nil
	}
	subscriptions, inbox := s.subscriptions, s.inbox
	s.subscriptions, s.inbox, s.awaitingLoad = nil, nil, nil
	for _, sub := range subscriptions {
		sub.active = false
	}
	s.space.Broadcast()
	s.startWriter()
	s.mu.Unlock()

	for _, sub := range subscriptions {
		sub.release()
	}
	if inbox != nil {
		inbox.release()
	}
	if why == EndGone {
		s.transport.Abort()
	}
}

// close is the writer's last act.
func (s *Session) close() {
	s.mu.Lock()
	why := s.ending
	s.ending = EndGone
	s.timer.Stop()
	s.mu.Unlock()
	s.transport.Close(why)
	s.hub.remove(s)
}

// StopSessions ends every session with [EndStopping], a millisecond apart or over
// spread at most, so that their clients don't all return at once. It refuses new
// ones, and returns when all have closed. If ctx ends first, the rest are dropped.
func (s *Service) StopSessions(ctx context.Context, spread time.Duration) error {
	h := s.hub
	h.mu.Lock()
	h.stopping = true
	h.mu.Unlock()

	sessions, started := h.allSessions(), time.Now()
	spread = min(spread, time.Duration(len(sessions))*time.Millisecond)
	for i, session := range sessions {
		if wait := spread*time.Duration(i)/time.Duration(len(sessions)) - time.Since(started); wait > 0 && ctx.Err() == nil {
			time.Sleep(wait)
		}
		session.End(EndStopping, errStopping)
	}
	defer context.AfterFunc(ctx, func() { h.endAll(EndGone, nil) })()
	h.mu.Lock()
	defer h.mu.Unlock()
	for len(h.sessions) > 0 {
		h.emptied.Wait()
	}
	return ctx.Err()
}

func (h *hub) allSessions() []*Session {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.sessions))
}

func (h *hub) endAll(why Ending, cause error) {
	for _, session := range h.allSessions() {
		session.End(why, cause)
	}
}
