package server

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"weft/internal/api"
)

// route is one operation. Both the handler and the OpenAPI file are made from it.
type route struct {
	method, path, summary string
	query                 []parameter
	// body is nil for a route that takes none, and answer for one that gives text of the type media.
	body, answer reflect.Type
	media        string
	// serve has written nothing if it returns an error.
	serve func(http.ResponseWriter, *http.Request) error
}

type parameter struct {
	name, kind, help string
	required         bool
}

// The kinds of parameter, as OpenAPI calls them.
const (
	text    = "string"
	boolean = "boolean"
	integer = "integer"
)

// plain is a route that takes no body, and answers in JSON.
func plain[Answer any](method, path, summary string, serve func(*http.Request) (Answer, error), query ...parameter) route {
	return route{
		method: method, path: path, summary: summary, query: query, answer: reflect.TypeFor[Answer](),
		serve: func(w http.ResponseWriter, r *http.Request) error {
			answer, err := serve(r)
			if err == nil {
				writeJSON(w, http.StatusOK, answer)
			}
			return err
		},
	}
}

func get[Answer any](path, summary string, serve func(*http.Request) (Answer, error), query ...parameter) route {
	return plain(http.MethodGet, path, summary, serve, query...)
}

func post[Body, Answer any](path, summary string, serve func(*http.Request, Body) (Answer, error)) route {
	return withBody(http.MethodPost, path, summary, serve)
}

func withBody[Body, Answer any](method, path, summary string, serve func(*http.Request, Body) (Answer, error)) route {
	route := plain(method, path, summary, func(r *http.Request) (answer Answer, err error) {
		var body Body
		if err := readJSON(r, &body); err != nil {
			return answer, err
		}
		return serve(r, body)
	})
	route.body = reflect.TypeFor[Body]()
	return route
}

// isSet reads a boolean parameter, which is also true without a value.
func isSet(r *http.Request, name string) bool {
	query := r.URL.Query()
	value, _ := strconv.ParseBool(cmp.Or(query.Get(name), "true"))
	return value && query.Has(name)
}

// checkQuery refuses what a route does not know, since a misspelt filter would else give a wrong answer.
func (route route) checkQuery(r *http.Request) error {
	if strings.HasPrefix(route.path, ufm) {
		return nil
	}
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return api.Errorf(api.Invalid, "cannot read the query: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		at := slices.IndexFunc(route.query, func(p parameter) bool { return p.name == name })
		if at < 0 {
			return api.Errorf(api.Invalid, "this route has no parameter %.40q", name)
		}
		if _, err := strconv.ParseBool(cmp.Or(values.Get(name), "true")); err != nil && route.query[at].kind == boolean {
			return api.Errorf(api.Invalid, "%s: expected true or false, not %.40q", name, values.Get(name))
		}
	}
	for _, p := range route.query {
		if p.required && values.Get(p.name) == "" {
			return api.Errorf(api.Invalid, "this route needs the parameter %q", p.name)
		}
	}
	return nil
}
