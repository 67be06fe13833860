package sa_test

import (
	"testing"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa"
	"weft/internal/transport"
)

func TestARouteThatAwaitsItsRepairIsNotDenied(t *testing.T) {
	s := newSubnet(t, setup{shape: "fattree:2x4"})
	leaf := s.NodeOf(s.port("H7", 1).Peer).Switch
	uplink := s.Port0(leaf) + fabric.PortID(s.Switches[leaf].LFT.Lookup(s.lid("H0")))
	for name, damage := range map[string]func(*fabric.Fabric){
		"a block is not confirmed": func(f *fabric.Fabric) { f.Switches[leaf].LFT.Forget(0) },
		"a link is lost":           func(f *fabric.Fabric) { f.Port(uplink).Info.State = ib.StateDown },
	} {
		f, view, server := s.Clone(), *s.View, sa.NewServer(sa.Options{})
		damage(f.Fabric)
		view.Snapshot = fabric.NewSnapshot(f)
		server.Publish(&view)
		answer := func(from, to ib.LID) []byte {
			request := mad.NewSARequest(mad.MethodGet, &mad.PathRecord{SLID: from, DLID: to}, mad.PathSLID|mad.PathDLID)
			return server.Answer(transport.Packet{Peer: transport.Address{LID: from, QP: ib.QP1}, MAD: request})
		}
		expect(t, name+": the length of the answer", len(answer(s.lid("H7"), s.lid("H0"))), 0)
		expect(t, name+": another pair", mad.PeekSAHeader(answer(s.lid("H1"), s.lid("H0"))).Status, mad.StatusOK)
		expect(t, name+": no such host", mad.PeekSAHeader(answer(s.lid("H7"), 999)).Status, mad.StatusNoRecords)
	}
}
