package durable_test

import (
	"strings"
	"testing"

	"github.com/roomlog/roomlog/auth"
)

const general = "/v1/stream/rooms/general"

func TestARoomIsReadUnderItsOwnRights(t *testing.T) {
	n := startEmbedded(t)
	root := n.token(auth.Claims{User: "root", Admin: true})
	ada := n.token(auth.Claims{User: "ada", Rooms: auth.Grants{{Pattern: "general", Rights: auth.Read}}})
	bob := n.token(auth.Claims{User: "bob", Streams: auth.Grants{{Pattern: "*", Rights: readWrite}}})
	if _, text := n.want(200, ada, "GET "+general, ""); text != "[]" {
		t.Errorf("a room that nobody wrote to is %s", text)
	}
	n.want(200, root, "POST /v1/rooms/general/messages", `[{"data": "kept"}, {"data": "regret"}]`)
	n.want(200, root, "DELETE /v1/rooms/general/messages/2", "")

	header, text := n.want(200, ada, "GET "+general, "")
	_, page := n.want(200, ada, "GET /v1/rooms/general/events", "")
	if !strings.HasPrefix(page, `{"events":`+text+",") || strings.Contains(text, "regret") {
		t.Errorf("the stream is %s, and the room's page is %s", text, page)
	}
	if header.Get("Cache-Control") != "no-store" || header.Get("ETag") != "" {
		t.Errorf("a room may be cached: %v", header)
	}

	n.want(403, bob, "GET "+general, "")
	n.want(403, bob, "HEAD "+general, "")
	n.want(400, root, "GET "+general+"/more", "")
	n.want(403, root, "PUT /v1/stream/copy", "", "Stream-Forked-From: "+general)
	for _, method := range []string{"PUT", "POST", "DELETE"} {
		n.want(405, root, method+" "+general, "1", "Content-Type: application/json")
	}
	n.want(200, root, "PUT /v1/rooms/general/members/bob", `{"role": "reader"}`)
	n.want(200, bob, "HEAD "+general, "")
}

func TestABanEndsALiveReadOfARoom(t *testing.T) {
	n := startEmbedded(t)
	root := n.token(auth.Claims{User: "root", Admin: true})
	ada := n.token(auth.Claims{User: "ada", Rooms: auth.Grants{{Pattern: "general", Rights: auth.Read}}})
	events := n.begin(ada, "GET "+general+"?offset=now&live=sse", "")
	n.want(200, root, "POST /v1/rooms/general/messages", `{"data": "welcome"}`)
	var got string
	for buffer := make([]byte, 4096); !strings.Contains(got, "welcome"); {
		size, err := events.Body.Read(buffer)
		check(t, err)
		got += string(buffer[:size])
	}

	n.want(200, root, "PUT /v1/rooms/general/members/ada", `{"role": "banned"}`)
	n.want(200, root, "POST /v1/rooms/general/messages", `{"data": "secret"}`)
	if got := n.readAll(events.Body); strings.Contains(got, "secret") {
		t.Errorf("after the ban came %s", got)
	}
	n.want(403, ada, "GET "+general, "")
}

func TestAHoleInARoomIsNeverSkipped(t *testing.T) {
	n := startEmbedded(t)
	root := n.token(auth.Claims{User: "root", Admin: true})
	tail := func() string {
		header, _ := n.want(200, root, "HEAD "+general, "")
		return header.Get("Stream-Next-Offset")
	}
	start := tail()
	n.want(200, root, "POST /v1/rooms/general/messages", `[{"data": "old"}, {"data": "old"}]`)
	n.want(200, root, "DELETE /v1/rooms/general", "")
	emptied := tail()
	n.want(410, root, "GET "+general+"?offset="+start, "")
	if header, text := n.want(200, root, "GET "+general, ""); text != "[]" || header.Get("Stream-Next-Offset") != emptied {
		t.Errorf("an emptied room is %s, up to %s", text, header.Get("Stream-Next-Offset"))
	}

	n.want(200, root, "POST /v1/rooms/general/messages", `{"data": "new"}`)
	n.want(410, root, "GET "+general+"?offset="+start, "")
	for _, offset := range []string{"-1", emptied} {
		if _, text := n.want(200, root, "GET "+general+"?live=long-poll&offset="+offset, ""); strings.Count(text, `"data"`) != 1 {
			t.Errorf("from %s the room is %s", offset, text)
		}
	}
}

func TestARoomsLargestMessagesAreReadIntact(t *testing.T) {
	n := startEmbedded(t)
	root := n.token(auth.Claims{User: "root", Admin: true})
	for _, letter := range []string{"a", "b", "c"} {
		n.want(200, root, "POST /v1/rooms/general/messages", `{"data": "`+strings.Repeat(letter, 64<<10-len(`""`))+`"}`)
	}
	_, text := n.want(200, root, "GET "+general, "")
	if _, page := n.want(200, root, "GET /v1/rooms/general/events", ""); !strings.HasPrefix(page, `{"events":`+text+",") {
		t.Errorf("the stream starts %.120s, and the room's page %.130s", text, page)
	}
}
