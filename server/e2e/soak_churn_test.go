package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	soakUsers = 200
	roomSteps = 20
	// roomEvents counts a member event, three messages a step, and three changes to those of the step before.
	roomEvents = 1 + 3*roomSteps + 3*(roomSteps-1)
)

// A churn keeps making rooms, chatting in them, checking what their readers got, and leaving them.
type churn struct {
	t     *testing.T
	nodes []*node

	lanes     sync.WaitGroup
	finishing atomic.Bool

	rooms, deliveries, connections, retries atomic.Int64
}

func startChurn(ctx context.Context, t *testing.T, nodes []*node) *churn {
	c := &churn{t: t, nodes: nodes}
	t.Cleanup(c.lanes.Wait)
	for i := range soakLanes {
		l := &lane{churn: c, random: rand.New(rand.NewPCG(uint64(i), 0)), resident: &resident{token: userToken(fmt.Sprint("resident ", i))}}
		c.lanes.Go(func() {
			defer l.resident.hangUp()
			for number := 0; !c.finishing.Load() && ctx.Err() == nil; number++ {
				l.live(ctx, fmt.Sprint("room-", i, "-", number))
			}
		})
	}
	return c
}

func (c *churn) String() string {
	return fmt.Sprintf("%d rooms, %d deliveries checked, %d connections, %d writes retried",
		c.rooms.Load(), c.deliveries.Load(), c.connections.Load(), c.retries.Load())
}

// finish lets the rooms under way reach their end.
func (c *churn) finish(cancel context.CancelFunc) {
	c.finishing.Store(true)
	timeout := time.AfterFunc(patience, cancel)
	c.lanes.Wait()
	if !timeout.Stop() {
		c.t.Error("the last rooms never finished")
	}
}

func (c *churn) anyNode() string { return c.nodes[rand.IntN(len(c.nodes))].url }

// A lane has one room at a time.
type lane struct {
	*churn
	random   *rand.Rand
	resident *resident
}

func (l *lane) live(ctx context.Context, room string) {
	// Unlike the resident, these two are cut off every few seconds.
	socket, stream, staying := &reader{room: room}, &reader{room: room}, &reader{room: room}
	var reading sync.WaitGroup
	for r, read := range map[*reader]visit{socket: socket.readWebSocket, stream: stream.readSSE} {
		reading.Go(func() {
			for ; ctx.Err() == nil && r.position.Load() < roomEvents; time.Sleep(100 * time.Millisecond) {
				visiting, cut := context.WithTimeout(ctx, connectionLife)
				read(visiting, l.t, l.anyNode(), 1)
				cut()
				l.connections.Add(1)
			}
		})
	}
	reading.Go(func() {
		for ; ctx.Err() == nil && !l.resident.follow(ctx, l.t, l.anyNode(), staying); time.Sleep(100 * time.Millisecond) {
			l.resident.hangUp()
		}
	})
	want, erased := l.chat(ctx, room)
	reading.Wait()
	if ctx.Err() != nil {
		return
	}

	for _, r := range []*reader{socket, stream, staying} {
		for _, got := range r.events {
			if sent := want[got.Offset]; got != sent && (got.ID != sent.ID || got.Data.Text != "" || !erased[got.Offset]) {
				l.t.Errorf("%s: got %+v, want %+v", room, got, sent)
			}
		}
		l.deliveries.Add(int64(len(r.events)))
	}
	if l.rooms.Add(1)%2 == 0 {
		l.submit(ctx, adminToken, room, command{"type": "delete_room"})
	}
}

type command map[string]any

// chat returns the events that were acked, and which of them were deleted later.
func (l *lane) chat(ctx context.Context, room string) (want map[int64]event, erased map[int64]bool) {
	want, erased = map[int64]event{}, map[int64]bool{}
	store := func(token string, commands ...command) []int64 {
		texts := make([]string, len(commands))
		for i, c := range commands {
			if c["id"] = fmt.Sprint(len(want) + i); c["type"] == "publish" || c["type"] == "edit" {
				texts[i] = strings.Repeat(fmt.Sprintf("%016x ", l.random.Uint64()), 1+l.random.IntN(50))
				c["data"] = command{"text": texts[i]}
			}
		}
		offsets := l.submit(ctx, token, room, commands...)
		for i, offset := range offsets {
			sent := event{Offset: offset, ID: fmt.Sprint(commands[i]["id"])}
			sent.Data.Text = texts[i]
			want[offset] = sent
		}
		return offsets
	}

	user := fmt.Sprint("user ", l.random.IntN(soakUsers))
	token := userToken(user)
	store(adminToken, command{"type": "set_member", "member": user, "role": "member"})
	var last []int64
	for step := 0; step < roomSteps && ctx.Err() == nil; step++ {
		commands := []command{{"type": "publish"}, {"type": "publish"}, {"type": "publish", "mentions": []string{user}}}
		if step > 0 {
			commands = append(commands,
				command{"type": "edit", "target": last[0]},
				command{"type": "delete", "target": last[1]},
				command{"type": "react", "target": last[2], "emoji": "👍"})
			erased[last[1]] = true
		}
		last = store(token, commands...)
		l.submit(ctx, token, room, command{"type": "signal", "name": "typing"}, command{"type": "mark_read", "offset": last[0]})
		time.Sleep(time.Duration(l.random.IntN(500)) * time.Millisecond)
	}
	return want, erased
}

// submit sends commands to any node until all succeed, and returns their offsets.
func (l *lane) submit(ctx context.Context, token, room string, commands ...command) (offsets []int64) {
	for _, c := range commands {
		c["room"] = room
	}
	body, _ := json.Marshal(commands)
	for offsets = make([]int64, len(commands)); ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
		status, text, err := post(ctx, l.anyNode()+"/v1/commands", token, string(body))
		var answers []frame
		if err != nil || status != http.StatusServiceUnavailable && json.Unmarshal(text, &answers) != nil {
			l.t.Errorf("%s: got %d %s %v", room, status, text, err)
		}
		done := 0
		for i, answer := range answers {
			if offsets[i] = answer.Result.Offset; answer.Type == "ok" {
				done++
			} else if answer.Error.Code != "unavailable" {
				l.t.Errorf("%v was refused: %v", commands[i], answer.Error)
			}
		}
		if done == len(commands) {
			break
		}
		l.retries.Add(int64(len(commands) - done))
	}
	return offsets
}

// A resident keeps one connection from room to room, for as long as the server lets it.
type resident struct {
	token  string
	socket *socket
}

// follow is present in a room until its last event, and reports whether it got that far.
func (r *resident) follow(ctx context.Context, t *testing.T, url string, in *reader) bool {
	var err error
	if r.socket == nil {
		if r.socket, err = dial(ctx, url, r.token); err != nil {
			return false
		}
	}
	_ = r.socket.send(ctx, `[{"type":"subscribe_inbox"},{"type":"subscribe","room":%q,"after":%d,"presence":true}]`, in.room, in.position.Load())
	for in.position.Load() < roomEvents {
		if f, err := r.socket.next(ctx); err != nil || !in.take(t, f) {
			return false
		}
	}
	return r.socket.send(ctx, `{"type":"unsubscribe","room":%q}`, in.room) == nil
}

func (r *resident) hangUp() {
	if r.socket != nil {
		_ = r.socket.CloseNow()
		r.socket = nil
	}
}
