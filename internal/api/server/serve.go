package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"weft/internal/fault"
)

// maxConnections leaves the manager descriptors for its own files. Further clients wait.
const maxConnections = 256

// Server answers on one listener until it is closed.
type Server struct {
	http     *http.Server
	listener net.Listener
	// endRequests ends streams and waits for changes.
	endRequests context.CancelFunc
	// ended is closed by the goroutine that serves.
	ended chan struct{}
}

// Serve serves a handler on a listener whose every client is trusted, and takes the listener over.
func Serve(listener net.Listener, handler http.Handler, log *slog.Logger) *Server {
	return start(listener, handler, log, (*http.Server).Serve)
}

func start(listener net.Listener, handler http.Handler, log *slog.Logger, serve func(*http.Server, net.Listener) error) *Server {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{listener: listener, endRequests: cancel, ended: make(chan struct{}), http: &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		// Any stranger can fail a handshake, and must not fill the log by it.
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}}
	go func() {
		defer close(s.ended)
		defer listener.Close()
		if err := serve(s.http, netutil.LimitListener(listener, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
			log.Error("no longer serving HTTP: "+err.Error(), "address", listener.Addr(), fault.HTTPDown.Attr())
		}
	}()
	return s
}

// Addr is where it listens.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Close gives answers that are under way a moment to finish.
func (s *Server) Close() {
	s.endRequests()
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
	<-s.ended
}
