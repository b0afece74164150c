package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// hurried packs a day's writing, compaction and collection into seconds.
var hurried = []string{"--compact-after", "100ms", "--gc-grace", "100ms", "--put-budget", "100"}

func TestNothingAckedIsLostThroughRepeatedKills(t *testing.T) {
	onEachStore(t, func(t *testing.T, flags ...string) {
		n := startNode(t, append(flags, hurried...)...)
		load := startWorkload(t, n)
		for range 15 {
			load.awaitProgress()
			n.kill()
			n.start()
		}
		load.awaitProgress()
		load.verify()
	})
}

func TestSendAndTailRideOutKills(t *testing.T) {
	n := startNode(t)
	tail := n.command(nil, "tail", "log", "--after", "0")
	input, feed, err := os.Pipe()
	check(t, err)
	defer feed.Close()
	send := n.command(input, "send", "log")
	check(t, input.Close())

	var sent strings.Builder
	for round := range 4 {
		var lines strings.Builder
		for i := range 5000 {
			fmt.Fprintf(&lines, "round %d line %d\n", round, i)
		}
		sent.WriteString(lines.String())
		_, err := feed.WriteString(lines.String())
		check(t, err)
		// The round's first line is through, and most of the others are on their way.
		tail.await(&tail.stdout, fmt.Sprintf("round %d line 0\n", round))
		n.kill()
		n.start()
	}
	check(t, feed.Close())
	send.succeed()
	tail.await(&tail.stdout, "round 3 line 4999\n")
	wantSameText(t, "followed", tail.stdout.String(), sent.String())
	wantSameText(t, "stored", n.tail("log"), sent.String())
}
