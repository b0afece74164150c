package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const readByEventSource = `new Promise((resolve, reject) => {
  const lines = [], source = new EventSource(%q);
  source.onerror = () => reject("the stream failed after " + lines.length + " lines");
  source.onmessage = (message) => {
    if (lines.push(JSON.parse(message.data).data.text + "\n") === %d) { source.close(); resolve(lines.join("")); }
  };
})`

const readByWebSocket = `new Promise((resolve, reject) => {
  const lines = [], socket = new WebSocket(%q);
  socket.onclose = (close) => reject("closed with " + close.code + " after " + lines.length + " lines");
  socket.onopen = () => socket.send(JSON.stringify({ type: "subscribe", ref: 1, room: "book", after: 0 }));
  socket.onmessage = (message) => {
    for (const frame of JSON.parse(message.data)) {
      if (frame.type === "message") lines.push(frame.data.text + "\n");
      if (frame.type === "live") { resolve(lines.join("")); socket.close(); }
    }
  };
})`

func TestLargeFileComesOutIdentical(t *testing.T) {
	text := realText(t)
	lines := strings.Count(text, "\n")
	onEachStore(t, func(t *testing.T, flags ...string) {
		browser := startBrowser(t)
		n := startNode(t, append(flags, "--allow-origin", browser.origin, "--gc-grace", "0s", "--compact-after", "1h")...)
		sse := n.url + "/v1/rooms/book/sse?after=0&token=" + adminToken
		ws := "ws" + strings.TrimPrefix(n.url, "http") + "/v1/ws?token=" + adminToken
		readEveryWay := func(when string) {
			wantSameText(t, when+", by tail", n.tail("book"), text)
			wantSameText(t, when+", by curl", readByCurl(t, sse), text)
			wantSameText(t, when+", by EventSource", browser.run(readByEventSource, sse, lines), text)
			wantSameText(t, when+", by WebSocket", browser.run(readByWebSocket, ws), text)
		}

		n.send("book", text)
		readEveryWay("before compaction")
		n.compact()
		wantSameText(t, "after compaction, by tail", n.tail("book"), text)
		n.stop()
		n.start()
		readEveryWay("after compaction and a restart")
		if log := n.stderr.String(); log != "" {
			t.Errorf("all was well, but the log says: %s", log)
		}
	})
}

// realText is 100,000 lines or more of Go's own sources, which have blank lines,
// tabs, escapes, HTML, and text in many scripts.
func realText(t *testing.T) string {
	t.Helper()
	root, err := exec.Command("go", "env", "GOROOT").Output()
	check(t, err)
	var text strings.Builder
	for _, folder := range []string{"unicode/utf8", "strings", "encoding/json", "html/template", "net/http", "runtime"} {
		paths, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(root)), "src", folder, "*.go"))
		check(t, err)
		for _, path := range paths {
			content, err := os.ReadFile(path)
			check(t, err)
			text.Write(content)
			if strings.Count(text.String(), "\n") >= 100_000 {
				return text.String()
			}
		}
	}
	t.Fatal("Go's sources are missing")
	return ""
}

// readByCurl returns the text of each event that comes before the live frame.
func readByCurl(t *testing.T, url string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "curl", "--silent", "--no-buffer", "--noproxy", "*", url)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	defer func() { cancel(); _ = cmd.Wait() }()

	var text strings.Builder
	for stream := bufio.NewScanner(stdout); ; {
		frame, ok := nextSSE(stream)
		if !ok || frame.Type == "live" {
			return text.String()
		}
		if frame.Offset > 0 {
			text.WriteString(frame.Data.Text + "\n")
		}
	}
}

// nextSSE returns the frame in the next data line, or false at the stream's end.
func nextSSE(stream *bufio.Scanner) (f frame, ok bool) {
	for stream.Scan() {
		if data, found := strings.CutPrefix(stream.Text(), "data:"); found {
			err := json.Unmarshal([]byte(data), &f)
			return f, err == nil
		}
	}
	return f, false
}

func wantSameText(t *testing.T, what, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("%s: line %d is %.200q, want %.200q", what, i+1, gotLines[i], wantLines[i])
		}
	}
	t.Fatalf("%s: got %d lines, want %d", what, len(gotLines)-1, len(wantLines)-1)
}

func TestBareEventSourceResumesAfterACrash(t *testing.T) {
	browser := startBrowser(t)
	n := startNode(t, "--allow-origin", browser.origin)
	n.send("general", "one\nid: 9\n")
	browser.run(`globalThis.seen = "";
		new EventSource(%q).onmessage = (message) => { seen += JSON.parse(message.data).data.text + "\n"; }; ""`,
		n.url+"/v1/rooms/general/sse?after=0&token="+adminToken)
	seen := func(last string) string {
		eventually(t, "the page has "+last, func() bool { return strings.Contains(browser.run("seen"), last) })
		return browser.run("seen")
	}
	seen("id: 9")
	n.kill()
	n.start()
	n.send("general", "three\n")
	wantSameText(t, "in the page", seen("three"), "one\nid: 9\nthree\n")
}
