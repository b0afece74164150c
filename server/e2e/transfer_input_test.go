package e2e

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

const smallExport = `{"type":"roomlog","version":1,"epoch":"ABCDEFGHIJKL","next_id":9}
{"type":"room","room":"général","first":4}
{"type":"role","room":"général","user":"ada","role":"owner"}
{"type":"message","room":"général","offset":4,"ts":1000,"user":"ada","data":{"text":"привет 😀"}}
{"type":"edit","room":"général","offset":5,"ts":2000,"user":"ada","target":4,"data":1.50}
{"type":"stream","stream":"s","content_type":"text/plain","origin":3}
{"type":"chunk","stream":"s","number":1,"ts":1000,"data":{"base64":"AP8="}}
{"type":"end","lines":6}
`

func inUTF16(text string, order binary.AppendByteOrder) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func TestImportTakesFilesAsPeopleSaveThem(t *testing.T) {
	crlf := strings.ReplaceAll(smallExport, "\n", "\r\n")
	var sorted bytes.Buffer
	for line := range strings.Lines(smallExport) {
		var fields map[string]json.RawMessage
		check(t, json.Unmarshal([]byte(line), &fields))
		check(t, json.NewEncoder(&sorted).Encode(fields))
	}
	for name, export := range map[string]string{
		"mark and CRLF": "\uFEFF" + crlf,
		"UTF-16LE":      inUTF16("\uFEFF"+crlf, binary.LittleEndian),
		"UTF-16BE":      inUTF16("\uFEFF"+smallExport, binary.BigEndian),
		"blank lines":   "\n" + strings.ReplaceAll(smallExport, "\n", " \n\n\t"),
		"no last break": strings.TrimSpace(smallExport),
		"reformatted":   strings.ReplaceAll(sorted.String(), `":`, `": `),
	} {
		target := newNode(t)
		target.importFile(export).succeed()
		target.importFile(export).succeed()
		wantSameText(t, name, target.contents(), withoutHeader(smallExport))
	}
}

func TestImportNamesABadLineAndStoresNothing(t *testing.T) {
	target := newNode(t)
	for _, c := range []struct{ old, new, want string }{
		{smallExport, "", "the input is empty"},
		{smallExport, "\x1f\x8b\x08\x00\x00", "uncompressed"},
		{smallExport, inUTF16(smallExport, binary.LittleEndian), "line 1 holds a NUL byte"},
		{`"roomlog"`, `"other"`, "line 1: it is not the header"},
		{`"version":1`, `"version":2`, "version 2"},
		{`ABCDEF`, `AB\r\n`, "line 1: the header needs"},
		{`"role":"owner"`, `"role":"king"`, "line 3: role must be owner"},
		{`"type":"role"`, `"type":"rôle"`, `line 3: no line has the type "rôle"`},
		{`привет`, "\xe9", "line 4 is not valid UTF-8"},
		{`"offset":4,`, `"offset":4,,`, "line 4: it is not valid JSON"},
		{`"lines":6}`, `"lines":6,}`, "line 8: it is not valid JSON"},
		{`"offset":5`, `"offset":6`, "line 5: offset is 6, but the next one"},
		{`"ts":2000`, `"ts":999`, "line 5: ts is 999"},
		{`"ts":2000`, `"ts":"2000"`, "line 5: ts must be a whole number"},
		{`"target":4`, `"target":5`, "line 5: target is 5"},
		{`,"data":1.50`, ``, "line 5: data is required"},
		{`"edit","room":"général"`, `"edit","room":"other"`, `line 5: it belongs to room "other"`},
		{`"origin":3`, `"origin":9`, "line 6: origin is 9, but must be below"},
		{`AP8=`, `A!`, "line 7: bytes must be"},
		{`"number":1`, `"number":2`, "line 7: number is 2"},
		{`{"type":"role","room":"général","user":"ada","role":"owner"}`, ``, "line 8: the end says that the export has 6 lines, but it has 5"},
		{`{"type":"end","lines":6}`, ``, "cut short"},
		{`"lines":6}`, `"lines":6}` + "\n" + smallExport, "line 9: it follows the end"},
	} {
		target.importFile(strings.Replace(smallExport, c.old, c.new, 1)).fail(c.want, "Nothing was imported")
	}
	path := filepath.Join(t.TempDir(), "redirected")
	check(t, os.WriteFile(path, []byte(smallExport+"more"), 0o600))
	redirected, err := os.Open(path)
	check(t, err)
	defer redirected.Close()
	target.offline(redirected, "import", "-").fail("line 9", "Nothing was imported")
	if left, _ := os.ReadDir(target.folder); len(left) > 0 {
		t.Errorf("the refused imports left %v", left)
	}
}

func TestImportStoresNoLineAfterOneThatTheCommitRefuses(t *testing.T) {
	const twice = `{"type":"room","room":"général","first":1}` + "\n" + `{"type":"room","room":"later","first":1}` + "\n"
	target := newNode(t)
	bad := strings.NewReplacer(`{"type":"stream"`, twice+`{"type":"stream"`, `"lines":6`, `"lines":8`).Replace(smallExport)
	target.importFile(bad).failAfterProgress("line 6 was not stored", "is there already")
	target.importFile(smallExport).succeed()
	wantSameText(t, "after the mended file", target.contents(), withoutHeader(smallExport))
}
