package rooms

import "encoding/binary"

// A kind is the type of a stored event. The values are stored, so they never change.
type kind uint8

const (
	kindMessage kind = iota + 1
	kindEdit
	kindDelete
	kindReact
	kindUnreact
	kindMember
	kindPurge
)

func (k kind) String() string {
	switch k {
	case kindMessage:
		return "message"
	case kindEdit:
		return "edit"
	case kindDelete:
		return "delete"
	case kindReact, kindUnreact:
		return "reaction"
	case kindMember:
		return "member"
	case kindPurge:
		return "purge"
	default:
		return "unknown" // from a newer node; clients pass over it
	}
}

// A header is the part of an event that outlives erasure. Its fields are stored
// in this order, so that one prefix matches all that a user wrote, and a longer
// one all their edits of a message. Names and ids follow a byte with their length.
type header struct {
	author []byte
	kind   kind
	target int64
	// thread is the message that a reply, or the target, is a reply to.
	thread int64
	id     []byte
	// member is the subject of a member or purge event.
	member []byte
	role   role
}

func authorPrefix(author string) []byte { return appendShort(nil, author) }

func editsPrefix(author string, target int64) []byte {
	return binary.AppendUvarint(append(authorPrefix(author), byte(kindEdit)), uint64(target))
}

func (e *event) header() []byte {
	const fixed = 16 // enough for the rest, with offsets below 2^35
	data := make([]byte, 0, len(e.author)+len(e.id)+len(e.member)+fixed)
	data = append(appendShort(data, e.author), byte(e.kind))
	data = binary.AppendUvarint(data, uint64(e.target))
	data = binary.AppendUvarint(data, uint64(e.thread))
	data = appendShort(data, e.id)
	if e.member != "" {
		data = append(appendShort(data, e.member), byte(e.role))
	}
	return data
}

// decodeHeader does not allocate: the result shares memory with data.
func decodeHeader(data []byte) (h header) {
	r := fieldReader(data)
	h.author = r.short()
	h.kind = kind(r.number())
	h.target = r.number()
	h.thread = r.number()
	h.id = r.short()
	h.member = r.short()
	h.role = role(r.number())
	return h
}

func appendShort(dst []byte, text string) []byte {
	return append(append(dst, byte(len(text))), text...)
}

// A fieldReader reads zeros once it is used up, so later fields can be left out.
type fieldReader []byte

func (r *fieldReader) number() int64 {
	n, size := binary.Uvarint(*r)
	*r = (*r)[max(size, 0):]
	return int64(n)
}

func (r *fieldReader) short() []byte {
	data := *r
	if len(data) == 0 {
		return nil
	}
	end := min(1+int(data[0]), len(data))
	*r = data[end:]
	return data[1:end]
}
