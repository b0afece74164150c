// Package sse carries a session over server-sent events.
package sse

import (
	"net/http"
	"sync"
	"time"

	"github.com/roomlog/roomlog/rooms"
)

// retryField tells an EventSource how many milliseconds to wait before it returns.
const retryField = "retry: 1000\n"

// Options say what a stream carries besides events.
type Options struct {
	// Cursor gives the events their ids, if it is not nil.
	Cursor *Cursor
	// FixedRooms is how many rooms were named in the URL, if they were. Such a
	// stream is over when it has none left.
	FixedRooms int
	// WriteTimeout is how long the client may take to accept one write.
	WriteTimeout time.Duration
}

// A Stream is the [rooms.Transport] of one response.
type Stream struct {
	options Options
	writer  http.ResponseWriter
	control *http.ResponseController
	closed  chan struct{}
	emptied chan struct{}

	mu      sync.Mutex
	sending bool
	aborted bool
}

// New returns a stream that writes nothing before Serve.
func New(w http.ResponseWriter, options Options) *Stream {
	return &Stream{
		options: options, writer: w, control: http.NewResponseController(w),
		closed: make(chan struct{}), emptied: make(chan struct{}),
	}
}

// Serve starts the session, and returns when it has closed.
func (s *Stream) Serve(r *http.Request, session *rooms.Session) {
	writeHeader(s.writer, r)
	session.Start()
	select {
	case <-s.closed:
	case <-s.emptied:
		session.End(rooms.EndFinished, nil)
	case <-r.Context().Done():
		session.End(rooms.EndGone, nil)
	}
	<-s.closed
}

// Postpone answers a request that a passing fault keeps from being served. Any
// status but 200 would stop an EventSource for good.
func Postpone(w http.ResponseWriter, r *http.Request, fault error) {
	writeHeader(w, r)
	_, _ = w.Write(append(appendNamed([]byte(retryField), rooms.Answer(nil, nil, fault)), '\n'))
}

func writeHeader(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Type", "text/event-stream")
	h.Set("Cache-Control", "no-store, no-transform")
	h.Set("X-Accel-Buffering", "no")
	if r.ProtoMajor == 1 {
		// Chunking would make three system calls of each large write.
		h.Set("Transfer-Encoding", "identity")
	}
	w.WriteHeader(http.StatusOK)
}

// AppendFrame appends an event named after the frame's type.
func (s *Stream) AppendFrame(dst []byte, frame rooms.Frame) []byte {
	cursor := s.options.Cursor
	dst = appendNamed(dst, frame)
	switch string(frame.Type()) {
	case "welcome":
		dst = s.appendID(append(dst, retryField...))
	case "gap":
		if cursor != nil {
			cursor.Move(frame.Room, frame.After)
			dst = s.appendID(dst)
		}
	case "unsubscribed":
		if s.options.FixedRooms--; s.options.FixedRooms == 0 {
			close(s.emptied)
		}
	}
	return append(dst, '\n')
}

func appendNamed(dst []byte, frame rooms.Frame) []byte {
	dst = append(append(dst, "event: "...), frame.Type()...)
	return append(append(append(dst, "\ndata: "...), frame.JSON...), '\n')
}

func (s *Stream) appendID(dst []byte) []byte {
	if s.options.Cursor == nil {
		return dst
	}
	return append(s.options.Cursor.appendID(append(dst, "id: "...)), '\n')
}

// AppendEvents gives every event an id, since a stream can break between any two.
func (s *Stream) AppendEvents(dst []byte, run rooms.Run) []byte {
	position := new(int64)
	if cursor := s.options.Cursor; cursor != nil {
		position = cursor.position(run.Room)
	}
	for offset, event := range run.All() {
		*position = offset
		dst = append(append(append(s.appendID(dst), "data: "...), event...), "\n\n"...)
	}
	return dst
}

// Send sets a deadline for this write alone, since one that passes while the
// stream is idle would end it under HTTP/2.
func (s *Stream) Send(events []byte) error {
	if !s.setSending(true, time.Now().Add(s.options.WriteTimeout)) {
		return http.ErrAbortHandler
	}
	defer s.setSending(false, time.Time{})
	if _, err := s.writer.Write(events); err != nil {
		return err
	}
	return s.control.Flush()
}

func (s *Stream) setSending(sending bool, deadline time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sending = sending && !s.aborted; !s.aborted {
		_ = s.control.SetWriteDeadline(deadline)
	}
	return !s.aborted
}

// Alive is always true. An SSE client can't be asked, so a dead one is found by
// TCP, or when a write times out.
func (s *Stream) Alive() bool { return true }

// Close lets Serve return.
func (s *Stream) Close(rooms.Ending) { close(s.closed) }

// Abort touches the response only during a Send: later it may be another request's.
func (s *Stream) Abort() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.aborted = true; s.sending {
		_ = s.control.SetWriteDeadline(time.Unix(1, 0))
	}
}
