package sim_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

const group = ib.MinMulticastLID

func (r *rig) multicast(from string, mlid ib.LID) sim.Outcome {
	return r.Inject(from, 0, sim.Datagram{DLID: mlid, PKey: ib.DefaultPKey})
}

func (r *rig) setTop(route mad.Route, top ib.LID) {
	r.t.Helper()
	r.setSwitch(route, func(info *mad.SwitchInfo) { info.MulticastFDBTop = top })
}

func (r *rig) isUnfinished(rule sim.Rule) bool {
	return slices.ContainsFunc(r.Unfinished(), func(v sim.Violation) bool { return v.Rule == rule })
}

// doubledRig has S1 and S2 with 20 ports, and a second cable between their ports 17.
func doubledRig(t *testing.T, customize func(*sim.Profile)) *rig {
	t.Helper()
	r := rigOn(t, strings.ReplaceAll(chain, "Switch 4", "Switch 20"), sim.Options{Customize: customize})
	must(t, r.Link("S1", 17, "S2", 17))
	r.bringUp()
	for _, next := range []ib.PortState{ib.StateArmed, ib.StateActive} {
		r.setPort(toS1, 17, state(next))
		r.setPort(toS2, 17, state(next))
	}
	return r
}

func TestMulticastIsCopiedToEveryOtherPort(t *testing.T) {
	r := doubledRig(t, nil)
	wantOutcome(t, r.multicast("A", group), dies("S1", 1, sim.NoEntry))
	for _, route := range []mad.Route{toS1, toS2} {
		r.set(route, 1, &mad.MulticastBlock{3: 1<<0 | 1<<1})
		r.set(route, 1<<28|1, &mad.MulticastBlock{3: 1 << (17 - 16)})
	}
	wantOutcome(t, r.multicast("A", group+35), arrives("S1", 0, 0), arrives("S2", 0, 0), arrives("B", 1, 0))
	r.setKeys(toA, 0, full)
	wantOutcome(t, r.multicast("S2", group+35), arrives("B", 1, 0), arrives("S1", 0, 0), dies("A", 1, sim.KeyMismatch))
	if diff := cmp.Diff(map[ib.LID][]ib.PortNum{group + 35: {0, 1, 17}}, r.node("S1").MFT); diff != "" {
		t.Error(diff)
	}
	r.setTop(toS1, ib.MaxUnicastLID)
	wantOutcome(t, r.multicast("A", group+35), dies("S1", 1, sim.NoEntry))
	r.expect()
}

func TestAnUnknownMLIDTakesTheDefaultPorts(t *testing.T) {
	r := newRig(t, nil).bringUp()
	for _, route := range []mad.Route{toS1, toS2} {
		r.setSwitch(route, func(info *mad.SwitchInfo) {
			info.DefaultMulticastPrimaryPort, info.DefaultMulticastNotPrimaryPort = 2, 1
		})
	}
	wantOutcome(t, r.multicast("A", 0xfffe), arrives("B", 1, 0))
	wantOutcome(t, r.multicast("B", group), arrives("A", 1, 0))
}

func TestDuplicatesAndLoopsShow(t *testing.T) {
	r := doubledRig(t, nil)
	r.set(toS1, 0, &mad.MulticastBlock{1 << 2})
	r.set(toS1, 1<<28, &mad.MulticastBlock{1 << 1})
	r.set(toS2, 0, &mad.MulticastBlock{1 << 1})
	wantOutcome(t, r.multicast("A", group), arrives("B", 1, 0), arrives("B", 1, 0))
	r.expect()
	r.set(toS2, 0, &mad.MulticastBlock{1<<1 | 1<<2})
	r.expect(sim.RuleMulticastLoop)
	equal(t, "a standing loop", r.isUnfinished(sim.RuleMulticastLoop), true)
	equal(t, "the drop", slices.Contains(r.multicast("A", group).Dropped, dies("S1", 17, sim.Looping)), true)
	r.expect(sim.RulePacketLoop)
	r.setTop(toS2, ib.MaxUnicastLID)
	equal(t, "a standing loop", r.isUnfinished(sim.RuleMulticastLoop), false)
	r.setTop(toS2, group)
	r.expect(sim.RuleMulticastLoop)
}

func TestRaisingTheTopExposesGarbage(t *testing.T) {
	r := doubledRig(t, nil)
	r.set(toS1, 0, &mad.MulticastBlock{})
	r.setTop(toS1, group+31)
	equal(t, "garbage", r.isUnfinished(sim.RuleGarbageMulticast), true)
	table := r.node("S1").MFT
	equal(t, "most MLIDs have ports", len(table) > 16, true)
	for mlid, ports := range table {
		outcome := r.multicast("A", mlid)
		equal(t, "the garbage is in the unwritten position", ports[0] >= 16, true)
		equal(t, "the copies that follow it", len(outcome.Dropped), len(ports))
	}
	r.set(toS1, 1<<28, &mad.MulticastBlock{})
	equal(t, "garbage", r.isUnfinished(sim.RuleGarbageMulticast) || len(r.node("S1").MFT) > 0, false)
}

func TestASwitchWithoutATopStartsEmpty(t *testing.T) {
	r := newRig(t, func(p *sim.Profile) { p.CapMask &^= mad.CapMulticastFDBTop }).bringUp()
	r.setTop(toS1, group+31)
	equal(t, "the entries", len(r.node("S1").MFT), 0)
}

func TestGarbageEverywhereEnds(t *testing.T) {
	r := doubledRig(t, nil)
	r.setTop(toS1, group+255)
	r.setTop(toS2, group+255)
	for offset := range ib.LID(256) {
		r.multicast("A", group+offset)
	}
	equal(t, "some packet looped", len(r.Violations()) > 0, true)
}

func TestInheritedTablesForwardUntilAReboot(t *testing.T) {
	inherit := func(ports ...ib.PortNum) func(*sim.Profile) {
		return func(p *sim.Profile) {
			if p.Type == ib.Switch {
				p.MFT, p.MulticastFDBTop = map[ib.LID][]ib.PortNum{group + 70: ports}, group+95
			}
		}
	}
	r := doubledRig(t, inherit(1, 17))
	wantOutcome(t, r.multicast("A", group+70), arrives("B", 1, 0))
	equal(t, "garbage", r.isUnfinished(sim.RuleGarbageMulticast), false)
	must(t, r.Reboot("S2"))
	equal(t, "the entries", len(r.node("S2").MFT), 0)
	if _, err := sim.New(parse(t, chain), sim.Options{Customize: inherit(5)}); err == nil {
		t.Error("an entry for a port that does not exist was loaded")
	}
}
