package sim_test

import (
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

func TestEachReadingOfAnLFTWrite(t *testing.T) {
	for atWrite, want := range map[sim.LFTWrite]struct{ staysOn, stored bool }{
		sim.DropsAR: {false, true}, sim.KeepsAR: {true, true}, sim.IgnoresLFT: {true, false},
	} {
		r := newRig(t, nil).bringUp()
		_, err := r.TurnAdaptiveOn(sim.Adaptive{AtLFTWrite: atWrite}, "S1")
		must(t, err)
		r.set(toS1, 0, &mad.LinearBlock{ib.NoRoute, 1, 0, 2, ib.NoRoute})
		equal(t, "adaptive routing", r.node("S1").Adaptive, want.staysOn)
		equal(t, "B is reached", r.reaches(lidB), want.staysOn)
		equal(t, "it is a duty left undone", slices.ContainsFunc(r.Unfinished(), func(v sim.Violation) bool { return v.Rule == sim.RuleAdaptiveLeftOn }), want.staysOn)

		var info mad.ARInfo
		r.get(toS1, 0, &info)
		info.TurnOff()
		r.set(toS1, 0, &info)
		equal(t, "B is reached by the LFT", r.reaches(lidB), !want.stored)
	}
}

func TestAGarbageLFTHidesRoutesThatTheARTableShows(t *testing.T) {
	r := newRig(t, nil).bringUp()
	equal(t, "an ordinary switch's answer", r.try(mad.MethodGet, toS1, mad.VendorCapsModifier, new(mad.VendorCaps)), mad.StatusUnsupportedAttribute)
	var before, shown mad.LinearBlock
	r.get(toS1, 0, &before)
	_, err := r.TurnAdaptiveOn(sim.Adaptive{AtLFTWrite: sim.KeepsAR, GarbageLFT: true})
	must(t, err)
	r.get(toS1, 0, &shown)
	equal(t, "the LFT looks right", shown == before, false)

	var entries mad.ARBlock
	var groups mad.ARGroupBlock
	r.get(toS1, 0, &entries)
	r.get(toS1, 0, &groups)
	equal(t, "the switch's own entry", entries[lidS1], mad.AREntry{State: mad.ARStatic})
	equal(t, "B's entry", entries[lidB], mad.AREntry{State: mad.ARFree, Port: 2})
	equal(t, "B's group", groups[0], mad.ARMask{31: 1 << 2})
	hops, err := r.TraceAll(lidA, lidB)
	must(t, err)
	equal(t, "links", len(hops), 3)

	must(t, r.Reboot("S1"))
	equal(t, "adaptive routing after a reboot", r.node("S1").Adaptive, false)
	r.expect()
}

func TestDataTakesAnotherPortOfTheGroup(t *testing.T) {
	for _, how := range []sim.Adaptive{{}, {FastRecoveryOnly: true}} {
		r := newRig(t, nil).bringUp()
		must(t, r.Link("S1", 3, "S2", 3))
		for _, next := range []ib.PortState{ib.StateArmed, ib.StateActive} {
			r.setPort(toS1, 3, state(next))
			r.setPort(toS2, 3, state(next))
		}
		_, err := r.TurnAdaptiveOn(how)
		must(t, err)
		hops, err := r.TraceAll(lidA, lidB)
		must(t, err)
		equal(t, "both cables may be taken", len(hops) == 4, !how.FastRecoveryOnly)
		must(t, r.Unlink("S1", 2))
		equal(t, "deliveries without the static port", len(r.SendDatagram("A", 1, sim.Datagram{DLID: lidB, PKey: ib.DefaultPKey}).Delivered), 1)
	}
}
