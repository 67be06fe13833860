package server

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"

	"weft/internal/api/share"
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
	file, err := openWebFile(options.ConfigFile, options.Log)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", options.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve HTTP: %w", err)
	}
	listenName, _, _ := net.SplitHostPort(options.Address)
	ownName, _ := os.Hostname()
	shortName, _, _ := strings.Cut(ownName, ".")
	gate := &gate{
		next: handler, file: file, passwords: newPasswords(), requests: share.NewPlaces(maxRequests), writable: options.Writable,
		names: append([]string{"localhost", listenName, ownName, shortName}, options.HostNames...),
	}
	listener = shareConnections(listener)
	config, _ := file.current()
	if config.tls != nil {
		protocols := []string{"http/1.1"}
		if config.HTTPConfig.HTTP2 {
			protocols = []string{"h2", "http/1.1"}
		}
		listener = tls.NewListener(listener, file.handshake(protocols))
	}
	options.Log.Info("Listening on", "address", listener.Addr().String(), "tls", config.tls != nil, "passwords", len(config.Users) > 0)
	return start(listener, gate, options.Log), nil
}
