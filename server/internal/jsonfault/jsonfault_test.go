package jsonfault

import (
	"fmt"
	"testing"
)

func TestFindNamesTheCharacterThatWasTyped(t *testing.T) {
	for text, want := range map[string]string{
		`{"text":"é"}`: "<nil>",
		`{“text”:1}`:   "invalid character '“', at byte 2",
		"[1,\u00a02]":  `invalid character '\u00a0', at byte 4`,
		`[1,]`:         "invalid character ']' looking for beginning of value, at byte 4",
		`"é`:           "unexpected end of JSON input, at byte 3",
		``:             "unexpected end of JSON input, at byte 0",
	} {
		if got := fmt.Sprint(Find([]byte(text))); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
