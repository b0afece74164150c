package durable

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// sseLifetime lets caches gather clients again, and is within the minute for
// which proxies commonly let a response be silent.
const sseLifetime = 55 * time.Second

// An idle event stream holds no buffer.
var eventBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 32<<10) }}

// serveEvents sends a page and all that follow it, and releases them.
func (x *exchange) serveEvents(s source, p *page, cursor int64) {
	header := x.w.Header()
	header.Set("Content-Type", "text/event-stream")
	header.Set("Cache-Control", "no-cache, no-store")
	header.Set("X-Accel-Buffering", "no")
	events := eventStream{x: x, cursor: cursor, binary: !isJSON(p.info.ContentType) && !isText(p.info.ContentType)}
	if events.binary {
		header.Set(headerEncoding, "base64")
	}

	ctx, cancel := x.liveFor(sseLifetime)
	defer cancel()
	for {
		err := events.send(p)
		x.releasePage(p)
		if err != nil || p.final() || ctx.Err() != nil {
			return
		}
		p.parts, p.rest = nil, nil
		if p, err = x.nextPage(ctx, s, p); err != nil {
			_ = x.explain(err) // for the log: the client is told when it reconnects
			return
		}
	}
}

type eventStream struct {
	x      *exchange
	cursor int64
	binary bool
	lines  dataLines
}

// send writes a page's data, if it has any, and then where that leaves the client.
func (e *eventStream) send(p *page) error {
	e.x.allowWriting(p.size)
	defer e.x.setWriteDeadline(time.Time{})
	// The buffer keeps the first error of the writes below, for Flush to return.
	out := eventBuffers.Get().(*bufio.Writer)
	defer eventBuffers.Put(out)
	defer out.Reset(nil)
	out.Reset(e.x.w)

	offset := e.x.formatOffset(p.next)
	if !p.empty() {
		_, _ = out.WriteString("event: data\n")
		e.writeData(out, p)
		_, _ = fmt.Fprintf(out, "id: %s\n\n", offset)
	}
	_, _ = fmt.Fprintf(out, "event: control\ndata:{\"streamNextOffset\":%q", offset)
	if p.upToDate() {
		_, _ = out.WriteString(`,"upToDate":true`)
	}
	if p.final() {
		_, _ = out.WriteString(`,"streamClosed":true`)
	} else {
		_, _ = fmt.Fprintf(out, `,"streamCursor":"%d"`, max(e.cursor, currentCursor()))
	}
	_, _ = fmt.Fprintf(out, "}\nid: %s\n\n", offset)
	if err := out.Flush(); err != nil {
		return err
	}
	return http.NewResponseController(e.x.w).Flush()
}

func (e *eventStream) writeData(out *bufio.Writer, p *page) {
	e.lines.out = out
	defer e.lines.endLine()
	if !e.binary {
		_ = p.writeTo(&e.lines)
		return
	}
	encoder := base64.NewEncoder(base64.StdEncoding, &e.lines)
	_ = p.writeTo(encoder)
	_ = encoder.Close()
}

// dataLines writes text as the data lines of an event, so that nothing in it can
// be taken for a field. SSE has no way to carry CR, so CR and CRLF become LF.
type dataLines struct {
	out     *bufio.Writer
	begun   bool // the current line has its field name
	afterCR bool
}

func (l *dataLines) Write(text []byte) (int, error) {
	for rest := text; len(rest) > 0; {
		if l.afterCR && rest[0] == '\n' {
			rest = rest[1:]
		}
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			l.afterCR = false
			l.extend(rest)
			break
		}
		l.extend(rest[:end])
		l.endLine()
		l.afterCR, rest = rest[end] == '\r', rest[end+1:]
	}
	return len(text), nil
}

func (l *dataLines) extend(text []byte) {
	if len(text) == 0 {
		return
	}
	if !l.begun {
		l.begun = true
		_, _ = l.out.WriteString("data:")
		if text[0] == ' ' {
			_ = l.out.WriteByte(' ') // readers drop one
		}
	}
	_, _ = l.out.Write(text)
}

func (l *dataLines) endLine() {
	if !l.begun {
		_, _ = l.out.WriteString("data:")
	}
	_ = l.out.WriteByte('\n')
	l.begun = false
}
