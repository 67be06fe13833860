package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"strings"

	"weft/internal/api"
)

var statuses = map[api.Kind]int{
	api.Invalid:     http.StatusBadRequest,
	api.Forbidden:   http.StatusForbidden,
	api.NotFound:    http.StatusNotFound,
	api.Conflict:    http.StatusConflict,
	api.TooLarge:    http.StatusRequestEntityTooLarge,
	api.NotMaster:   http.StatusServiceUnavailable,
	api.Unavailable: http.StatusServiceUnavailable,
}

func refuse(w http.ResponseWriter, err error) {
	refusal := api.Error{Kind: api.Internal, Text: err.Error()}
	if known, ok := errors.AsType[*api.Error](err); ok {
		refusal.Kind = known.Kind
	} else if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		refusal = api.Error{Kind: api.Unavailable, Text: "the wait ended before the change was in force; it may still take effect"}
	}
	status, ok := statuses[refusal.Kind]
	if !ok {
		status = http.StatusInternalServerError
	}
	writeJSON(w, status, refusal)
}

// writeJSON escapes <, > and &, so that no name is markup even to a client that ignores the type.
func writeJSON(w http.ResponseWriter, status int, value any) {
	if list := reflect.ValueOf(value); list.Kind() == reflect.Slice && list.IsNil() {
		value = []struct{}{}
	}
	data, err := json.Marshal(value)
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	// A client that has gone needs no answer.
	_, _ = w.Write(append(data, '\n'))
}

// readJSON takes one object, or nothing for an empty one. It does not look at Content-Type, which curl gets wrong.
func readJSON(r *http.Request, body any) error {
	data, err := readBody(r)
	if err != nil {
		return err
	}
	if len(data) == 0 {
		return nil
	}
	if data[0] != '{' {
		return api.Errorf(api.Invalid, "the body must be a JSON object, in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	// UFM has more fields than weft has use for.
	if !strings.HasPrefix(r.URL.Path, ufm) {
		decoder.DisallowUnknownFields()
	}
	err = decoder.Decode(body)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return api.Errorf(api.Invalid, "the field %q must be of type %s, not %.40s", wrong.Field, jsonType(wrong.Type), wrong.Value)
	} else if err != nil {
		return api.Errorf(api.Invalid, "cannot read the body as JSON: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if decoder.InputOffset() != int64(len(data)) {
		return api.Errorf(api.Invalid, "the body goes on after its JSON object")
	}
	return nil
}

func jsonType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return text
	case reflect.Bool:
		return boolean
	case reflect.Float64:
		return "number"
	case reflect.Slice:
		return "array"
	case reflect.Struct, reflect.Map:
		return "object"
	default:
		return integer
	}
}
