package sm_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/smp/mkey"
)

func reboot(c *cluster, node string, _ ib.PortNum) error { return c.Reboot(node) }

// settingsOf is what the manager has set on each port with a link, but for the addresses and the MTU.
func (c *cluster) settingsOf() (settings []string) {
	for _, node := range c.Inspect() {
		for num, p := range node.Ports {
			if i := &p.Info; i.IsUp() {
				settings = append(settings, fmt.Sprint(node.ID, " ", num, ": ", i.State, mkey.SettingsOf(i), i.MasterSMSL, i.SubnetTimeout,
					i.HOQLife, i.VLStallCount, i.PhyErrorLimit, i.OverrunErrorLimit, i.EnforceInbound, i.EnforceOutbound, i.OperationalVLs))
			}
		}
	}
	return settings
}

func (c *cluster) portsBelow(mtu ib.MTU) (ports []string) {
	for _, node := range c.Inspect() {
		for num, p := range node.Ports {
			if num != 0 && p.Info.IsUp() && p.Info.NeighborMTU < mtu {
				ports = append(ports, fmt.Sprint(node.ID, " ", num))
			}
		}
	}
	return ports
}

// smallMTU makes an adapter's link be trained again at bring-up.
func smallMTU(p *sim.Profile) {
	for i := range p.Ports {
		p.Ports[i].NeighborMTU = ib.MTU2048
	}
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(some, s) })
}

// Each PortInfo Set of a bring-up is struck in a run of its own, which has to end as the one in which none is.
func TestNoFlapOrRebootIsTakenForARefusal(t *testing.T) {
	isLong(t)
	const locked = "m_key 7\nm_key_protection_level 2\n"
	for _, scene := range []struct {
		name, topology, options string
		hardware                func(*sim.Profile)
		// refused is a field that B does refuse.
		refused string
	}{
		{"links are trained again", pair, locked, smallMTU, ""},
		{"a field is refused", pair, locked, func(*sim.Profile) {}, "OverrunErrorLimit"},
		{"SLs follow the routes", ringOfFive, "routing_engine lash\nlash_start_vl 2", func(*sim.Profile) {}, ""},
	} {
		// run strikes the Set of that number, from 1, and reports whether there were so many.
		run := func(t *testing.T, strike upset, number int) (outcome []string, reached bool) {
			simulate(t, scene.topology, quickLinks(scene.hardware), func(c *cluster) {
				sets := 0
				struck := c.upsetSets(strike, func(*sim.Exchange) bool { sets++; return sets == number }, func(e *sim.Exchange) sim.Verdict {
					if changes, _ := c.portChanges(e); e.Node == "B" && slices.Contains(changes, scene.refused) {
						return sim.Refuse(mad.StatusInvalidField)
					}
					return sim.Deliver
				})
				m := c.bringUpWith(site{options: scene.options})
				pass(20 * time.Second)
				outcome, reached = c.settingsOf(), *struck > 0
				// A host that reboots while its link is being armed keeps its own MTU, and the log says so.
				if short := c.portsBelow(ib.MTU4096); short != nil && len(m.lines(fault.LinksWaiting)) == 0 {
					t.Errorf("Set %d leaves a small MTU on %q", number, short)
				}
				for _, line := range slices.Concat(m.lines(fault.ValueNotKept), m.lines(fault.KeyNotSet)) {
					if scene.refused == "" || !strings.Contains(line, "OverrunErrors") {
						t.Errorf("Set %d: %s", number, line)
					}
				}
			})
			return outcome, reached
		}
		for name, strike := range map[string]upset{"flap": flap, "reboot": reboot} {
			t.Run(scene.name+"/"+name, func(t *testing.T) {
				want, _ := run(t, strike, 0)
				for number := 1; ; number++ {
					got, reached := run(t, strike, number)
					if !reached {
						if number < len(want) {
							t.Errorf("only %d Sets for %d ports", number-1, len(want))
						}
						return
					}
					if !slices.Equal(got, want) {
						t.Errorf("Set %d leaves %q, want %q", number, without(got, want), without(want, got))
					}
				}
			})
		}
	}
}

// strikeOnce has strike meet a host's port at the first request that when picks.
func (c *cluster) strikeOnce(strike upset, host string, when func(*sim.Exchange) bool) {
	struck := false
	c.Intercept(func(e sim.Exchange) sim.Verdict {
		if !struck && when(&e) {
			struck = true
			if err := strike(c, host, 1); err != nil {
				c.t.Error(err)
			}
		}
		return sim.Deliver
	})
	c.t.Cleanup(func() {
		if !struck {
			c.t.Error("no request was struck")
		}
	})
}

func TestABounceThatCannotBeCheckedDeclinesNothing(t *testing.T) {
	simulate(t, pair, quickLinks(smallMTU), func(c *cluster) {
		c.strikeOnce(flap, "H0", func(e *sim.Exchange) bool {
			return e.Node == "H0" && e.SMP.Method == mad.MethodGet && c.node("H3").Ports[1].Bounces > 0
		})
		if lines := c.bringUp().lines(fault.ValueNotKept); len(lines) > 0 {
			t.Error(lines)
		}
		c.wantSound()
	})
}

func TestAHostThatRebootsDuringRoutingIsTrainedAgain(t *testing.T) {
	for _, options := range []string{"", "routing_engine lash\nlash_start_vl 2"} {
		simulate(t, ringOfFive, quickLinks(smallMTU), func(c *cluster) {
			c.strikeOnce(reboot, "H2", func(e *sim.Exchange) bool {
				// With VLs, the hosts' SLs are written between the routing and the LFTs.
				return isSet(e, e.Node, mad.AttrLinearTable) || isSet(e, e.Node, mad.AttrSLToVL)
			})
			c.bringUpWith(site{options: options})
			pass(time.Minute)
			if c.wantConnected("H0", "H2"); c.portsBelow(ib.MTU4096) != nil {
				t.Errorf("%q: a small MTU is left on %q", options, c.portsBelow(ib.MTU4096))
			}
		})
	}
}
