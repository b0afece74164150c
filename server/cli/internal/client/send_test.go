package client_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/roomlog/roomlog/server/cli/internal/client"
)

// A room keeps the protocol's rules for id and prev.
type room struct {
	mu   sync.Mutex
	ids  map[string]bool
	data []string
}

func (r *room) publish(c command) (answer string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ids == nil {
		r.ids = map[string]bool{"": true}
	}
	if c.ID == "" || !r.ids[c.ID] {
		if !r.ids[c.Prev] {
			return errorFrame(c.Ref, "conflict")
		}
		r.ids[c.ID] = true
		r.data = append(r.data, string(c.Data))
	}
	return okFrame(c.Ref)
}

func (r *room) stored() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.data)
}

// serve answers each command with answer, and drops the connection on an empty one.
func serve(t *testing.T, answer func(command) string) *client.Client {
	t.Helper()
	return scripted(t, func(p *peer) {
		p.welcome("e")
		for {
			var batch []command
			if !p.receive(&batch) {
				return
			}
			if len(batch) > maxRequestWrites {
				t.Errorf("a batch of %d writes", len(batch))
			}
			var answers []string
			for _, c := range batch {
				answers = append(answers, answer(c))
			}
			if slices.Contains(answers, "") {
				return
			}
			slices.Reverse(answers) // Nothing promises their order.
			p.send(answers...)
		}
	})
}

func texts(lines ...string) (data []string) {
	for _, line := range lines {
		data = append(data, `{"text":"`+line+`"}`)
	}
	return data
}

func TestASecretThatIsMadeDuringTheDialIsUsed(t *testing.T) {
	var started atomic.Bool
	c := scripted(t, func(p *peer) {
		started.Store(true)
		p.welcome("e")
		var batch []command
		if !p.receive(&batch) {
			return
		}
		if p.request.Header.Get("Authorization") == "" {
			p.send(errorFrame(batch[0].Ref, "unauthorized"))
		} else {
			p.send(okFrame(batch[0].Ref))
		}
		p.receive(&batch)
	})
	c.Token = func() (string, error) {
		if started.Load() {
			return "token", nil
		}
		return "", nil
	}
	if err := c.SendLines(t.Context(), "r", strings.NewReader("hi"), client.Text); err != nil {
		t.Fatal(err)
	}
}

func TestLinesAreStoredOnceAndInOrderThroughFaults(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var lines []string
	for i := range 1000 {
		lines = append(lines, fmt.Sprint(i, strings.Repeat("x", random.IntN(150))))
	}
	var r room
	faults := map[int]string{3: "lost answer", 200: "unavailable", 400: "stored but unavailable", 401: "lost command", 900: "rate_limited"}
	c := serve(t, func(c command) string {
		fault := faults[c.Ref]
		delete(faults, c.Ref)
		switch fault {
		case "":
			return r.publish(c)
		case "lost answer":
			r.publish(c)
			return ""
		case "lost command":
			return ""
		case "stored but unavailable":
			r.publish(c)
			return errorFrame(c.Ref, "unavailable")
		default:
			return errorFrame(c.Ref, fault)
		}
	})
	if err := c.SendLines(t.Context(), "r", strings.NewReader(strings.Join(lines, "\n")), client.Text); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(texts(lines...), r.stored()); diff != "" {
		t.Error(diff)
	}
}

func TestInputAsPeopleSaveIt(t *testing.T) {
	const clean = "héllo <b>\n\n  渡辺 😀\ta\rb\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := texts("héllo <b>", "", `  渡辺 😀\ta\rb`)

	for _, test := range []struct {
		name, input string
		format      client.Format
		stored      []string
		cause       string
	}{
		{name: "clean", input: clean, stored: want},
		{name: "no last newline", input: strings.TrimSuffix(clean, "\n"), stored: want},
		{name: "BOM and CRLF", input: "\ufeff" + crlf, stored: want},
		{name: "UTF-16LE", input: little, stored: want},
		{name: "UTF-16BE", input: big, stored: want},
		{name: "empty"},
		{name: "only a BOM", input: "\ufeff"},
		{name: "UTF-16 with no BOM", input: little[2:], cause: "line 1 holds a NUL byte"},
		{name: "cut UTF-16", input: little + "a", stored: want, cause: "line 4 is not valid UTF-16"},
		{name: "lone surrogate", input: big + "\xd8\x3d\x00\n", stored: want, cause: "line 4 is not valid UTF-16"},
		{name: "Latin-1", input: "a\ncaf\xe9\nb\n", stored: texts("a"), cause: "line 2 is not valid UTF-8"},
		{name: "at the limit", input: strings.Repeat("a", maxDataBytes-11), stored: texts(strings.Repeat("a", maxDataBytes-11))},
		{name: "over the limit", input: strings.Repeat("a", maxDataBytes-10), cause: "line 1 is over the server's limit of 200 bytes"},
		{name: "very long", input: "a\n" + strings.Repeat("a", 1<<20), stored: texts("a"), cause: "line 2 is over"},
		{name: "JSON", format: client.JSON, input: "{ \"n\": 9007199254740993 }\r\n\n\"<\"\n", stored: []string{`{"n":9007199254740993}`, `"<"`}},
		{name: "bad JSON", format: client.JSON, input: "1\n\n{\n}\n", stored: []string{"1"}, cause: "line 3 is not one whole JSON value"},
	} {
		t.Run(test.name, func(t *testing.T) {
			var r room
			err := serve(t, r.publish).SendLines(t.Context(), "r", strings.NewReader(test.input), test.format)
			if test.cause != "" {
				wantError(t, err, test.cause, "only the lines before it are stored")
			} else if err != nil {
				t.Error(err)
			}
			if diff := cmp.Diff(test.stored, r.stored()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestSlowInputIsSentAtOnce(t *testing.T) {
	input, typed := io.Pipe()
	arrived := make(chan string)
	c := serve(t, func(c command) string {
		arrived <- string(c.Data)
		return okFrame(c.Ref)
	})
	done := make(chan error)
	go func() { done <- c.SendLines(t.Context(), "r", input, client.Text) }()
	for _, line := range []string{"", "a"} {
		_, _ = io.WriteString(typed, line+"\n")
		if got := <-arrived; got != texts(line)[0] {
			t.Errorf("got %s for %q", got, line)
		}
	}
	_ = typed.Close()
	if err := <-done; err != nil {
		t.Error(err)
	}
}

func TestRefusalNamesItsLineAndStopsTheRest(t *testing.T) {
	var r room
	c := serve(t, func(c command) string {
		if c.Ref == 2 {
			return errorFrame(c.Ref, "forbidden")
		}
		return r.publish(c)
	})
	err := c.SendLines(t.Context(), "r", strings.NewReader("a\nb\nc\n"), client.Text)
	wantError(t, err, "line 2", "forbidden", "only the lines before it")
	if diff := cmp.Diff(texts("a"), r.stored()); diff != "" {
		t.Error(diff)
	}
}

func TestSendStopsWhenTheDataWasReplaced(t *testing.T) {
	c := scripted(t, func(p *peer) {
		p.welcome(fmt.Sprint(p.number))
		p.receive(new([]command))
	})
	wantError(t, c.Send(t.Context(), "r", "a", client.Text), "wiped or restored")
}
