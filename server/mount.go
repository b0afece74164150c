package server

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-chi/chi/v5"
)

// unmounted hides a program's own chi router, as [http.StripPrefix] would its prefix.
// That router's parameters would pass for ours, and it may have decoded the path.
func unmounted(r *http.Request) *http.Request {
	outer := chi.RouteContext(r.Context())
	if outer == nil {
		return r
	}
	r = r.WithContext(context.WithValue(r.Context(), chi.RouteCtxKey, nil))
	segments := strings.Split(r.URL.EscapedPath(), "/")
	if ours := strings.Count(outer.RoutePath, "/"); ours > 0 && ours < len(segments) {
		r.URL = new(*r.URL)
		r.URL.RawPath = "/" + strings.Join(segments[len(segments)-ours:], "/")
		r.URL.Path, _ = url.PathUnescape(r.URL.RawPath) // EscapedPath is always valid
	}
	return r
}

// escapedPath makes chi route on the path as it was sent. Left alone it does so
// only sometimes, and nobody could tell whether a parameter had been decoded.
func escapedPath(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		chi.RouteContext(r.Context()).RoutePath = r.URL.EscapedPath()
		next.ServeHTTP(w, r)
	})
}
