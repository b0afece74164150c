package durable

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/roomlog/roomlog/auth"
	"github.com/roomlog/roomlog/engine"
	"github.com/roomlog/roomlog/engine/raw"
)

const retryAfter = time.Second

// A problem is an error as the client is told it.
type problem struct {
	status        int
	code, message string
}

func (p *problem) Error() string { return p.message }

func badRequest(format string, args ...any) error {
	return &problem{http.StatusBadRequest, "bad_request", fmt.Sprintf(format, args...)}
}

func forbidden(format string, args ...any) error {
	return &problem{http.StatusForbidden, "forbidden", fmt.Sprintf(format, args...)}
}

// refusals are the errors whose own message is for the client.
var refusals = []struct {
	err    error
	status int
	code   string
}{
	{raw.ErrInvalid, http.StatusBadRequest, "bad_request"},
	{auth.ErrUnauthorized, http.StatusUnauthorized, "unauthorized"},
	{auth.ErrExpired, http.StatusUnauthorized, "token_expired"},
	{raw.ErrNotFound, http.StatusNotFound, "not_found"},
	{raw.ErrConflict, http.StatusConflict, "conflict"},
	{raw.ErrGone, http.StatusGone, "gone"},
	{raw.ErrForeignPosition, http.StatusGone, "gone"},
	{engine.ErrTooLarge, http.StatusRequestEntityTooLarge, "too_large"},
	{engine.ErrOverloaded, http.StatusServiceUnavailable, "unavailable"},
	{engine.ErrClosed, http.StatusServiceUnavailable, "unavailable"},
}

// explain turns an error into a problem, and sets the headers that go with it.
func (x *exchange) explain(err error) *problem {
	header := x.w.Header()
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if closed, ok := errors.AsType[*raw.ClosedError](err); ok {
		x.setPosition(closed.Tail, true)
		return &problem{http.StatusConflict, "conflict", err.Error()}
	}
	if fenced, ok := errors.AsType[*raw.FencedError](err); ok {
		setNumber(header, headerProducerEpoch, fenced.Epoch)
		return &problem{http.StatusForbidden, "forbidden", err.Error()}
	}
	if gap, ok := errors.AsType[*raw.GapError](err); ok {
		setNumber(header, headerExpectedSeq, gap.Expected)
		setNumber(header, headerReceivedSeq, gap.Received)
		return &problem{http.StatusConflict, "conflict", err.Error()}
	}
	for _, refusal := range refusals {
		if errors.Is(err, refusal.err) {
			return &problem{refusal.status, refusal.code, err.Error()}
		}
	}
	// The cause may name hosts and objects, so it goes only to the log. The
	// engine has logged an outage already.
	if !errors.Is(err, engine.ErrUnavailable) && x.r.Context().Err() == nil {
		x.config.Logger.Error("a stream request failed", "stream", x.path, "error", err)
	}
	return &problem{http.StatusServiceUnavailable, "unavailable", engine.ErrUnavailable.Error()}
}

func (x *exchange) fail(err error) {
	p := x.explain(err)
	var body struct {
		Error struct {
			Code       string `json:"code"`
			Message    string `json:"message"`
			RetryAfter int64  `json:"retry_after_ms,omitzero"`
		} `json:"error"`
	}
	body.Error.Code, body.Error.Message = p.code, p.message
	header := x.w.Header()
	switch p.status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		body.Error.RetryAfter = retryAfter.Milliseconds()
		header.Set("Retry-After", strconv.Itoa(int(retryAfter.Seconds())))
	}
	header.Set("Content-Type", jsonType)
	x.w.WriteHeader(p.status)
	_ = json.NewEncoder(x.w).Encode(body) // a client that has left needs no answer
}
