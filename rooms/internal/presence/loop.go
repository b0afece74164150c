package presence

import (
	"context"
	"time"
)

const (
	// roundPause is the least time between a loop's rounds. All that happens
	// during it shares one query.
	roundPause = 25 * time.Millisecond
	faultPause = 500 * time.Millisecond
)

// A nudge starts a loop's next round early. Nudges merge, and never block.
type nudge chan struct{}

func newNudge() nudge { return make(nudge, 1) }

func (n nudge) send() {
	select {
	case n <- struct{}{}:
	default:
	}
}

// loop runs a round after each nudge, and at least once in each interval, until
// ctx ends. It logs only the first of a run of failures.
func (h *Hub) loop(ctx context.Context, what string, nudged nudge, interval time.Duration, round func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for failing := false; ; {
		err := round(ctx)
		if ctx.Err() != nil {
			return
		}
		switch {
		case err != nil && !failing:
			h.config.Logger.Warn(what+" failed", "error", err)
		case err == nil && failing:
			h.config.Logger.Info(what + " works again")
		}

		pause := roundPause
		if failing = err != nil; failing {
			pause = min(faultPause, interval)
			nudged.send()
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		select {
		case <-nudged:
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
