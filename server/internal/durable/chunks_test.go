package durable

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzMessageEnds(f *testing.F) {
	for _, seed := range []string{`1`, ` [ ] `, `[[1,2],[3]]`, `["a,b", "\\", "\",]" , {"k":[",",{}]},null]`, "[\n1.10 ,\r\n2e400\n]", `{"a":1,"b":2}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		chunks, err := splitJSON(body)
		if err != nil || len(body) > chunkBytes {
			return
		}
		var want []json.RawMessage
		if trimmed := bytes.Trim(body, jsonSpace); trimmed[0] != '[' {
			want = append(want, trimmed)
		} else if err := json.Unmarshal(body, &want); err != nil {
			t.Fatal(err)
		}
		var got []json.RawMessage
		for _, list := range chunks {
			start := 0
			for end := range messageEnds(list) {
				got, start = append(got, bytes.Trim(list[start:end], jsonSpace)), end+1
			}
		}
		if !slices.EqualFunc(got, want, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			t.Errorf("%s has the messages %s, want %s", body, got, want)
		}
	})
}

func TestTextIsNotCutInsideACharacter(t *testing.T) {
	for shift := range utf8.UTFMax {
		body := []byte(strings.Repeat("x", shift) + strings.Repeat("😀", chunkBytes/2))
		chunks := must(split("text/plain", body))
		if len(chunks) < 2 || slices.ContainsFunc(chunks, func(c []byte) bool { return !utf8.Valid(c) }) || !bytes.Equal(slices.Concat(chunks...), body) {
			t.Errorf("the %d chunks of a text shifted by %d are not whole", len(chunks), shift)
		}
	}
	if notText := bytes.Repeat([]byte{0x80}, 2*chunkBytes); !bytes.Equal(slices.Concat(must(split("text/plain", notText))...), notText) {
		t.Error("bytes that are not UTF-8 were changed")
	}
}

func TestALargeBatchOfSmallMessages(t *testing.T) {
	const messages, forkAfter = 120_000, 100_000
	r := newRig(t, withNoLargePages)
	list := make([]string, messages)
	for i := range list {
		list[i] = fmt.Sprint(i)
	}
	r.ok("PUT s", "["+strings.Join(list, ",")+"]", "Content-Type: application/json")
	r.ok("PUT f", `"own"`, "Stream-Forked-From: /v1/stream/s", "Stream-Fork-Offset: -1", fmt.Sprint("Stream-Fork-Sub-Offset: ", forkAfter))

	for path, want := range map[string][]string{"s": list, "f": append(slices.Clone(list[:forkAfter]), `"own"`)} {
		var got []string
		pages := r.pages(path)
		for _, page := range pages {
			if !json.Valid([]byte(page)) {
				t.Fatalf("a page of %s is not JSON: %.40s", path, page)
			}
			got = append(got, strings.Split(page[1:len(page)-1], ",")...)
		}
		if len(pages) < 2 || !slices.Equal(got, want) {
			t.Errorf("%s has %d messages in %d pages, want %d in several", path, len(got), len(pages), len(want))
		}
	}
}

func TestMessagesComeBackAsSent(t *testing.T) {
	r := newRig(t)
	const message = "{\"big\": 12345678901234567890.10,\n \"text\": \"<\\u00e9>\"}"
	r.ok("PUT s", " "+message+"\n", "Content-Type: application/json; charset=utf-8")
	r.ok("POST s", "[[], "+message+"]", "Content-Type: application/json")
	r.want("s", "["+message+",[], "+message+"]")
}
