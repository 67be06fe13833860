package server

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"weft/internal/api"
)

const (
	// maxBody and maxEntries hold every port of a full subnet as a member of one partition.
	maxBody    = 8 << 20
	maxEntries = 1 << 16
	// maxTokens lets each entry be an object with all of a member's fields.
	maxTokens = 16 * maxEntries
	// maxText is far above any name, which may be held against every node's.
	maxText = 1024
)

var (
	errTooLarge = api.Errorf(api.TooLarge, "a body may hold at most %d MiB", maxBody>>20)
	errTooMany  = api.Errorf(api.TooLarge, "a body may list at most %d entries; send them in several requests", maxEntries)
	errTooLong  = api.Errorf(api.Invalid, "a name or other text may hold at most %d bytes", maxText)
)

func checkNames(r *http.Request) error {
	if len(r.PathValue("name")) > maxText {
		return errTooLong
	}
	for _, values := range r.URL.Query() {
		if len(values[0]) > maxText {
			return errTooLong
		}
	}
	return nil
}

// readBody counts as it reads, since three bytes of a list become a hundred once they are decoded.
func readBody(r *http.Request) ([]byte, error) {
	const mark = "\ufeff"
	body := bufio.NewReader(r.Body)
	if start, _ := body.Peek(len(mark)); string(start) == mark {
		_, _ = body.Discard(len(mark)) // they are in the buffer
	}
	var data bytes.Buffer
	if err := count(io.TeeReader(body, &data)); err != nil {
		return nil, err
	}
	_, err := data.ReadFrom(body)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, errTooLarge
	}
	if r.Context().Err() != nil {
		return nil, api.Errorf(api.Unavailable, "the request was ended before its body was read, and changed nothing")
	}
	if err != nil {
		return nil, api.Errorf(api.Invalid, "cannot read the body: %v", err)
	}
	return bytes.TrimSpace(data.Bytes()), nil
}

// count stops at the end of the first value, or where it is not JSON. Decoding stops there too, and says why.
func count(body io.Reader) error {
	limited := &io.LimitedReader{R: body}
	decoder := json.NewDecoder(limited)
	decoder.UseNumber()
	var open []json.Token
	entries := 0
	for range maxTokens {
		// The decoder would hold a long text whole before it could be measured. This leaves room for escapes.
		limited.N = 64 * maxText
		token, err := decoder.Token()
		if err != nil && limited.N == 0 {
			return errTooLong
		}
		if err != nil {
			return nil //nolint:nilerr // reading on and decoding meet the same error
		}
		closes := token == json.Delim(']') || token == json.Delim('}')
		if !closes && len(open) > 0 && open[len(open)-1] == json.Delim('[') {
			entries++
		}
		switch text, _ := token.(string); {
		case entries > maxEntries:
			return errTooMany
		case len(text) > maxText:
			return errTooLong
		case closes:
			open = open[:len(open)-1]
		case token == json.Delim('['), token == json.Delim('{'):
			open = append(open, token)
		}
		if len(open) == 0 {
			return nil
		}
	}
	return api.Errorf(api.TooLarge, "a body may hold at most %d names and values", maxTokens)
}
