package server

import (
	"context"
	"errors"
	"net/http"
	"time"

	"weft/internal/api"
	"weft/internal/api/share"
)

const (
	// maxRequests may be under way at once, of those that were let in.
	maxRequests = 256
	// maxRefusals may be unread on one connection. HTTP/2 would let a stranger keep hundreds in memory on each.
	maxRefusals = 8
	// recheck is how often a request that lasts is held against the file again.
	recheck = time.Second
	// userPrefix tells a client that gave its password from a source.
	userPrefix = "user "
)

var (
	// errWebConfig has no cause in it, as that could quote the file to a stranger.
	errWebConfig   = api.Errorf(api.Internal, "this listener's web configuration cannot be used at present; the manager's log says why")
	errCertificate = api.Errorf(api.Forbidden, "this listener needs a client certificate that its web configuration accepts")
)

// gate decides who may use a listener on the network, and for how long.
type gate struct {
	next      http.Handler
	file      *webFile
	passwords *passwords
	requests  *share.Places
	names     []string
	writable  bool
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// net/http goes on with a connection whose read was interrupted, though every request on it has then ended.
	if r.Context().Err() != nil {
		panic(http.ErrAbortHandler)
	}
	conn := connectionOf(r)
	client, err := g.admit(w, r.WithContext(share.WithClient(r.Context(), conn.source)))
	conn.setClient(client)
	switch {
	case err != nil:
		turnAway(w, r, err)
	case !g.file.isWithinRate():
		writeJSON(w, http.StatusTooManyRequests, api.Errorf(api.Unavailable, "requests are over this listener's rate_limit; try again"))
	default:
		g.serve(w, r.WithContext(share.WithClient(r.Context(), client)))
	}
}

func turnAway(w http.ResponseWriter, r *http.Request, err error) {
	conn := connectionOf(r)
	defer conn.refusals.Add(-1)
	if conn.refusals.Add(1) > maxRefusals {
		_ = conn.Close()
	}
	if errors.Is(err, errPassword) {
		w.Header().Set("WWW-Authenticate", "Basic")
		writeJSON(w, http.StatusUnauthorized, err)
	} else {
		refuse(w, err)
	}
	if r.ProtoMajor > 1 {
		// It counts until the client has taken it, or has gone.
		_ = http.NewResponseController(w).Flush()
	}
}

// admit returns the client whose share the request counts against.
func (g *gate) admit(w http.ResponseWriter, r *http.Request) (client string, err error) {
	config, usable := g.file.current()
	w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	for name, value := range config.HTTPConfig.Header {
		w.Header().Set(name, value)
	}
	switch {
	case !usable:
		return "", errWebConfig
	case isEmbedded(r):
		return "", api.Errorf(api.Forbidden, "another site may link to this listener, and may ask nothing of it")
	case !config.acceptsCertificate(r.TLS):
		return "", errCertificate
	case len(config.Users) > 0:
		if err := g.passwords.check(config, w, r); err != nil {
			return "", err
		}
		// The file may have changed while it waited.
		if now, _ := g.file.current(); !g.passwords.knows(now, r) {
			return "", errPassword
		}
		user, password, _ := r.BasicAuth()
		connectionOf(r).password.Store(new(digest(user, password)))
		return userPrefix + user, nil
	case !g.knowsHost(r):
		return "", api.Errorf(api.Forbidden, "this listener has no password, so it answers only to its addresses and its own names; add %.100q with --web.host-name", hostOf(r))
	case r.Method != http.MethodGet && r.Method != http.MethodHead && !g.writable:
		return "", api.Errorf(api.Forbidden, "this listener is read-only, as it has no password; put basic_auth_users in --web.config.file, or use the weft command on its host")
	}
	return share.Client(r.Context()), nil
}

func (g *gate) serve(w http.ResponseWriter, r *http.Request) {
	ctx, end := context.WithCancel(r.Context())
	defer end()
	go func() {
		g.watch(ctx, r)
		end()
	}()
	served := g.requests.Serve(w, r.WithContext(ctx), func(r *http.Request) {
		defer connectionOf(r).hold()()
		g.next.ServeHTTP(w, r)
	})
	if !served {
		refuse(w, api.Errorf(api.Unavailable, "%d requests are under way already; try again", maxRequests))
	}
}

// watch returns when a request has ended, or has lost its right. That takes two looks, so that an editor's save ends nothing.
func (g *gate) watch(ctx context.Context, r *http.Request) {
	for misses := 0; misses < 2; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(recheck):
		}
		misses++
		config, usable := g.file.current()
		if usable && config.acceptsCertificate(r.TLS) && (len(config.Users) == 0 || g.passwords.knows(config, r)) {
			misses = 0
		}
	}
}
