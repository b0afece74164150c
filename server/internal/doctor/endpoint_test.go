package doctor

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/coder/websocket"
)

// The real server behind nginx is checked in the end-to-end tests.

func examineHandler(t *testing.T, handler http.HandlerFunc) findings {
	server := httptest.NewServer(handler)
	defer server.Close()
	return examine(func(d *Doctor) { d.Endpoint(t.Context(), must(url.Parse(server.URL)), "token") })
}

func TestARedirectIsNotFollowed(t *testing.T) {
	examineHandler(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/elsewhere" {
			t.Error("the redirect was followed")
			return
		}
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	}).want(t, Fail, "server", "final address")
}

func TestAnotherKindOfServer(t *testing.T) {
	examineHandler(t, func(http.ResponseWriter, *http.Request) {}).
		want(t, Warn, "server", "not as Roomlog does").want(t, Fail, "websocket", "200").want(t, Fail, "sse", "no welcome")
}

func TestAProxyThatChangesTheHost(t *testing.T) {
	examineHandler(t, func(w http.ResponseWriter, r *http.Request) {
		r.Host = "upstream"
		if r.Header.Get("Upgrade") == "" {
			return
		}
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			defer conn.CloseNow()
			_ = conn.Write(r.Context(), websocket.MessageText, []byte(`[{"type":"welcome"}]`))
		}
	}).want(t, Warn, "websocket", "403", "Host")
}
