package acm_test

import (
	"context"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"weft/internal/acm"
	"weft/internal/acm/wire"
	"weft/internal/transport"
)

// slowMachine has no ports, and after the first look takes until it is released to say so.
type slowMachine struct {
	machine
	looked   bool
	asked    func()
	released chan struct{}
}

func (m *slowMachine) Ports(context.Context, bool) ([]transport.PortStatus, error) {
	if m.looked {
		m.asked()
		<-m.released
	}
	m.looked = true
	return nil, nil
}

// Real sockets share one goroutine, which pipes do not. This test takes the 10 s that a client may stall.
func TestOnSocketsNoClientHoldsUpAnother(t *testing.T) {
	t.Parallel()
	c, asked := &cluster{t: t}, make(chan struct{})
	m := &slowMachine{asked: sync.OnceFunc(func() { close(asked) }), released: make(chan struct{})}
	s := acm.New(acm.Options{Host: m, Log: slog.New(slog.DiscardHandler)})
	listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
	c.must(err)
	c.run(func(ctx context.Context) { _ = s.Run(ctx, func() {}) })
	stop := c.run(func(ctx context.Context) { s.Serve(ctx, listener) })
	release := sync.OnceFunc(func() { close(m.released) })
	t.Cleanup(release)
	dial := func(first []byte) *client {
		conn, err := net.Dial("unix", listener.Addr().String())
		c.must(err)
		t.Cleanup(func() { _ = conn.Close() })
		c.must(conn.SetDeadline(time.Now().Add(time.Minute)))
		go func() { _, _ = conn.Write(first) }()
		return &client{conn, t}
	}

	const many = 5000
	counters, unknown := message(2, 0, 0), message(1, 0, 0, address(source, "nobody"), address(destination, "anybody"))
	waiting, stalled, idle := dial(unknown), dial(counters[:9]), dial(nil)
	slow, _ := dial(slices.Repeat(counters, many)), dial(slices.Repeat(counters, many))
	<-asked
	var others sync.WaitGroup
	for range 8 {
		others.Go(func() {
			for other, i := dial(nil), 0; i < 200; i++ {
				if _, status := other.counters(0); status != wire.OK {
					t.Errorf("another client gets %v", status)
				}
			}
		})
	}
	others.Wait()
	cramped := dial(nil)
	c.must(cramped.conn.(*net.UnixConn).SetWriteBuffer(1))
	for range 20 {
		cramped.counters(0)
	}
	_, reply := idle.exchange(counters)
	if _, err := stalled.conn.Read(make([]byte, 1)); err != io.EOF { //nolint:errorlint // Read returns it bare.
		t.Errorf("half a request ends with %v", err)
	}

	replies := make([]byte, many*len(reply))
	if _, err := io.ReadFull(slow.conn, replies); err != nil || !slices.Equal(replies, slices.Repeat(reply, many)) {
		t.Errorf("a client that reads late gets other replies, and %v", err)
	}
	release()
	if _, err := io.ReadFull(waiting.conn, reply[:16]); err != nil || wire.Status(reply[2]) != wire.BadSource {
		t.Errorf("the client that waited gets %x and %v", reply[:16], err)
	}
	for _, again := range []*client{waiting, slow, idle} {
		if values, _ := again.counters(0); values.Errors != 1 {
			t.Errorf("afterwards the counters are %+v", values)
		}
	}
	// One client still does not read.
	if stop(); !idle.isClosed() {
		t.Error("a client outlives the service")
	}
}
