package sim_test

import (
	"slices"
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/topofile"
	"weft/internal/transport"
)

// chain is A - S1 - S2 - B - R. S2 has an enhanced port 0, and B two ports.
const chain = `
Ca 1 "A"
[1] "S1"[1] # lid 0 4xHDR

Switch 4 "S1" # "first switch" base port 0 lid 0 lmc 0
[1] "A"[1] # lid 0 4xHDR
[2] "S2"[2] # lid 0 4xHDR

Switch 4 "S2" # "second switch" enhanced port 0 lid 0 lmc 0
[1] "B"[1] # lid 0 4xHDR
[2] "S1"[2] # lid 0 4xHDR

Ca 2 "B"
[1] "S2"[1] # lid 0 4xHDR
[2] "R"[1] # lid 0 4xHDR

Rt 1 "R"
[1] "B"[2] # lid 0 4xHDR
`

// The routes from A, and the LIDs that bringUp gives.
const (
	toA, toS1, toS2, toB mad.Route = "", "\x01", "\x01\x02", "\x01\x02\x01"

	lidA, lidS1, lidS2, lidB ib.LID = 1, 2, 3, 4
)

// rig is the chain with a manager's attachment on A.
type rig struct {
	*sim.Network
	t       testing.TB
	manager *sim.Attachment
	// judged is how many violations expect has seen.
	judged int
}

