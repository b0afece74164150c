package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/roomlog/roomlog/server/internal/nodes"
)

// steadyStatus keeps a status's shape, and drops what differs from run to run.
func steadyStatus(text string) string {
	text = regexp.MustCompile(`"(id|host)":"[^"]*"`).ReplaceAllString(text, `"$1":"NAME"`)
	return regexp.MustCompile(`":\d+`).ReplaceAllString(text, `":0`)
}

func decode[T any](text string) (value T) {
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		panic(err)
	}
	return value
}

func TestOnlyALivingAdminTokenSeesTheDeployment(t *testing.T) {
	n := start(t, setup{})
	routes := []string{"GET /v1/admin/rooms", "GET /v1/admin/status"}
	for _, route := range routes {
		n.do(route, "", "").refused(t, http.StatusUnauthorized, "unauthorized", "")
		n.do(route, ada, "").refused(t, http.StatusForbidden, "forbidden", "only an admin")
	}
	for _, query := range []string{"limit=0", "after=%00", "after=%ff"} {
		n.do("GET /v1/admin/rooms?"+query, admin, "").refused(t, http.StatusBadRequest, "bad_request", query[:5])
	}
	n.ok("POST /v1/admin/users/root/revoke", admin, "")
	for _, route := range routes {
		n.do(route, admin, "").refused(t, http.StatusUnauthorized, "unauthorized", "revoked")
	}
}

func TestRoomsArePagedWithoutTheirSideStreams(t *testing.T) {
	a, b := startPair(t)
	want := []string{"Z", "a b", `"quoted"`, "é", "部屋"}
	for i := range 120 {
		want = append(want, fmt.Sprint("room-", i))
	}
	slices.Sort(want)
	var commands []map[string]any
	for _, room := range want {
		commands = append(commands, map[string]any{"type": "set_room", "room": room, "meta": 1}, map[string]any{"type": "publish", "room": room, "data": 1})
	}
	a.ok("POST /v1/commands", admin, string(must(json.Marshal(commands))))
	a.ok("DELETE /v1/admin/users/eve", admin, "")

	for _, limit := range []int{7, 100, len(want), 5000} {
		var got []string
		for after, more := "", true; more; {
			page := decode[struct {
				Rooms []struct{ Room string }
				Next  string
			}](b.ok(fmt.Sprintf("GET /v1/admin/rooms?limit=%d&after=%s", limit, url.QueryEscape(after)), admin, ""))
			if size := min(limit, len(want)-len(got)); len(page.Rooms) != size || size == 0 {
				t.Fatalf("a page of %d rooms after %q, with limit %d", len(page.Rooms), after, limit)
			}
			for _, room := range page.Rooms {
				got = append(got, room.Room)
			}
			after, more = page.Next, page.Next != ""
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("limit %d: %s", limit, diff)
		}
	}
}

func TestAnyNodeDescribesAll(t *testing.T) {
	a, b := startPair(t)
	b.subscriber(ada, "general")
	a.fill("general", 3, 100)
	status := decode[nodes.Status](b.ok("GET /v1/admin/status", admin, ""))
	var loads []nodes.Load
	for _, n := range status.Nodes {
		n.LagMS = 0
		loads = append(loads, n.Load)
	}
	slices.SortFunc(loads, func(x, y nodes.Load) int { return x.Connections - y.Connections })
	if diff := cmp.Diff([]nodes.Load{{Ready: true}, {Ready: true, Connections: 1, Subscriptions: 1}}, loads); diff != "" {
		t.Error(diff)
	}
	if s := status.Storage; s.WALObjects != 1 || s.Bytes < 300 || status.Epoch != a.engine.Epoch() {
		t.Errorf("got %+v", status)
	}
	a.stop()
	if left := decode[nodes.Status](b.ok("GET /v1/admin/status", admin, "")).Nodes; len(left) != 1 || left[0].Connections != 1 {
		t.Errorf("after one has stopped: %+v", left)
	}
}
