package server

import (
	"context"

	"github.com/roomlog/roomlog/auth"
	"github.com/roomlog/roomlog/rooms"
	"github.com/roomlog/roomlog/server/internal/lobby"
	"github.com/roomlog/roomlog/server/internal/respond"
	"github.com/roomlog/roomlog/server/internal/socket"
)

var errTurnedOut = respond.TryAgain(rooms.CodeUnavailable, "too many connections have yet to send an auth command, and this one is the oldest")

// A stranger is a WebSocket that came with no token. Until it shows one, it may be
// turned out, and its large messages share a part of the budget with all the others'.
type stranger struct {
	*socket.Socket
	server  *Server
	session *rooms.Session
	config  socket.Config
}

func (s *Server) newStranger() *stranger {
	g := &stranger{server: s, config: s.sockets}
	g.config.Budget = s.strangersBudget.Provisional()
	return g
}

func newLobby(patience patience) *lobby.Lobby[*stranger] {
	return lobby.New(patience.strangers, patience.grace, func(g *stranger) { g.session.End(rooms.EndNoAuth, errTurnedOut) })
}

// serve starts the session, with the anonymous claims if there are any.
func (g *stranger) serve(ctx context.Context, conn *socket.Socket, anonymous *auth.Claims) {
	config := g.server.sessions
	config.Authenticate = g.authenticate
	g.Socket = conn
	g.session = g.server.rooms.NewSession(g, &config)
	defer conn.Serve(g.session)
	defer lobby.Vouch(ctx) // the listener need count it no longer

	if anonymous != nil {
		err := g.session.SignIn(anonymous)
		if err == nil {
			return
		}
		// A crowd of anonymous readers must not keep out those who send an auth command.
		if rooms.EndingFor(err) != rooms.EndTooMany {
			g.session.End(rooms.EndingFor(err), err)
			return
		}
	}
	// The request's context no longer says whether the client is there.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), g.server.patience.auth)
	defer cancel()
	if g.server.strangers.Enter(ctx, g) != nil {
		g.session.End(rooms.EndUnavailable, respond.TryAgain(rooms.CodeUnavailable, "too many connections are waiting to authenticate"))
	}
}

func (g *stranger) authenticate(ctx context.Context, token string) (*auth.Claims, error) {
	claims, err := g.server.verify(ctx, token)
	if err == nil {
		g.server.strangers.Leave(g)
		if !claims.Anonymous {
			g.config.Budget.Lift()
		}
	}
	return claims, err
}

func (g *stranger) Close(why rooms.Ending) {
	g.Socket.Close(why)
	g.server.strangers.Leave(g)
}
