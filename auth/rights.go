package auth

import (
	"fmt"
	"strings"
)

// Rights is a set of things that a user may do in a room or a raw stream. No
// right implies another.
type Rights uint8

// The rights that a token can grant.
const (
	Read Rights = 1 << iota
	Write
	Moderate

	allRights = Read | Write | Moderate
)

// rightNames is indexed by bit.
var rightNames = [...]string{"read", "write", "moderate"}

// Has reports whether r holds every right in want.
func (r Rights) Has(want Rights) bool { return r&want == want }

// String returns the rights' names with commas between them, or "none".
func (r Rights) String() string {
	if r&allRights == 0 {
		return "none"
	}
	return strings.Join(r.names(), ",")
}

func (r Rights) names() []string {
	names := []string{}
	for bit, name := range rightNames {
		if r.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return names
}

func parseRight(name string) (Rights, error) {
	for bit, known := range rightNames {
		if name == known {
			return 1 << bit, nil
		}
	}
	return 0, fmt.Errorf("unknown right %.32q: use read, write or moderate", name)
}
