package sim_test

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/transport"
)

// B has two functions: one with a LID of its own, and one that shares B's.
const (
	own, shared         ib.VPortIndex = 1, 130
	ownGUID, sharedGUID ib.GUID       = 0xf1, 0xf2
	lidOwn              ib.LID        = 70
)

func virtualRig(t testing.TB, traits sim.VPortTraits) *rig {
	t.Helper()
	r := newRig(t, nil).bringUp()
	must(t, r.Virtualize("B", 1, sim.Virtualization{VPortTraits: traits, VPorts: []sim.VPort{
		{Index: own, GUID: ownGUID, NodeGUID: 0xe1, Description: "guest"}, {Index: shared, GUID: sharedGUID, Shared: true},
	}}))
	return r
}

// servedRig is as another manager left it, with the first function in partition 5 and the second in 6.
func servedRig(t testing.TB, traits sim.VPortTraits) *rig {
	t.Helper()
	r := newRig(t, nil).bringUp()
	r.setKeys(toA, 0, ib.DefaultPKey, full, 0x8006)
	r.setPort(toS2, 1, enforce)
	must(t, r.Virtualize("B", 1, sim.Virtualization{VPortTraits: traits, Enabled: true, VPorts: []sim.VPort{
		{Index: own, GUID: ownGUID, State: ib.StateActive, LID: lidOwn, PKeys: []ib.PKey{full, 0x7fff}},
		{Index: shared, GUID: sharedGUID, Shared: true, State: ib.StateActive, PKeys: []ib.PKey{0x8006, 0x7fff}},
	}}))
	return r
}

func (r *rig) enable(on bool) (reply mad.VirtualizationInfo) {
	r.t.Helper()
	reply.Enabled = on
	r.set(toB, 0, &reply)
	return reply
}

func (r *rig) vport(index ib.VPortIndex) sim.VPortState {
	r.t.Helper()
	return r.node("B").Ports[1].Virtual.VPort(index)
}

func (r *rig) vportInfo(index ib.VPortIndex) (info mad.VPortInfo) {
	r.t.Helper()
	r.get(toB, uint32(index)<<16, &info)
	return info
}

func (r *rig) tryVPort(index ib.VPortIndex, to ib.PortState, change ...func(*mad.VPortInfo)) mad.Status {
	r.t.Helper()
	info := r.vportInfo(index)
	info.State = to
	for _, apply := range change {
		apply(&info)
	}
	return r.try(mad.MethodSet, toB, uint32(index)<<16, &info)
}

func withLID(lid ib.LID) func(*mad.VPortInfo) { return func(info *mad.VPortInfo) { info.LID = lid } }

func (r *rig) setVPortKeys(index ib.VPortIndex, keys ...ib.PKey) {
	r.t.Helper()
	var block mad.VPortPKeyBlock
	copy(block.PKeyBlock[:], keys)
	r.set(toB, uint32(index)<<16, &block)
}

// states are those that VPortState shows for vport 0 and the two functions.
func (r *rig) states() [3]ib.PortState {
	r.t.Helper()
	var first, second mad.VPortStates
	r.get(toB, 0, &first)
	r.get(toB, 1, &second)
	return [3]ib.PortState{first[0], first[own], second[shared-128]}
}

const down, initial, armed, active = ib.StateDown, ib.StateInit, ib.StateArmed, ib.StateActive

func (r *rig) wantStates(want ...ib.PortState) {
	r.t.Helper()
	equal(r.t, "the states", r.states(), [3]ib.PortState(want))
}

// notices represses and returns the traps that wait for the manager.
func (r *rig) notices() (found []mad.Notice) {
	r.t.Helper()
	r.send(r.manager, transport.Directed(), mad.NewDirectedSMP(toA, mad.MethodGet, mad.AttrNodeInfo, 0))
	for {
		smp, packet := r.receive(r.manager)
		if smp.Method != mad.MethodTrap {
			return found
		}
		var notice mad.Notice
		must(r.t, mad.Decode(&notice, smp.Data[:]))
		found = append(found, notice)
		smp.Method = mad.MethodTrapRepress
		r.send(r.manager, packet.Peer, smp)
	}
}

func detail(n *mad.Notice, offset int) uint16 { return binary.BigEndian.Uint16(n.Details[offset:]) }

