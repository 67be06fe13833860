package sim_test

import (
	"math/rand/v2"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// TestRandomSets keeps the headers valid, so that noise reaches every attribute's handler.
func TestRandomSets(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	routes := []mad.Route{toA, toS1, toS2, toB}
	accepted := 0
	for range 100 {
		r := newRig(t, nil).bringUp()
		for range 60 {
			attr := mad.AttrSwitchInfo + mad.AttrID(random.IntN(10))
			request := mad.NewDirectedSMP(routes[random.IntN(4)], mad.MethodSet, attr, random.Uint32()&0x8003_0307>>random.IntN(2))
			if random.IntN(2) == 0 {
				request.Attr, request.Modifier = mad.AttrPortInfo, random.Uint32N(4)
				mad.Encode(&mad.PortInfo{
					LID: 8, MasterSMLID: lidA, NeighborMTU: ib.MTU(random.IntN(7)),
					State: ib.PortState(random.IntN(5)), PhysState: ib.PhysState(random.IntN(5) * random.IntN(2)),
				}, request.Data[:])
			}
			for range random.IntN(8) {
				request.Data[random.IntN(mad.SMPDataSize)] = byte(random.Uint32())
			}
			if reply, answered := r.exchange(transport.Directed(), request); answered && reply.Status == mad.StatusOK {
				accepted++
			}
		}
		r.checkLinksAgree()
		r.Unfinished()
	}
	if accepted < 300 {
		t.Errorf("only %d Sets were accepted, so little was tried", accepted)
	}
}

func (r *rig) checkLinksAgree() {
	for _, node := range r.Inspect() {
		for _, p := range node.Ports {
			if p.Peer.Port == 0 {
				continue
			}
			peer := r.node(p.Peer.Node).Ports[p.Peer.Port]
			if p.Info.IsUp() != peer.Info.IsUp() || p.Speed != peer.Speed || p.Info.State == ib.StateActive && peer.Info.State < ib.StateArmed {
				r.t.Errorf("%v is %v at %v, and its peer %v at %v", p.Peer, peer.Info.State, peer.Speed, p.Info.State, p.Speed)
			}
		}
	}
}
