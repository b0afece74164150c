package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/roomlog/roomlog/server/internal/jsonfault"
)

// A Format says how a piece of input becomes a message's data.
type Format int

const (
	// Text is stored as {"text": …}.
	Text Format = iota
	// JSON is stored as it is.
	JSON
)

func (f Format) encode(input []byte, maxBytes int) ([]byte, error) {
	if !utf8.Valid(input) {
		return nil, errors.New("is not valid UTF-8")
	}
	var data bytes.Buffer
	if f == JSON {
		if json.Compact(&data, input) != nil {
			return nil, fmt.Errorf("is not one whole JSON value (%w)", jsonfault.Find(input))
		}
	} else {
		data.WriteString(`{"text":` + quote(string(input)) + `}`)
	}
	if data.Len() > maxBytes {
		return nil, tooLong(maxBytes)
	}
	return data.Bytes(), nil
}

// quote returns text as a JSON string, without json.Marshal's HTML escapes.
func quote(text string) string {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return string(bytes.TrimSpace(quoted.Bytes()))
}

// A message is one piece of input on its way to the server.
type message struct {
	line int
	data []byte
	// err is why the input, or else the server, refused it.
	err    error
	stored bool
	// resent says that an earlier connection may have stored it.
	resent bool
}

// A source yields messages of at most maxBytes, and stops after a bad one.
type source func(ctx context.Context, maxBytes int, messages chan<- message)

func oneMessage(text string, format Format) source {
	return func(_ context.Context, maxBytes int, messages chan<- message) {
		data, err := format.encode([]byte(text), maxBytes)
		messages <- message{line: 1, data: data, err: err}
	}
}

func eachLine(input io.Reader, format Format) source {
	return func(ctx context.Context, maxBytes int, messages chan<- message) {
		lines := NewLineReader(input, maxBytes, tooLong(maxBytes))
		for number := 1; ; number++ {
			line, err := lines.Next()
			if errors.Is(err, io.EOF) {
				return
			}
			if err == nil && format == JSON && len(bytes.TrimSpace(line)) == 0 {
				continue
			}
			next := message{line: number, err: err}
			if err == nil {
				next.data, next.err = format.encode(line, maxBytes)
			}
			select {
			case messages <- next:
			case <-ctx.Done():
				return
			}
			if next.err != nil {
				return
			}
		}
	}
}
