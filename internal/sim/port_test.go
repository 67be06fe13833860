package sim_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

var everyField = cmp.AllowUnexported(mad.PortInfo{}, mad.SwitchInfo{})

func TestRefusedSetChangesNothing(t *testing.T) {
	type info = mad.PortInfo
	for name, c := range map[string]struct {
		route  mad.Route
		port   ib.PortNum
		change func(*info)
		rule   sim.Rule
	}{
		"Init echoed":        {toB, 1, state(ib.StateInit), sim.RuleStateTransition},
		"Armed skipped":      {toB, 1, state(ib.StateActive), sim.RuleStateTransition},
		"undefined state":    {toB, 1, state(9), sim.RuleStateTransition},
		"no link":            {toS1, 3, state(ib.StateArmed), sim.RulePortDown},
		"LinkUp echoed":      {toB, 1, func(p *info) { p.PhysState = ib.PhysLinkUp }, sim.RulePhysState},
		"Polling and Armed":  {toB, 1, func(p *info) { p.PhysState, p.State = ib.PhysPolling, ib.StateArmed }, sim.RulePhysState},
		"down default":       {toB, 1, func(p *info) { p.DownDefault = ib.PhysDisabled }, sim.RulePhysState},
		"LID 0":              {toB, 1, func(p *info) { p.LID = 0 }, sim.RuleLID},
		"multicast LID":      {toS1, 0, func(p *info) { p.LID = 0xc000 }, sim.RuleLID},
		"unaligned LID":      {toB, 1, func(p *info) { p.LID, p.LMC = 6, 2 }, sim.RuleLID},
		"no SM LID":          {toS1, 0, func(p *info) { p.MasterSMLID = 0 }, sim.RuleMasterSM},
		"MTU 0":              {toS1, 1, func(p *info) { p.NeighborMTU = 0 }, sim.RuleMTU},
		"MTU above the cap":  {toB, 1, func(p *info) { p.NeighborMTU = ib.MTU4096 }, sim.RuleMTU},
		"MTU with no cap":    {toS1, 2, func(p *info) { p.NeighborMTU = ib.MTU512 }, sim.RuleMTU},
		"VLs above the cap":  {toB, 1, func(p *info) { p.OperationalVLs = ib.VLs15 }, sim.RuleVLs},
		"12x":                {toB, 1, func(p *info) { p.WidthEnabled = ib.Width12x }, sim.RuleWidth},
		"NDR":                {toB, 1, func(p *info) { p.ExtSpeedEnabled = mad.SpeedNDR }, sim.RuleSpeed},
		"undefined speed":    {toB, 1, func(p *info) { p.SpeedEnabled = 8 }, sim.RuleSpeed},
		"switch reregisters": {toS2, 0, func(p *info) { p.ClientReregister = true }, sim.RuleReregister},
		"other port":         {toB, 2, func(*info) {}, sim.RuleModifier},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(p *sim.Profile) {
				switch p.ID {
				case "B":
					p.Ports[1].MTUCap = ib.MTU2048
				case "S1":
					p.Ports[2].MTUCap = 0
				}
			}).configure()
			before := r.Inspect()
			status := r.tryPort(c.route, c.port, func(p *info) {
				p.MKey, p.HOQLife, p.PhyErrorLimit = 7, 7, 7
				c.change(p)
			})
			equal(t, "the status", status, mad.StatusInvalidField)
			r.expect(c.rule)
			if diff := cmp.Diff(before, r.Inspect(), everyField); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestStateMachine(t *testing.T) {
	r := newRig(t, nil).configure()
	refused := func(to ib.PortState) { equal(t, "the status", r.tryPort(toB, 1, state(to)), mad.StatusInvalidField) }
	r.setPort(toB, 1, state(ib.StateArmed))
	refused(ib.StateArmed)
	refused(ib.StateActive)
	r.expect(sim.RuleStateRepeated, sim.RulePeerNotArmed)
	r.setPort(toS2, 1, state(ib.StateArmed))
	r.setPort(toB, 1, state(ib.StateActive))
	refused(ib.StateActive)
	refused(ib.StateArmed)
	r.expect(sim.RuleStateRepeated, sim.RuleStateTransition)

	equal(t, "PortStateChange", r.node("S2").SwitchInfo.PortStateChange, false)
	r.setPort(toB, 1, state(ib.StateDown))
	equal(t, "PortStateChange", r.node("S2").SwitchInfo.PortStateChange, true)
	for _, id := range []string{"B", "S2"} {
		equal(t, id+"'s state", r.node(id).Ports[1].Info.State, ib.StateInit)
		equal(t, id+"'s bounces", r.node(id).Ports[1].Bounces, 1)
	}
	r.setSwitch(toS2, func(s *mad.SwitchInfo) { s.PortStateChange = false })
	equal(t, "PortStateChange after writing zero", r.node("S2").SwitchInfo.PortStateChange, true)
}

func TestDisabledAndSleepingPorts(t *testing.T) {
	r := newRig(t, nil).configure()
	peer := func() ib.PhysState { return r.node("B").Ports[1].Info.PhysState }
	r.setPort(toS2, 1, func(p *mad.PortInfo) { p.PhysState = ib.PhysDisabled })
	must(t, r.Reboot("B"))
	equal(t, "the peer of a disabled port", peer(), ib.PhysPolling)
	r.setPort(toS2, 1, func(p *mad.PortInfo) { p.PhysState = ib.PhysPolling })
	equal(t, "the peer of an enabled port", peer(), ib.PhysLinkUp)
	equal(t, "the MTU after garbage was written back", r.portInfo(toS2, 1).NeighborMTU, ib.MTU4096)

	r.configure().setPort(toB, 1, func(p *mad.PortInfo) { p.DownDefault = ib.PhysSleep })
	r.setPort(toS2, 1, func(p *mad.PortInfo) { p.DownDefault, p.State = ib.PhysSleep, ib.StateDown })
	equal(t, "the peer when both ends sleep", peer(), ib.PhysSleep)
	r.expect()
}

func TestPort0(t *testing.T) {
	r := newRig(t, nil).configure()
	r.setPort(toS1, 0, func(p *mad.PortInfo) { p.State, p.LMC, p.NeighborMTU = ib.StateDown, 1, 0 })
	base := r.portInfo(toS1, 0)
	if base.State != ib.StateActive || base.LMC != 0 || base.NeighborMTU != ib.MTU4096 {
		t.Errorf("a base port 0 took link settings: %+v", base)
	}
	equal(t, "an enhanced port 0", r.portInfo(toS2, 0).State, ib.StateInit)
	equal(t, "an enhanced port 0", r.activate().portInfo(toS2, 0).State, ib.StateActive)
	equal(t, "port 0's second mask", base.CapMask2, mad.Cap2PortStates|mad.Cap2Width2x|mad.Cap2HDR)
	equal(t, "port 1's mask", r.portInfo(toS1, 1).CapMask, 0)
}

func TestUnsafeOrderIsRecorded(t *testing.T) {
	r := newRig(t, nil)
	r.setPort(toB, 1, func(p *mad.PortInfo) { p.LID, p.MasterSMLID = lidB, lidA })
	r.expect(sim.RuleOwnPortFirst)
	r.setPort(toS1, 2, func(p *mad.PortInfo) { p.NeighborMTU, p.State = ib.MTU2048, ib.StateArmed })
	r.expect(sim.RuleStepsMerged)
}

func TestReregisterAndForgetfulDevice(t *testing.T) {
	r := newRig(t, func(p *sim.Profile) {
		p.Keep = func(_ ib.PortNum, settings *mad.PortInfo) { settings.SubnetTimeout = 3 }
	}).configure()
	r.setPort(toB, 1, func(p *mad.PortInfo) { p.ClientReregister = true })
	equal(t, "the re-registers", r.node("B").Ports[1].Reregisters, 1)
	equal(t, "the bit in a Get", r.portInfo(toB, 1).ClientReregister, false)
	equal(t, "the timeout", r.portInfo(toB, 1).SubnetTimeout, 3)
}

func TestSlowRetraining(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(p *sim.Profile) { p.RetrainTime = time.Second }).configure()
		r.setPort(toB, 1, state(ib.StateDown))
		time.Sleep(900 * time.Millisecond)
		must(t, r.Unlink("B", 1))
		must(t, r.Relink("B", 1))
		time.Sleep(900 * time.Millisecond)
		down := r.portInfo(toS2, 1)
		equal(t, "the state", down.State, ib.StateDown)
		if down.MTUCap == ib.MTU4096 || down.LID == 0 {
			t.Errorf("a Down port shows no garbage: %+v", down)
		}
		time.Sleep(200 * time.Millisecond)
		equal(t, "the state", r.portInfo(toB, 1).State, ib.StateInit)
	})
}

