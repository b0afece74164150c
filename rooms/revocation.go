package rooms

import (
	"context"
	"fmt"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/roomlog/roomlog/auth"
	"github.com/roomlog/roomlog/engine"
	"github.com/roomlog/roomlog/engine/sqldb"
)

// rememberedUsers bounds each of the node's caches that have an entry per user.
const rememberedUsers = 1 << 16

var errRevoked = errorf(CodeUnauthorized, "the token has been revoked")

// revokes reports whether a revocation at a time, in Unix milliseconds, covers
// claims of its user. Zero stands for no revocation.
func revokes(time int64, claims *auth.Claims) bool {
	return time != 0 && !claims.Anonymous && (claims.IssuedAt.IsZero() || claims.IssuedAt.UnixMilli() <= time)
}

// revocations caches when the node's recent users were last revoked. Revocations
// are numbered, so that a commit need ask only for those the cache had not seen.
type revocations struct {
	db sqldb.DB

	mu     sync.Mutex
	times  *simplelru.LRU[string, int64]
	serial int64 // the cache shows every revocation up to this one
	// changes tells a query that its answer may be out of date.
	changes int64
}

func newRevocations(db sqldb.DB) *revocations {
	times, _ := simplelru.NewLRU[string, int64](rememberedUsers, nil) // fails only for a size below one
	return &revocations{db: db, times: times}
}

// check refuses claims that are revoked as far as the node has followed the log,
// and returns the serial of the last revocation that it took into account.
func (r *revocations) check(ctx context.Context, claims *auth.Claims) (serial int64, _ error) {
	r.mu.Lock()
	time, known := r.times.Get(claims.User)
	serial, changes := r.serial, r.changes
	r.mu.Unlock()
	if !known {
		var b sqldb.Batch
		b.Query("SELECT time FROM chat_revocations WHERE member = $1", sqldb.Into(&time), claims.User)
		b.Query(selectLastRevocation, sqldb.Into(&serial))
		if err := r.db.Read(ctx, &b); err != nil {
			return 0, fmt.Errorf("read revocations: %w", err)
		}
		r.mu.Lock()
		if r.changes == changes {
			if r.times.Len() == 0 { // otherwise the other entries may lag behind serial
				r.serial = max(r.serial, serial)
			}
			if serial >= r.serial {
				r.times.Add(claims.User, time)
			}
		}
		r.mu.Unlock()
	}
	if revokes(time, claims) {
		return 0, errRevoked
	}
	return serial, nil
}

const selectLastRevocation = "SELECT coalesce(max(serial), 0) FROM chat_revocations"

func (r *revocations) observe(commit engine.Commit) {
	if commit.Missed {
		r.mu.Lock()
		r.times.Purge()
		r.changes++
		r.mu.Unlock()
	}
	for n := range notesOf(commit) {
		if n.Kind == noteRevoked {
			r.mu.Lock()
			r.times.Remove(n.User)
			r.serial = max(r.serial, n.Serial)
			r.changes++
			r.mu.Unlock()
		}
	}
}
