package acm_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/acm"
	"weft/internal/acm/wire"
)

func (c *client) isClosed() bool {
	_ = c.conn.SetReadDeadline(time.Now().Add(time.Millisecond))
	_, err := c.conn.Read(make([]byte, 1))
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrClosedPipe)
}

func TestStalledAndGarbledClientsHarmNobodyElse(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s, request := c.serve(setup{}, "H2"), message(1, 0, 0, c.to("H5"))
		idle, stalled, deaf := s.connect(), s.connect(), s.connect()
		_, stalledErr := stalled.conn.Write(request[:30])
		_, deafErr := deaf.conn.Write(request)
		c.must(errors.Join(stalledErr, deafErr))
		random := rand.New(rand.NewPCG(1, 0))
		for range 300 {
			garbled, junk := s.connect(), slices.Clone(request)
			for range 1 + random.IntN(8) {
				junk[random.IntN(len(junk)>>random.IntN(4))] = byte(random.Uint32())
			}
			go func() { _, _ = io.Copy(io.Discard, garbled.conn) }()
			go func() { _, _ = garbled.conn.Write(junk[:1+random.IntN(len(junk))]) }()
			pass(time.Millisecond)
			s.wantLID(c.lid("H5"), c.to("H5"))
		}
		pass(time.Hour)
		if !stalled.isClosed() {
			t.Error("half a request holds its seat")
		}
		idle.wantLID(c.lid("H5"), c.to("H5"))
	})
}

func TestRequestsMayComeInPiecesOrTogether(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s, request := c.serve(setup{}, "H2"), message(1, 0, 0, c.to("H5"))
		const times = 20
		go func() {
			for piece := range slices.Chunk(slices.Repeat(request, times), 131) {
				_, _ = s.conn.Write(piece)
				time.Sleep(time.Second)
			}
		}()
		replies := make([]byte, times*len(request))
		_, err := io.ReadFull(s.conn, replies)
		if c.must(err); replies[2] != 0 || !slices.Equal(replies, slices.Repeat(replies[:len(request)], times)) {
			t.Errorf("the replies are %x", replies)
		}
		pass(time.Minute)
		s.wantLID(c.lid("H5"), c.to("H5"))
	})
}

func TestABadHeaderIsRefusedAndEndsTheConnection(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s := c.serve(setup{}, "H2")
		for at, value := range map[int]byte{0: 2, 1: 9, 6: 0xff} {
			garbled, request := s.connect(), message(2, 0, 0)
			request[at] = value
			if status, _ := garbled.exchange(request); status != wire.Invalid || !garbled.isClosed() {
				t.Errorf("byte %d: %v", at, status)
			}
		}
	})
}

func TestOneUsersClientsAreBounded(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s := c.serve(setup{}, "H2")
		var last *client
		for range acm.MaxClients/2 - 1 {
			last = s.connect()
		}
		last.wantLID(c.lid("H5"), c.to("H5"))
		if one, another := s.connect(), s.connect(); !one.isClosed() || !another.isClosed() || strings.Count(s.logText(), "code=acm-limit") != 1 {
			t.Errorf("one too many is served, or the log is:\n%s", s.logText())
		}
		c.must(last.conn.Close())
		pass(time.Millisecond)
		s.connect().wantLID(c.lid("H5"), c.to("H5"))
	})
}
