// Package jsonfault tells people what is wrong with the JSON that they wrote.
package jsonfault

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Find returns the first fault in the syntax of text, or nil if it has none.
func Find(text []byte) error {
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
	if !ok {
		return nil
	}
	if strings.HasPrefix(syntax.Error(), "invalid character") && text[syntax.Offset-1] >= utf8.RuneSelf {
		// encoding/json would name a curly quote by its first byte, as if in Latin-1.
		character, _ := utf8.DecodeRune(text[syntax.Offset-1:])
		return fmt.Errorf("invalid character %q, at byte %d", character, syntax.Offset)
	}
	return fmt.Errorf("%w, at byte %d", syntax, syntax.Offset)
}
