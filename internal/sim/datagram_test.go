package sim_test

import (
	"fmt"
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/transport"
)

const full, limited ib.PKey = 0x8005, 0x0005

func (r *rig) setKeys(route mad.Route, port ib.PortNum, keys ...ib.PKey) {
	r.t.Helper()
	var block mad.PKeyBlock
	copy(block[:], keys)
	r.set(route, uint32(port)<<16, &block)
}

func enforce(info *mad.PortInfo) { info.EnforceInbound, info.EnforceOutbound = true, true }

// wantOutcome takes a sim.Delivery or a sim.Drop for each copy, deliveries first.
func wantOutcome(t testing.TB, got sim.Outcome, want ...fmt.Stringer) {
	t.Helper()
	must(t, got.Err)
	var ends []fmt.Stringer
	for _, delivery := range got.Delivered {
		ends = append(ends, delivery)
	}
	for _, drop := range got.Dropped {
		ends = append(ends, drop)
	}
	if !slices.Equal(ends, want) {
		t.Errorf("%+v ended as %#v, want %#v", got.Sent, ends, want)
	}
}

func arrives(node string, port ib.PortNum, index ib.PKeyIndex) sim.Delivery {
	return sim.Delivery{Place: sim.Place{Node: node, Port: port}, PKeyIndex: index}
}

func dies(node string, port ib.PortNum, reason sim.Reason) sim.Drop {
	return sim.Drop{Place: sim.Place{Node: node, Port: port}, Reason: reason}
}

func TestEachPlaceChecksKeysByItsOwnRule(t *testing.T) {
	type keys = []ib.PKey
	both := keys{limited, full}
	for name, c := range map[string]struct {
		sent                        ib.PKey
		inbound, outbound, receiver keys
		want                        fmt.Stringer
	}{
		"full to limited":         {full, keys{full}, keys{limited}, keys{0, 0, limited}, arrives("B", 1, 2)},
		"limited to full":         {limited, keys{limited}, keys{full}, keys{full}, arrives("B", 1, 0)},
		"claiming less":           {limited, keys{full}, both, both, arrives("B", 1, 1)},
		"claiming more":           {full, keys{limited}, both, both, dies("S1", 1, sim.RefusedInbound)},
		"a stranger":              {0x8006, both, both, both, dies("S1", 1, sim.RefusedInbound)},
		"an invalid key":          {0, keys{0, full}, both, both, dies("S1", 1, sim.RefusedInbound)},
		"limited to limited":      {limited, both, keys{limited}, both, dies("S2", 1, sim.RefusedOutbound)},
		"to a stranger":           {full, both, keys{0x8006}, both, dies("S2", 1, sim.RefusedOutbound)},
		"limited at the receiver": {limited, both, both, keys{limited}, dies("B", 1, sim.KeyMismatch)},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, nil).bringUp()
			r.setKeys(toS1, 1, c.inbound...)
			r.setKeys(toS2, 1, c.outbound...)
			r.setKeys(toB, 0, c.receiver...)
			r.setPort(toS1, 1, enforce)
			r.setPort(toS2, 1, enforce)
			wantOutcome(t, r.Inject("A", 1, sim.Datagram{DLID: lidB, PKey: c.sent}), c.want)
			equal(t, "a counted violation", r.portInfo(toB, 1).PKeyViolations == 1, c.want == dies("B", 1, sim.KeyMismatch))
			r.setPort(toB, 1, func(info *mad.PortInfo) { info.PKeyViolations = 0 })
			equal(t, "the cleared count", r.portInfo(toB, 1).PKeyViolations, 0)
			equal(t, "an SMP's arrival", r.reaches(lidB), true)
		})
	}
}

func TestASwitchEnforcesOnlyWhatItDeclares(t *testing.T) {
	r := newRig(t, func(p *sim.Profile) { p.EnforcesInbound = false }).bringUp()
	r.setPort(toS1, 1, enforce)
	r.setKeys(toB, 0, full)
	wantOutcome(t, r.Inject("A", 1, sim.Datagram{DLID: lidB, PKey: full}), arrives("B", 1, 0))
	wantOutcome(t, r.Inject("B", 1, sim.Datagram{DLID: lidA, PKey: full}), dies("S1", 1, sim.RefusedOutbound))
}

