package transport_test

import (
	"errors"
	"testing"
	"weft/internal/mad"
	"weft/internal/transport"
)

type countingPort struct {
	transport.Port
	sent int
}

func (p *countingPort) Send(transport.Packet) error {
	p.sent++
	return nil
}

func TestOnlyAGetPassesAPortThatReads(t *testing.T) {
	t.Parallel()
	inner := new(countingPort)
	port := transport.GetsOnly(inner)
	passes := func(message []byte) bool {
		before := inner.sent
		err := port.Send(transport.Packet{MAD: message})
		if (err == nil) != (inner.sent > before) || err != nil && !errors.Is(err, transport.ErrNotAGet) {
			t.Fatalf("%x: %v", message, err)
		}
		return err == nil
	}
	message := make([]byte, mad.Size)
	for class := range 256 {
		for method := range 256 {
			if message[1], message[3] = byte(class), byte(method); passes(message) != (method == 1) {
				t.Fatalf("class %#x, method %#x", class, method)
			}
		}
	}
	mad.Encode(&mad.Header{Class: 0x0a, Method: mad.MethodGet, Attr: 0x51, Modifier: 0x5008}, message)
	if !passes(message) || passes(message[:3]) || passes(append(message, 0)) {
		t.Error("a Get is not told by its length")
	}
	if message[36+4] = 0x80; passes(message) {
		t.Error("a Get that clears NVIDIA's counters passes")
	}
}
