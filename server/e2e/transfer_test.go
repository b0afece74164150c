package e2e

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/roomlog/roomlog/engine/testenv"
)

var moveSeeds = flag.Uint64("move.seeds", 1, "how many random histories to move")

// offline starts a command on the storage of a node that is not running.
func (n *node) offline(stdin io.Reader, args ...string) *process {
	n.t.Helper()
	return start(n.t, roomlog(n.t, n.folder, stdin, slices.Concat(args, n.flags)...))
}

// contents returns the node's export without its header, which differs between copies.
func (n *node) contents() string {
	n.t.Helper()
	return withoutHeader(n.offline(nil, "export").succeed())
}

func withoutHeader(export string) string {
	_, contents, _ := strings.Cut(export, "\n")
	return contents
}

func (n *node) importFile(export string, flags ...string) *process {
	n.t.Helper()
	path := filepath.Join(n.t.TempDir(), "export.jsonl")
	check(n.t, os.WriteFile(path, []byte(export), 0o600))
	return n.offline(nil, append([]string{"import", path}, flags...)...)
}

// failAfterProgress is like fail for a command that a slow machine lets report progress first.
func (p *process) failAfterProgress(parts ...string) {
	p.t.Helper()
	if p.wait() != 1 {
		p.t.Fatalf("%s exited with status %d", p.cmd.Args[1], p.wait())
	}
	for _, part := range parts {
		if !strings.Contains(p.stderr.String(), part) {
			p.t.Errorf("want %q in %q", part, p.stderr.String())
		}
	}
}

func newClusterNode(t *testing.T) *node {
	t.Helper()
	return newNode(t, "--meta", testenv.Postgres(t), "--store", testenv.S3(t))
}

func sampleExport(t *testing.T) string {
	t.Helper()
	source := startNode(t)
	fillSample(source, 7, 4)
	source.stop()
	return source.offline(nil, "export").succeed()
}

func TestMoveToPostgresAndS3ChangesNoAnswer(t *testing.T) {
	for seed := range *moveSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			source, target := startNode(t), newClusterNode(t)
			s := fillSample(source, seed, 12)
			recorded := s.record(source)
			source.stop()
			export := source.offline(nil, "export").succeed()
			for _, kind := range []string{"room", "meta", "role", "message", "edit", "delete", "reaction", "member", "purge",
				"tally", "marker", "receipt", "revocation", "stream", "chunk", "producer"} {
				if !strings.Contains(export, `{"type":"`+kind+`"`) {
					t.Errorf("the sample has no line of type %q", kind)
				}
			}

			target.importFile(export, "--keep-epoch").succeed()
			wantSameText(t, "the target's export", target.contents(), withoutHeader(export))
			target.start()
			target.wantAnswers("after the import", recorded)
			target.compact()
			target.wantAnswers("after compaction", recorded)

			// The tables must also lead later writes to the same ends.
			source.start()
			var later [2]string
			for i, n := range []*node{source, target} {
				more := newSample(n, seed+100)
				more.serial = s.serial
				for room, offsets := range s.messages {
					more.messages[room] = slices.Clone(offsets)
				}
				more.chat(4)
				more.stream(http.MethodDelete, "forks/of-deleted", "")
				eventually(t, "the fork's source is swept", func() bool { return n.status("/v1/stream/deleted") == http.StatusNotFound })
				later[i] = timelessHistory(t, more.record(n))
			}
			wantSameText(t, "after more writes", later[1], later[0])
		})
	}
}

// timelessHistory keeps the pages of messages and the inboxes, less what rests on the clock.
func timelessHistory(t *testing.T, recorded []exchange) string {
	var text strings.Builder
	for _, x := range recorded {
		if !strings.Contains(x.Path, "/messages") && x.Path != "/v1/inbox" {
			continue
		}
		var page struct {
			Messages []struct {
				Offset, Replies int64
				Data, Reactions json.RawMessage
				Deleted         bool
			}
			Rooms []struct {
				Room, Role             string
				Read, Unread, Mentions int64
			}
		}
		check(t, json.Unmarshal(x.Answer, &page))
		var lines []string
		for _, entry := range page.Rooms {
			lines = append(lines, fmt.Sprintln(x.User, entry))
		}
		slices.Sort(lines)
		messages, err := json.Marshal(page.Messages)
		check(t, err)
		fmt.Fprintf(&text, "%s %s %s\n%s", x.User, x.Path, messages, strings.Join(lines, ""))
	}
	return text.String()
}

func TestImportCarriesOnFromAnyLine(t *testing.T) {
	export := sampleExport(t)
	lines, target := strings.SplitAfter(export, "\n"), newNode(t)
	lines = lines[:len(lines)-1]
	// Stop once after each kind of line, and once in the middle of one.
	seen := map[string]bool{}
	for i, line := range lines[:len(lines)-1] {
		if kind, _, _ := strings.Cut(line, ","); !seen[kind] {
			seen[kind] = true
			target.offline(strings.NewReader(strings.Join(lines[:i+1], "")), "import", "-").failAfterProgress("cut short", fmt.Sprint("after line ", i+1))
		}
	}
	target.offline(strings.NewReader(export[:len(export)-5]), "import", "-").failAfterProgress(fmt.Sprintf("line %d: it is cut short", len(lines)))
	done := target.importFile(export)
	done.succeed()
	done.await(&done.stderr, fmt.Sprintf("(%d were there already)", len(lines)-2))
	wantSameText(t, "the target's export", target.contents(), withoutHeader(export))
}