func TestEveryRate(t *testing.T) {
	for speed := ib.SDR; speed <= ib.XDR; speed++ {
		for _, width := range []ib.Width{ib.Width1x, ib.Width2x, ib.Width4x, ib.Width8x, ib.Width12x} {
			text := fmt.Sprintf("Ca 1 \"A\"\n[1] \"S\"[1] # lid 0 %v%v\n\nSwitch 2 \"S\"\n[1] \"A\"[1] # lid 0 %[1]v%v\n", width, speed)
			r := rigOn(t, text, sim.Options{})
			port0, info := r.portInfo(toS1, 0), r.portInfo(toS1, 1)
			var ext mad.ExtPortInfo
			var hidden mad.PortInfo
			r.get(toS1, 1, &ext)
			r.get(toS1, 1, &hidden)
			got := info.ActiveSpeed(&port0)
			if ext.FDR10Active && got == ib.QDR {
				got = ib.FDR10
			}
			equal(t, "the speed", got, speed)
			equal(t, "the width", info.WidthActive, width)
			equal(t, "the speed without bit 31", hidden.ActiveSpeed(&port0), min(speed, ib.QDR))
		}
	}
}

func TestWhoSeesExtendedSpeeds(t *testing.T) {
	for from, want := range map[sim.Audience][2]bool{sim.Nobody: {true, true}, sim.Managers: {false, true}, sim.Everyone: {}} {
		r := newRig(t, func(p *sim.Profile) { p.HideSpeeds = from })
		for i, isSM := range []bool{true, false} {
			var info mad.PortInfo
			r.manager.SetIsSM(isSM)
			r.get(toB, 1, &info)
			equal(t, fmt.Sprintf("visibility for audience %d and IsSM %v", from, isSM), info.ExtSpeedActive != 0, want[i])
		}
	}
}

func TestEnabledRatesApplyAtTraining(t *testing.T) {
	r := newRig(t, nil).configure()
	rate := func() string {
		p := r.node("B").Ports[1]
		return fmt.Sprint(p.Info.WidthActive, p.Speed)
	}
	r.setPort(toS2, 1, func(p *mad.PortInfo) { p.WidthEnabled, p.ExtSpeedEnabled = ib.Width1x|ib.Width2x, mad.SpeedEDR })
	equal(t, "the rate", rate(), "4x HDR")
	r.setPort(toS2, 1, state(ib.StateDown))
	equal(t, "the rate", rate(), "2x EDR")
	r.setPort(toS2, 1, func(p *mad.PortInfo) { p.WidthEnabled, p.ExtSpeedEnabled, p.State = 255, 30, ib.StateDown })
	equal(t, "the rate", rate(), "4x QDR")
	r.setPort(toB, 1, func(p *mad.PortInfo) { p.WidthEnabled = ib.Width1x })
	r.setPort(toS2, 1, func(p *mad.PortInfo) { p.WidthEnabled, p.State = ib.Width4x, ib.StateDown })
	equal(t, "a link with no common width", r.portInfo(toS2, 1).State, ib.StateDown)
}
