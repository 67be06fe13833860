package sm_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

// pairAt is pair with every link at one speed.
func pairAt(speed ib.Speed) string {
	return regexp.MustCompile(`(?m)^\[.*`).ReplaceAllString(pair, `$0 # "peer" lid 0 4x`+speed.String())
}

// mellanoxPair has devices that may be sent ExtendedPortInfo, but for the hosts.
func mellanoxPair(speed ib.Speed) string {
	return strings.ReplaceAll(pairAt(speed), "Switch 8", "vendid=0x2c9\ndevid=0xc738\nSwitch 8")
}

// retrained is the speed of a link after it has been pulled and put back.
func (c *cluster) retrained(node string, port ib.PortNum) ib.Speed {
	c.t.Helper()
	c.must(c.Unlink(node, port))
	c.must(c.Relink(node, port))
	pass(time.Second)
	return c.node(node).Ports[port].Speed
}

func (c *cluster) wantIdleSweep(m *manager) {
	c.t.Helper()
	sets := c.Stats().Sets
	m.RequestSweep()
	pass(time.Second)
	if more := c.Stats().Sets - sets; more != 0 {
		c.t.Errorf("a sweep of the same fabric made %d Sets", more)
	}
}

func TestForcedSpeedsHoldFromTheNextTraining(t *testing.T) {
	const handsOff = "force_link_speed 0\nforce_link_speed_ext 0\nforce_link_speed_ext2 0"
	for _, test := range []struct {
		options    string
		best, want ib.Speed
	}{
		{"force_link_speed 3", ib.QDR, ib.DDR},
		{"force_link_speed_ext 3", ib.HDR, ib.EDR},
		{"force_link_speed_ext 30", ib.XDR, ib.QDR},
		{"force_link_speed_ext 30\nforce_link_speed 1", ib.NDR, ib.SDR},
		{"force_link_speed_ext 8", ib.HDR, ib.HDR},
	} {
		simulate(t, pairAt(test.best), sim.Options{}, func(c *cluster) {
			m := c.bringUpWith(site{options: test.options})
			m.wantNoWarning()
			c.wantIdleSweep(m)
			if host := c.node("H2").Ports[1]; host.Speed != test.best || host.Bounces != 0 {
				t.Errorf("%s: the link was taken down, and runs at %v", test.options, host.Speed)
			}
			for _, step := range []struct {
				options string
				want    ib.Speed
			}{{test.options, test.want}, {handsOff, test.want}, {"", test.best}} {
				c.reload(m, site{options: step.options})
				if uplink, host := c.retrained("A", 3), c.retrained("H2", 1); uplink != step.want || host != step.want {
					t.Errorf("%q after %q: %v and %v, want %v", step.options, test.options, uplink, host, step.want)
				}
			}
			c.wantSound()
		})
	}
}

func TestXDRIsEnabledWhereADeviceHasItOff(t *testing.T) {
	for options, want := range map[string]ib.Speed{"force_link_speed_ext2 0": ib.NDR, "force_link_speed_ext2 1": ib.XDR, "": ib.XDR} {
		isOff := true
		turnOff := func(_ ib.PortNum, info *mad.PortInfo) {
			if isOff {
				info.Ext2SpeedEnabled = 0
			}
		}
		simulate(t, pairAt(ib.XDR), customize("H2", func(p *sim.Profile) { p.Keep = turnOff }), func(c *cluster) {
			c.bringUp().stop()
			isOff = false
			c.bringUpWith(site{options: options})
			if got := c.retrained("H2", 1); got != want {
				t.Errorf("%q: %v, want %v", options, got, want)
			}
		})
	}
}

func TestALinkThatCouldNotTrainIsNotForced(t *testing.T) {
	older := customize("H2", func(p *sim.Profile) { p.Ports[1].Speed, p.Ports[1].Widths = ib.EDR, ib.Width1x|ib.Width4x })
	simulate(t, pairAt(ib.HDR), older, func(c *cluster) {
		c.bringUpWith(site{options: "force_link_width 16\nforce_link_speed_ext 4"})
		got := fmt.Sprint(c.retrained("H2", 1), c.port("H2", 1).WidthActive, c.retrained("H3", 1), c.port("H3", 1).WidthActive)
		if want := "EDR 4x HDR 2x"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		c.wantSound()
	})
}

func TestTheDefaultSpeedsCostNoRequest(t *testing.T) {
	var counts []string
	for _, options := range []string{"force_link_speed 0\nforce_link_speed_ext 0\nfdr10 0", "force_link_speed 15\nforce_link_speed_ext 31\nfdr10 1"} {
		simulate(t, mellanoxPair(ib.FDR), sim.Options{}, func(c *cluster) {
			c.bringUpWith(site{options: options})
			counts = append(counts, fmt.Sprint(c.Stats().GetsByAttr, c.Stats().SetsByAttr))
		})
	}
	if counts[0] != counts[1] {
		t.Errorf("without: %s\nwith:    %s", counts[0], counts[1])
	}
}

