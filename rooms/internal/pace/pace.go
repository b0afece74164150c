// Package pace lets a loop that starts many goroutines share its core with them,
// and with the network.
package pace

import (
	"os"
	"runtime"
	"sync"
	"time"
)

const (
	pollInterval = time.Millisecond

	// One long pause may just have cleared a backlog. Several in a row mean that the
	// core has other work, to which every further pause would lose a time slice.
	longPause     = 5 * time.Millisecond
	maxLongPauses = 3
)

// A Pacer belongs to one run of a loop. Its zero value is ready.
type Pacer struct {
	polled     time.Time
	longPauses int
}

// Pause lets the goroutines that were started since the last one run.
func (p *Pacer) Pause() {
	if p.longPauses == maxLongPauses {
		return
	}
	began := time.Now()
	if p.polled.IsZero() {
		p.polled = began
	}
	if began.Sub(p.polled) < pollInterval {
		runtime.Gosched()
	} else {
		awaitPoll()
		p.polled = time.Now()
	}
	if time.Since(began) > longPause {
		p.longPauses++
	} else {
		p.longPauses = 0
	}
}

type pipe struct{ reader, writer *os.File }

var sharedPipe = sync.OnceValues(func() (p pipe, err error) {
	p.reader, p.writer, err = os.Pipe()
	return p, err
})

// awaitPoll returns once the runtime has looked for sockets with input. It does so
// when it has nothing to run, or else only every 10 ms, and a goroutine that calls
// Gosched is something to run. One that waits for a pipe is not.
func awaitPoll() {
	p, err := sharedPipe()
	if err != nil {
		runtime.Gosched()
		return
	}
	// Neither call can fail, since the pipe is never closed. Callers may swap bytes.
	go func() { _, _ = p.writer.Write([]byte{0}) }()
	_, _ = p.reader.Read(make([]byte, 1))
}
