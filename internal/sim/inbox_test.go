package sim

import (
	"testing"

	"weft/internal/ib"
	"weft/internal/transport"
)

func TestAnSMPPassesAFullInbox(t *testing.T) {
	in := newInbox()
	for range inboxSize {
		in.put(ib.QP1, transport.Packet{Peer: transport.Address{QP: ib.QP1}})
	}
	if !in.put(ib.QP0, transport.Packet{Peer: transport.Directed()}) {
		t.Fatal("there is no room for an SMP")
	}
	if p, err := in.take(); err != nil || p.Peer != transport.Directed() {
		t.Errorf("the first packet is from %+v: %v", p.Peer, err)
	}
}
