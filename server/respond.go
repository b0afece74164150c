package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/roomlog/roomlog/rooms"
)

const epochHeader = "Roomlog-Epoch"

var errStopping = &rooms.Error{Code: rooms.CodeUnavailable, Message: "the server is stopping", RetryAfter: time.Second}

var statuses = map[string]int{
	rooms.CodeBadRequest:   http.StatusBadRequest,
	rooms.CodeUnauthorized: http.StatusUnauthorized,
	rooms.CodeTokenExpired: http.StatusUnauthorized,
	rooms.CodeForbidden:    http.StatusForbidden,
	rooms.CodeNotFound:     http.StatusNotFound,
	rooms.CodeOffsetAhead:  http.StatusConflict,
	rooms.CodeEpochChanged: http.StatusConflict,
	rooms.CodeConflict:     http.StatusConflict,
	rooms.CodeTooLarge:     http.StatusRequestEntityTooLarge,
	rooms.CodeRateLimited:  http.StatusTooManyRequests,
	rooms.CodeUnavailable:  http.StatusServiceUnavailable,
}

func refusal(code, format string, args ...any) error {
	return &rooms.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return refusal(rooms.CodeBadRequest, format, args...)
}

func writeError(w http.ResponseWriter, err error) {
	writeErrorAs(w, statuses[rooms.AsError(err).Code], err)
}

func writeErrorAs(w http.ResponseWriter, status int, err error) {
	told := rooms.AsError(err)
	if told.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int((told.RetryAfter+time.Second-1)/time.Second)))
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	object, _ := told.MarshalJSON() // it never fails
	writeJSON(w, status, fmt.Appendf(nil, `{"error":%s}`, object))
}

func writeJSON(w http.ResponseWriter, status int, body json.RawMessage) {
	h := w.Header()
	h.Set("Content-Type", "application/json")
	h.Set("Content-Length", strconv.Itoa(len(body)+1))
	h.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(body)
	_, _ = w.Write([]byte("\n"))
}
