package client

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// A LineReader reads text as people save it: UTF-8 with or without a byte-order
// mark, or UTF-16 with one, and lines that end in LF or CRLF. Decoders such as
// x/text's hide damage behind U+FFFD, where this one reports it.
type LineReader struct {
	input    *bufio.Reader
	maxBytes int
	tooLong  error
	utf16    binary.ByteOrder // nil for UTF-8
}

// NewLineReader waits for the first byte of input. A line of over maxBytes gets the
// error tooLong. Like the others, it should read well after "line 7".
func NewLineReader(input io.Reader, maxBytes int, tooLong error) *LineReader {
	r := &LineReader{input: bufio.NewReaderSize(input, 64<<10), maxBytes: maxBytes, tooLong: tooLong}
	switch {
	case r.skip("\xef\xbb\xbf"):
	case r.skip("\xff\xfe"):
		r.utf16 = binary.LittleEndian
	case r.skip("\xfe\xff"):
		r.utf16 = binary.BigEndian
	}
	return r
}

// skip looks a byte at a time, so that a short first line isn't held up.
func (r *LineReader) skip(mark string) bool {
	for n := 1; n <= len(mark); n++ {
		if start, _ := r.input.Peek(n); string(start) != mark[:n] {
			return false
		}
	}
	_, _ = r.input.Discard(len(mark))
	return true
}

// Next returns a line without its ending, or io.EOF after the last.
func (r *LineReader) Next() ([]byte, error) {
	read := r.readUTF8
	if r.utf16 != nil {
		read = r.readUTF16
	}
	line, err := read()
	if err != nil && (!errors.Is(err, io.EOF) || len(line) == 0) {
		return nil, err
	}
	if rest, ended := bytes.CutSuffix(line, []byte("\n")); ended {
		line = bytes.TrimSuffix(rest, []byte("\r"))
	}
	if bytes.IndexByte(line, 0) >= 0 {
		return nil, errors.New("holds a NUL byte, so the input is binary, or UTF-16 with no byte-order mark: save it as UTF-8")
	}
	if !utf8.Valid(line) {
		return nil, errors.New("is not valid UTF-8: convert the input first, for example with iconv")
	}
	return line, nil
}

func (r *LineReader) readUTF8() (line []byte, err error) {
	for len(line) <= r.maxBytes {
		part, err := r.input.ReadSlice('\n')
		line = append(line, part...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
	return nil, r.tooLong
}

func (r *LineReader) readUTF16() (line []byte, err error) {
	var units []uint16
	for pair := make([]byte, 2); len(units) == 0 || units[len(units)-1] != '\n'; {
		if len(units) > r.maxBytes {
			return nil, r.tooLong
		}
		if _, err = io.ReadFull(r.input, pair); err != nil {
			break
		}
		units = append(units, r.utf16.Uint16(pair))
	}
	runes := utf16.Decode(units)
	if errors.Is(err, io.ErrUnexpectedEOF) || !slices.Equal(utf16.Encode(runes), units) {
		return nil, errors.New("is not valid UTF-16")
	}
	return []byte(string(runes)), err
}

func tooLong(maxBytes int) error {
	return fmt.Errorf("is over the server's limit of %d bytes a message: split it, or raise --max-data-bytes there", maxBytes)
}
