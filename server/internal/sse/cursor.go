package sse

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
)

const (
	// MaxRooms is how many rooms a cursor can hold. Every event repeats it.
	MaxRooms = 50

	// Unknown is the position in a room that the stream was refused.
	Unknown = -1

	radix = 36
)

// ErrEpochChanged reports a cursor from another data set.
var ErrEpochChanged = errors.New("the cursor is from before the data set was wiped or restored")

// A Cursor is a stream's position in each of its rooms, which is the id of its events.
//
// For one room by itself that is the offset. Otherwise it is a checksum of the
// epoch, a checksum of the rooms' names, and each offset in the order of the
// names, all in base 36 with dots between them.
type Cursor struct {
	prefix string // empty for a plain offset
	rooms  []string
	after  []int64
}

// OffsetCursor returns the cursor for one room by itself.
func OffsetCursor(room string) *Cursor {
	return &Cursor{rooms: []string{room}, after: []int64{Unknown}}
}

// OpaqueCursor returns the cursor for a set of rooms.
func OpaqueCursor(epoch string, rooms []string) *Cursor {
	rooms = slices.Compact(slices.Sorted(slices.Values(rooms)))
	return &Cursor{
		prefix: checksum(epoch) + "." + checksum(strings.Join(rooms, "/")),
		rooms:  rooms,
		after:  slices.Repeat([]int64{Unknown}, len(rooms)),
	}
}

func checksum(text string) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(text))), radix)
}

// After returns the position in a room, which may be Unknown.
func (c *Cursor) After(room string) int64 { return *c.position(room) }

// Move sets the position in a room, if it is one of the cursor's.
func (c *Cursor) Move(room string, after int64) { *c.position(room) = after }

func (c *Cursor) position(room string) *int64 {
	if i, ok := slices.BinarySearch(c.rooms, room); ok {
		return &c.after[i]
	}
	return new(int64(Unknown))
}

// Resume takes the positions from an id that an earlier stream gave.
func (c *Cursor) Resume(id string) error {
	if c.prefix == "" {
		offset, err := parseOffset(id, 10)
		if err != nil {
			return fmt.Errorf("%.40q is not an offset", id)
		}
		c.after[0] = offset
		return nil
	}

	epoch, rooms, _ := strings.Cut(c.prefix, ".")
	parts := strings.SplitN(id, ".", len(c.rooms)+3)
	if len(parts) != len(c.rooms)+2 || parts[1] != rooms {
		return fmt.Errorf("%.40q is not a cursor for these rooms", id)
	}
	if parts[0] != epoch {
		return ErrEpochChanged
	}
	for i, part := range parts[2:] {
		if part == "" {
			c.after[i] = Unknown
			continue
		}
		var err error
		if c.after[i], err = parseOffset(part, radix); err != nil {
			return fmt.Errorf("%.40q is not a cursor", id)
		}
	}
	return nil
}

func parseOffset(text string, base int) (int64, error) {
	offset, err := strconv.ParseUint(text, base, 53)
	return int64(offset), err
}

// appendID appends what Resume reads.
func (c *Cursor) appendID(dst []byte) []byte {
	if c.prefix == "" {
		return strconv.AppendInt(dst, c.after[0], 10)
	}
	dst = append(dst, c.prefix...)
	for _, after := range c.after {
		if dst = append(dst, '.'); after != Unknown {
			dst = strconv.AppendInt(dst, after, radix)
		}
	}
	return dst
}
