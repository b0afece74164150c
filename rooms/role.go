package rooms

import (
	"slices"

	"github.com/roomlog/roomlog/auth"
)

// A role is a user's stored standing in a room. The values are stored, so they
// never change, and each role from roleReader up may do all that those below may.
type role uint8

const (
	roleNone role = iota
	roleBanned
	roleReader
	roleMember
	roleModerator
	roleOwner
)

var roleNames = [...]string{"", "banned", "reader", "member", "moderator", "owner"}

func parseRole(name string) (role, error) {
	if i := slices.Index(roleNames[:], name); i > 0 {
		return role(i), nil
	}
	return roleNone, errorf(CodeBadRequest, "role must be owner, moderator, member, reader or banned")
}

func (r role) appendJSON(dst []byte) []byte {
	if r == roleNone || int(r) >= len(roleNames) {
		return append(dst, "null"...)
	}
	return appendString(dst, roleNames[r])
}

// joined reports whether the role puts the room in its user's inbox.
func (r role) joined() bool { return r >= roleReader }

func (r role) rights() auth.Rights {
	switch {
	case r >= roleModerator:
		return auth.Read | auth.Write | auth.Moderate
	case r == roleMember:
		return auth.Read | auth.Write
	case r == roleReader:
		return auth.Read
	default:
		return 0
	}
}

// rightsOf returns what a token and a stored role allow together.
func rightsOf(claims *auth.Claims, room string, r role) auth.Rights {
	if r == roleBanned && !claims.Admin {
		return 0
	}
	return claims.Room(room) | r.rights()
}

// require refuses unless the token or the role gives a right.
func require(claims *auth.Claims, room string, r role, right auth.Rights) error {
	switch {
	case rightsOf(claims, room, r).Has(right):
		return nil
	case r == roleBanned:
		return errorf(CodeForbidden, "user is banned from room %q, and so has no %v right", room, right)
	case r == roleNone:
		return errorf(CodeForbidden, "token has no %v right in room %q", right, room)
	default:
		return errorf(CodeForbidden, "neither the token nor the role gives the %v right in room %q", right, room)
	}
}

// requireOwner refuses all but owners and admins. No grant makes an owner.
func requireOwner(claims *auth.Claims, room string, r role, action string) error {
	if r == roleOwner || claims.Admin {
		return nil
	}
	return errorf(CodeForbidden, "only an owner of room %q may %s", room, action)
}