func parse(t testing.TB, text string) *topofile.Topology {
	t.Helper()
	topology, err := topofile.Parse("test", strings.NewReader(text))
	must(t, err)
	return topology
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func newRig(t testing.TB, customize func(*sim.Profile)) *rig {
	t.Helper()
	return rigOn(t, chain, sim.Options{Customize: customize})
}

func rigOn(t testing.TB, text string, options sim.Options) *rig {
	t.Helper()
	network, err := sim.New(parse(t, text), options)
	must(t, err)
	t.Cleanup(network.Close)
	r := &rig{Network: network, t: t}
	r.manager = r.attach("A", transport.Manager)
	return r
}

func (r *rig) attach(node string, role transport.Role) *sim.Attachment {
	r.t.Helper()
	a, err := r.Attach(node, 0, role)
	must(r.t, err)
	a.ReportUndelivered(true)
	return a
}

func (r *rig) send(from *sim.Attachment, to transport.Address, smp mad.SMP) {
	r.t.Helper()
	must(r.t, from.Send(transport.Packet{Peer: to, MAD: mad.Marshal(&smp)}))
}

func (r *rig) receive(at *sim.Attachment) (smp mad.SMP, packet transport.Packet) {
	r.t.Helper()
	packet, err := at.Receive()
	must(r.t, err)
	must(r.t, mad.Decode(&smp, packet.MAD))
	return smp, packet
}

// exchange skips traps, and reports whether the request was answered.
func (r *rig) exchange(to transport.Address, request mad.SMP) (mad.SMP, bool) {
	r.t.Helper()
	r.send(r.manager, to, request)
	for {
		if reply, packet := r.receive(r.manager); reply.Method != mad.MethodTrap {
			return reply, !packet.Undelivered
		}
	}
}

// try sends value, and overwrites it with the reply's.
func (r *rig) try(method mad.Method, route mad.Route, modifier uint32, value mad.Attribute) mad.Status {
	r.t.Helper()
	request := mad.NewDirectedSMP(route, method, value.ID(), modifier)
	mad.Encode(value, request.Data[:])
	reply, answered := r.exchange(transport.Directed(), request)
	if !answered {
		r.t.Fatalf("no answer by route %v", route)
	}
	must(r.t, mad.Decode(value, reply.Data[:]))
	return reply.Status
}

func (r *rig) get(route mad.Route, modifier uint32, value mad.Attribute) {
	r.t.Helper()
	equal(r.t, "the status of a Get", r.try(mad.MethodGet, route, modifier, value), mad.StatusOK)
}

func (r *rig) set(route mad.Route, modifier uint32, value mad.Attribute) {
	r.t.Helper()
	equal(r.t, "the status of a Set", r.try(mad.MethodSet, route, modifier, value), mad.StatusOK)
}

func (r *rig) portInfo(route mad.Route, port ib.PortNum) (info mad.PortInfo) {
	r.t.Helper()
	r.get(route, uint32(port)|mad.ExtendedSpeedsModifier, &info)
	return info
}

func (r *rig) tryPort(route mad.Route, port ib.PortNum, change func(*mad.PortInfo)) mad.Status {
	r.t.Helper()
	held := r.portInfo(route, port)
	info := held.ForSet()
	change(&info)
	return r.try(mad.MethodSet, route, uint32(port)|mad.ExtendedSpeedsModifier, &info)
}

func (r *rig) setPort(route mad.Route, port ib.PortNum, change func(*mad.PortInfo)) {
	r.t.Helper()
	equal(r.t, "the status of a PortInfo Set", r.tryPort(route, port, change), mad.StatusOK)
}

func (r *rig) setSwitch(route mad.Route, change func(*mad.SwitchInfo)) {
	r.t.Helper()
	var info mad.SwitchInfo
	r.get(route, 0, &info)
	change(&info)
	r.set(route, 0, &info)
}

func state(to ib.PortState) func(*mad.PortInfo) { return func(p *mad.PortInfo) { p.State = to } }

func (r *rig) node(id string) sim.NodeState {
	r.t.Helper()
	node, err := r.InspectNode(id)
	must(r.t, err)
	return node
}

func (r *rig) reaches(lid ib.LID) bool {
	r.t.Helper()
	_, answered := r.exchange(transport.Address{LID: lid}, mad.NewSMP(mad.MethodGet, mad.AttrNodeInfo, 0))
	return answered
}

// expect checks the rules that were broken since its last call.
func (r *rig) expect(want ...sim.Rule) {
	r.t.Helper()
	found := r.Violations()[r.judged:]
	r.judged += len(found)
	if !slices.EqualFunc(found, want, func(v sim.Violation, rule sim.Rule) bool { return v.Rule == rule }) {
		r.t.Errorf("the violations are %v, want %v", found, want)
	}
}

var chainPorts = []struct {
	route mad.Route
	port  ib.PortNum
	lid   ib.LID
}{{toA, 1, lidA}, {toS1, 0, lidS1}, {toS1, 1, 0}, {toS1, 2, 0}, {toS2, 0, lidS2}, {toS2, 1, 0}, {toS2, 2, 0}, {toB, 1, lidB}}

// configure does all but change states.
func (r *rig) configure() *rig {
	r.t.Helper()
	for _, p := range chainPorts {
		r.setPort(p.route, p.port, func(info *mad.PortInfo) {
			info.LID, info.MasterSMLID, info.MasterSMSL, info.SubnetTimeout = p.lid, lidA, 0, 18
			info.HOQLife, info.VLStallCount, info.PhyErrorLimit, info.OverrunErrorLimit = 18, 7, 8, 8
		})
	}
	r.set(toS1, 0, &mad.LinearBlock{ib.NoRoute, 1, 0, 2, 2})
	r.set(toS2, 0, &mad.LinearBlock{ib.NoRoute, 2, 2, 0, 1})
	for _, route := range []mad.Route{toS1, toS2} {
		r.setSwitch(route, func(info *mad.SwitchInfo) { info.LinearFDBTop, info.LifeTime = lidB, 18 })
	}
	return r
}

// activate leaves out the link from B to R, which is another subnet.
func (r *rig) activate() *rig {
	r.t.Helper()
	for _, next := range []ib.PortState{ib.StateArmed, ib.StateActive} {
		for _, p := range chainPorts {
			if r.portInfo(p.route, p.port).State < next {
				r.setPort(p.route, p.port, state(next))
			}
		}
	}
	return r
}

func (r *rig) bringUp() *rig {
	r.t.Helper()
	must(r.t, r.Unlink("R", 0))
	return r.configure().activate()
}
