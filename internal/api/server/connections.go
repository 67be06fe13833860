package server

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"weft/internal/api/share"
)

const (
	// maxStrangers are connections that have not been let in, and maxIdle those that have, and are between requests.
	maxStrangers = 512
	maxIdle      = 256
)

// connections is a listener that always has room, as it closes the oldest connection of whoever has most.
// Strangers' are counted apart, so no number of them displaces one that was let in.
type connections struct {
	net.Listener
	strangers, idle *share.Places
}

func shareConnections(listener net.Listener) *connections {
	return &connections{Listener: listener, strangers: share.NewPlaces(maxStrangers), idle: share.NewPlaces(maxIdle)}
}

func (l *connections) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: inner, listener: l, source: sourceOf(inner), leave: func() {}}
	c.park()
	return c, nil
}

// connection has one of its listener's places, except while it is held by a request that has a place of its own.
type connection struct {
	net.Conn
	listener *connections
	source   string
	// refusals are being sent.
	refusals atomic.Int32
	// password is the digest of the last user and password that were let in on it.
	password atomic.Pointer[[sha256.Size]byte]

	// mu guards the rest.
	mu sync.Mutex
	// client is "" until a request is let in.
	client string
	holds  int
	closed bool
	leave  func()
}

type connectionKey struct{}

func withConnection(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, connectionKey{}, conn)
}

func connectionOf(r *http.Request) *connection {
	c, _ := r.Context().Value(connectionKey{}).(*connection)
	return c
}

func (c *connection) setClient(client string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.client = client
}

// hold keeps it from being closed to make room.
func (c *connection) hold() (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holds++
	c.leave()
	return func() {
		c.mu.Lock()
		c.holds--
		c.mu.Unlock()
		c.park()
	}
}

func (c *connection) park() {
	c.mu.Lock()
	places, client, isHeld := c.listener.idle, c.client, c.holds > 0
	c.mu.Unlock()
	if isHeld {
		return
	}
	if client == "" {
		places, client = c.listener.strangers, c.source
	}
	// This may close another connection and wait for it, so it is done without the lock.
	leave := places.Push(client, func() { _ = c.Close() })

	c.mu.Lock()
	defer c.mu.Unlock()
	c.leave()
	c.leave = leave
	if c.closed || c.holds > 0 {
		leave()
	}
}

func (c *connection) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.leave()
	return c.Conn.Close()
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *connection) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}
