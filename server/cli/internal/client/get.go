package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

const getTimeout = 30 * time.Second

// Get makes one HTTP request, and decodes its answer into result.
func (c *Client) Get(ctx context.Context, path string, query url.Values, result any) error {
	token, err := c.Token()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, getTimeout)
	defer cancel()
	address := c.URL.JoinPath(path)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return c.explainDial(nil, err)
	}
	defer response.Body.Close()

	answer, ok := json.NewDecoder(io.LimitReader(response.Body, maxServerMessageBytes)), response.StatusCode == http.StatusOK
	if ok && answer.Decode(result) == nil {
		return nil
	}
	var body struct{ Error *Error }
	if !ok && answer.Decode(&body) == nil && body.Error != nil && body.Error.Code != "" {
		return body.Error
	}
	return fmt.Errorf("%s answered %s, and not in JSON: check that --url names a Roomlog server", c.URL.Redacted(), response.Status)
}