func TestImportCarriesOnAfterAKill(t *testing.T) {
	source, target := startNode(t), newClusterNode(t)
	source.send("general", strings.Repeat("a line\n", 5000))
	source.stop()
	export := source.offline(nil, "export").succeed()

	input, feed, err := os.Pipe()
	check(t, err)
	defer input.Close()
	defer feed.Close()
	killed := target.offline(input, "import", "-")
	// The pipe is small, so when this returns the import is well under way.
	_, err = feed.WriteString(export[:len(export)/2])
	check(t, err)
	eventually(t, "a part is stored", func() bool { return storeHolds(t, target.flags[3], "a line") })
	killed.kill()
	target.launch().fail(unfinishedImport...)
	target.importFile(export).succeed()
	wantSameText(t, "the target's export", target.contents(), withoutHeader(export))
}

var unfinishedImport = []string{"import", "has not finished", `run "roomlog import" again`}

func upToTheEdit(export string) string {
	start, _, _ := strings.Cut(export, `{"type":"edit"`)
	return start
}

func TestHalfAnImportNeverPassesForWhole(t *testing.T) {
	target := newNode(t)
	// Even with every line stored, the import may not have ended.
	for _, part := range []string{upToTheEdit(smallExport), smallExport + "more"} {
		target.offline(strings.NewReader(part), "import", "-").failAfterProgress("no node will start")
		target.launch().fail(unfinishedImport...)
		target.offline(nil, "export").fail(unfinishedImport...)
		target.offline(nil, "accept-restore").fail(unfinishedImport...)
		doctor := target.offline(nil, "doctor")
		doctor.fail("1 of the checks failed")
		wantParts(t, doctor.stdout.String(), unfinishedImport...)
	}
	target.importFile(smallExport).succeed()
	target.start()
	if got := target.publish("général", "new", "hello"); got.Offset != 6 {
		t.Errorf("a new write gets %+v", got)
	}
}

func TestASignalEndsATransferThatWaitsOnAPipe(t *testing.T) {
	n := newNode(t)
	output, input, err := os.Pipe()
	check(t, err)
	defer output.Close()
	defer input.Close()
	interrupt := func(p *process) {
		t.Helper()
		if p.signal(os.Interrupt); p.wait() != 130 || !strings.Contains(p.stderr.String(), "interrupted") {
			t.Errorf("%s exited with status %d", p.cmd.Args[1], p.wait())
		}
	}
	// A pipe holds far less, so one side's progress shows the other's.
	large := strings.Replace(smallExport, "привет", strings.Repeat("long ", 200_000), 1)

	importing := n.offline(output, "import", "-")
	_, err = input.WriteString(upToTheEdit(large))
	check(t, err)
	eventually(t, "a part is stored", func() bool {
		objects, _ := filepath.Glob(filepath.Join(n.folder, "data/objects/wal/*"))
		return len(objects) > 0
	})
	interrupt(importing)

	n.importFile(large).succeed()
	cmd := roomlog(t, n.folder, nil, "export")
	cmd.Stdout = input
	exporting := start(t, cmd)
	_, err = output.Read(make([]byte, 1))
	check(t, err)
	interrupt(exporting)
}

func TestImportKeepsTheEpochOnlyWhenAsked(t *testing.T) {
	source, target := startNode(t), newNode(t)
	source.publish("general", "m1", "hello")
	position := "/v1/rooms/general/events?after=1&epoch=" + source.epoch()
	source.stop()
	export := source.offline(nil, "export").succeed()
	for _, run := range []struct {
		flags []string
		want  int
	}{{nil, http.StatusConflict}, {[]string{"--keep-epoch"}, http.StatusOK}} {
		target.importFile(export, run.flags...).succeed()
		target.start()
		if got := target.status(position); got != run.want {
			t.Errorf("with the flags %v, the source's position gets %d, want %d", run.flags, got, run.want)
		}
		target.stop()
	}
}

func (n *node) epoch() string {
	n.t.Helper()
	return n.ask(exchange{User: "root", Method: http.MethodGet, Path: "/v1/rooms/general/events"}).AnswerHeaders["Roomlog-Epoch"]
}

func TestImportRefusesATargetThatDiverged(t *testing.T) {
	export := sampleExport(t)
	for _, room := range []string{"general", "another"} {
		target := newNode(t)
		target.importFile(export).succeed()
		target.start()
		target.publish(room, "new", "written on the target")
		target.stop()
		before := target.contents()
		target.importFile(export, "--keep-epoch").failAfterProgress("not in this export", fmt.Sprintf("%q", room))
		wantSameText(t, "after the refusal", target.contents(), before) // and not marked as unfinished
	}
}

func TestTransferRefusesToRunBesideANode(t *testing.T) {
	embedded, clustered := startNode(t), newClusterNode(t)
	embedded.offline(nil, "export").fail("data folder", "stop that one")
	clustered.offline(nil, "export").fail("the database is empty")
	clustered.start()
	clustered.compact()
	clustered.offline(nil, "export", "out.jsonl").fail("stop every node")
	if _, err := os.Stat(filepath.Join(clustered.folder, "out.jsonl")); err == nil {
		t.Error("the failed export left a file")
	}
	clustered.stop()
	clustered.offline(nil, "export", "out.jsonl").succeed()
	clustered.offline(nil, "export", "out.jsonl").fail("out.jsonl exists")
	newNode(t).offline(nil, "export").fail("found no database")
}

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
