package demo

import (
	"context"
	_ "embed"
	"strings"
	"time"

	"github.com/roomlog/roomlog/auth"
)

// lobby is the community that everyone is in. Its roster is the list of the demo's users.
const lobby = "roomlog"

var starterChannels = []listing{
	{Server: lobby, Channel: "general", Topic: "Say hello. Everyone who signs in lands here."},
	{Server: lobby, Channel: "playground", Topic: "Try Markdown, threads and reactions."},
	{Server: lobby, Channel: "random", Topic: "Everything else."},
}

//go:embed welcome.md
var welcome string

// login trusts the name that it is given. A real app would check a password or a cookie here.
func (b *backend) login(ctx context.Context, req request) (object, error) {
	user, err := userNamed(req.Name)
	if err != nil {
		return nil, err
	}
	held, err := b.roleIn(ctx, rosterRoom(lobby), user)
	if err != nil {
		return nil, err
	}
	if held == banned {
		return nil, refuse(forbidden, "that name is banned from this demo")
	}
	if held == none {
		if err := b.register(ctx, user); err != nil {
			return nil, err
		}
	}

	// Every other right comes from a stored role, so joining and being banned need no new token.
	token, err := auth.Sign(b.api.secret, auth.Claims{
		User:      user,
		ExpiresAt: time.Now().Add(tokenLifetime),
		Rooms:     auth.Grants{{Pattern: directoryRoom, Rights: auth.Read}},
	})
	return object{"token": token, "user": user}, err
}

func (b *backend) register(ctx context.Context, user string) error {
	users, err := b.roster(ctx, lobby)
	if err != nil {
		return err
	}
	if len(users) >= b.limits.users {
		return refuse(conflict, "this demo is full: it has %d users", b.limits.users)
	}
	communities, err := b.directory(ctx)
	if err != nil {
		return err
	}
	if len(communities[lobby].channels) < len(starterChannels) {
		if err := b.seed(ctx); err != nil {
			return err
		}
	}
	_, err = b.join(ctx, request{user: user, server: lobby})
	return err
}

// seed makes the lobby. Its writes have fixed ids, so an interrupted run can be repeated.
func (b *backend) seed(ctx context.Context) error {
	err := b.api.write(ctx,
		object{"type": "set_room", "room": directoryRoom, "retention": object{"max_age_ms": 0, "max_events": 0}},
		object{
			"type": "publish", "room": channelRoom(lobby, starterChannels[0].Channel),
			"id": "welcome", "data": object{"text": strings.TrimSpace(welcome)},
		},
	)
	if err != nil {
		return err
	}
	listings := []object{listing{Server: lobby, Name: "Roomlog"}.publish()}
	for _, channel := range starterChannels {
		listings = append(listings, channel.publish())
	}
	return b.api.write(ctx, listings...)
}
