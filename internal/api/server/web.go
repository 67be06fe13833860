package server

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/exporter-toolkit/web"

	"weft/internal/api"
)

// WebOptions describe a listener on the network.
type WebOptions struct {
	// Address is HOST:PORT.
	Address string
	// ConfigFile has TLS and passwords in exporter-toolkit's format, and may be "".
	ConfigFile string
	// HostNames are further names by which clients may call a listener that has no passwords.
	HostNames []string
	// Writable allows changes without a password. It is for a simulated fabric only.
	Writable bool
	Log      *slog.Logger
}

// ServeWeb serves a handler on the network. Without passwords, it is read-only.
func ServeWeb(options WebOptions, handler http.Handler) (*Server, error) {
	if err := web.Validate(options.ConfigFile); err != nil {
		return nil, fmt.Errorf("cannot use the web configuration %s: %w", options.ConfigFile, err)
	}
	listener, err := net.Listen("tcp", options.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve HTTP: %w", err)
	}
	listenName, _, _ := net.SplitHostPort(options.Address)
	ownName, _ := os.Hostname()
	shortName, _, _ := strings.Cut(ownName, ".")
	gate := &gate{
		next: handler, passwords: passwords{file: options.ConfigFile}, writable: options.Writable,
		names: append([]string{"localhost", listenName, ownName, shortName}, options.HostNames...),
	}
	return start(listener, gate, options.Log, func(server *http.Server, listener net.Listener) error {
		return web.Serve(listener, server, &web.FlagConfig{WebConfigFile: &options.ConfigFile}, options.Log)
	}), nil
}

// gate stands behind the toolkit's check of passwords, which lets everyone in while its file has none.
type gate struct {
	next      http.Handler
	passwords passwords
	names     []string
	writable  bool
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch verdict := g.passwords.check(r); {
	case verdict == accepted:
		g.next.ServeHTTP(w, r)
	case verdict == refused:
		w.Header().Set("WWW-Authenticate", "Basic")
		writeJSON(w, http.StatusUnauthorized, api.Error{Kind: api.Forbidden, Text: "this listener needs a user and password"})
	case !g.knowsHost(r):
		refuse(w, api.Errorf(api.Forbidden, "this listener has no password, so it answers only to its addresses and its own names; add %.100q with --web.host-name", hostOf(r)))
	case r.Method != http.MethodGet && r.Method != http.MethodHead && !g.writable:
		refuse(w, api.Errorf(api.Forbidden, "this listener is read-only, as it has no password; put basic_auth_users in --web.config.file, or use the weft command on its host"))
	default:
		g.next.ServeHTTP(w, r)
	}
}

// knowsHost stops DNS rebinding, by which a site points a name of its own here to read through a visitor's browser.
func (g *gate) knowsHost(r *http.Request) bool {
	host := hostOf(r)
	if _, err := netip.ParseAddr(host); err == nil || r.TLS != nil {
		return true
	}
	// Monitors use whatever name their site has for the host.
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if ok && !local.IP.IsLoopback() && (r.URL.Path == "/metrics" || r.URL.Path == "/healthz") {
		return true
	}
	return host == "" || slices.ContainsFunc(g.names, func(name string) bool { return strings.EqualFold(name, host) })
}

func hostOf(r *http.Request) string {
	host, _, err := net.SplitHostPort(r.Host)
	if err != nil {
		host = strings.Trim(r.Host, "[]")
	}
	return strings.TrimSuffix(host, ".")
}
