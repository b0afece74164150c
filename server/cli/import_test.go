package cli

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
)

// BenchmarkTransfer moves 100,000 messages of 100 bytes, in 100 rooms, on the embedded default.
func BenchmarkTransfer(b *testing.B) {
	const roomCount, perRoom = 100, 1000
	export := []byte(`{"type":"roomlog","version":1,"epoch":"A","next_id":1}` + "\n")
	for room := range roomCount {
		export = fmt.Appendf(export, `{"type":"room","room":"r%d","first":1}`+"\n", room)
		for i := 1; i <= perRoom; i++ {
			export = fmt.Appendf(export, `{"type":"message","room":"r%d","offset":%d,"ts":%d,"user":"u%d","data":"%098d"}`+"\n", room, i, i, i%50, i)
		}
	}
	export = fmt.Appendf(export, `{"type":"end","lines":%d}`, roomCount*(perRoom+1))
	command := func(b *testing.B, args ...string) {
		var said strings.Builder
		if run(b.Context(), args, &console{in: bytes.NewReader(export), out: io.Discard, err: &said}) != 0 {
			b.Fatal(said.String())
		}
	}
	filled := b.TempDir()
	command(b, "import", "-", "--data", filled)
	for name, once := range map[string]func(*testing.B){
		"import": func(b *testing.B) { command(b, "import", "-", "--data", b.TempDir()) },
		"export": func(b *testing.B) { command(b, "export", "--data", filled) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				once(b)
			}
			b.ReportMetric(float64(b.N*roomCount*perRoom)/b.Elapsed().Seconds(), "events/s")
		})
	}
}
