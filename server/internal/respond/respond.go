// Package respond writes the API's answers and errors over HTTP.
package respond

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/roomlog/roomlog/rooms"
)

// The codes that only raw streams use.
const (
	CodeGone           = "gone"
	CodeNotImplemented = "not_implemented"
)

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
	CodeGone:               http.StatusGone,
	CodeNotImplemented:     http.StatusNotImplemented,
}

// Refusal returns an error to tell a client.
func Refusal(code, format string, args ...any) *rooms.Error {
	return &rooms.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// TryAgain is a Refusal that may not hold in a second.
func TryAgain(code, format string, args ...any) *rooms.Error {
	told := Refusal(code, format, args...)
	told.RetryAfter = time.Second
	return told
}

// Error answers with what a client may be told of err. If the Allow header is set,
// it is the method that is refused.
func Error(w http.ResponseWriter, err error) {
	told, h := rooms.AsError(err), w.Header()
	status := statuses[told.Code]
	if h.Get("Allow") != "" {
		status = http.StatusMethodNotAllowed
	}
	if told.RetryAfter > 0 {
		h.Set("Retry-After", strconv.Itoa(int((told.RetryAfter+time.Second-1)/time.Second)))
	}
	if status == http.StatusUnauthorized {
		h.Set("WWW-Authenticate", "Bearer")
	}
	object, _ := told.MarshalJSON() // it never fails
	JSON(w, status, fmt.Appendf(nil, `{"error":%s}`, object))
}

// Healthy answers a probe that passes.
func Healthy(w http.ResponseWriter) { JSON(w, http.StatusOK, []byte(`{"status":"ok"}`)) }

// JSON answers with one line of JSON.
func JSON(w http.ResponseWriter, status int, body []byte) {
	h := w.Header()
	h.Set("Content-Type", "application/json")
	h.Set("Content-Length", strconv.Itoa(len(body)+1))
	h.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(body)
	_, _ = w.Write([]byte("\n"))
}
