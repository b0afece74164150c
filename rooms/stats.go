package rooms

import (
	"context"
	"time"

	"github.com/roomlog/roomlog/auth"
	"github.com/roomlog/roomlog/engine"
	"github.com/roomlog/roomlog/engine/cache"
)

const (
	defaultRooms = 100
	maxRooms     = 1000
)

// Stats is the state of one node's rooms.
type Stats struct {
	Connections, Subscriptions int
	// Rooms have a subscriber on this node.
	Rooms     int
	PageCache cache.Stats
	// SendingBytes are in buffers that clients have yet to accept.
	SendingBytes int64
	// WebhookRooms have events to post, and posting has failed for WebhookFailing.
	// Both are zero on every node but the one that sends.
	WebhookRooms   int
	WebhookFailing time.Duration
}

// Stats returns the node's state, from memory.
func (s *Service) Stats() Stats {
	h := s.hub
	stats := Stats{PageCache: h.pages.Stats(), SendingBytes: h.heldBytes.Load()}
	if s.webhooks != nil {
		stats.WebhookRooms, stats.WebhookFailing = s.webhooks.Backlog(), s.webhooks.FailingFor()
	}
	h.mu.Lock()
	stats.Connections = len(h.sessions)
	h.mu.Unlock()

	h.feedsMu.Lock()
	defer h.feedsMu.Unlock()
	stats.Rooms = len(h.feeds)
	for _, f := range h.feeds {
		stats.Subscriptions += int(f.count.Load())
	}
	return stats
}

// A Delivery is the stored events in one write to one client.
type Delivery struct {
	Events int64
	// LiveTime is the ts of one that was not being replayed, or zero.
	LiveTime int64
}

func (d *Delivery) add(run Run, live bool) {
	if d.Events += run.last - run.after; live && d.LiveTime == 0 {
		d.LiveTime = run.page.time
	}
}

// Rooms returns to an admin, as JSON, a page of all rooms, by name and starting
// after one: {"rooms", "next"}. A limit of zero means 100.
func (s *Service) Rooms(ctx context.Context, claims *auth.Claims, after string, limit int) ([]byte, error) {
	if !claims.Admin {
		return nil, errorf(CodeForbidden, "only an admin token may list the rooms")
	}
	limit, err := pageLimit(limit, defaultRooms, maxRooms)
	if err == nil && after != "" {
		err = checkText("after", after, maxRoomBytes)
	}
	if err == nil {
		err = s.Admit(ctx, claims)
	}
	if err != nil {
		return nil, err
	}
	found, err := s.listRooms(ctx, after, limit+1)
	if err != nil {
		return nil, s.explain(err)
	}
	var next string
	if len(found) > limit {
		found, next = found[:limit], found[limit-1].Name
	}
	page := appendArray([]byte(`{"rooms":`), found, func(dst []byte, room engine.Info) []byte {
		dst = appendString(append(dst, `{"room":`...), room.Name)
		dst = appendNumber(appendNumber(dst, `,"head":`, room.Head), `,"first":`, room.First)
		dst = appendNumber(dst, `,"last_ts":`, room.LastTime)
		return append(appendNumber(dst, `,"members":`, decodeState(room.State).members), '}')
	})
	return closePage(page, next), nil
}

// listRooms returns at least so many rooms, if there are. It passes over the
// side streams that lie between them.
func (s *Service) listRooms(ctx context.Context, after string, wanted int) (found []engine.Info, _ error) {
	for ask := max(wanted, defaultRooms); len(found) < wanted; {
		streams, err := s.space.List(ctx, after, ask)
		if err != nil {
			return nil, err
		}
		for _, stream := range streams {
			if after = stream.Name; isRoom(stream.Name) {
				found = append(found, stream)
			}
		}
		if len(streams) < ask {
			break
		}
	}
	return found, nil
}
