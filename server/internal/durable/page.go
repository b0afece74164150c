package durable

import (
	"io"

	"github.com/roomlog/roomlog/engine/raw"
)

// A page ends with the chunk that takes it to its size. Only so many large pages
// are held at once: when slow readers have them all, the others get small ones.
const (
	smallPageBytes = 256 << 10
	largePageBytes = 4 << 20
	maxLargePages  = 32

	// A smaller chunk is copied, since it would keep a whole cached object alive.
	sharedChunkBytes = 64 << 10
)

// A page is the data of one answer, or of one SSE event.
type page struct {
	info       raw.Info
	from, next raw.Position
	// The bytes are the parts, and then the rest.
	parts [][]byte
	rest  []byte
	size  int
	large bool
}

// readPage reads what follows a position. The page must be given to releasePage.
func (x *exchange) readPage(s source, from raw.Position) (*page, error) {
	p := &page{from: from}
	asArray, separator := isJSON(s.Info().ContentType), ""
	if asArray {
		p.addText("[")
	}
	var err error
	p.next, err = s.Read(x.r.Context(), from, func(chunk []byte) bool {
		p.addText(separator)
		p.add(chunk)
		if asArray {
			separator = ","
		}
		if p.size < smallPageBytes {
			return true
		}
		p.large = p.large || x.largePages.TryAcquire(1)
		return p.large && p.size < largePageBytes
	})
	if err != nil {
		x.releasePage(p)
		return nil, err
	}
	if asArray {
		p.addText("]")
	}
	p.info = s.Info()
	return p, nil
}

func (x *exchange) releasePage(p *page) {
	if p.large {
		x.largePages.Release(1)
	}
}

func (p *page) add(chunk []byte) {
	p.size += len(chunk)
	if len(chunk) < sharedChunkBytes {
		p.rest = append(p.rest, chunk...)
	} else {
		p.parts, p.rest = append(p.parts, p.rest, chunk), nil
	}
}

func (p *page) addText(text string) { p.rest, p.size = append(p.rest, text...), p.size+len(text) }

func (p *page) empty() bool    { return p.size == 0 || p.size == len("[]") && isJSON(p.info.ContentType) }
func (p *page) upToDate() bool { return p.next == p.info.Tail }
func (p *page) final() bool    { return p.upToDate() && p.info.Closed }

func (p *page) writeTo(w io.Writer) error {
	for _, part := range append(p.parts, p.rest) {
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}
