package sim_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/transport"
)

func TestDirectedRoute(t *testing.T) {
	r := newRig(t, nil)
	request := mad.NewDirectedSMP(toB, mad.MethodGet, mad.AttrNodeInfo, 0)
	request.TID = 0x1234_5678_9abc
	reply, _ := r.exchange(transport.Directed(), request)
	var info mad.NodeInfo
	must(t, mad.Decode(&info, reply.Data[:]))
	equal(t, "the node", info, r.node("B").NodeInfo)
	equal(t, "the return path", [4]ib.PortNum(reply.ReturnPath[:]), [4]ib.PortNum{0, 1, 2, 1})
	equal(t, "the header", reply.Header, mad.Header{
		BaseVersion: 1, Class: mad.ClassDirectedSMP, ClassVersion: 1, Method: mad.MethodGetResp,
		Returning: true, HopCount: 3, TID: 1<<48 | request.TID, Attr: mad.AttrNodeInfo,
	})
}

func TestBadDirectedRoutesAreDropped(t *testing.T) {
	r := newRig(t, nil)
	for name, change := range map[string]func(*mad.SMP){
		"through an adapter": func(p *mad.SMP) { p.HopCount, p.Path[4] = 4, 2 },
		"back from one":      func(p *mad.SMP) { p.HopCount, p.Path[4] = 4, 1 },
		"port 0":             func(p *mad.SMP) { p.Path[2] = 0 },
		"no such port":       func(p *mad.SMP) { p.Path[2] = 5 },
		"hop pointer":        func(p *mad.SMP) { p.HopPointer = 1 },
		"hop count":          func(p *mad.SMP) { p.HopCount = 64 },
		"direction":          func(p *mad.SMP) { p.Returning = true },
	} {
		request := mad.NewDirectedSMP(toB, mad.MethodGet, mad.AttrNodeInfo, 0)
		change(&request)
		_, answered := r.exchange(transport.Directed(), request)
		equal(t, name+": answered", answered, false)
		r.expect(sim.RuleDirectedRoute)
	}
	for _, to := range []transport.Address{{LID: 1}, {LID: ib.PermissiveLID, QP: ib.QP1}} {
		_, answered := r.exchange(to, mad.NewDirectedSMP(toB, mad.MethodGet, mad.AttrNodeInfo, 0))
		equal(t, "answered", answered, false)
		r.expect(sim.RuleAddress)
	}
}

func TestRoutesWithLIDParts(t *testing.T) {
	r := newRig(t, nil).configure()
	first := mad.NewDirectedSMP("\x01", mad.MethodGet, mad.AttrNodeDescription, 0)
	last := first
	first.DrSLID, last.DrDLID = lidA, lidB
	for lid, request := range map[ib.LID]mad.SMP{lidS2: first, ib.PermissiveLID: last} {
		reply, _ := r.exchange(transport.Address{LID: lid}, request)
		equal(t, "the node", mad.NodeDescription(reply.Data), mad.Describe("B"))
	}
	r.expect()
}

func TestForwardingFollowsTheTables(t *testing.T) {
	for why, damage := range map[string]func(*rig){
		"no route for it":   func(r *rig) { r.setSwitch(toS2, func(s *mad.SwitchInfo) { s.LinearFDBTop = lidS2 }) },
		"does not own":      func(r *rig) { r.set(toS2, 0, &mad.LinearBlock{1: 2, 4: 0}) },
		"no link":           func(r *rig) { r.set(toS2, 0, &mad.LinearBlock{1: 2, 4: 3}) },
		"back the way":      func(r *rig) { r.set(toS2, 0, &mad.LinearBlock{1: 2, 4: 2}) },
		"a forwarding loop": func(r *rig) { must(t, r.Link("S1", 3, "S2", 3)); r.activateThird() },
	} {
		r := newRig(t, nil).bringUp()
		hops, err := r.Trace(lidA, lidB)
		must(t, err)
		equal(t, "the links crossed", len(hops), 3)
		equal(t, "reached", r.reaches(lidB), true)
		damage(r)
		equal(t, why+": reached", r.reaches(lidB), false)
		if _, err = r.Trace(lidA, lidB); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("the trace gave %v, want %q", err, why)
		}
	}
}

