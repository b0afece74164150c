package durable

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/roomlog/roomlog/engine"
	"github.com/roomlog/roomlog/engine/raw"
	"github.com/roomlog/roomlog/rooms"
)

// The protocol has statuses that rooms have no use for.
const (
	codeGone           = "gone"
	codeNotImplemented = "not_implemented"
)

var ownStatuses = map[string]int{codeGone: http.StatusGone, codeNotImplemented: http.StatusNotImplemented}

var codes = map[error]string{
	raw.ErrInvalid:         rooms.CodeBadRequest,
	raw.ErrNotFound:        rooms.CodeNotFound,
	raw.ErrConflict:        rooms.CodeConflict,
	raw.ErrGone:            codeGone,
	raw.ErrForeignPosition: codeGone,
}

func refusal(code, format string, args ...any) *rooms.Error {
	return &rooms.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return refusal(rooms.CodeBadRequest, format, args...)
}

func (x *exchange) fail(err error) {
	told := x.explain(err)
	status := ownStatuses[told.Code]
	if x.w.Header().Get("Allow") != "" {
		status = http.StatusMethodNotAllowed
	}
	x.allowWriting(0)
	x.config.WriteError(x.w, status, told)
}

// explain returns what the client is told of an error, and sets the headers that go with it.
func (x *exchange) explain(err error) *rooms.Error {
	if told, ok := errors.AsType[*rooms.Error](err); ok {
		return told
	}
	if closed, ok := errors.AsType[*raw.ClosedError](err); ok {
		x.setPosition(closed.Tail, true)
		return refusal(rooms.CodeConflict, "%v", err)
	}
	if fenced, ok := errors.AsType[*raw.FencedError](err); ok {
		setNumber(x.w.Header(), headerProducerEpoch, fenced.Epoch)
		return refusal(rooms.CodeForbidden, "%v", err)
	}
	if gap, ok := errors.AsType[*raw.GapError](err); ok {
		setNumber(x.w.Header(), headerExpectedSeq, gap.Expected)
		setNumber(x.w.Header(), headerReceivedSeq, gap.Received)
		return refusal(rooms.CodeConflict, "%v", err)
	}
	for kind, code := range codes {
		if errors.Is(err, kind) {
			return refusal(code, "%v", err)
		}
	}
	told := rooms.AsError(err)
	// An outage fails every request alike, so the log gets a sample.
	if told.Code == rooms.CodeUnavailable && !errors.Is(err, engine.ErrClosed) && x.r.Context().Err() == nil {
		x.faults.Do(func() { x.config.Logger.Error("a stream request failed", "stream", x.path, "error", err) })
	}
	return told
}
