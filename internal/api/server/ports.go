package server

import (
	"context"
	"net/http"
	"strings"

	"weft/internal/api"
	"weft/internal/api/roster"
	"weft/internal/ib"
)

// portsPrefix and a GUID come before any path, to name the port that it is for.
const portsPrefix = "/ports/"

type choiceKey struct{}

// cutPort splits a path into the port that it names, if any, and the rest.
func cutPort(path string) (port, rest string, isNamed bool) {
	after, isNamed := strings.CutPrefix(path, portsPrefix)
	if !isNamed {
		return "", path, false
	}
	port, _, _ = strings.Cut(after, "/")
	return port, after[len(port):], true
}

// choosePort settles once which manager a request is for, and ends the request with that manager.
func (h *handler) choosePort(next http.Handler) http.Handler {
	if h.Ports == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		port, serve := h.Port, next
		if given, rest, isNamed := cutPort(r.URL.Path); isNamed {
			var err error
			if port, err = ib.ParseGUID(given); err != nil || port == 0 {
				refuse(w, api.Errorf(api.Invalid, "expected a port's GUID after %s, not %.40q; %s/ports lists them", portsPrefix, given, v1))
				return
			}
			if rest == "" {
				// The page's URLs are relative, and so is this one, for the sake of a proxy's prefix.
				w.Header().Set("Location", port.String()+"/")
				w.WriteHeader(http.StatusTemporaryRedirect)
				return
			}
			serve = http.StripPrefix(portsPrefix+given, next)
		}
		choice := h.Ports.Choose(port)
		ctx, cancel := context.WithCancel(context.WithValue(r.Context(), choiceKey{}, choice))
		defer cancel()
		// A reload of all ports outlasts any one of them.
		if choice.Life != nil && (choice.IsNamed || r.URL.Path != v1+"/reload") {
			defer context.AfterFunc(choice.Life, cancel)()
		}
		serve.ServeHTTP(w, r.WithContext(ctx))
	})
}

// chosen is h with the Backend that a request is for.
func (h *handler) chosen(r *http.Request) *handler {
	choice, ok := r.Context().Value(choiceKey{}).(roster.Choice)
	if !ok {
		return h
	}
	own := *h
	own.Backend, own.choice = choice.Backend, choice
	return &own
}

// checkPort lets through the routes that can do without a manager.
func (h *handler) checkPort(route route) error {
	switch route.path {
	case v1 + "/ports", v1 + "/openapi.json", v1 + "/log-level":
		return nil
	case v1 + "/status":
		if h.choice.HasStatus {
			return nil
		}
	case v1 + "/reload", "/healthz":
		if !h.choice.IsNamed {
			return nil
		}
	}
	return h.choice.Refusal
}

func (h *handler) ports(*http.Request) ([]api.LocalPort, error) {
	if h.Ports == nil {
		return nil, nil
	}
	return h.Ports.List(), nil
}

// metrics fails for a port without a manager, so that Prometheus takes its target to be down.
func (h *handler) metrics(w http.ResponseWriter, r *http.Request) {
	if choice := h.chosen(r).choice; choice.Refusal != nil {
		refuse(w, choice.Refusal)
	} else {
		choice.Metrics.ServeHTTP(w, r)
	}
}