func TestOnlyAPortThatIsGivenVPortsDeclaresThem(t *testing.T) {
	r := newRig(t, nil).bringUp()
	declares := func() bool { return new(r.portInfo(toB, 1)).HasCap2(mad.Cap2Virtualization) }
	equal(t, "the capability at first", declares(), false)
	equal(t, "the status", r.try(mad.MethodGet, toB, 0, new(mad.VirtualizationInfo)), mad.StatusUnsupportedAttribute)
	r.notices()

	must(t, r.VPortUp("B", 1, sim.VPort{Index: 3, GUID: ownGUID}))
	if got := r.notices(); len(got) != 1 || got[0].Trap != mad.TrapLocalChange {
		t.Errorf("the traps are %+v, want one 144", got)
	}
	var info mad.VirtualizationInfo
	r.get(toB, 0, &info)
	equal(t, "VirtualizationInfo", info, mad.VirtualizationInfo{Capacity: sim.DefaultVPorts, Top: 3})
	must(t, r.Reboot("B"))
	r.MakeNVIDIA()
	equal(t, "the capability after a reboot", declares(), true)

	r = virtualRig(t, sim.VPortTraits{ByGeneralInfo: true})
	var caps mad.VendorCaps
	r.get(toB, mad.VendorCapsModifier, &caps)
	equal(t, "CapabilityMask2's bit", declares(), false)
	equal(t, "GeneralInfo", caps, mad.VendorCaps{1 << 15})
	equal(t, "the vendor", r.node("B").NodeInfo.VendorID, 0x2c9)
}

func TestTheLifeOfAFunction(t *testing.T) {
	r := virtualRig(t, sim.VPortTraits{})
	r.wantStates(active, down, down)
	equal(t, "a Set while off", r.tryVPort(own, 0, withLID(lidOwn)), mad.StatusInvalidField)
	r.expect(sim.RulePortDown)

	equal(t, "the reply", r.enable(true), mad.VirtualizationInfo{Capacity: 130, Top: 130, Enabled: true, StateChange: true})
	r.wantStates(active, initial, initial)
	equal(t, "vport 0", r.vportInfo(0), mad.VPortInfo{State: active, NeedsLID: true, GUIDCap: 1, LID: lidB, GUID: r.node("B").Ports[1].GUID})
	equal(t, "the first", r.vportInfo(own), mad.VPortInfo{State: initial, NeedsLID: true, GUIDCap: 1, GUID: ownGUID})
	equal(t, "the second", r.vportInfo(shared), mad.VPortInfo{State: initial, GUIDCap: 1, GUID: sharedGUID})
	var node mad.VNodeInfo
	var description mad.VNodeDescription
	guids := mad.Raw{Attr: mad.AttrVPortGUIDInfo}
	for _, attribute := range []mad.Attribute{&node, &description, &guids} {
		r.get(toB, 1<<16, attribute)
	}
	equal(t, "the vnode", node, mad.VNodeInfo{PartitionCap: 128, LocalPort: 1, NumPorts: 1, GUID: 0xe1})
	equal(t, "its description", description.NodeDescription, mad.Describe("guest"))
	equal(t, "its first GUID", ib.GUID(binary.BigEndian.Uint64(mad.Marshal(&guids))), ownGUID)

	r.setVPortKeys(own, full, 0x7fff)
	equal(t, "giving a LID", r.tryVPort(own, 0, withLID(lidOwn)), mad.StatusOK)
	equal(t, "activating", r.tryVPort(own, active, func(info *mad.VPortInfo) { info.ClientReregister = true }), mad.StatusOK)
	r.set(toB, 0, &mad.VirtualizationInfo{Enabled: true, ClientReregister: true})
	if got := r.vport(own); got.State != active || got.LID != lidOwn || !slices.Equal(got.PKeys, []ib.PKey{full, 0x7fff}) || got.Reregisters != 2 || got.Sets != 4 {
		t.Errorf("the function is %+v", got)
	}
	equal(t, "the host's reregistrations", r.node("B").Ports[1].Reregisters, 1)

	must(t, r.VPortDown("B", 1, own))
	r.wantStates(active, down, initial)
	must(t, r.VPortUp("B", 1, sim.VPort{Index: own, GUID: 0xf3}))
	if got := r.vport(own); got.State != initial || got.LID != 0 || len(got.PKeys) != 0 || got.GUID != 0xf3 {
		t.Errorf("the next guest finds %+v", got)
	}
	r.expect()
}

