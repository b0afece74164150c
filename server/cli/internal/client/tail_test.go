package client_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/roomlog/roomlog/server/cli/internal/client"
)

func event(offset int) string {
	return fmt.Sprintf(`{"type":"message","offset":%d,"data":%[1]d}`, offset)
}

func subscribed(head int) string {
	return fmt.Sprintf(`{"type":"ok","ref":1,"result":{"head":%d}}`, head)
}

func discard([]client.Event) error { return nil }

func TestTailResumesAndReportsWhatItLost(t *testing.T) {
	steps := []struct {
		epoch, after string
		frames       []string
	}{
		{"a", "the head", []string{subscribed(5)}},
		{"a", "5", []string{subscribed(7), event(6), `{"type":"new","first":[]}`, event(7), errorFrame(0, "token_expired")}},
		{"a", "7", []string{errorFrame(1, "unavailable")}},
		{"a", "7", []string{subscribed(30), `{"type":"gap","first":20,"reason":"retention"}`}},
		{"a", "19", []string{subscribed(30), event(20)}},
		{"b", "0", []string{subscribed(1), event(1), `{"type":"unsubscribed","reason":"room_deleted"}`}},
	}
	c := scripted(t, func(p *peer) {
		step := steps[p.number]
		p.welcome(step.epoch)
		var subscribe command
		p.receive(&subscribe)
		after := "the head"
		if subscribe.After != nil {
			after = fmt.Sprint(*subscribe.After)
		}
		if after != step.after {
			t.Errorf("connection %d starts after %s, want %s", p.number, after, step.after)
		}
		p.send(step.frames...)
	})
	var got, notices []string
	c.Renews = true
	c.Notify = func(message string) { notices = append(notices, message) }
	err := c.Tail(t.Context(), "r", client.TailOptions{Follow: true}, func(events []client.Event) error {
		for _, event := range events {
			got = append(got, string(event.Data))
		}
		return nil
	})
	wantError(t, err, "room_deleted")
	if diff := cmp.Diff([]string{"6", "7", "20", "1"}, got); diff != "" {
		t.Error(diff)
	}
	for _, want := range []string{"offsets 8 to 19 are gone (retention)", "epoch changed"} {
		if !slices.ContainsFunc(notices, func(notice string) bool { return strings.Contains(notice, want) }) {
			t.Errorf("no notice says %q: %q", want, notices)
		}
	}
}

func TestTailGivesUp(t *testing.T) {
	follow := client.TailOptions{Follow: true}
	t.Run("on an expired token that it can't renew", func(t *testing.T) {
		c := scripted(t, func(p *peer) {
			p.welcome("a")
			p.receive(new(command))
			p.send(errorFrame(0, "token_expired"))
		})
		wantError(t, c.Tail(t.Context(), "r", follow, discard), "token_expired")
	})
	t.Run("when its time is up", func(t *testing.T) {
		c := clientOf(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
		c.RetryFor = 100 * time.Millisecond
		wantError(t, c.Tail(t.Context(), "r", follow, discard), "gave up after 100ms", "502")
	})
	t.Run("on another kind of server", func(t *testing.T) {
		wantError(t, clientOf(t, http.NotFound).Tail(t.Context(), "r", follow, discard), "404", "check that --url")
	})
	t.Run("rather than follow a redirect", func(t *testing.T) {
		c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v1/ws" {
				t.Error("the token followed a redirect")
			}
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		})
		wantError(t, c.Tail(t.Context(), "r", follow, discard), "302")
	})
}
