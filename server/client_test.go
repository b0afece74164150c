package server

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
)

// A frame is any frame or event.
type frame struct {
	Type, Room, User, Reason, Epoch string
	Offset, Head, First             int64
	Read, Unread, Mentions          any
	Removed                         bool
	Ref, Data, Result               json.RawMessage
	Error                           struct{ Code, Message string }

	raw         string
	event, last string // over SSE: its name, and the stream's last id
}

// String is a summary that tests compare, such as "message a 7" or "error forbidden".
func (f frame) String() string {
	parts := []string{f.Type, f.Room, f.Reason, f.Error.Code}
	if n := f.Offset + f.First; n != 0 {
		parts = append(parts, fmt.Sprint(n))
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

func parseFrame(text []byte) frame {
	f := frame{raw: string(text)}
	if err := json.Unmarshal(text, &f); err != nil {
		panic(fmt.Sprintf("%v in %.200s", err, text))
	}
	return f
}

// A client reads the frames of a WebSocket or an event stream, only as they are asked for.
type client struct {
	t     testing.TB
	conn  *websocket.Conn // or nil
	read  func() ([]frame, error)
	drop  func()
	queue []frame
}

// dial connects, and leaves the welcome unread.
func (n *node) dial(token string) *client {
	n.t.Helper()
	options := &websocket.DialOptions{HTTPClient: n.http.Client()}
	conn, _, err := websocket.Dial(n.t.Context(), n.http.URL+"/v1/ws?token="+token, options)
	if err != nil {
		n.t.Fatal(err)
	}
	conn.SetReadLimit(-1)
	c := &client{t: n.t, conn: conn, drop: func() { conn.CloseNow() }}
	n.t.Cleanup(c.drop)
	c.read = func() (frames []frame, _ error) {
		_, message, err := conn.Read(context.Background())
		if err != nil {
			return nil, err
		}
		var elements []json.RawMessage
		if err := json.Unmarshal(message, &elements); err != nil {
			return nil, err
		}
		for _, element := range elements {
			frames = append(frames, parseFrame(element))
		}
		return frames, nil
	}
	return c
}

func (n *node) connect(token string) *client {
	n.t.Helper()
	c := n.dial(token)
	c.expect("welcome")
	return c
}

// subscriber connects and subscribes at the head of a room.
func (n *node) subscriber(token, room string) *client {
	n.t.Helper()
	c := n.connect(token)
	c.send(`{"type":"subscribe","room":%q}`, room)
	c.expect("ok", "live "+room)
	return c
}

// listen opens an event stream, and leaves the welcome unread.
func (n *node) listen(line, token, body string, headers ...string) *client {
	n.t.Helper()
	res := must(n.http.Client().Do(n.request(line, token, body, headers...)))
	c := &client{t: n.t, read: eventReader(res.Body), drop: func() { res.Body.Close() }}
	n.t.Cleanup(c.drop)
	if res.StatusCode != http.StatusOK || res.Header.Get("Content-Type") != "text/event-stream" {
		n.t.Fatalf("%s: %d %s", line, res.StatusCode, must(io.ReadAll(res.Body)))
	}
	return c
}

// eventReader reads as an EventSource does.
func eventReader(body io.Reader) func() ([]frame, error) {
	lines, last := bufio.NewReader(body), ""
	return func() ([]frame, error) {
		for name, data := "", ""; ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				return nil, err
			}
			if strings.Contains(line, "\r") {
				return nil, fmt.Errorf("a CR breaks the line %q", line)
			}
			switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); field {
			case "event":
				name = value
			case "id":
				last = value
			case "data":
				data += value
			case "":
				f := parseFrame([]byte(data))
				f.event, f.last = name, last
				return []frame{f}, nil
			}
		}
	}
}

func (c *client) send(format string, args ...any) {
	c.t.Helper()
	if err := c.conn.Write(c.t.Context(), websocket.MessageText, fmt.Appendf(nil, format, args...)); err != nil {
		c.t.Fatal(err)
	}
}

func (c *client) receive() (f frame, err error) {
	if len(c.queue) == 0 {
		defer time.AfterFunc(patient, c.drop).Stop()
		if c.queue, err = c.read(); err != nil {
			return f, err
		}
	}
	f, c.queue = c.queue[0], c.queue[1:]
	return f, nil
}

// next returns the next frame but for heartbeats.
func (c *client) next() frame {
	c.t.Helper()
	for deadline := time.Now().Add(patient); ; {
		f, err := c.receive()
		if err != nil || time.Now().After(deadline) {
			c.t.Fatalf("no next frame: %v", err)
		}
		if f.Type != "heartbeat" {
			return f
		}
	}
}

// expect checks the summaries of the next frames, and returns the last.
func (c *client) expect(summaries ...string) (f frame) {
	c.t.Helper()
	for _, want := range summaries {
		if f = c.next(); f.String() != want {
			c.t.Fatalf("got %.300s, want %s", f.raw, want)
		}
	}
	return f
}

// expectMessages checks for a room's messages from first to last.
func (c *client) expectMessages(room string, first, last int) (f frame) {
	c.t.Helper()
	for offset := first; offset <= last; offset++ {
		f = c.expect(fmt.Sprint("message ", room, " ", offset))
	}
	return f
}

// expectQuiet checks that nothing is due before the answer to a ping, nor with it.
func (c *client) expectQuiet() {
	c.t.Helper()
	for range 2 {
		c.send(`{"type":"ping"}`)
		c.expect("ok")
	}
}

// expectEnd checks for a last error, and then the close code if it is a WebSocket.
func (c *client) expectEnd(code string, status websocket.StatusCode) {
	c.t.Helper()
	if f := c.expect("error " + code); f.Ref != nil {
		c.t.Errorf("the last error has a ref: %s", f.raw)
	}
	f, err := c.receive()
	if c.conn == nil && err != io.EOF || c.conn != nil && websocket.CloseStatus(err) != status { //nolint:errorlint // EOF is not wrapped
		c.t.Fatalf("got %s and %v, want the end with %d", f.raw, err, status)
	}
}

// commands returns an array of so many commands, numbered from 0 where format has %[1]d.
func commands(count int, format string) string {
	all := make([]string, count)
	for i := range all {
		all[i] = fmt.Sprintf(format, i)
	}
	return "[" + strings.Join(all, ",") + "]"
}
