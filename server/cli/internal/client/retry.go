package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// startPatience covers "roomlog serve & roomlog send", and is short enough that
// a wrong address is reported soon.
const startPatience = 2 * time.Second

// A passing fault is one that a new connection may well not meet.
type passing struct {
	cause       error
	unreachable bool
}

func (p *passing) Error() string { return p.cause.Error() }

// An attempt does a command's work on one connection, and returns nil when the
// work is done. It calls progress whenever the server proves to be serving.
type attempt func(ctx context.Context, conn *conn, progress func()) error

// persist makes attempts until one succeeds or fails for good.
func (c *Client) persist(ctx context.Context, try attempt) error {
	var (
		delays       = backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, MaxInterval: 2 * time.Second, Multiplier: 2, RandomizationFactor: 0.5}
		failingSince time.Time // zero while all is well
		reached      bool
		notified     bool
	)
	progress := func() {
		if notified {
			c.Notify("resumed")
		}
		failingSince, notified = time.Time{}, false
	}
	for {
		conn, err := c.dial(ctx)
		if err == nil {
			err = try(ctx, conn, progress)
			conn.close()
		}
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		wait, ok := c.retryAfter(err)
		if !ok {
			return err
		}
		if failingSince.IsZero() {
			failingSince = time.Now()
			delays.Reset()
		}
		if fault, ok := errors.AsType[*passing](err); !ok || !fault.unreachable {
			reached = true
		}
		switch failingFor := time.Since(failingSince); {
		case !reached && failingFor > startPatience:
			return err
		case c.RetryFor > 0 && failingFor > c.RetryFor:
			return fmt.Errorf("gave up after %s: %w", c.RetryFor, err)
		case reached && !notified && failingFor > time.Second:
			c.Notify("still trying: " + err.Error())
			notified = true
		}
		select {
		case <-time.After(max(wait, delays.NextBackOff())):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// retryAfter reports whether another attempt can get past err, and how long it
// must wait at least.
func (c *Client) retryAfter(err error) (time.Duration, bool) {
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		_, ok := errors.AsType[*passing](err)
		return 0, ok
	}
	wait := time.Duration(refusal.RetryAfterMS) * time.Millisecond
	switch refusal.Code {
	case "rate_limited":
		// Each attempt costs a connection, so let a second's allowance build up.
		return max(wait, time.Second), true
	case "unavailable":
		return wait, true
	case "token_expired":
		return 0, c.Renews
	default:
		return 0, false
	}
}
