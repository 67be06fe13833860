package server

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// isEmbedded reports a request that another site's page makes for itself. The browser would add its user's password.
func isEmbedded(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && r.Header.Get("Sec-Fetch-Dest") != "document"
}

// mayBeBrowser also looks at Connection, which browsers send, Prometheus does not, and a page cannot take away.
func mayBeBrowser(r *http.Request) bool {
	return strings.EqualFold(r.Header.Get("Connection"), "keep-alive") || strings.HasPrefix(r.UserAgent(), "Mozilla/")
}

// knowsHost stops DNS rebinding, by which a site points a name of its own here to read through a visitor's browser.
func (g *gate) knowsHost(r *http.Request) bool {
	host := hostOf(r)
	if _, err := netip.ParseAddr(host); err == nil || r.TLS != nil {
		return true
	}
	// Monitors use whatever name their site has for the host. The metrics show the whole fabric.
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	_, path, _ := cutPort(r.URL.Path)
	if ok && !local.IP.IsLoopback() && (path == "/healthz" || path == "/metrics" && !mayBeBrowser(r)) {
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
