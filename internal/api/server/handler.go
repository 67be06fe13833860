// Package server serves an api.Backend over HTTP: /api/v1, /healthz and the routes of UFM that
// ib-kubernetes calls. It also has the listeners, which decide who may change what.
package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"weft/internal/api"
	"weft/internal/api/roster"
	"weft/internal/api/share"
	"weft/internal/ib"
)

const (
	// maxChanges and maxStreams are how many may be under way at once on one Handler.
	maxChanges = 64
	maxStreams = 64
	// changeTimeout is how long a request waits for its change to be in force.
	changeTimeout = 5 * time.Minute
	// writeTimeout is how long a client may take to accept an answer.
	writeTimeout = time.Minute
)

// Options are what a handler is made of. Only Backend or Ports is required.
type Options struct {
	Backend api.Backend
	// Ports, if set, gives each request its Backend, and serves /metrics. Port, unless zero, is for requests that name none.
	Ports *roster.Roster
	Port  ib.GUID
	// Log gets a line for each change, and at the debug level for each question.
	Log *slog.Logger
	// Level is the level of Log, for clients to set.
	Level *slog.LevelVar
	// Mounts are further handlers, by http.ServeMux pattern, such as "GET /metrics" or "/".
	Mounts map[string]http.Handler
}

type handler struct {
	Options
	changes, streams, largeAnswers *share.Places
	questions                      *share.Turns
	// choice is set in the copy that serves one request.
	choice roster.Choice
}

// New returns the handler of all routes. It refuses cross-site changes and large bodies, also for
// the mounts, and leaves it to the listener to say who may connect.
func New(options Options) http.Handler {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	h := &handler{
		Options: options, changes: share.NewPlaces(maxChanges), streams: share.NewPlaces(maxStreams),
		largeAnswers: share.NewPlaces(maxLargeAnswers), questions: share.NewTurns(maxQuestions),
	}
	own := http.NewServeMux()
	methods := map[string][]string{}
	for i, route := range h.routes() {
		pattern := route.path
		if strings.HasSuffix(pattern, "/") {
			pattern += "{$}"
		}
		own.HandleFunc(route.method+" "+pattern, func(w http.ResponseWriter, r *http.Request) {
			chosen := h.chosen(r)
			chosen.serve(chosen.routes()[i])(w, r)
		})
		methods[pattern] = append(methods[pattern], route.method)
	}
	for pattern, allowed := range methods {
		own.Handle(pattern, wrongMethod(allowed))
	}
	own.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, api.Errorf(api.NotFound, "no route %.100q; %s/openapi.json lists them", r.URL.Path, v1))
	})
	mounts := http.NewServeMux()
	for pattern, mounted := range options.Mounts {
		mounts.Handle(pattern, mounted)
	}
	if options.Ports != nil {
		mounts.HandleFunc("GET /metrics", h.metrics)
	}
	return guard(h.choosePort(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path := r.URL.Path; path == "/healthz" || strings.HasPrefix(path, v1+"/") || strings.HasPrefix(path, ufm+"/") {
			own.ServeHTTP(w, r)
		} else {
			mounts.ServeHTTP(w, r)
		}
	})))
}

func guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		switch {
		case origins.Check(r) != nil:
			refuse(w, api.Errorf(api.Forbidden, "a request from another site may change nothing"))
		case r.ContentLength > maxBody:
			refuse(w, errTooLarge)
		default:
			r.Body = http.MaxBytesReader(w, r.Body, maxBody)
			next.ServeHTTP(w, r)
		}
	})
}

func wrongMethod(allowed []string) http.HandlerFunc {
	list := strings.Join(allowed, ", ")
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Allow", list)
		writeJSON(w, http.StatusMethodNotAllowed, api.Error{Kind: api.Invalid, Text: fmt.Sprintf("this route takes %s, not %.20s", list, r.Method)})
	}
}

func (h *handler) serve(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		level, err := slog.LevelDebug, cmp.Or(checkNames(r), route.checkQuery(r), h.checkPort(route))
		switch {
		case err != nil:
		case route.path == "/healthz", route.media == "text/event-stream":
			err = route.serve(w, r)
		case route.method == http.MethodGet:
			err = h.question(route, w, r)
		default:
			level, err = slog.LevelInfo, h.change(route, w, r)
		}
		result := "done"
		if err != nil {
			result = err.Error()
			refuse(w, err)
		}
		cmp.Or(h.choice.Log, h.Log).Log(r.Context(), level, "request", "route", fmt.Sprintf("%s %.200s", r.Method, r.URL.Path), "from", caller(r), "result", result)
	}
}

func caller(r *http.Request) string {
	if r.RemoteAddr == "@" {
		return "socket"
	}
	if user, ok := strings.CutPrefix(share.Client(r.Context()), userPrefix); ok {
		return fmt.Sprintf("%.64s@%s", user, r.RemoteAddr)
	}
	return r.RemoteAddr
}

func (h *handler) change(route route, w http.ResponseWriter, r *http.Request) error {
	// This fails only for a writer that has no deadline to extend.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(changeTimeout + writeTimeout))
	err := api.Errorf(api.Unavailable, "%d changes are under way already; try again", maxChanges)
	h.changes.Serve(w, r, func(r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), changeTimeout)
		defer cancel()
		err = route.serve(w, r.WithContext(ctx))
	})
	return err
}
