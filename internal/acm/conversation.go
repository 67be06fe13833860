package acm

import (
	"context"
	"net"
	"time"

	"weft/internal/acm/wire"
)

// stallLimit is how long a client may take over the rest of a request.
const stallLimit = 10 * time.Second

// conversation answers one client's requests in turn, each in one write: clients read once. One goroutine owns it.
type conversation struct {
	service *Service
	conn    net.Conn
	// send has no deadline: a client that does not read holds up nothing but its own seat.
	send func(reply []byte) bool
	in   [wire.MaxRequest]byte
	out  [wire.MaxRequest]byte
	held int
	// limited says that the read deadline is set. A client may be idle for ever, but only between requests.
	limited bool
	last    origin
}

func (s *Service) converse(ctx context.Context, conn net.Conn) {
	c := &conversation{service: s, conn: conn}
	if c.runDirectly(ctx) {
		return
	}
	c.send = c.write
	for {
		if n, err := conn.Read(c.room()); err != nil || !c.take(ctx, n) {
			return
		}
	}
}

func (c *conversation) write(reply []byte) bool {
	_, err := c.conn.Write(reply)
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
	return c.conn.SetReadDeadline(deadline) == nil
}
