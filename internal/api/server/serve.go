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

const (
	// maxConnections to the control socket leave the manager descriptors for its own files. Further clients wait.
	maxConnections = 256
	// stallTimeout ends an HTTP/2 connection that takes nothing, as none of its requests can be ended until it does.
	stallTimeout = 10 * time.Second
)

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
	return start(netutil.LimitListener(listener, maxConnections), handler, log)
}

func start(listener net.Listener, handler http.Handler, log *slog.Logger) *Server {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{listener: listener, endRequests: cancel, ended: make(chan struct{}), http: &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnContext:       withConnection,
		// A stranger can fill these buffers before any password is checked.
		HTTP2: &http.HTTP2Config{MaxReadFrameSize: 16 << 10, MaxReceiveBufferPerConnection: 128 << 10, WriteByteTimeout: stallTimeout},
		// "OPTIONS *" would else be answered without a password.
		DisableGeneralOptionsHandler: true,
		// Any stranger can fail a handshake, and must not fill the log by it.
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}}
	go func() {
		defer close(s.ended)
		defer listener.Close()
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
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
