package rooms

import lru "github.com/hashicorp/golang-lru/v2"

// An authorship is a row of chat_authors, by which erasure finds a user's rooms.
type authorship struct {
	userIn
	// era changes whenever rows of the room may have been removed.
	era int64
}

// userIn is a user in the room with a stream ID.
type userIn struct {
	stream int64
	user   string
}

// knownAuthors holds rows that this node has committed, and so spares most
// messages the statement that would write theirs again.
type knownAuthors = lru.Cache[authorship, struct{}]

func newKnownAuthors() *knownAuthors {
	known, _ := lru.New[authorship, struct{}](rememberedUsers) // fails only for a size below one
	return known
}