func TestMistakesWithVPortsAreViolations(t *testing.T) {
	for name, c := range map[string]struct {
		do   func(*rig) mad.Status
		want sim.Rule
	}{
		"Active without a LID":  {func(r *rig) mad.Status { return r.tryVPort(own, active) }, sim.RuleLID},
		"a multicast LID":       {func(r *rig) mad.Status { return r.tryVPort(own, 0, withLID(0xc000)) }, sim.RuleLID},
		"a LID where shared":    {func(r *rig) mad.Status { return r.tryVPort(shared, 0, withLID(9)) }, sim.RuleLID},
		"a LID for vport 0":     {func(r *rig) mad.Status { return r.tryVPort(0, 0, withLID(9)) }, sim.RuleLID},
		"Active again":          {func(r *rig) mad.Status { return r.tryVPort(0, active) }, sim.RuleStateRepeated},
		"back to Armed":         {func(r *rig) mad.Status { return r.tryVPort(0, armed) }, sim.RuleStateTransition},
		"an unused index":       {func(r *rig) mad.Status { return r.tryVPort(2, active) }, sim.RulePortDown},
		"beyond the capacity":   {func(r *rig) mad.Status { return r.try(mad.MethodGet, toB, 131<<16, new(mad.VPortInfo)) }, sim.RuleModifier},
		"a block of VPortInfo":  {func(r *rig) mad.Status { return r.try(mad.MethodSet, toB, 1, new(mad.VPortInfo)) }, sim.RuleModifier},
		"beyond the P_Keys":     {func(r *rig) mad.Status { return r.try(mad.MethodGet, toB, 1<<16|4, new(mad.VPortPKeyBlock)) }, sim.RuleTableSize},
		"beyond the states":     {func(r *rig) mad.Status { return r.try(mad.MethodGet, toB, 2, new(mad.VPortStates)) }, sim.RuleTableSize},
		"writing the read-only": {func(r *rig) mad.Status { return r.try(mad.MethodSet, toB, 1<<16, new(mad.VNodeInfo)) }, sim.RuleHeader},
		"before the port": {func(r *rig) mad.Status {
			r.setPort(toB, 1, state(down))
			return r.tryVPort(shared, active)
		}, sim.RulePortDown},
	} {
		t.Run(name, func(t *testing.T) {
			r := virtualRig(t, sim.VPortTraits{})
			r.enable(true)
			if c.do(r) == mad.StatusOK {
				t.Error("it was accepted")
			}
			r.expect(c.want)
		})
	}
}

func TestVPortsAreUnderTheMKey(t *testing.T) {
	r := virtualRig(t, sim.VPortTraits{})
	r.setPort(toB, 1, func(info *mad.PortInfo) { info.MKey = 7 })
	request := mad.NewDirectedSMP(toB, mad.MethodSet, mad.AttrVirtualizationInfo, 0)
	mad.Encode(&mad.VirtualizationInfo{Enabled: true}, request.Data[:])
	for _, request.MKey = range []ib.MKey{0, 7} {
		r.exchange(transport.Directed(), request)
		equal(t, "being enabled", r.node("B").Ports[1].Virtual.Enabled, request.MKey == 7)
	}
}

// TestEachTraitShows draws devices, and finds each trait again from the outside.
func TestEachTraitShows(t *testing.T) {
	for seed := range uint64(100) {
		want := sim.DrawVPortTraits(rand.New(rand.NewPCG(seed, 0)))
		synctest.Test(t, func(t *testing.T) {
			r := virtualRig(t, want)
			if got := r.probeTraits(); got != want {
				t.Errorf("seed %d behaves as\n%+v, want\n%+v", seed, got, want)
			}
			r.expect()
		})
	}
}