func TestAnHonestHostSendsWhatItHolds(t *testing.T) {
	r := newRig(t, nil).bringUp()
	r.setKeys(toB, 0, full)
	d := sim.Datagram{DLID: lidB, PKey: full}
	wantOutcome(t, r.SendDatagram("A", 1, d), dies("A", 1, sim.KeyNotHeld))
	r.setKeys(toA, 0, ib.DefaultPKey, limited)
	outcome := r.SendDatagram("A", 1, d)
	wantOutcome(t, outcome, arrives("B", 1, 0))
	equal(t, "the packet", outcome.Sent, sim.Datagram{DLID: lidB, SLID: lidA, PKey: limited})
	if r.Inject("Z", 1, d).Err == nil || r.Inject("A", 1, sim.Datagram{SL: 16}).Err == nil {
		t.Error("a bad sender or packet is no error")
	}
}

func TestDataNeedsActiveLinksRoomAndALane(t *testing.T) {
	r := newRig(t, nil).configure()
	send := func(sl ib.SL, size int) sim.Outcome {
		return r.Inject("A", 1, sim.Datagram{DLID: lidB, PKey: ib.DefaultPKey, SL: sl, Size: size})
	}
	wantOutcome(t, send(0, 0), dies("A", 1, sim.NotActive))
	r.setPort(toS1, 2, func(info *mad.PortInfo) { info.NeighborMTU = ib.MTU2048 })
	r.setPort(toS2, 2, func(info *mad.PortInfo) { info.OperationalVLs = ib.VLs4 })
	r.activate()
	r.set(toS1, 1<<8|2, &mad.SLToVL{1: 3, 2: 4, 3: 8, 4: 15})
	r.set(toA, 0, &mad.SLToVL{5: 15})
	wantOutcome(t, send(1, 2048), arrives("B", 1, 0))
	wantOutcome(t, send(1, 2049), dies("S1", 2, sim.TooLarge))
	wantOutcome(t, send(2, 0), dies("S2", 2, sim.NoVL))
	wantOutcome(t, send(3, 0), dies("S1", 2, sim.NoVL))
	wantOutcome(t, send(4, 0), dies("S1", 2, sim.NoVL))
	wantOutcome(t, send(5, 0), dies("A", 1, sim.NoVL))
	wantOutcome(t, r.Inject("S1", 0, sim.Datagram{DLID: lidS2, PKey: ib.DefaultPKey, SL: 4}), arrives("S2", 0, 0))
	r.setPort(toS2, 1, state(ib.StateDown))
	wantOutcome(t, send(0, 0), dies("S2", 1, sim.LinkUnusable))
}

func TestAMADTravelsUnderTheKeyAtItsIndex(t *testing.T) {
	r := newRig(t, nil).bringUp()
	client := r.attach("B", transport.Client)
	r.setKeys(toA, 0, ib.DefaultPKey, full)
	r.setKeys(toB, 0, 0x8006, 0, limited)
	ask := func(index ib.PKeyIndex, class mad.Class) {
		request := mad.NewSMP(mad.MethodGet, mad.AttrClassPortInfo, 0)
		request.Class = class
		r.send(client, transport.Address{LID: lidA, QP: ib.QP1, PKeyIndex: index}, request)
	}
	for index, isAnswered := range map[ib.PKeyIndex]bool{0: false, 1: false, 2: true, 128: false} {
		ask(index, mad.ClassPerformance)
		_, packet := r.receive(client)
		equal(t, fmt.Sprint("an answer at index ", index), !packet.Undelivered, isAnswered)
		equal(t, "the reply's index", packet.Peer.PKeyIndex, index)
	}
	ask(2, mad.ClassSA)
	_, packet := r.receive(r.manager)
	equal(t, "the manager's index", packet.Peer.PKeyIndex, 1)
	r.setPort(toS2, 1, enforce)
	ask(2, mad.ClassPerformance)
	_, packet = r.receive(client)
	equal(t, "the loss at the switch", packet.Undelivered, true)
}

func TestInspectShowsThePortsTables(t *testing.T) {
	r := newRig(t, nil)
	r.set(toB, 0, &mad.GUIDBlock{2: 0xabc})
	r.set(toB, 0, &mad.SLToVL{3: 2})
	r.set(toS1, 3<<8|1, &mad.SLToVL{3: 5})
	r.set(toB, 3<<16, &mad.VLArbBlock{{VL: 1, Weight: 9}})
	host := r.node("B").Ports[1]
	equal(t, "the GUIDs", [3]ib.GUID(host.GUIDs), [3]ib.GUID{host.GUID, 0, 0xabc})
	equal(t, "the adapter's lane", host.SLToVL[0][3], 2)
	equal(t, "the switch's lane", r.node("S1").Ports[1].SLToVL[3][3], 5)
	equal(t, "the high table", [8]mad.VLWeight(host.VLArbHigh), [8]mad.VLWeight{{VL: 1, Weight: 9}})
	equal(t, "the low table", len(host.VLArbLow), 0)
}
