package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/roomlog/roomlog/auth"
)

const commandsPerRequest = 200

// appUser writes the directory and the welcome. It lacks the prefix, so nobody can sign in as it.
const appUser = "roomlog"

// api calls Roomlog's HTTP API with an admin token that never leaves the process.
type api struct {
	server http.Handler
	secret []byte
}

// write sends commands, and fails if any of them does.
func (a api) write(ctx context.Context, commands ...object) error {
	for chunk := range slices.Chunk(commands, commandsPerRequest) {
		var frames []struct {
			Error *struct{ Message string }
		}
		if err := a.call(ctx, appUser, http.MethodPost, "/v1/commands", chunk, &frames); err != nil {
			return err
		}
		for i, frame := range frames {
			if frame.Error != nil {
				return fmt.Errorf("%s in %q: %s", chunk[i]["type"], chunk[i]["room"], frame.Error.Message)
			}
		}
	}
	return nil
}

func (a api) readRoom(ctx context.Context, room, resource string, query url.Values, result any) error {
	path := "/v1/rooms/" + url.PathEscape(room) + "/" + resource + "?" + query.Encode()
	return a.call(ctx, appUser, http.MethodGet, path, nil, result)
}

func (a api) call(ctx context.Context, user, method, path string, body, result any) error {
	token, err := auth.Sign(a.secret, auth.Claims{User: user, Admin: true, ExpiresAt: time.Now().Add(time.Minute)})
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, path, &encoded)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/json")

	got := response{header: http.Header{}, status: http.StatusOK}
	a.server.ServeHTTP(&got, req)
	if got.status != http.StatusOK {
		return fmt.Errorf("%s %s: status %d: %s", method, path, got.status, got.Bytes())
	}
	return json.Unmarshal(got.Bytes(), result)
}

// A response collects what a handler writes.
type response struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *response) Header() http.Header    { return r.header }
func (r *response) WriteHeader(status int) { r.status = status }
