package e2e

import (
	"regexp"
	"testing"

	"github.com/roomlog/roomlog/auth"
)

func TestBench(t *testing.T) {
	n := startNode(t)
	report := regexp.MustCompile(`(?m)^acks +([\d,]+) .*\ndeliveries +([\d,]+) `)
	for _, flags := range [][]string{{}, {"--sse"}, {"--rate", "50"}} {
		out := n.command(nil, append([]string{"bench", "--rooms", "3", "--subscribers", "1", "--duration", "200ms"}, flags...)...).succeed()
		if counts := report.FindStringSubmatch(out); counts == nil || counts[1] != counts[2] {
			t.Errorf("with %v it printed\n%s", flags, out)
		}
	}
	n.command(nil, "bench", "--token", sign(auth.Claims{User: "ada"})).fail("no read right")
	n.command(nil, "bench", "--rooms", "0").fail("--rooms must be 1 or more")
}
