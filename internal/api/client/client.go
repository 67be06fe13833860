// Package client calls a running manager over its control socket.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"time"

	"weft/internal/api"
	"weft/internal/api/control"
	"weft/internal/ib"
)

// A manager answers a question from memory, and gives up on a change after 5 minutes.
const (
	questionTimeout = 30 * time.Second
	changeTimeout   = 6 * time.Minute
)

// Client is the socket of one manager.
type Client struct {
	Socket string
	// Port, unless zero, chooses among the ports that the socket serves.
	Port ib.GUID
	// Handler, if not nil, is a server in this process that stands for the socket.
	Handler http.Handler
}

// Get asks a question of a route under /api/v1.
func Get[Answer any](ctx context.Context, c Client, route string, query url.Values) (Answer, error) {
	return call[Answer](ctx, c, http.MethodGet, route+"?"+query.Encode(), nil)
}

// Post makes a change.
func Post[Answer, Body any](ctx context.Context, c Client, route string, body Body) (Answer, error) {
	return send[Answer](ctx, c, http.MethodPost, route, body)
}

// Put replaces what a route names.
func Put[Answer, Body any](ctx context.Context, c Client, route string, body Body) (Answer, error) {
	return send[Answer](ctx, c, http.MethodPut, route, body)
}

func send[Answer, Body any](ctx context.Context, c Client, method, route string, body Body) (answer Answer, err error) {
	data, err := json.Marshal(body)
	if err != nil {
		return answer, err
	}
	return call[Answer](ctx, c, method, route, data)
}

// Delete removes what a route names.
func Delete[Answer any](ctx context.Context, c Client, route string) (Answer, error) {
	return call[Answer](ctx, c, http.MethodDelete, route, nil)
}

// Topology writes the topology in a format that the manager knows.
func (c Client) Topology(ctx context.Context, w io.Writer, format string) error {
	body, err := c.open(ctx, http.MethodGet, "topology?format="+url.QueryEscape(format), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(w, body)
	return err
}

func call[Answer any](ctx context.Context, c Client, method, route string, data []byte) (answer Answer, err error) {
	body, err := c.open(ctx, method, route, data)
	if err != nil {
		return answer, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&answer); err != nil {
		return answer, fmt.Errorf("cannot read the answer from %s: %w", c.Socket, err)
	}
	return answer, nil
}

func (c Client) open(ctx context.Context, method, route string, data []byte) (io.ReadCloser, error) {
	base := "http://localhost"
	if c.Port != 0 {
		base += "/ports/" + c.Port.String()
	}
	request, err := http.NewRequestWithContext(ctx, method, base+"/api/v1/"+route, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return control.Dial(ctx, c.Socket) },
		DisableKeepAlives: true, ResponseHeaderTimeout: changeTimeout,
	}
	if c.Handler != nil {
		transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return serveOne(c.Handler), nil }
	} else if method == http.MethodGet {
		transport.ResponseHeaderTimeout = questionTimeout
	}
	response, err := transport.RoundTrip(request)
	switch {
	case control.IsAbsent(err):
		return nil, fmt.Errorf("%w on the socket %s", control.ErrNoManager, c.Socket)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("only the manager's user and root may open %s", c.Socket)
	case err != nil && method != http.MethodGet:
		return nil, fmt.Errorf("no answer on %s, so the change may or may not take effect: %w", c.Socket, err)
	case err != nil:
		return nil, fmt.Errorf("no answer on %s: %w", c.Socket, err)
	case response.StatusCode == http.StatusOK:
		return response.Body, nil
	}
	defer response.Body.Close()
	var refusal api.Error
	if json.NewDecoder(response.Body).Decode(&refusal) != nil || refusal.Text == "" {
		return nil, fmt.Errorf("%s answered %s", c.Socket, response.Status)
	}
	return nil, &refusal
}
