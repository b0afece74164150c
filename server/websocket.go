package server

import (
	"strings"

	"github.com/roomlog/roomlog/rooms"
	"github.com/roomlog/roomlog/server/internal/socket"
)

// webSocket accepts even a request whose token is refused, and says why in a
// frame and a close code: a page can't see the status of a failed upgrade.
func (s *Server) webSocket(r *request) error {
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		return badRequest("this is not a WebSocket upgrade: a proxy must pass on the Upgrade and Connection headers, over HTTP/1.1")
	}
	token := r.streamToken()
	claims, err := s.verifier.Verify(r.Context(), token)
	if token == "" {
		err = nil // an auth command may follow
	}
	conn := socket.Accept(r.writer, r.Request, &s.sockets)
	if conn == nil {
		return nil
	}
	session := s.rooms.NewSession(conn, &s.sessions)
	if claims != nil {
		err = session.SignIn(claims)
	}
	if err != nil {
		session.End(rooms.EndingFor(err), err)
	}
	conn.Serve(session)
	return nil
}
