package e2e

import (
	"context"
	"fmt"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// A frame has the fields of every server frame that the tests read.
type frame struct {
	event
	Type   string
	Ref    int
	Result receipt
	Error  struct{ Code, Message string }
}

// A socket is a bare WebSocket client, which gives up when its context ends.
type socket struct {
	*websocket.Conn
	unread []frame
}

func dial(ctx context.Context, url, token string) (*socket, error) {
	conn, _, err := websocket.Dial(ctx, url+"/v1/ws?token="+token, nil)
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1)
	return &socket{Conn: conn}, nil
}

func (s *socket) send(ctx context.Context, format string, args ...any) error {
	return s.Write(ctx, websocket.MessageText, fmt.Appendf(nil, format, args...))
}

func (s *socket) next(ctx context.Context) (frame, error) {
	for len(s.unread) == 0 {
		if err := wsjson.Read(ctx, s.Conn, &s.unread); err != nil {
			return frame{}, err
		}
	}
	next := s.unread[0]
	s.unread = s.unread[1:]
	return next, nil
}
