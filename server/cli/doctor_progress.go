package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	barWidth  = 30
	eraseLine = "\r\x1b[K"
)

// A progressBar redraws one line on a terminal. Elsewhere it prints a plain line now and then.
type progressBar struct {
	out      io.Writer
	terminal bool
	every    time.Duration
	shown    time.Time
	drawn    bool
}

func newProgressBar(out io.Writer, terminal bool) *progressBar {
	if terminal {
		return &progressBar{out: out, terminal: true, every: 100 * time.Millisecond}
	}
	return &progressBar{out: out, every: 10 * time.Second}
}

func (p *progressBar) show(bytes, totalBytes int64) {
	// The total grows while a server writes, so the end can seem to come many times.
	if time.Since(p.shown) < p.every {
		return
	}
	p.shown = time.Now()
	percent := int(100 * bytes / max(totalBytes, 1))
	text := fmt.Sprintf("%d%%, %s of %s", percent, humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(totalBytes)))
	if p.drawn = p.terminal; p.terminal {
		_, _ = fmt.Fprintf(p.out, "%sverifying [%-*s] %s", eraseLine, barWidth, strings.Repeat("#", percent*barWidth/100), text)
	} else {
		_, _ = fmt.Fprintln(p.out, "verifying:", text)
	}
}

// clear makes way for other output.
func (p *progressBar) clear() {
	if p.drawn {
		_, _ = io.WriteString(p.out, eraseLine)
		p.drawn = false
	}
}
