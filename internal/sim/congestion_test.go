package sim_test

import (
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/transport"
)

// dropped stands for the status of a request that got no answer.
const dropped mad.Status = 0x7fff

// congestion sends value, and replaces it by the answer.
func (r *rig) congestion(lid ib.LID, method mad.Method, key ib.CCKey, modifier uint32, value mad.Attribute) mad.Status {
	r.t.Helper()
	request := make([]byte, mad.Size)
	mad.Encode(&mad.CongestionHeader{Key: key, Header: mad.Header{
		BaseVersion: 1, Class: 0x21, ClassVersion: 2, Method: method, Attr: value.ID(), Modifier: modifier,
	}}, request)
	mad.Encode(value, request[64:])
	client := r.attach("A", transport.Client)
	defer client.Close()
	must(r.t, client.Send(transport.Packet{Peer: transport.Address{LID: lid, QP: ib.QP1}, MAD: request}))
	reply, packet := r.receive(client)
	if packet.Undelivered {
		return dropped
	}
	must(r.t, mad.Decode(value, packet.MAD[64:]))
	return reply.Status
}

func TestCongestionSetsTakeOnlyWhatTheySelect(t *testing.T) {
	r := newRig(t, nil).bringUp()
	onSwitch := mad.SwitchCongestion{ControlMap: mad.SelectThreshold, Victims: mad.PortSet{31: 2}, Threshold: 3, PacketSize: 4, StarvationThreshold: 5, MarkingRate: 6}
	equal(t, "the switch's status", r.congestion(lidS2, mad.MethodSet, 0, 0, &onSwitch), mad.StatusOK)
	equal(t, "the switch's setting", onSwitch, mad.SwitchCongestion{ControlMap: mad.SelectThreshold, Threshold: 3, PacketSize: 4})
	onHost := mad.AdapterCongestion{ControlMap: 2, Levels: [16]mad.Reaction{{Timer: 1}, {Timer: 2}}}
	equal(t, "the adapter's status", r.congestion(lidB, mad.MethodSet, 0, 0, &onHost), mad.StatusOK)
	equal(t, "the adapter's setting", onHost, mad.AdapterCongestion{ControlMap: 2, Levels: [16]mad.Reaction{1: {Timer: 2}}})
	r.expect()
}

func TestCongestionAgentRefuses(t *testing.T) {
	r := newRig(t, func(p *sim.Profile) { p.NoCongestionAgent = p.ID == "A" }).bringUp()
	set := func(lid ib.LID, modifier uint32, value mad.Attribute) mad.Status {
		return r.congestion(lid, mad.MethodSet, 0, modifier, value)
	}
	equal(t, "no agent", set(lidA, 0, &mad.AdapterCongestion{}), mad.StatusUnsupportedAttribute)
	equal(t, "a switch's table", set(lidS2, 0, &mad.CongestionBlock{}), mad.StatusUnsupportedAttribute)
	equal(t, "an adapter as a switch", set(lidB, 0, &mad.SwitchCongestion{}), mad.StatusUnsupportedAttribute)
	equal(t, "a modifier", set(lidB, 1, &mad.AdapterCongestion{}), mad.StatusInvalidField)
	equal(t, "a third block", set(lidB, 2, &mad.CongestionBlock{}), mad.StatusInvalidField)
	equal(t, "a limit beyond the table", set(lidB, 0, &mad.CongestionBlock{Limit: 128}), mad.StatusInvalidField)
	r.expect(sim.RuleHeader, sim.RuleHeader, sim.RuleModifier, sim.RuleTableSize, sim.RuleTableSize)
}

func TestCCKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const key = 0x1234
		r := newRig(t, nil).bringUp()
		ask := func(method mad.Method, with ib.CCKey) mad.Status {
			return r.congestion(lidB, method, with, 0, &mad.AdapterCongestion{})
		}
		equal(t, "locking", r.congestion(lidB, mad.MethodSet, 0, 0, &mad.CongestionKeyInfo{Key: key, Protected: true, Lease: 5}), mad.StatusOK)
		equal(t, "a Get without the key", ask(mad.MethodGet, 0), dropped)
		equal(t, "a Set with it", ask(mad.MethodSet, key), mad.StatusOK)
		time.Sleep(6 * time.Second)
		equal(t, "a Get after a lease that was stopped", ask(mad.MethodGet, 0), dropped)
		time.Sleep(6 * time.Second)
		equal(t, "a Get after one that ran out", ask(mad.MethodGet, 0), mad.StatusOK)
		equal(t, "a Set with another key", ask(mad.MethodSet, key+1), dropped)
		equal(t, "the violations", r.node("B").Ports[1].Congestion.Lock.Violations, 3)
	})
}
