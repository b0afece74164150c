package cli

import (
	"bytes"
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

// A progressLine is redrawn in place on a terminal. Elsewhere it is printed now and then.
type progressLine struct {
	out      io.Writer
	terminal bool
	shown    time.Time
	drawn    bool
}

func newProgressLine(console *console) *progressLine {
	return &progressLine{out: console.err, terminal: isTerminal(console.err)}
}

func (p *progressLine) due() bool {
	if p.terminal {
		return time.Since(p.shown) >= 100*time.Millisecond
	}
	return time.Since(p.shown) >= 10*time.Second
}

func (p *progressLine) show(text string) {
	if p.shown, p.drawn = time.Now(), p.terminal; p.terminal {
		_, _ = io.WriteString(p.out, eraseLine+text)
	} else {
		_, _ = io.WriteString(p.out, text+"\n")
	}
}

// clear makes way for other output.
func (p *progressLine) clear() {
	if p.drawn {
		_, _ = io.WriteString(p.out, eraseLine)
		p.drawn = false
	}
}

// verifying shows no end of its own: the total grows while a server writes.
func (p *progressLine) verifying(done, total int64) {
	if !p.due() {
		return
	}
	percent, bar := int(100*done/max(total, 1)), ""
	if p.terminal {
		bar = fmt.Sprintf("[%-*s] ", barWidth, strings.Repeat("#", percent*barWidth/100))
	}
	p.show(fmt.Sprintf("verifying: %s%d%%, %s of %s", bar, percent, humanize.IBytes(uint64(done)), humanize.IBytes(uint64(total))))
}

// A lineCount is the progress of one pass over an export.
type lineCount struct {
	*progressLine
	activity     string
	lines, bytes int64
}

// countLines shows nothing of a pass that is short.
func countLines(console *console, activity string) *lineCount {
	c := &lineCount{progressLine: newProgressLine(console), activity: activity}
	c.shown = time.Now()
	return c
}

func (c *lineCount) add(lines, size int) {
	c.lines += int64(lines)
	c.bytes += int64(size)
	if c.due() {
		c.show(c.activity + ": " + c.String())
	}
}

// Write counts text.
func (c *lineCount) Write(text []byte) (int, error) {
	c.add(bytes.Count(text, []byte("\n")), len(text))
	return len(text), nil
}

func (c *lineCount) String() string {
	return fmt.Sprintf("%s lines, %s", humanize.Comma(c.lines), humanize.IBytes(uint64(c.bytes)))
}
