package demo

import (
	"errors"
	"fmt"
	"net/http"
)

// A cause is one of the protocol's error codes, with its HTTP status.
type cause struct {
	code   string
	status int
}

var (
	badRequest   = cause{"bad_request", http.StatusBadRequest}
	unauthorized = cause{"unauthorized", http.StatusUnauthorized}
	forbidden    = cause{"forbidden", http.StatusForbidden}
	notFound     = cause{"not_found", http.StatusNotFound}
	conflict     = cause{"conflict", http.StatusConflict}
	unavailable  = cause{"unavailable", http.StatusServiceUnavailable}
)

// A refusalError's message is written for the app's users.
type refusalError struct {
	cause
	message string
}

func (e *refusalError) Error() string { return e.message }

func refuse(why cause, format string, args ...any) error {
	return &refusalError{why, fmt.Sprintf(format, args...)}
}

func (b *backend) fail(w http.ResponseWriter, err error) {
	refusal, ok := errors.AsType[*refusalError](err)
	if !ok {
		b.logger.Error("a demo request failed", "error", err)
		refusal = &refusalError{unavailable, "the server can't do that just now, so try again"}
	}
	answer(w, refusal.status, object{"error": object{"code": refusal.code, "message": refusal.message}})
}
