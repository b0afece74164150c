package server

import (
	"github.com/roomlog/roomlog/rooms"
	"github.com/roomlog/roomlog/server/internal/respond"
)

const epochHeader = "Roomlog-Epoch"

var errStopping = respond.TryAgain(rooms.CodeUnavailable, "the server is stopping")

var refusal = respond.Refusal

func badRequest(format string, args ...any) error {
	return refusal(rooms.CodeBadRequest, format, args...)
}
