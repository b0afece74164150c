package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/roomlog/roomlog/auth"
)

// userToken may read and write in every room, within the limits of one user.
func userToken(user string) string {
	return sign(auth.Claims{User: user, Rooms: auth.Grants{{Pattern: "*", Rights: auth.Read | auth.Write}}})
}

func post(ctx context.Context, url, token, body string) (status int, answer []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := httpClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}

func repeatInArray(element string, count int) string {
	return "[" + strings.Join(slices.Repeat([]string{element}, count), ",") + "]"
}

// fill adds messages whose text has the given length.
func (n *node) fill(room string, count, length int) {
	n.t.Helper()
	message := fmt.Sprintf(`{"data":{"text":%q}}`, strings.Repeat("x", length))
	for most := min(1000, 1_000_000/(len(message)+1)); count > 0; count -= most {
		n.call(http.MethodPost, "/v1/rooms/"+room+"/messages", repeatInArray(message, min(count, most)), new(any))
	}
}

// replay reads a room from its start up to an offset.
func replay(ctx context.Context, url, token, room string, last int64) error {
	s, err := dial(ctx, url, token)
	if err != nil {
		return err
	}
	defer s.CloseNow()
	if err := s.send(ctx, `{"type":"subscribe","room":%q,"after":0}`, room); err != nil {
		return err
	}
	return s.readUpTo(ctx, last)
}

// readUpTo wants every offset from 1 to last, in order.
func (s *socket) readUpTo(ctx context.Context, last int64) error {
	for position := int64(0); position < last; {
		switch f, err := s.next(ctx); {
		case err != nil:
			return err
		case f.Offset == position+1:
			position++
		case f.Offset > 0, f.Type == "error", f.Type == "gap":
			return fmt.Errorf("after offset %d came %s %d %v", position, f.Type, f.Offset, f.Error)
		}
	}
	return nil
}
