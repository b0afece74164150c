package cli

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
)

// A transferProgress counts the lines of an export or an import, and shows them on
// standard error: in place on a terminal, and otherwise now and then as a line.
type transferProgress struct {
	activity     atomic.Pointer[string]
	lines, bytes atomic.Int64
	stop         func()
}

func startProgress(console *console) *transferProgress {
	const eraseLine = "\r\x1b[K"
	interval, inPlace := 10*time.Second, isTerminal(console.err)
	if inPlace {
		interval = 250 * time.Millisecond
	}
	p, stopping := new(transferProgress), make(chan struct{})
	p.begin("starting")
	var shower sync.WaitGroup
	shower.Go(func() {
		for {
			select {
			case <-stopping:
				if inPlace {
					_, _ = fmt.Fprint(console.err, eraseLine)
				}
				return
			case <-time.After(interval):
			}
			if text := *p.activity.Load() + ": " + p.String(); inPlace {
				_, _ = fmt.Fprint(console.err, eraseLine, text)
			} else {
				console.say(text)
			}
		}
	})
	p.stop = sync.OnceFunc(func() {
		close(stopping)
		shower.Wait()
	})
	return p
}

// begin starts the count again.
func (p *transferProgress) begin(activity string) {
	p.activity.Store(&activity)
	p.lines.Store(0)
	p.bytes.Store(0)
}

func (p *transferProgress) add(lines, size int) {
	p.lines.Add(int64(lines))
	p.bytes.Add(int64(size))
}

// Write counts text.
func (p *transferProgress) Write(text []byte) (int, error) {
	p.add(bytes.Count(text, []byte("\n")), len(text))
	return len(text), nil
}

func (p *transferProgress) String() string {
	return fmt.Sprintf("%s lines, %s", humanize.Comma(p.lines.Load()), humanize.IBytes(uint64(p.bytes.Load())))
}
