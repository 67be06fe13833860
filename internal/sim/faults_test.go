package sim_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/topofile/shape"
	"weft/internal/transport"
)

// answered sends 500 numbered requests at once, and lists the replies in order of arrival.
func answered(t *testing.T, seed uint64, faults sim.Faults) (order []uint32, took time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		r, start := rigOn(t, chain, sim.Options{Seed: seed, Faults: faults}), time.Now()
		for i := range 500 {
			request := mad.NewDirectedSMP(toB, mad.MethodGet, mad.AttrNodeInfo, 0)
			request.TID = mad.TID(i)
			r.send(r.manager, transport.Directed(), request)
		}
		for range 500 {
			if reply, packet := r.receive(r.manager); !packet.Undelivered {
				order = append(order, uint32(reply.TID))
			}
		}
		took = time.Since(start)
		equal(t, "the count of lost messages", r.Stats().Lost, 500-len(order))
	})
	return order, took
}

func TestSeededFaults(t *testing.T) {
	order, took := answered(t, 1, sim.Faults{Delay: time.Second})
	equal(t, "the round trip", took, 2*time.Second)
	equal(t, "complete and in order", len(order) == 500 && slices.IsSorted(order), true)

	faults := sim.Faults{Loss: 0.3, Jitter: time.Second}
	first, _ := answered(t, 1, faults)
	again, _ := answered(t, 1, faults)
	other, _ := answered(t, 2, faults)
	equal(t, "in order", slices.IsSorted(first), false)
	equal(t, "the same for one seed", slices.Equal(first, again), true)
	equal(t, "the same for two seeds", slices.Equal(first, other), false)
	if len(first) < 200 || len(first) > 290 {
		t.Errorf("%d of 500 survived both ways, want about 245", len(first))
	}
}

func TestIntercept(t *testing.T) {
	for _, c := range []struct {
		verdict  sim.Verdict
		answered bool
		status   mad.Status
		applied  bool
	}{
		{sim.Deliver, true, 0, true}, {sim.DropRequest, false, 0, false},
		{sim.DropReply, false, 0, true}, {sim.Refuse(mad.StatusBusy), true, mad.StatusBusy, false},
	} {
		r := newRig(t, nil)
		r.Intercept(func(e sim.Exchange) sim.Verdict {
			equal(t, "the place", sim.Place{Node: e.Node, Port: e.Port}, sim.Place{Node: "S2", Port: 2})
			must(t, r.Unlink("R", 1))
			return c.verdict
		})
		request := mad.NewDirectedSMP(toS2, mad.MethodSet, mad.AttrSwitchInfo, 0)
		mad.Encode(&mad.SwitchInfo{LinearFDBTop: 9}, request.Data[:])
		reply, answered := r.exchange(transport.Directed(), request)
		equal(t, "answered", answered, c.answered)
		equal(t, "the status", reply.Status, c.status)
		equal(t, "applied", r.node("S2").SwitchInfo.LinearFDBTop == 9, c.applied)
		equal(t, "counted", r.Stats().SetsByAttr[mad.AttrSwitchInfo] == 1, c.verdict != sim.DropRequest)
	}
}

func TestErrorRate(t *testing.T) {
	r := newRig(t, nil).configure()
	must(t, r.SetErrorRate("S2", 2, 1, mad.AttrNodeInfo))
	equal(t, "NodeInfo answered", r.reaches(lidS2), false)
	equal(t, "passed through", r.reaches(lidB), true)
	equal(t, "another attribute", r.portInfo(toS2, 0).LID, lidS2)
	must(t, r.SetErrorRate("S2", 2, 1, 0))
	equal(t, "passed through", r.reaches(lidB), false)
}

