package cli

import (
	"strings"
	"testing"

	"github.com/roomlog/roomlog/server/internal/doctor"
	"github.com/roomlog/roomlog/server/internal/nodes"
)

func TestProgressBarRedrawsOneLine(t *testing.T) {
	var screen strings.Builder
	bar := &progressLine{out: &screen, terminal: true}
	bar.verifying(512, 1024)
	bar.clear()
	bar.clear()
	if want := eraseLine + "verifying: [###############               ] 50%, 512 B of 1.0 KiB" + eraseLine; screen.String() != want {
		t.Errorf("got %q", &screen)
	}
}

func TestOthersTextCannotDriveATerminal(t *testing.T) {
	const hostile = "a\x1b[2J\u009b\r\nforged"
	finding := doctor.Finding{Summary: hostile, Remedy: hostile}
	var screen strings.Builder
	screen.WriteString((&doctorCommand{}).format(finding) + (&doctorCommand{JSON: true}).format(finding))
	err := printStatus(&screen, nodes.Status{
		Epoch: hostile, Nodes: []nodes.Node{{ID: hostile, Host: hostile, Version: hostile, AgeMS: 90_000}},
		Bill: nodes.Bill{Prices: hostile, Lines: []nodes.Line{{Tariff: hostile, Item: hostile, Unit: hostile}}},
	})
	if text := screen.String(); err != nil || strings.ContainsAny(text, "\x1b\u009b\r") || strings.Contains(text, "\nforged") || !strings.Contains(text, "silent for 90s") {
		t.Errorf("got %q, %v", text, err)
	}
}