func (r *rig) probeTraits() (got sim.VPortTraits) {
	got.ByGeneralInfo = !new(r.portInfo(toB, 1)).HasCap2(mad.Cap2Virtualization)
	r.enable(true)
	got.ActivateVPort0 = r.states()[0] == initial
	equal(r.t, "the host being cut off", len(r.SendDatagram("A", 1, sim.Datagram{DLID: lidB, PKey: ib.DefaultPKey}).Delivered) == 0, got.ActivateVPort0)
	r.notices()
	must(r.t, r.VPortUp("B", 1, sim.VPort{Index: 2, GUID: 2}))
	got.TrapsOnce = len(r.notices()) == 0
	got.ClearedByOne = r.enable(true).StateChange
	r.set(toB, 0, &mad.VirtualizationInfo{Enabled: true, StateChange: got.ClearedByOne})
	must(r.t, r.VPortDown("B", 1, 2))
	got.GenericTraps = r.notices()[0].Generic

	r.set(toB, 0, &mad.VirtualizationInfo{Enabled: true, StateChange: got.ClearedByOne})
	got.ThroughArmed = r.tryVPort(shared, active) != mad.StatusOK
	activate := func(index ib.VPortIndex) {
		for next := r.vportInfo(index).State + 1; next <= active; next++ {
			equal(r.t, "the status", r.tryVPort(index, next), mad.StatusOK)
		}
	}
	activate(shared)
	activate(0)
	got.FlagsOwnSets = r.node("B").Ports[1].Virtual.Changed
	r.setVPortKeys(0, ib.DefaultPKey, 0x8009)
	got.SharedPKeys = len(r.node("B").Ports[1].PKeys) > 1
	r.setKeys(toA, 0, ib.DefaultPKey, full)
	r.setVPortKeys(shared, full)
	got.NeedsUnion = len(r.SendDatagram("B", 1, sim.Datagram{VPort: shared, DLID: lidA, PKey: full}).Delivered) == 0

	r.enable(false)
	got.DisableKeepsActive = r.states()[2] == active
	r.enable(true)
	r.setVPortKeys(own, full)
	r.setPort(toS2, 1, state(down))
	got.LinkResetDisables = !r.node("B").Ports[1].Virtual.Enabled
	r.enable(true)
	got.HiddenUntilActive = r.states()[1] == down
	r.activate().wantStates(map[bool]ib.PortState{true: initial, false: active}[got.ActivateVPort0], initial, initial)
	if got.LinkResetClears = len(r.vport(own).PKeys) == 0; got.LinkResetDisables {
		// Disabling has cleared them anyway.
		got.LinkResetClears = r.node("B").Ports[1].Virtual.LinkResetClears
	}
	return got
}

func TestALowIndexMisleadsTheGuess(t *testing.T) {
	r := servedRig(t, sim.VPortTraits{LowIndex: true})
	equal(t, "the GUID that the guess reads", r.vportInfo(own).GUID, r.vport(0).GUID)
	var info mad.VPortInfo
	r.get(toB, uint32(own), &info)
	equal(t, "the GUID at the low index", info.GUID, ownGUID)
	r.expect()
	r.set(toB, 1, new(mad.VPortPKeyBlock))
	r.expect(sim.RuleWrongVPort)
	equal(t, "the keys left after a Set of vport 0's second block", len(r.vport(own).PKeys), 0)

	r = servedRig(t, sim.VPortTraits{LowIndexRefuses: true})
	equal(t, "the status", r.try(mad.MethodGet, toB, 1<<16, &info), mad.StatusInvalidField)
	r.expect()
}

func TestEnablingCanCostTheHost(t *testing.T) {
	for _, traits := range []sim.VPortTraits{{BreaksLink: true, LinkResetDisables: true}, {BreaksVPort0: true}} {
		r := virtualRig(t, traits)
		toHost := sim.Datagram{DLID: lidB, PKey: ib.DefaultPKey}
		r.enable(true)
		if traits.BreaksLink {
			equal(t, "arming", r.tryPort(toB, 1, state(armed)), mad.StatusInvalidField)
		} else {
			equal(t, "arming", r.tryVPort(0, armed), mad.StatusInvalidField)
		}
		equal(t, "the deliveries", len(r.SendDatagram("A", 1, toHost).Delivered), 0)
		r.enable(false)
		wantOutcome(t, r.activate().SendDatagram("A", 1, toHost), arrives("B", 1, 0))
		r.expect()
	}
}