func TestFDR10(t *testing.T) {
	simulate(t, mellanoxPair(ib.FDR10), sim.Options{}, func(c *cluster) {
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.SMP.Attr == mad.AttrExtPortInfo && strings.HasPrefix(e.Node, "H") {
				t.Errorf("%s is not known to have the attribute", e.Node)
			}
			return sim.Deliver
		})
		m := c.bringUpWith(site{options: "fdr10 0"})
		if n := c.Stats().GetsByAttr[mad.AttrExtPortInfo]; n != 0 {
			t.Errorf("%d Gets with fdr10 0", n)
		}
		for _, step := range []struct {
			options string
			want    ib.Speed
			sets    int
		}{{"fdr10 1", ib.FDR10, 0}, {"fdr10 2", ib.QDR, 4}, {"fdr10 0", ib.QDR, 4}, {"fdr10 255", ib.FDR10, 8}} {
			c.reload(m, site{options: step.options})
			got, view := c.retrained("A", 3), m.View()
			shown := view.Speed(view.FindPort(c.node("A").NodeInfo.NodeGUID, 3))
			if sets := c.Stats().SetsByAttr[mad.AttrExtPortInfo]; got != step.want || shown != got || sets != step.sets {
				t.Errorf("%s: %v, shown as %v, after %d Sets; want %+v", step.options, got, shown, sets, step)
			}
		}
		c.wantSound()
	})
}

func TestFDR10IsDisabledBeforeALinkFallsToIt(t *testing.T) {
	simulate(t, mellanoxPair(ib.FDR), sim.Options{}, func(c *cluster) {
		c.alter = func(answer *mad.SMP) {
			if answer.Attr == mad.AttrExtPortInfo {
				answer.Data[3], answer.Data[40] = 0x02, 0x5a
			}
		}
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if isSet(&e, "A", mad.AttrExtPortInfo) && (e.SMP.Data[3] != 1 || e.SMP.Data[40] != 0x5a) {
				t.Errorf("the Set echoes a command, or loses a field: %x", e.SMP.Data)
			}
			return sim.Deliver
		})
		c.bringUpWith(site{options: "fdr10 2\nforce_link_speed_ext 30"})
		if uplink, host := c.retrained("A", 3), c.retrained("H2", 1); uplink != ib.QDR || host != ib.FDR10 {
			t.Errorf("the uplink runs at %v, and the host that may not be asked at %v", uplink, host)
		}
	})
}

// enhancedA gives switch A an enhanced port 0.
var enhancedA = customize("A", func(p *sim.Profile) { p.EnhancedPort0 = true })

func TestLMCOnEnhancedPort0(t *testing.T) {
	for options, want := range map[string]ib.LMC{"lmc 2": 0, "lmc 2\nlmc_esp0 TRUE": 2} {
		simulate(t, pair, enhancedA, func(c *cluster) {
			c.bringUpWith(site{options: options}).wantNoWarning()
			c.wantSound()
			enhanced := c.port("A", 0)
			if enhanced.LMC != want || c.port("B", 0).LMC != 0 {
				t.Errorf("%q: the enhanced port has LMC %d, and the base one %d", options, enhanced.LMC, c.port("B", 0).LMC)
			}
			for offset := range ib.LID(want.Count()) {
				if got := c.receivers(c.SendDatagram("H3", 1, sim.Datagram{DLID: enhanced.LID + offset, PKey: ib.DefaultPKey})); got != "A" {
					t.Errorf("%q: LID %d of the switch leads to %q", options, offset, got)
				}
			}
		})
	}
}

func TestMulticastTopIsLeftOut(t *testing.T) {
	for _, test := range []struct {
		earlier, options string
		want             ib.LID
	}{
		{"use_mfttop FALSE", "use_mfttop FALSE", 0},
		{"use_mfttop FALSE", "use_mfttop TRUE", 0xc01f},
		{"use_mfttop TRUE", "use_mfttop FALSE", 0xc01f},
	} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			c.bringUpWith(site{options: test.earlier}).stop()
			m := c.bringUpWith(site{options: test.options})
			c.wantMulticast("H1", c.join(broadcastGID(ib.DefaultPKey), "H1", "H2"), "H2")
			if got := c.node("B").SwitchInfo.MulticastFDBTop; got != test.want {
				t.Errorf("%+v: the top is %#x", test, got)
			}
			c.wantIdleSweep(m)
			c.wantSound()
		})
	}
}

