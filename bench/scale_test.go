package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/roomlog/roomlog/server/load"
)

func fill(b *testing.B, client load.Server, prefix string, rooms, perRoom int) {
	run, err := load.Connect(b.Context(), client, load.Workload{Prefix: prefix, Rooms: rooms, InFlight: 8192})
	must(b, err)
	defer run.Close()
	_, err = run.Fill(b.Context(), perRoom)
	must(b, err)
}

// BenchmarkScaling shows what ten times as much of each thing does to the cost.
func BenchmarkScaling(b *testing.B) {
	pin(b)
	cost := func(w load.Workload, historyPerRoom int) float64 {
		server, client := roomlog.start(b)
		defer server.stop()
		w.Prefix, w.InFlight = "room-", inFlight
		run, err := load.Connect(b.Context(), client, w)
		must(b, err)
		defer run.Close()
		run.InFlight = 8192
		_, err = run.Fill(b.Context(), historyPerRoom)
		must(b, err)
		compact(b, server)
		run.InFlight = inFlight
		before := server.cpu()
		result, err := run.For(b.Context(), *duration)
		must(b, err)
		return 1e6 / per(max(result.Acks, result.Deliveries), server.cpu()-before)
	}
	t := table{{"ten times the", "µs of CPU before", "after", "ratio"}}
	row := func(what string, before, after float64) {
		t = append(t, []string{what, figure(before), figure(after), fmt.Sprintf("%.2f", after/before)})
	}
	base := cost(load.Workload{Rooms: 1000}, 100)
	row("rooms, 1,000 to 10,000: per message", base, cost(load.Workload{Rooms: 10_000}, 10))
	row("history, 100,000 to 1,000,000: per message", base, cost(load.Workload{Rooms: 1000}, 1000))
	row("subscribers, 100 to 1,000: per delivery", cost(load.Workload{Rooms: 1, Subscribers: 100}, 1), cost(load.Workload{Rooms: 1, Subscribers: 1000}, 1))
	publish(b, "scaling", t)
}

func BenchmarkAMillionRooms(b *testing.B) {
	folder := b.TempDir()
	node := serve(b, folder)
	fill(b, clientOf(b, node), "room-", 1_000_000, 1)
	compact(b, node)
	node.stop()

	pin(b)
	began := time.Now()
	node = serve(b, folder)
	feed, err := clientOf(b, node).Subscribe(b.Context(), 0, "room-0")
	must(b, err)
	defer feed.Close()
	must(b, load.CatchUp(feed, "room-0", 1))
	served := time.Since(began)
	time.Sleep(15 * time.Second) // for maintenance to have had its look
	publish(b, "million-rooms", table{
		{"rooms stored", "ms from start to a first message read", "MiB when idle"},
		{"1,000,000", figure(millis(served)), figure(node.residentBytes() / (1 << 20))},
	})
}
