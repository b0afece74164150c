package demo

import (
	"context"
	"slices"
)

type role string

const (
	none      role = ""
	banned    role = "banned"
	member    role = "member"
	moderator role = "moderator"
	owner     role = "owner"
)

// rank orders roles by power. Those that are outside a community share the lowest.
func (r role) rank() int { return slices.Index([]role{member, moderator, owner}, r) }

// give is the command that gives the role to user.
func (r role) give(room, user string) object {
	if r == none {
		return object{"type": "remove_member", "room": room, "member": user}
	}
	return object{"type": "set_member", "room": room, "member": user, "role": r}
}

// assign sets a role in all of a community's rooms. The roster is last, so a change that it shows is complete.
func (b *backend) assign(ctx context.Context, c community, user string, to role) error {
	var commands []object
	for _, channel := range c.channels {
		commands = append(commands, to.give(channelRoom(c.id, channel), user))
	}
	if err := b.api.write(ctx, commands...); err != nil {
		return err
	}
	return b.api.write(ctx, to.give(rosterRoom(c.id), user))
}

func (b *backend) join(ctx context.Context, req request) (object, error) {
	c, roles, err := b.find(ctx, req.server)
	if err != nil {
		return nil, err
	}
	current := roles[req.user]
	switch {
	case current == banned:
		return nil, refuse(forbidden, "you are banned from this server")
	case len(roles) > b.limits.users:
		// The roster was cut short, and could hide a ban.
		return nil, refuse(conflict, "this server is full")
	case current == none:
		current = member
	}
	return object{}, b.assign(ctx, c, req.user, current)
}

func (b *backend) leave(ctx context.Context, req request) (object, error) {
	c, roles, err := b.find(ctx, req.server)
	switch {
	case err != nil:
		return nil, err
	case c.id == lobby:
		return nil, refuse(forbidden, "everyone stays in this server")
	case roles[req.user] == owner:
		return nil, refuse(forbidden, "an owner can't leave their server")
	case roles[req.user] == banned || roles[req.user] == none:
		return object{}, nil
	}
	return object{}, b.assign(ctx, c, req.user, none)
}

// setRole promotes, demotes and bans. No role is a kick, or lifts a ban.
func (b *backend) setRole(ctx context.Context, req request) (object, error) {
	if !slices.Contains([]role{none, banned, member, moderator}, req.Role) {
		return nil, refuse(badRequest, "role must be moderator, member, banned or null")
	}
	subject, err := userNamed(req.Name)
	if err != nil {
		return nil, err
	}
	c, roles, err := b.find(ctx, req.server)
	if err != nil {
		return nil, err
	}
	switch power := roles[req.user].rank(); {
	case power < moderator.rank():
		return nil, refuse(forbidden, "only a moderator can do that")
	case roles[subject] == none:
		return nil, refuse(notFound, "nobody in this server has that name")
	case roles[subject].rank() >= power || req.Role.rank() >= power:
		return nil, refuse(forbidden, "you can manage only the roles below your own")
	}
	return object{}, b.assign(ctx, c, subject, req.Role)
}
