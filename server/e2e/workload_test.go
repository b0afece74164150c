package e2e

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	pipelineDepth = 40
	// connectionLife is when a client gives up on a node, which may be frozen, and tries another.
	connectionLife = 3 * time.Second
)

var workloadRooms = []string{"red", "blue"}

// A workload is writers that pipeline and readers that keep reconnecting, each
// time to any node. They note all that they are told, for verify to judge.
type workload struct {
	t       *testing.T
	nodes   []*node
	writers []*writer
	readers []*reader

	finishing atomic.Bool
	writing   sync.WaitGroup
	reading   sync.WaitGroup
	cancel    context.CancelFunc
}

func startWorkload(t *testing.T, nodes ...*node) *workload {
	ctx, cancel := context.WithCancel(t.Context())
	w := &workload{t: t, nodes: nodes, cancel: cancel}
	t.Cleanup(func() { w.writing.Wait(); w.reading.Wait() })
	for i := range 2 * len(workloadRooms) {
		room, second := workloadRooms[i/2], i%2 == 1
		writer := &writer{name: fmt.Sprint("w", i), room: room, acks: map[int]int64{}}
		reader := &reader{room: room}
		w.writers, w.readers = append(w.writers, writer), append(w.readers, reader)
		read := reader.readWebSocket
		if second {
			read = reader.readSSE
		}
		w.writing.Go(func() {
			w.keepConnecting(ctx, uint64(i), writer.write, func() bool { return w.finishing.Load() && writer.settled() })
		})
		w.reading.Go(func() { w.keepConnecting(ctx, uint64(100+i), read, func() bool { return false }) })
	}
	w.writing.Go(func() { w.keepConnecting(ctx, 200, askForCompaction, w.finishing.Load) })
	return w
}

// askForCompaction makes faults land in compaction and collection too. Left to
// themselves, both would wait for a killed node's lease to run out.
func askForCompaction(ctx context.Context, _ *testing.T, url string, pause int) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, url+"/v1/admin/compact", nil)
	request.Header.Set("Authorization", "Bearer "+adminToken)
	if response, err := httpClient.Do(request); err == nil {
		_ = response.Body.Close()
		time.Sleep(time.Duration(pause) * 10 * time.Millisecond)
	}
}

// A visit uses one connection for about count steps.
type visit func(ctx context.Context, t *testing.T, url string, count int)

func (w *workload) keepConnecting(ctx context.Context, seed uint64, visit visit, done func() bool) {
	random := rand.New(rand.NewPCG(seed, 0))
	for ctx.Err() == nil && !done() {
		visitCtx, cancel := context.WithTimeout(ctx, connectionLife)
		visit(visitCtx, w.t, w.nodes[random.IntN(len(w.nodes))].url, 1+random.IntN(10))
		cancel()
		time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond)
	}
}

// awaitProgress returns once every writer and reader has got further.
func (w *workload) awaitProgress() {
	w.t.Helper()
	var counters []*atomic.Int64
	for i := range w.writers {
		counters = append(counters, &w.writers[i].acked, &w.readers[i].position)
	}
	var targets []int64
	for _, counter := range counters {
		// More than a pipeline's worth, so that it isn't all from before the call.
		targets = append(targets, counter.Load()+pipelineDepth+1)
	}
	for i, counter := range counters {
		eventually(w.t, "every client makes progress", func() bool { return counter.Load() >= targets[i] })
	}
}

// verify ends the workload, and holds what its clients were told against what each node has.
func (w *workload) verify() {
	t := w.t
	t.Helper()
	w.finishing.Store(true)
	timeout := time.AfterFunc(patience, w.cancel)
	defer timeout.Stop()
	w.writing.Wait()

	histories := map[string][]event{}
	for _, room := range workloadRooms {
		histories[room] = w.nodes[0].history(room)
		for _, other := range w.nodes[1:] {
			if !slices.Equal(other.history(room), histories[room]) {
				t.Fatalf("nodes disagree about room %s", room)
			}
		}
	}
	for _, r := range w.readers {
		eventually(t, "readers catch up", func() bool { return r.position.Load() >= int64(len(histories[r.room])) })
	}
	w.cancel()
	w.reading.Wait()
	for _, r := range w.readers {
		if !slices.Equal(r.events, histories[r.room]) {
			t.Errorf("a reader of %s saw %d events that differ from the %d stored", r.room, len(r.events), len(histories[r.room]))
		}
	}

	acked := map[string]int{}
	for _, writer := range w.writers {
		writer.verify(t, histories[writer.room], w.nodes[0])
		acked[writer.room] += len(writer.acks)
	}
	for room, history := range histories {
		if len(history) != acked[room] {
			t.Errorf("room %s holds %d events, but %d were sent", room, len(history), acked[room])
		}
	}
	t.Logf("messages checked: %v", acked)
}

