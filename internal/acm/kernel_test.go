package acm_test

import (
	"context"
	"encoding/binary"
	"net"
	"slices"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
)

// kernel is the other end of the netlink socket.
type kernel struct {
	conn net.Conn
	*cluster
}

func (s *service) kernel() *kernel {
	near, far := net.Pipe()
	s.c.run(func(ctx context.Context) { _ = s.ServeKernel(ctx, far) })
	return &kernel{near, s.c}
}

func attribute(kind uint16, value []byte) []byte {
	b := binary.NativeEndian.AppendUint16(binary.NativeEndian.AppendUint16(nil, uint16(4+len(value))), kind)
	return append(append(b, value...), make([]byte, -len(value)&3)...)
}

func kernelQuery(kind uint16, device string, use byte, attributes ...[]byte) []byte {
	b := make([]byte, 16+68)
	copy(b[16:], device)
	b[80], b[81] = 1, use
	b = append(b, slices.Concat(attributes...)...)
	binary.NativeEndian.PutUint32(b, uint32(len(b)))
	binary.NativeEndian.PutUint16(b[4:], kind)
	binary.NativeEndian.PutUint16(b[6:], 1)
	binary.NativeEndian.PutUint32(b[8:], 77)
	return b
}

// exchange gives the uses of the path, or 0 if the query is declined.
func (k *kernel) exchange(query []byte) (record mad.PathRecord, uses uint32) {
	k.t.Helper()
	_, err := k.conn.Write(query)
	k.must(err)
	reply := make([]byte, 256)
	n, err := k.conn.Read(reply)
	k.must(err)
	flags := binary.NativeEndian.Uint16(reply[6:])
	switch {
	case int(binary.NativeEndian.Uint32(reply)) != n || !slices.Equal(reply[4:6], query[4:6]) || !slices.Equal(reply[8:12], query[8:12]):
	case flags == 0x100 && n == 16:
		return record, 0
	case flags == 0 && n == 92 && slices.Equal(reply[16:20], attribute(1, make([]byte, 72))[:4]) && mad.Decode(&record, reply[28:]) == nil:
		return record, binary.NativeEndian.Uint32(reply[20:])
	}
	k.t.Fatalf("the reply is %x", reply[:n])
	return record, 0
}

func (k *kernel) ask(device string, from, to ib.GID, key ib.PKey) (mad.PathRecord, uint32) {
	k.t.Helper()
	return k.exchange(kernelQuery(0x1000, device, 0,
		attribute(0x2004, to[:]), attribute(0x2005, from[:]), attribute(0x2007, binary.NativeEndian.AppendUint16(nil, uint16(key)))))
}

func TestTheKernelIsAnsweredOrDeclinedAtOnce(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		s := c.serve(setup{}, "H2")
		k, peer := s.kernel(), c.gid("H5")
		to := attribute(0x2004, peer[:])
		for name, q := range map[string]struct {
			query []byte
			uses  uint32
		}{
			"all uses":              {kernelQuery(0x1000, "H2", 0, to), 0x2b},
			"one way":               {kernelQuery(0x1000, "H2", 1, attribute(0x2006, []byte{0}), to), 0x0a},
			"an optional novelty":   {kernelQuery(0x1000, "H2", 2, attribute(99, []byte{1}), to), 0x2b},
			"a mandatory novelty":   {kernelQuery(0x1000, "H2", 2, attribute(0x2000|99, []byte{1}), to), 0},
			"a short GID":           {kernelQuery(0x1000, "H2", 2, attribute(0x2004, peer[:8])), 0},
			"no destination":        {kernelQuery(0x1000, "H2", 2), 0},
			"an unknown peer":       {kernelQuery(0x1000, "H2", 2, attribute(0x2004, append(peer[:15:15], 0xee))), 0},
			"another device":        {kernelQuery(0x1000, "mlx5_9", 0, to), 0},
			"a router's IP address": {kernelQuery(0x1002, "H2", 0), 0},
		} {
			began := time.Now()
			if record, uses := k.exchange(q.query); uses != q.uses || uses != 0 && record.DLID != c.lid("H5") || time.Since(began) > 10*time.Millisecond {
				t.Errorf("%s: uses %#x and LID %d, after %v", name, uses, record.DLID, time.Since(began))
			}
		}
		if got, _ := s.counters(0); got.Errors != 0 || got.RouteQueries != 2 || got.RouteHits != 2 {
			t.Errorf("the counters are %+v", got)
		}
	})
}

func TestASilentSADoesNotStallTheKernel(t *testing.T) {
	simulate(t, open, func(c *cluster) {
		k, began := c.serve(setup{}, "H2").kernel(), time.Now()
		c.deaf.Store(true)
		if _, uses := k.ask("H2", c.gid("H2"), c.gid("H5"), 0); uses != 0 || time.Since(began) > 1500*time.Millisecond {
			t.Errorf("uses %#x after %v", uses, time.Since(began))
		}
	})
}
