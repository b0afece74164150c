// Package client is how commands such as "roomlog send" and "roomlog tail" reach a server.
package client

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"
)

const (
	dialTimeout = 10 * time.Second
	// maxServerMessageBytes is far above anything that a server batches together.
	maxServerMessageBytes = 256 << 20
	// closeForGood is the first close code that means "don't reconnect".
	closeForGood = 4500
)

// A Client talks to one Roomlog service.
type Client struct {
	URL *url.URL
	// Token is called for each connection. An empty token is anonymous.
	Token func() (string, error)
	// Renews says that Token gives a fresh token each time.
	Renews bool
	// RetryFor is how long to go on without progress. Zero is for ever.
	RetryFor time.Duration
	// Notify hears of what the user should know but needn't act on.
	Notify func(message string)
}

// An Error is a refusal by the server.
type Error struct {
	Code         string `json:"code"`
	Message      string `json:"message"`
	RetryAfterMS int64  `json:"retry_after_ms"`
}

func (e *Error) Error() string { return fmt.Sprintf("%s (%s)", e.Message, e.Code) }

// A frame has the fields of every server frame that this package reads.
type frame struct {
	Type   string `json:"type"`
	Ref    int    `json:"ref"`
	Error  *Error `json:"error"`
	Result struct {
		Head int64 `json:"head"`
	} `json:"result"`

	Epoch       json.RawMessage `json:"epoch"`
	HeartbeatMS int64           `json:"heartbeat_ms"`
	Limits      limits          `json:"limits"`

	Offset int64           `json:"offset"`
	Data   json.RawMessage `json:"data"`
	First  int64           `json:"first"`
	Reason string          `json:"reason"`

	raw json.RawMessage
}

type limits struct {
	MaxDataBytes     int     `json:"max_data_bytes"`
	MaxRequestBytes  int     `json:"max_request_bytes"`
	MaxRequestWrites int     `json:"max_request_writes"`
	WritesPerSecond  float64 `json:"writes_per_second"`
}

// A conn is one WebSocket that has been welcomed.
type conn struct {
	socket  *websocket.Conn
	welcome frame
	// early holds the frames that came along with the welcome.
	early []frame
	// silence is how long a healthy server can leave the socket quiet.
	silence time.Duration
}

// A redirect could carry the token to a host that the user never named.
var httpClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (c *Client) dial(ctx context.Context) (*conn, error) {
	token, err := c.Token()
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, response, err := websocket.Dial(ctx, c.URL.JoinPath("v1/ws").String(), &websocket.DialOptions{HTTPClient: httpClient, HTTPHeader: header})
	if err != nil {
		return nil, c.explainDial(response, err)
	}
	socket.SetReadLimit(maxServerMessageBytes)
	conn := &conn{socket: socket, silence: dialTimeout}
	frames, err := conn.readMessage(ctx)
	if err == nil && (len(frames) == 0 || frames[0].Type != "welcome") {
		err = fmt.Errorf("%s sent no welcome: check that --url names a Roomlog server", c.URL.Redacted())
	}
	if err != nil {
		conn.close()
		return nil, err
	}
	if token == "" {
		// A server that was only just starting has made its secret by now.
		if token, _ = c.Token(); token != "" {
			conn.close()
			return nil, &passing{cause: errors.New("the server had no secret yet")}
		}
	}
	conn.welcome, conn.early = frames[0], frames[1:]
	conn.silence += 2 * time.Duration(conn.welcome.HeartbeatMS) * time.Millisecond
	return conn, nil
}

func (c *Client) explainDial(response *http.Response, err error) error {
	if response == nil {
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err
		}
		if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
			return fmt.Errorf("%w: to trust a private authority, set SSL_CERT_FILE", err)
		}
		return &passing{unreachable: true, cause: fmt.Errorf("can't reach %s (%w): start \"roomlog serve\", or check --url", c.URL.Redacted(), err)}
	}
	var body struct{ Error *Error }
	if json.NewDecoder(response.Body).Decode(&body) == nil && body.Error != nil && body.Error.Code != "" {
		return body.Error
	}
	err = fmt.Errorf("%s answered %s", c.URL.Redacted(), response.Status)
	if response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests {
		return &passing{cause: err}
	}
	return fmt.Errorf("%w: check that --url names a Roomlog server, and that any proxy passes WebSocket", err)
}

// read returns the next frames. An error frame that answers no command ends the
// connection, and is returned as the error along with the frames before it.
func (c *conn) read(ctx context.Context) (frames []frame, err error) {
	if frames, c.early = c.early, nil; len(frames) == 0 {
		frames, err = c.readMessage(ctx)
	}
	for i, frame := range frames {
		if frame.Error != nil && frame.Ref == 0 {
			return frames[:i], frame.Error
		}
	}
	return frames, err
}

func (c *conn) readMessage(ctx context.Context) ([]frame, error) {
	ctx, cancel := context.WithTimeout(ctx, c.silence)
	defer cancel()
	_, message, err := c.socket.Read(ctx)
	if status := websocket.CloseStatus(err); status >= closeForGood || status == websocket.StatusMessageTooBig {
		return nil, fmt.Errorf("the server closed the connection: %w", err)
	} else if err != nil {
		return nil, &passing{cause: errors.New("lost the connection")}
	}
	var raw []json.RawMessage
	if err := json.Unmarshal(message, &raw); err != nil {
		return nil, fmt.Errorf("the server sent something other than frames: %w", err)
	}
	frames := make([]frame, len(raw))
	for i := range raw {
		// A frame of a newer type may use one of our field names for something else.
		_ = json.Unmarshal(raw[i], &frames[i])
		frames[i].raw = raw[i]
	}
	return frames, nil
}

// write reports no error. A socket that can't be written to is about to fail a
// read, and only the read learns the server's reason.
func (c *conn) write(ctx context.Context, message []byte) {
	ctx, cancel := context.WithTimeout(ctx, c.silence)
	defer cancel()
	_ = c.socket.Write(ctx, websocket.MessageText, message)
}

func (c *conn) close() { _ = c.socket.CloseNow() }
