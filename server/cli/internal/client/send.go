package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
)

// The window is how much may be unanswered: enough to fill a slow store's batches.
const (
	windowMessages = 16_000
	windowBytes    = 8 << 20
)

var errEpochChanged = errors.New("the server's data was wiped or restored meanwhile, so even acknowledged messages may be gone")

// Send stores one message in a room, once.
func (c *Client) Send(ctx context.Context, room, text string, format Format) error {
	s := newSender(room, oneMessage(text, format))
	err := s.run(ctx, c)
	if _, bad := errors.AsType[inputError](err); bad {
		return fmt.Errorf("the message %w", err)
	}
	return err
}

// SendLines stores each line of input as a message, once and in order. Its
// error says how far it got. It may leave a read of input under way.
func (c *Client) SendLines(ctx context.Context, room string, input io.Reader, format Format) error {
	s := newSender(room, eachLine(input, format))
	err := s.run(ctx, c)
	if err == nil || len(s.pending) == 0 {
		return err
	}
	first := s.pending[0]
	if _, bad := errors.AsType[inputError](err); bad {
		return fmt.Errorf("line %d %w; only the lines before it are stored", first.line, err)
	}
	if errors.Is(err, errEpochChanged) {
		return err
	}
	if refusal, ok := errors.AsType[*Error](first.err); ok && refusal.Code != "unavailable" && !first.resent {
		return fmt.Errorf("line %d: %w; only the lines before it are stored", first.line, err)
	}
	return fmt.Errorf("line %d: %w; the lines before it are stored, and it and later ones may be", first.line, err)
}

// An inputError completes a sentence that begins "line 7".
type inputError struct{ error }

// A sender pipelines messages. Each has an id, so sending it again is safe, and
// names the one before it as prev, so nothing is stored past a failure.
type sender struct {
	room     string // as JSON
	idPrefix string
	source   source
	input    chan message // nil once it has ended
	epoch    []byte

	// pending runs from the first message that isn't known to be stored.
	pending      []message
	pendingBytes int
	window       int
}

func newSender(room string, source source) *sender {
	return &sender{room: quote(room), idPrefix: rand.Text()[:16], source: source, window: windowMessages}
}

func (s *sender) run(ctx context.Context, c *Client) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return c.persist(ctx, func(ctx context.Context, conn *conn, progress func()) error {
		if s.epoch == nil {
			s.epoch = conn.welcome.Epoch
			s.startInput(ctx, conn.welcome.Limits)
		} else if !bytes.Equal(s.epoch, conn.welcome.Epoch) {
			return errEpochChanged
		}
		return s.attempt(ctx, conn, progress)
	})
}

func (s *sender) startInput(ctx context.Context, limits limits) {
	input := make(chan message, 1000)
	s.input = input
	go func() {
		defer close(input)
		s.source(ctx, limits.MaxDataBytes, input)
	}()
}

type reply struct {
	frames []frame
	err    error
}

func (s *sender) attempt(ctx context.Context, conn *conn, progress func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Reading never waits for writing, or both ends could block on full buffers.
	replies := make(chan reply, windowMessages)
	go func() {
		for {
			frames, err := conn.read(ctx)
			select {
			case replies <- reply{frames, err}:
			case <-ctx.Done():
				return
			}
			if err != nil {
				return
			}
		}
	}()

	for i := range s.pending {
		if s.pending[i].data != nil {
			s.pending[i].err, s.pending[i].resent = nil, true
		}
	}
	for written := 0; ; {
		if len(s.pending) > 0 && s.pending[0].err != nil {
			return s.refused(conn.welcome.Limits)
		}
		if len(s.pending) == 0 && s.input == nil {
			return nil
		}
		for written < min(len(s.pending), s.window) && s.pending[written].data != nil {
			batch, count := s.encodeBatch(written, conn.welcome.Limits)
			conn.write(ctx, batch)
			written += count
		}
		select {
		case next, open := <-s.inputIfRoom():
			s.take(next, open)
			for len(s.inputIfRoom()) > 0 {
				s.take(<-s.input, true)
			}
		case reply := <-replies:
			stored := s.settle(reply.frames)
			written = max(written-stored, 0)
			if stored > 0 || len(s.pending) == 0 && reply.err == nil {
				progress()
			}
			if reply.err != nil {
				return reply.err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *sender) inputIfRoom() <-chan message {
	if len(s.pending) >= s.window || s.pendingBytes >= windowBytes {
		return nil
	}
	return s.input
}

func (s *sender) take(next message, open bool) {
	if !open {
		s.input = nil
		return
	}
	if next.err != nil {
		next.err = inputError{next.err}
	}
	s.pending = append(s.pending, next)
	s.pendingBytes += len(next.data)
}

// encodeBatch packs pending messages, starting at from, into one WebSocket message.
func (s *sender) encodeBatch(from int, limits limits) (batch []byte, count int) {
	for i := from; i < min(len(s.pending), s.window) && s.pending[i].data != nil; i++ {
		m, size := s.pending[i], len(batch)
		batch = fmt.Appendf(batch, `,{"type":"publish","ref":%d,"room":%s,"id":"%s-%d"`, m.line, s.room, s.idPrefix, m.line)
		// An acknowledged message needn't be named, and may have left the dedup window.
		if i > 0 {
			batch = fmt.Appendf(batch, `,"prev":"%s-%d"`, s.idPrefix, s.pending[i-1].line)
		}
		batch = fmt.Appendf(batch, `,"data":%s}`, m.data)
		if count > 0 && (count == limits.MaxRequestWrites || len(batch) >= limits.MaxRequestBytes) {
			batch = batch[:size]
			break
		}
		count++
	}
	batch[0] = '['
	return append(batch, ']'), count
}

// settle records answers, which may come in any order, and returns how many
// messages it dropped from the front of pending.
func (s *sender) settle(frames []frame) (stored int) {
	for _, frame := range frames {
		i, found := slices.BinarySearchFunc(s.pending, frame.Ref, func(m message, line int) int { return cmp.Compare(m.line, line) })
		switch {
		case found && frame.Type == "ok":
			s.pending[i].stored = true
		case found && frame.Error != nil:
			s.pending[i].err = frame.Error
		}
	}
	for stored < len(s.pending) && s.pending[stored].stored {
		s.pendingBytes -= len(s.pending[stored].data)
		stored++
	}
	s.pending = s.pending[stored:]
	return stored
}

// refused returns the error of the first pending message. Those after it failed
// only because it did.
func (s *sender) refused(limits limits) error {
	err := s.pending[0].err
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Code == "rate_limited" {
		s.window = min(s.window, max(int(limits.WritesPerSecond), 1))
	}
	return err
}
