package nodes

import (
	"slices"
	"sync"
	"time"

	"github.com/roomlog/roomlog/server/internal/metrics"
)

// A day has a chat's quiet hours and its busy ones, and forgets last week's settings.
const (
	windowSpan = 24 * time.Hour
	windowStep = time.Hour
)

// A window turns counts that only grow into those of about the last day. It
// leaves out what came before it began: the requests of a start don't recur.
type window struct {
	mu       sync.Mutex
	readings []reading // oldest first
}

type reading struct {
	at    time.Time
	usage []metrics.Usage
}

func newWindow(now time.Time, usage []metrics.Usage) *window {
	return &window{readings: []reading{{now, usage}}}
}

// advance takes the counts so far, and returns those within the window, and its length.
func (w *window) advance(now time.Time, usage []metrics.Usage) ([]metrics.Usage, time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now.Sub(w.readings[len(w.readings)-1].at) >= windowStep {
		w.readings = append(w.readings, reading{now, usage})
	}
	for len(w.readings) > 1 && now.Sub(w.readings[1].at) >= windowSpan {
		w.readings = w.readings[1:]
	}
	oldest, recent := w.readings[0], slices.Clone(usage)
	for i := range min(len(recent), len(oldest.usage)) {
		recent[i] = recent[i].Since(oldest.usage[i])
	}
	return recent, now.Sub(oldest.at)
}
