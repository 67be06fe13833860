package sim_test

import (
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

func (r *rig) expectUnfinished(want ...sim.Rule) {
	r.t.Helper()
	var got []sim.Rule
	for _, duty := range r.Unfinished() {
		got = append(got, duty.Rule)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(slices.Compact(got), want) {
		r.t.Errorf("unfinished: %v, want %v", r.Unfinished(), want)
	}
}

func TestEachOmissionIsFound(t *testing.T) {
	type info = mad.PortInfo
	port := func(route mad.Route, number ib.PortNum, change func(*info)) func(*rig) {
		return func(r *rig) { r.setPort(route, number, change) }
	}
	onSwitch := func(change func(*mad.SwitchInfo)) func(*rig) {
		return func(r *rig) { r.setSwitch(toS1, change) }
	}
	for _, c := range []struct {
		undo func(*rig)
		rule sim.Rule
	}{
		{port(toS2, 0, state(ib.StateDown)), sim.RuleNotActive},
		{port(toS1, 2, state(ib.StateDown)), sim.RuleNotActive},
		{port(toB, 1, func(p *info) { p.LID = lidS2 }), sim.RuleLID},
		{port(toS1, 0, func(p *info) { p.MasterSMSL = 15 }), sim.RuleMasterSM},
		{port(toS1, 0, func(p *info) { p.MasterSMLID = 99 }), sim.RuleMasterSM},
		{port(toB, 1, func(p *info) { p.Prefix = 1 }), sim.RulePrefix},
		{port(toS1, 2, func(p *info) { p.NeighborMTU = ib.MTU2048 }), sim.RuleMTU},
		{port(toS1, 2, func(p *info) { p.OperationalVLs = ib.VLs2 }), sim.RuleVLs},
		{port(toS1, 2, func(p *info) { p.DownDefault = ib.PhysSleep }), sim.RuleDownDefault},
		{port(toB, 1, func(p *info) { p.OverrunErrorLimit = 0 }), sim.RuleThresholds},
		{port(toB, 1, func(p *info) { p.SubnetTimeout = 0 }), sim.RuleLifetimes},
		{port(toS1, 1, func(p *info) { p.HOQLife = 0 }), sim.RuleLifetimes},
		{port(toS1, 1, func(p *info) { p.VLStallCount = 0 }), sim.RuleLifetimes},
		{port(toB, 1, func(p *info) { p.LID = 5 }), sim.RuleLinearTop},
		{port(toB, 1, func(p *info) { p.LID = 128 }), sim.RuleLinearCap},
		{onSwitch(func(s *mad.SwitchInfo) { s.LifeTime = 0 }), sim.RuleLifetimes},
		{onSwitch(func(s *mad.SwitchInfo) { s.LinearFDBTop = 64 }), sim.RuleGarbageRoutes},
		{func(r *rig) { r.set(toB, 0, &mad.PKeyBlock{0x8001}) }, sim.RuleDefaultPKey},
	} {
		r := newRig(t, func(p *sim.Profile) { p.LinearFDBCap = 128 }).bringUp()
		r.expect()
		r.expectUnfinished()
		c.undo(r)
		r.expectUnfinished(c.rule)
	}
}

func TestAdapterLinkMustRetrain(t *testing.T) {
	fewer := func(p *mad.PortInfo) { p.OperationalVLs = ib.VLs2 }
	fewerAndDown := func(p *mad.PortInfo) { p.OperationalVLs, p.State = ib.VLs2, ib.StateDown }
	carriesData := func(r *rig) bool {
		_, err := r.activate().Trace(lidA, lidB)
		return err == nil
	}
	r := newRig(t, nil).configure()
	must(t, r.Unlink("R", 1))
	r.setPort(toB, 1, fewer)
	r.setPort(toS2, 1, fewer)
	equal(t, "data without retraining", carriesData(r), false)
	r.expectUnfinished(sim.RuleNotRetrained)
	r.setPort(toS2, 1, state(ib.StateDown))
	equal(t, "data after retraining", carriesData(r), true)

	r.setPort(toA, 1, fewerAndDown)
	r.setPort(toS1, 1, fewer)
	equal(t, "data after OpenSM's order", carriesData(r), true)
	r.expectUnfinished()
	r.setPort(toS1, 1, func(p *mad.PortInfo) { p.NeighborMTU = ib.MTU2048 })
	equal(t, "data after a change at an Active switch port", carriesData(r), false)
}

func TestRebootLosesEverything(t *testing.T) {
	fresh, r := newRig(t, nil), newRig(t, nil).bringUp()
	r.set(toS2, 0, &mad.PKeyBlock{1, 2})
	must(t, r.Reboot("S2"))
	want, got := fresh.node("S2"), r.node("S2")
	equal(t, "SwitchInfo", got.SwitchInfo, want.SwitchInfo)
	for i := range got.Ports {
		equal(t, "PortInfo", got.Ports[i].Info, want.Ports[i].Info)
		equal(t, "the keys", len(got.Ports[i].PKeys), 1)
	}
	r.set(toS2, 0, &mad.SwitchInfo{LinearFDBTop: lidB, LifeTime: 18})
	r.setPort(toS2, 0, func(p *mad.PortInfo) { p.LID, p.MasterSMLID = lidS2, lidA })
	r.activate().expectUnfinished(sim.RuleGarbageRoutes, sim.RulePortStateChange, sim.RuleLifetimes, sim.RuleThresholds, sim.RuleMasterSM)
}
