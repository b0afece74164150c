package rooms

import (
	"cmp"
	"context"
	"strconv"

	"github.com/roomlog/roomlog/auth"
	"github.com/roomlog/roomlog/engine"
)

// A Receipt says where a write's event is in its room.
type Receipt struct {
	Offset int64 `json:"offset"`
	// Time is in Unix milliseconds.
	Time int64 `json:"ts"`
	// Duplicate says that this write stored nothing, since an earlier one had.
	Duplicate bool `json:"duplicate"`
}

func (r Receipt) appendJSON(dst []byte) []byte {
	dst = appendNumber(appendNumber(dst, `{"offset":`, r.Offset), `,"ts":`, r.Time)
	return append(strconv.AppendBool(append(dst, `,"duplicate":`...), r.Duplicate), '}')
}

// Submit starts any write command. Done is called exactly once, perhaps before
// Submit returns, with the result as JSON or with an [Error]. It must not block.
func (s *Service) Submit(ctx context.Context, claims *auth.Claims, c *Command, done func(result []byte, err error)) {
	if c.Err != nil {
		done(nil, c.Err)
		return
	}
	switch c.Type {
	case TypePublish:
		s.publish(ctx, claims, c.Room, []Command{*c}, func(results []engine.Result, err error) {
			if err != nil {
				done(nil, s.explain(err))
				return
			}
			done(Receipt(results[0]).appendJSON(nil), nil)
		})
	default:
		done(nil, errorf(CodeBadRequest, "%.64q is not a write command", c.Type))
	}
}

// Publish stores messages in one room, in order, and waits until they are
// durable. One refusal refuses all. The commands' Type and Room are ignored.
func (s *Service) Publish(ctx context.Context, claims *auth.Claims, room string, messages []Command) ([]Receipt, error) {
	receipts, finished := make([]Receipt, len(messages)), make(chan error, 1)
	s.publish(ctx, claims, room, messages, func(results []engine.Result, err error) {
		for i, r := range results {
			receipts[i] = Receipt(r)
		}
		finished <- err
	})
	if err := <-finished; err != nil {
		return nil, s.explain(err)
	}
	return receipts, nil
}

func (s *Service) publish(ctx context.Context, claims *auth.Claims, room string, messages []Command, done func([]engine.Result, error)) {
	w := &engine.Write{Stream: room, Intent: claims}
	err := cmp.Or(CheckRoom(room), s.rates.take(claims, len(messages)))
	for _, c := range messages {
		if err = cmp.Or(err, c.Err, checkString("id", c.ID, maxIDBytes)); c.Data == nil {
			err = cmp.Or(err, errMissing("data"))
		}
		e := event{author: cmp.Or(c.User, claims.User), kind: kindMessage, id: c.ID}
		if e.author != claims.User && !claims.Admin {
			err = cmp.Or[error](err, errorf(CodeForbidden, "only an admin token may write as another user"))
		}
		w.Records = append(w.Records, engine.NewRecord{Header: e.header(), Payload: messagePayload(c.Data, c.Mentions), Key: dedupKey(e.author, c.ID), Prev: dedupKey(e.author, c.Prev)})
	}
	if err == nil {
		err = s.space.Submit(ctx, w, done)
	}
	if err != nil {
		done(nil, err)
	}
}

func dedupKey(user, id string) string {
	if id == "" {
		return ""
	}
	return user + "\x00" + id
}