func TestVPortTraps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := servedRig(t, sim.VPortTraits{})
		r.notices()
		only := func(number uint16) *mad.Notice {
			t.Helper()
			got := r.notices()
			if len(got) == 0 || got[0].Generic || got[0].Producer != 0x2c9 || detail(&got[0], 52) != number || len(slices.Compact(got)) != 1 {
				t.Fatalf("the traps are %+v, want a vendor's %d", got, number)
			}
			return &got[0]
		}
		must(t, r.DescribeVPort("B", 1, shared, "renamed"))
		n := only(1144)
		equal(t, "the LID, flags and index", [3]uint16{detail(n, 2), detail(n, 8), detail(n, 12)}, [3]uint16{uint16(lidB), 1, uint16(shared)})

		wantOutcome(t, r.SendDatagram("A", 1, sim.Datagram{DLID: lidOwn, PKey: 0x8006}), dies("B", 1, sim.KeyMismatch))
		n = only(1257)
		equal(t, "the LIDs, key and index", [4]uint16{detail(n, 2), detail(n, 4), detail(n, 8), detail(n, 50)}, [4]uint16{uint16(lidA), uint16(lidOwn), 0x8006, 1})
		equal(t, "the function's count", r.vportInfo(own).PKeyViolations, 1)

		before := r.Stats().Traps
		must(t, r.VPortDown("B", 1, own))
		time.Sleep(2500 * time.Millisecond)
		equal(t, "the LID", detail(only(1146), 2), uint16(lidB))
		time.Sleep(time.Minute)
		equal(t, "the traps until the repress", r.Stats().Traps-before, 3)
	})
}

func TestUnfinishedVPorts(t *testing.T) {
	r := servedRig(t, sim.VPortTraits{NeedsUnion: true})
	wantRules := func(want ...sim.Rule) {
		t.Helper()
		got := slices.DeleteFunc(r.Unfinished(), func(v sim.Violation) bool { return v.Node != "B" })
		if !slices.EqualFunc(got, want, func(v sim.Violation, rule sim.Rule) bool { return v.Rule == rule }) {
			t.Errorf("unfinished: %v, want %v", got, want)
		}
	}
	wantRules()
	r.setVPortKeys(own, 0x8009)
	equal(t, "the status", r.tryVPort(own, 0, withLID(lidA)), mad.StatusOK)
	must(t, r.VPortUp("B", 1, sim.VPort{Index: 2, GUID: 2}))
	wantRules(sim.RuleLID, sim.RuleDefaultPKey, sim.RulePKeyUnion, sim.RuleVPortNotActive)
}

func TestBadVPortsAreRefused(t *testing.T) {
	r := newRig(t, nil)
	_, unknown := r.AttachVPort("B", 1, 1, transport.Client)
	for name, err := range map[string]error{
		"a switch":          r.VPortUp("S1", 0, sim.VPort{Index: 1}),
		"index 0":           r.VPortUp("B", 1, sim.VPort{}),
		"none to take down": r.VPortDown("B", 1, 1),
		"none to attach to": unknown,
		"none to send":      r.Inject("B", 1, sim.Datagram{VPort: 1}).Err,
		"twice":             r.Virtualize("B", 1, sim.Virtualization{VPorts: []sim.VPort{{Index: 1}, {Index: 1}}}),
		"a multicast LID":   r.Virtualize("B", 1, sim.Virtualization{VPorts: []sim.VPort{{Index: 1, LID: 0xc000}}}),
	} {
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
	equal(t, "the port's vports", r.node("B").Ports[1].Virtual, nil)
}

// TestRandomVPortSets holds what a port shows to what it delivers, whatever was written.
func TestRandomVPortSets(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	deliveries := 0
	for range 100 {
		traits := sim.DrawVPortTraits(random)
		traits.LowIndex = random.IntN(8) == 0
		r := servedRig(t, traits)
		for range 20 {
			index := []uint32{0, 1, 2, 130, 131}[random.IntN(5)]
			request := mad.NewDirectedSMP(toB, mad.Method(1+random.IntN(2)), mad.AttrVirtualizationInfo+mad.AttrID(random.IntN(7)), index<<16|random.Uint32N(6)*random.Uint32N(2))
			for range random.IntN(6) {
				request.Data[random.IntN(12)] = byte(random.Uint32())
			}
			r.exchange(transport.Directed(), request)
			for _, to := range r.SendDatagram("A", 1, sim.Datagram{DLID: lidOwn, PKey: full}).Delivered {
				deliveries++
				if vp := r.vport(to.VPort); vp.State != active || vp.LID != lidOwn || !vp.PKeys[to.PKeyIndex].SamePartition(full) {
					t.Fatalf("a packet reached %+v", vp)
				}
			}
		}
		r.Unfinished()
	}
	if deliveries < 300 {
		t.Errorf("only %d packets arrived, so little was tried", deliveries)
	}
}
