package acm

import (
	"context"
	"io"
	"net"
	"time"

	"weft/internal/acm/wire"
)

// stallLimit is how long a client may take over the rest of a request.
const stallLimit = 10 * time.Second

// client is where a conversation's answers go.
type client interface {
	io.Writer
	SetReadDeadline(time.Time) error
}

// conversation answers one client's requests in turn, each in one write: clients read once. One goroutine at a time uses it.
type conversation struct {
	service *Service
	client  client
	in      [wire.MaxRequest]byte
	out     [wire.MaxRequest]byte
	held    int
	// limited says that the read deadline is set. A client may be idle for ever, but only between requests.
	limited bool
	last    origin
}

type waitNoticeKey struct{}

// withWaitNotice has notice called before an answer waits for anything.
func withWaitNotice(ctx context.Context, notice func()) context.Context {
	return context.WithValue(ctx, waitNoticeKey{}, notice)
}

func aboutToWait(ctx context.Context) {
	if notice, ok := ctx.Value(waitNoticeKey{}).(func()); ok {
		notice()
	}
}

// converse is the plain way, with a goroutine for the client.
func (s *Service) converse(ctx context.Context, conn net.Conn) {
	c := &conversation{service: s, client: conn}
	for {
		if n, err := conn.Read(c.room()); err != nil || !c.take(ctx, n) {
			return
		}
	}
}

// send has no deadline: a client that does not read holds up nothing but its own seat.
func (c *conversation) send(reply []byte) bool {
	_, err := c.client.Write(reply)
	return err == nil
}

func (c *conversation) room() []byte { return c.in[c.held:] }

// take answers the requests that n more bytes in room complete, and reports whether the conversation goes on.
func (c *conversation) take(ctx context.Context, n int) bool {
	answered := false
	for c.held += n; c.held >= wire.HeaderSize; answered = true {
		header, length, ok := wire.ParseHeader((*[wire.HeaderSize]byte)(c.in[:]))
		if !ok {
			c.send(header.Refuse(c.out[:], wire.Invalid))
			return false
		}
		if c.held < length {
			break
		}
		if !c.send(c.service.reply(ctx, c.out[:], &header, c.in[wire.HeaderSize:length], &c.last)) {
			return false
		}
		c.held = copy(c.in[:], c.in[length:c.held])
	}
	var deadline time.Time
	switch {
	case c.held > 0 && (answered || !c.limited):
		deadline = time.Now().Add(stallLimit)
	case c.held > 0 || !c.limited:
		return true
	}
	c.limited = c.held > 0
	return c.client.SetReadDeadline(deadline) == nil
}