// activateThird sends B's packets from S2 back to S1 over a second cable.
func (r *rig) activateThird() {
	for _, next := range []ib.PortState{ib.StateArmed, ib.StateActive} {
		r.setPort(toS1, 3, state(next))
		r.setPort(toS2, 3, state(next))
	}
	r.set(toS2, 0, &mad.LinearBlock{1: 2, 4: 3})
}

func TestSARequestsNeedActiveLinksAndTablesArriveWhole(t *testing.T) {
	r := newRig(t, nil).configure()
	other, client := r.attach("B", transport.Client), r.attach("B", transport.Client)
	query := transport.Packet{Peer: transport.Address{LID: lidA, QP: ib.QP1}, MAD: mad.NewSARequest(mad.MethodGetTable, &mad.NodeInfo{}, 0)}
	equal(t, "reached by an SMP in Init", r.reaches(lidB), true)
	must(t, client.Send(query))
	_, back := r.receive(client)
	equal(t, "undelivered in Init", back.Undelivered, true)

	r.activate()
	must(t, client.Send(query))
	request, packet := r.receive(r.manager)
	equal(t, "the asker", packet.Peer, transport.Address{LID: lidB, QP: ib.QP1})
	table := bytes.Repeat([]byte{7}, 100_000)
	request.Method = mad.MethodGetTableResp
	mad.Encode(&request.Header, table)
	must(t, other.Close())
	must(t, r.manager.Send(transport.Packet{Peer: packet.Peer, MAD: table}))
	_, reply := r.receive(client)
	equal(t, "arrived whole", bytes.Equal(reply.MAD, table), true)

	must(t, r.Unlink("S1", 2))
	must(t, r.manager.Send(transport.Packet{Peer: packet.Peer, MAD: table}))
	lost, back := r.receive(client)
	if !back.Undelivered || lost.Method != mad.MethodGetTable || lost.TID != request.TID {
		t.Errorf("a lost reply came back as %+v", lost.Header)
	}
}

func TestManagersTalk(t *testing.T) {
	r := newRig(t, nil)
	remote := r.attach("B", transport.Manager)
	if _, err := r.Attach("B", 1, transport.Manager); !errors.Is(err, transport.ErrManagerRunning) {
		t.Errorf("a second manager got %v", err)
	}
	equal(t, "IsSM", r.portInfo(toB, 1).CapMask.Has(mad.CapIsSM), true)
	for _, verdict := range []sim.Verdict{sim.DropReply, sim.Deliver} {
		r.Intercept(func(sim.Exchange) sim.Verdict { return verdict })
		r.send(r.manager, transport.Directed(), mad.NewDirectedSMP(toB, mad.MethodGet, mad.AttrSMInfo, 0))
		request, packet := r.receive(remote)
		request.Answer(mad.StatusOK)
		r.send(remote, packet.Peer, request)
		_, packet = r.receive(r.manager)
		equal(t, "undelivered", packet.Undelivered, verdict == sim.DropReply)
	}
	must(t, remote.Close())
	equal(t, "IsSM", r.portInfo(toB, 1).CapMask.Has(mad.CapIsSM), false)
	r.expect()
}

func TestAttach(t *testing.T) {
	r := newRig(t, nil)
	for name, want := range map[string]string{"": "A", "S2": "S2", "first switch": "S1"} {
		equal(t, "the node", r.attach(name, transport.Client).NodeID(), want)
	}
	for _, place := range []sim.Place{{Node: "Z"}, {Node: "S1", Port: 1}, {Node: "B", Port: 3}} {
		if _, err := r.Attach(place.Node, place.Port, transport.Client); err == nil {
			t.Errorf("attached to %v", place)
		}
	}
	second, err := r.Attach("B", 2, transport.Client)
	must(t, err)
	equal(t, "the GUID", second.NodeInfo().PortGUID, r.node("B").Ports[2].GUID)
	equal(t, "the local port", second.PortInfo(0).LocalPort, 2)
	equal(t, "the keys", [128]ib.PKey(second.PKeys()), [128]ib.PKey{ib.DefaultPKey})
	r.Close()
	_, err = second.Receive()
	equal(t, "the error of Receive", err, transport.ErrClosed)
	equal(t, "the error of Send", second.Send(transport.Packet{MAD: make([]byte, mad.Size)}), transport.ErrClosed)
}
