package sim_test

import (
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/transport"
)

func gid(guid ib.GUID) ib.GID { return ib.MakeGID(ib.DefaultPrefix, guid) }

func arrivesAt(vport ib.VPortIndex, index ib.PKeyIndex) sim.Delivery {
	return sim.Delivery{Place: sim.Place{Node: "B", Port: 1}, VPort: vport, PKeyIndex: index}
}

func TestDatagramsFindTheirVPort(t *testing.T) {
	r := servedRig(t, sim.VPortTraits{})
	wantOutcome(t, r.SendDatagram("A", 1, sim.Datagram{DLID: lidOwn, PKey: full}), arrivesAt(own, 0))
	wantOutcome(t, r.SendDatagram("A", 1, sim.Datagram{DLID: lidB, DGID: gid(sharedGUID), PKey: 0x8006}), arrivesAt(shared, 0))
	wantOutcome(t, r.SendDatagram("A", 1, sim.Datagram{DLID: lidB, PKey: 0x8006}), dies("B", 1, sim.KeyMismatch))
	wantOutcome(t, r.SendDatagram("A", 1, sim.Datagram{DLID: lidB, DGID: gid(ownGUID), PKey: full}), dies("B", 1, sim.UnknownGID))
	wantOutcome(t, r.SendDatagram("A", 1, sim.Datagram{DLID: lidB, DGID: gid(r.vport(0).GUID), PKey: ib.DefaultPKey}), arrivesAt(0, 0))
	equal(t, "an SMP's reaching a function's LID", r.reaches(lidOwn), false)

	forged := r.Inject("B", 1, sim.Datagram{VPort: shared, DLID: lidA, PKey: 0x8006, SLID: 9, SGID: gid(9)})
	wantOutcome(t, forged, arrives("A", 1, 2))
	equal(t, "the SLID", forged.Sent.SLID, lidB)
	equal(t, "the SGID", forged.Sent.SGID, gid(sharedGUID))
	wantOutcome(t, r.Inject("B", 1, sim.Datagram{VPort: shared, DLID: lidA, PKey: full}), dies("B", 1, sim.KeyNotHeld))
	wantOutcome(t, r.SendDatagram("B", 1, sim.Datagram{DLID: lidOwn, PKey: ib.DefaultPKey}), arrivesAt(own, 1))
	wantOutcome(t, r.SendDatagram("B", 1, sim.Datagram{VPort: shared, DLID: lidOwn, PKey: 0x7fff}), dies("B", 1, sim.KeyMismatch))
	for _, trace := range []func(ib.LID, ib.LID) ([]sim.Hop, error){r.Trace, r.TraceAll} {
		for _, ends := range [][2]ib.LID{{lidOwn, lidA}, {lidA, lidOwn}} {
			hops, err := trace(ends[0], ends[1])
			must(t, err)
			equal(t, "the hops", len(hops), 3)
		}
	}

	r.setKeys(toS2, 1, ib.DefaultPKey, 0x8006)
	wantOutcome(t, r.SendDatagram("B", 1, sim.Datagram{VPort: own, DLID: lidA, PKey: full}), dies("S2", 1, sim.RefusedInbound))
	equal(t, "the status", r.tryVPort(shared, down), mad.StatusOK)
	wantOutcome(t, r.SendDatagram("A", 1, sim.Datagram{DLID: lidB, DGID: gid(sharedGUID), PKey: 0x8006}), dies("B", 1, sim.NotActive))
	wantOutcome(t, r.SendDatagram("B", 1, sim.Datagram{VPort: shared, DLID: lidA, PKey: 0x8006}), dies("B", 1, sim.NotActive))
	r.expect()
}

func TestMulticastReachesEachVPortWithTheKey(t *testing.T) {
	r := servedRig(t, sim.VPortTraits{})
	for _, route := range []mad.Route{toS1, toS2} {
		r.set(route, 0, &mad.MulticastBlock{1<<1 | 1<<2})
	}
	wantOutcome(t, r.SendDatagram("A", 1, sim.Datagram{DLID: 0xc000, PKey: ib.DefaultPKey}), arrivesAt(0, 0), arrivesAt(own, 1), arrivesAt(shared, 1))
	wantOutcome(t, r.SendDatagram("A", 1, sim.Datagram{DLID: 0xc000, PKey: 0x8006}), arrivesAt(shared, 0))
	r.setVPortKeys(shared, full)
	wantOutcome(t, r.SendDatagram("B", 1, sim.Datagram{VPort: own, DLID: 0xc000, PKey: full}), arrivesAt(shared, 0), arrives("A", 1, 1))
}

func TestAClientOnAVPortTalksToTheSA(t *testing.T) {
	r := servedRig(t, sim.VPortTraits{})
	r.notices()
	host := r.attach("B", transport.Subscriber)
	for index, want := range map[ib.VPortIndex]transport.Address{
		own:    {LID: lidOwn, QP: ib.QP1},
		shared: {LID: lidB, QP: ib.QP1, HasGlobal: true, Global: transport.GlobalRoute{GID: gid(sharedGUID)}},
	} {
		client, err := r.AttachVPort("B", 1, index, transport.Subscriber)
		must(t, err)
		client.ReportUndelivered(true)
		equal(t, "the client's LID", client.PortInfo(0).LID, want.LID)
		equal(t, "its GUID", client.NodeInfo().PortGUID, r.vport(index).GUID)
		exchange := func(from, to *sim.Attachment, address transport.Address, header mad.Header) (mad.Header, transport.Address) {
			t.Helper()
			must(t, from.Send(transport.Packet{Peer: address, MAD: mad.Marshal(&header)}))
			packet, err := to.Receive()
			must(t, err)
			must(t, mad.Decode(&header, packet.MAD))
			equal(t, "its coming back", packet.Undelivered, false)
			return header, packet.Peer
		}
		header := mad.Header{BaseVersion: 1, Class: mad.ClassSA, ClassVersion: 2, Method: mad.MethodGet}
		header, peer := exchange(client, r.manager, transport.Address{LID: lidA, QP: ib.QP1, PKeyIndex: client.DefaultPKeyIndex()}, header)
		equal(t, "the requester", peer, want)
		for _, header.Method = range []mad.Method{mad.MethodGetResp, mad.MethodReport} {
			got, sa := exchange(r.manager, client, peer, header)
			equal(t, "the method", got.Method, header.Method)
			equal(t, "a GRH", sa.HasGlobal, want.HasGlobal)
			equal(t, "the P_Key index", sa.PKeyIndex, 1)
		}
		if index == shared {
			peer.HasGlobal = false
			exchange(r.manager, host, peer, header)
		}
		r.send(client, transport.Directed(), mad.NewDirectedSMP("", mad.MethodGet, mad.AttrNodeInfo, 0))
		_, packet := r.receive(client)
		equal(t, "an SMP's coming back", packet.Undelivered, true)
	}
}