// A writer numbers its messages from 1, and sends each until it is acked.
type writer struct {
	name, room string
	acks       map[int]int64
	sent       int
	// acked is the length of the unbroken run of acked messages.
	acked atomic.Int64
}

func (w *writer) id(number int) string { return fmt.Sprint(w.name, "-", number) }

func (w *writer) settled() bool { return int(w.acked.Load()) == w.sent }

func (w *writer) write(ctx context.Context, t *testing.T, url string, rounds int) {
	s, err := dial(ctx, url, adminToken)
	if err != nil {
		return
	}
	defer s.CloseNow()
	for ; rounds > 0 && w.round(ctx, t, s); rounds-- {
		time.Sleep(5 * time.Millisecond) // Leaves the servers some CPU.
	}
}

// round sends a pipeline of messages, and reports whether all were acked.
func (w *writer) round(ctx context.Context, t *testing.T, s *socket) bool {
	first := int(w.acked.Load()) + 1
	for number := first; number < first+pipelineDepth; number++ {
		w.sent = max(w.sent, number)
		prev := ""
		if number > 1 {
			prev = fmt.Sprintf(`"prev":%q,`, w.id(number-1))
		}
		if s.send(ctx, `{"type":"publish","ref":%d,"room":%q,%s"id":%q,"data":{"text":%[4]q}}`, number, w.room, prev, w.id(number)) != nil {
			return false
		}
	}
	for !w.settled() {
		answer, err := s.next(ctx)
		if err != nil {
			return false
		}
		switch answer.Type {
		case "error":
			if code := answer.Error.Code; code != "unavailable" && code != "conflict" {
				t.Errorf("%s was refused: %v", w.id(answer.Ref), answer.Error)
			}
			return false
		case "ok":
			if earlier, ok := w.acks[answer.Ref]; ok && earlier != answer.Result.Offset {
				t.Errorf("%s was acked at %d and again at %d", w.id(answer.Ref), earlier, answer.Result.Offset)
			}
			w.acks[answer.Ref] = answer.Result.Offset
			for w.acks[int(w.acked.Load())+1] != 0 {
				w.acked.Add(1)
			}
		}
	}
	return true
}

func (w *writer) verify(t *testing.T, history []event, n *node) {
	t.Helper()
	for number := 1; number <= w.sent; number++ {
		id, offset := w.id(number), w.acks[number]
		if offset <= w.acks[number-1] || offset > int64(len(history)) {
			t.Fatalf("%s was acked at %d, after %d, in a room of %d", id, offset, w.acks[number-1], len(history))
		}
		if stored := history[offset-1]; stored.Offset != offset || stored.ID != id || stored.Data.Text != id {
			t.Fatalf("%s was acked at %d, which holds %+v", id, offset, stored)
		}
	}
	for _, number := range []int{1, w.sent / 2, w.sent} {
		if got := n.publish(w.room, w.id(number), "resent"); got != (receipt{w.acks[number], true}) {
			t.Errorf("%s was acked at %d, but resending it gives %+v", w.id(number), w.acks[number], got)
		}
	}
}

// A reader hangs up after a few hundred events, and resumes from its position.
type reader struct {
	room     string
	events   []event
	position atomic.Int64
}

const eventsPerStep = 150

// take reports whether to go on reading.
func (r *reader) take(t *testing.T, f frame) bool {
	switch {
	case f.Offset == r.position.Load()+1:
		r.events = append(r.events, f.event)
		r.position.Store(f.Offset)
	case f.Offset > 0, f.Type == "gap", f.Type == "error" && f.Error.Code != "unavailable":
		t.Errorf("a reader of %s at %d got %+v", r.room, r.position.Load(), f)
		return false
	}
	return f.Type != "error"
}

func (r *reader) readWebSocket(ctx context.Context, t *testing.T, url string, steps int) {
	s, err := dial(ctx, url, adminToken)
	if err != nil {
		return
	}
	defer s.CloseNow()
	_ = s.send(ctx, `{"type":"subscribe","ref":1,"room":%q,"after":%d}`, r.room, r.position.Load())
	for range steps * eventsPerStep {
		if f, err := s.next(ctx); err != nil || !r.take(t, f) {
			return
		}
	}
}

// readSSE resumes as an EventSource does: with its first URL, and Last-Event-ID.
func (r *reader) readSSE(ctx context.Context, t *testing.T, url string, steps int) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url+"/v1/rooms/"+r.room+"/sse?after=0&token="+adminToken, nil)
	request.Header.Set("Accept", "text/event-stream")
	request.Header.Set("Last-Event-ID", fmt.Sprint(r.position.Load()))
	response, err := httpClient.Do(request)
	if err != nil {
		return
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Errorf("status %d would have stopped an EventSource for good", response.StatusCode)
	}
	stream := bufio.NewScanner(response.Body)
	for range steps * eventsPerStep {
		if f, ok := nextSSE(stream); !ok || !r.take(t, f) {
			return
		}
	}
}
