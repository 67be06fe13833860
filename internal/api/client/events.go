package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"weft/internal/api"
)

// maxEvent is above an event that names every port of a subnet.
const maxEvent = 16 << 20

// Follow hands over each event that meets a query as it happens, until ctx ends, which is no error.
func (c Client) Follow(ctx context.Context, query url.Values, each func(api.Event) error) error {
	body, err := c.open(ctx, http.MethodGet, "events/stream?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxEvent)
	for lines.Scan() && ctx.Err() == nil {
		data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
		if !ok {
			continue
		}
		var event api.Event
		if err := json.Unmarshal(data, &event); err != nil {
			return fmt.Errorf("cannot read an event: %w", err)
		}
		if err := each(event); err != nil {
			return err
		}
	}
	switch {
	case ctx.Err() == context.Canceled:
		return nil
	case lines.Err() != nil:
		return fmt.Errorf("lost the manager: %w", lines.Err())
	default:
		return errors.New("the manager has stopped")
	}
}
