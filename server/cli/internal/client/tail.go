package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
)

// An Event is one stored event of a room.
type Event struct {
	Type string
	// Data is nil if the event has none, as a deleted message doesn't.
	Data json.RawMessage
	// JSON is the whole event, as the server sent it.
	JSON json.RawMessage
}

// TailOptions say where reading starts and ends.
type TailOptions struct {
	// After is the last offset not to deliver. Nil starts at the head.
	After *int64
	// Follow goes on with new events once the stored ones are delivered.
	Follow bool
}

// Tail delivers a room's events once and in order, through any reconnection.
func (c *Client) Tail(ctx context.Context, room string, options TailOptions, deliver func([]Event) error) error {
	t := &tailer{TailOptions: options, room: room, notify: c.Notify, deliver: deliver}
	return c.persist(ctx, t.attempt)
}

// A tailer keeps its position in After.
type tailer struct {
	TailOptions
	room    string
	notify  func(string)
	deliver func([]Event) error
	epoch   []byte
	// end is the head when it first subscribed.
	end *int64
}

func (t *tailer) attempt(ctx context.Context, conn *conn, progress func()) error {
	if t.epoch != nil && !bytes.Equal(t.epoch, conn.welcome.Epoch) {
		t.notify("the server's data was wiped or restored (its epoch changed): reading the room from its start")
		t.After, t.end = new(int64(0)), nil
	}
	t.epoch = conn.welcome.Epoch

	command := fmt.Appendf(nil, `{"type":"subscribe","ref":1,"room":%s`, quote(t.room))
	if t.After != nil {
		command = fmt.Appendf(command, `,"after":%d`, *t.After)
	}
	conn.write(ctx, append(command, '}'))

	for t.Follow || t.end == nil || *t.After < *t.end {
		frames, readErr := conn.read(ctx)
		events, frameErr := t.advance(frames, progress)
		if err := t.deliver(events); err != nil {
			return err
		}
		if frameErr != nil {
			return frameErr
		}
		if readErr != nil {
			return readErr
		}
	}
	return nil
}

// advance moves the position through frames, and returns the events among them.
func (t *tailer) advance(frames []frame, progress func()) (events []Event, err error) {
	for _, frame := range frames {
		switch {
		case frame.Offset > 0:
			progress()
			t.After = new(frame.Offset)
			events = append(events, Event{Type: frame.Type, Data: frame.Data, JSON: frame.raw})
		case frame.Error != nil:
			return events, frame.Error
		case frame.Type == "ok" && t.end == nil:
			t.end = new(frame.Result.Head)
			if t.After == nil {
				t.After = t.end
			}
		case frame.Type == "live":
			progress()
		case frame.Type == "gap" && t.After != nil:
			t.notify(fmt.Sprintf("gap: offsets %d to %d are gone (%s)", *t.After+1, frame.First-1, frame.Reason))
			t.After = new(frame.First - 1)
		case frame.Type == "unsubscribed":
			return events, fmt.Errorf("the server ended the subscription (%s)", frame.Reason)
		}
	}
	return events, nil
}
