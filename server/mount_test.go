package server

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
)

func TestMountedBelowAPath(t *testing.T) {
	const prefix = "/teams/eve/chat"
	for name, mount := range map[string]func(http.Handler) http.Handler{
		"StripPrefix": func(api http.Handler) http.Handler { return http.StripPrefix(prefix, api) },
		"chi": func(api http.Handler) http.Handler {
			router := chi.NewRouter()
			router.Mount("/teams/{user}/chat", api)
			return router
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := start(t, setup{http: func(s *httptest.Server) {
				s.Config.Handler = mount(s.Config.Handler)
				s.Start()
				s.URL += prefix
			}})
			c := n.subscriber(ada, "%41")
			n.ok("POST /v1/rooms/%2541/messages", ada, `{"data":1}`)
			n.ok("POST /v1/rooms/%2541/signals", ada, `{"name":"typing"}`)
			for range 2 {
				if f := c.next(); f.Room != "%41" || f.User != "ada" {
					t.Errorf("got %s", f.raw)
				}
			}
			res := n.do("PUT /v1/stream/a/b", admin, "")
			if res.StatusCode != http.StatusCreated || !strings.HasSuffix(res.Header.Get("Location"), prefix+"/v1/stream/a/b") {
				t.Errorf("got %d %s at %q", res.StatusCode, res.text, res.Header.Get("Location"))
			}
			n.do("PUT /v1/inbox", ada, "").refused(t, http.StatusMethodNotAllowed, "bad_request", "GET")
		})
	}
}