func TestWildcardsWriteTheSameMapsInFewerSets(t *testing.T) {
	const maps = "qos TRUE\nqos_sl2vl 0,1,2,3,4,5,6,15\nqos_sw0_sl2vl 0,2,2\n"
	bringUp := func(options string, takes, refuses bool) (tables [][]mad.SLToVL, sets int) {
		hardware := sim.Options{Customize: func(p *sim.Profile) {
			if p.EnhancedPort0, p.WildcardMaps = p.ID == "A", takes; p.ID == "H2" {
				p.Ports[1].VLCap = ib.VLs2
			}
		}}
		simulate(t, pair, hardware, func(c *cluster) {
			c.Intercept(func(e sim.Exchange) sim.Verdict {
				if refuses && e.SMP.Attr == mad.AttrSLToVL && e.SMP.Modifier&mad.SLToVLAllInputs != 0 {
					return sim.Refuse(mad.StatusInvalidField)
				}
				return sim.Deliver
			})
			m := c.bringUpWith(site{options: maps + options})
			m.wantNoWarning()
			c.wantIdleSweep(m)
			c.wantSound()
			for _, p := range slices.Concat(c.node("A").Ports, c.node("B").Ports) {
				tables = append(tables, p.SLToVL)
			}
			sets = c.Stats().SetsByAttr[mad.AttrSLToVL]
		})
		return tables, sets
	}
	want, plain := bringUp("", true, false)
	// Four hosts; A's four ports; B's four, and A's port 0, each with one more Set for input 0.
	const few, wildcards = 4 + 4 + 2*5, 9
	for _, test := range []struct {
		takes, refuses bool
		sets           int
	}{{true, false, few}, {false, false, plain}, {true, true, plain + wildcards}} {
		got, sets := bringUp("use_optimized_slvl TRUE", test.takes, test.refuses)
		if diff := cmp.Diff(want, got); diff != "" || sets != test.sets {
			t.Errorf("%+v: %d Sets\n%s", test, sets, diff)
		}
	}
}

func TestAWildcardIsGivenTheLongTimeout(t *testing.T) {
	for timeout, want := range map[int]time.Duration{1500: 1500 * time.Millisecond, 1: 200 * time.Millisecond} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			tries := map[mad.AttrID][]time.Time{}
			c.Intercept(func(e sim.Exchange) sim.Verdict {
				if isSet(&e, "B", mad.AttrSLToVL) && e.SMP.Modifier == mad.SLToVLAllInputs|1 || isSet(&e, "B", mad.AttrVLArbitration) && e.SMP.Modifier == 1<<16|1 {
					if tries[e.SMP.Attr] = append(tries[e.SMP.Attr], time.Now()); len(tries[e.SMP.Attr]) == 1 {
						return sim.DropReply
					}
				}
				return sim.Deliver
			})
			c.bringUpWith(site{options: fmt.Sprint("qos TRUE\nuse_optimized_slvl TRUE\nlong_transaction_timeout ", timeout)})
			for attr, want := range map[mad.AttrID]time.Duration{mad.AttrSLToVL: want, mad.AttrVLArbitration: 200 * time.Millisecond} {
				if at := tries[attr]; len(at) != 2 || at[1].Sub(at[0]) != want {
					t.Errorf("attribute %#x was tried at %v, want twice and %v apart", attr, at, want)
				}
			}
		})
	}
}

func TestRefusedMapsAreExcused(t *testing.T) {
	for _, suppress := range []bool{false, true} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			c.Intercept(func(e sim.Exchange) sim.Verdict {
				if isSet(&e, "B", mad.AttrSLToVL) && e.SMP.Modifier>>8 == 2 {
					return sim.Refuse(mad.StatusInvalidField)
				}
				return sim.Deliver
			})
			m := c.bringUpWith(site{options: fmt.Sprint("qos TRUE\nsuppress_sl2vl_mad_status_errors ", suppress)})
			warned, wentOn := len(m.lines(fault.ValueNotKept)) > 0, c.node("B").Ports[1].SLToVL[3][1] == 1
			if warned == suppress || !wentOn {
				t.Errorf("with %v: warned %v, and wrote the later maps %v", suppress, warned, wentOn)
			}
			c.wantIdleSweep(m)
		})
	}
}

func TestPKeyIndexesArePackedOnRequest(t *testing.T) {
	for options, want := range map[string][]ib.PKey{"": {0x7fff, 0, 0x8002}, "keep_pkey_indexes FALSE": {0x7fff, 0x8002}} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			m := c.bringUpWith(site{options: options, partitions: "a=1:ALL=full;\nb=2:ALL=full;"})
			c.reload(m, site{options: options, partitions: "b=2:ALL=full;"})
			if got := c.keys("H2"); !slices.Equal(got, want) {
				t.Errorf("%q: %v, want %v", options, got, want)
			}
			c.wantIdleSweep(m)
		})
	}
}