func TestTrapsRepeatUntilRepressed(t *testing.T) {
	for number, cause := range map[mad.TrapNumber]func(*rig){
		mad.TrapLinkStateChanged: func(r *rig) { must(r.t, r.Unlink("B", 1)) },
		mad.TrapLocalChange:      func(r *rig) { r.attach("S2", transport.Manager) },
	} {
		synctest.Test(t, func(t *testing.T) {
			r, start := newRig(t, nil).bringUp(), time.Now()
			cause(r)
			trap, packet := r.receive(r.manager)
			var notice mad.Notice
			must(t, mad.Decode(&notice, trap.Data[:]))
			equal(t, "the trap", notice.Trap, number)
			equal(t, "the issuer", [2]ib.LID{notice.IssuerLID, packet.Peer.LID}, [2]ib.LID{lidS2, lidS2})

			trap.Answer(mad.StatusOK)
			wrong := trap
			wrong.TID++
			r.send(r.manager, packet.Peer, wrong)
			repeat, _ := r.receive(r.manager)
			equal(t, "the repeat's TID", repeat.TID, trap.TID)
			equal(t, "the interval", time.Since(start), 4096*time.Nanosecond<<18)
			r.send(r.manager, packet.Peer, trap)
			time.Sleep(time.Minute)
			equal(t, "the traps sent", r.Stats().Traps, 2)
		})
	}
}

func TestQueueAndViolationsAreBounded(t *testing.T) {
	r := newRig(t, nil)
	request := mad.NewDirectedSMP(toA, mad.MethodGet, mad.AttrNodeInfo, 1)
	packet := transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&request)}
	for range 16400 {
		must(t, r.manager.Send(packet))
	}
	equal(t, "the lost replies", r.Stats().Lost, 16)
	equal(t, "the violations kept", len(r.Violations()), 1000)
	equal(t, "the violations counted", r.Stats().Violations, 16400)
}

func TestBadTopologies(t *testing.T) {
	lopsided, twins := parse(t, chain), parse(t, chain)
	lopsided.Nodes[0].Ports[1].Peer.Node = 99
	twins.Nodes[1].ID = "A"
	if _, err := sim.New(lopsided, sim.Options{}); err == nil {
		t.Error("a cable to nowhere was accepted")
	}
	if _, err := sim.New(twins, sim.Options{}); err == nil {
		t.Error("two nodes with one ID were accepted")
	}
}

func FuzzSend(f *testing.F) {
	for attr := mad.AttrNodeDescription; attr <= mad.AttrSMInfo; attr++ {
		for _, smp := range []mad.SMP{mad.NewDirectedSMP(toS2, mad.MethodSet, attr, 1), mad.NewSMP(mad.MethodGet, attr, 0)} {
			f.Add(mad.Marshal(&smp), uint16(ib.PermissiveLID), false)
			f.Add(mad.Marshal(&smp)[:attr+4], uint16(lidB), false)
			smp.Class = mad.ClassPerformance
			f.Add(mad.Marshal(&smp)[:70], uint16(lidS2), true)
		}
	}
	f.Fuzz(func(t *testing.T, message []byte, lid uint16, general bool) {
		r := newRig(t, nil).bringUp()
		packet := transport.Packet{Peer: transport.Address{LID: ib.LID(lid)}, MAD: message}
		if general {
			packet.Peer.QP = ib.QP1
		}
		if err := r.manager.Send(packet); err == nil && len(message) < mad.HeaderSize {
			t.Error("a message without a header was sent")
		}
		r.Unfinished()
		r.Inspect()
	})
}

func BenchmarkNew(b *testing.B) {
	topology, err := shape.Generate("fattree:3x56")
	must(b, err)
	b.ReportAllocs()
	for b.Loop() {
		_, err := sim.New(topology, sim.Options{})
		must(b, err)
	}
}

func BenchmarkExchange(b *testing.B) {
	r := newRig(b, nil)
	request := mad.NewDirectedSMP(toB, mad.MethodGet, mad.AttrPortInfo, 1)
	packet := transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&request)}
	b.ReportAllocs()
	for b.Loop() {
		err := r.manager.Send(packet)
		if err == nil {
			_, err = r.manager.Receive()
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
