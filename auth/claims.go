// Package auth signs and verifies Roomlog's tokens, and says what they grant.
//
// A token is a JWT whose claims look like this:
//
//	{"sub": "ada", "exp": 1798200000, "rooms": {"general": ["read", "write"], "team:7:*": ["read"]}}
package auth

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const maxUserBytes = 255

// Claims say who a caller is and what they may do. Those that a [Verifier]
// returns may be shared, and must not be changed.
type Claims struct {
	User string
	// ExpiresAt is zero only in anonymous claims, which never expire.
	ExpiresAt time.Time
	// IssuedAt is zero when the token has no iat.
	IssuedAt time.Time
	Rooms    Grants
	Streams  Grants
	// Admin grants everything.
	Admin bool
	// Anonymous marks the claims of a request that carried no token. Many
	// unrelated callers share its User.
	Anonymous bool
}

// Room returns the rights that the claims grant in a room. Anonymous claims
// grant Read at most.
func (c *Claims) Room(name string) Rights {
	rights := allRights
	if !c.Admin {
		rights = c.Rooms.on(name)
	}
	if c.Anonymous {
		return rights & Read
	}
	return rights
}

// Stream returns the rights that the claims grant on a raw stream.
func (c *Claims) Stream(path string) Rights {
	if c.Admin {
		return allRights
	}
	return c.Streams.on(path)
}

// CheckUser reports why name can't name a user, or nil if it can: a name is 1
// to 255 bytes of UTF-8 with no control character.
func CheckUser(name string) error {
	switch {
	case name == "":
		return errors.New("user name is empty")
	case len(name) > maxUserBytes:
		return fmt.Errorf("user name is %d bytes long, over the limit of %d", len(name), maxUserBytes)
	case !utf8.ValidString(name):
		return errors.New("user name is not valid UTF-8")
	case strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("user name holds a control character")
	}
	return nil
}
