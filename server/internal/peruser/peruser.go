// Package peruser keeps each user's share of a node, so that none can take it all.
package peruser

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/roomlog/roomlog/auth"
)

// remembered bounds a table. The user who has been quiet longest gets a new share.
const remembered = 1 << 14

// A Table is safe for concurrent use.
type Table[Share any] struct {
	fresh     func(anonymous bool) *Share
	anonymous *Share

	mu    sync.Mutex
	users *simplelru.LRU[string, *Share]
}

// NewTable returns a table whose shares come from fresh.
func NewTable[Share any](fresh func(anonymous bool) *Share) *Table[Share] {
	users, _ := simplelru.NewLRU[string, *Share](remembered, nil) // fails only for a size below one
	return &Table[Share]{fresh: fresh, anonymous: fresh(true), users: users}
}

// Of returns a caller's share, or nil for an admin. Anonymous callers have one between them.
func (t *Table[Share]) Of(claims *auth.Claims) *Share {
	switch {
	case claims.Admin:
		return nil
	case claims.Anonymous:
		return t.anonymous
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	share, ok := t.users.Get(claims.User)
	if !ok {
		share = t.fresh(false)
		t.users.Add(claims.User, share)
	}
	return share
}
