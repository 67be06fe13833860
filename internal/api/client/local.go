package client

import (
	"net"
	"net/http"
)

// serveOne is a connection to a handler in this process.
func serveOne(handler http.Handler) net.Conn {
	near, far := net.Pipe()
	waiting := make(oneConn, 1)
	waiting <- far
	close(waiting)
	// Serve ends at the second Accept, and leaves the connection to its goroutine.
	_ = (&http.Server{Handler: handler, ReadHeaderTimeout: questionTimeout}).Serve(waiting)
	return near
}

// oneConn is a listener with the connections that are in it.
type oneConn chan net.Conn

func (c oneConn) Accept() (net.Conn, error) {
	if conn, ok := <-c; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (oneConn) Close() error   { return nil }
func (oneConn) Addr() net.Addr { return &net.UnixAddr{Net: "unix"} }
