package sm_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/route/engine"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/test/judge"
)

// shuffled lets the writes of one wave overtake each other.
var shuffled = sim.Options{Seed: 1, Faults: sim.Faults{Delay: 10 * time.Microsecond, Jitter: 200 * time.Microsecond}}

func (c *cluster) switches() (ids []string) {
	for _, node := range c.Inspect() {
		if node.NodeInfo.Type == ib.Switch {
			ids = append(ids, node.ID)
		}
	}
	return ids
}

// watchWrites follows the tables after every single write. whole is the fabric with all its cables.
// No packet may loop, no credit loop may form, and no pair of hosts that is connected may be cut.
func (c *cluster) watchWrites(whole *judge.Fabric) {
	var connected map[[2]ib.LID]bool
	var cables int
	c.Intercept(func(e sim.Exchange) sim.Verdict {
		if e.SMP.Method != mad.MethodSet || e.SMP.Attr != mad.AttrLinearTable {
			return sim.Deliver
		}
		tables, live := map[*judge.Node][]ib.PortNum{}, map[*judge.Port]bool{}
		for _, node := range whole.Nodes {
			state := c.node(node.Description)
			tables[node] = state.LFT
			for _, p := range node.Ports {
				if p != nil && p.Peer != nil && state.Ports[p.Number].Info.State == ib.StateActive {
					live[p] = true
				}
			}
		}
		if len(live) != cables {
			connected, cables = nil, len(live)
		}
		for range 2 {
			now, fault := followAll(whole, tables, live)
			for pair := range connected {
				if !now[pair] {
					fault = fmt.Sprintf("LID %d is cut off from %d", pair[1], pair[0])
				}
			}
			if fault != "" && !c.t.Failed() {
				c.t.Errorf("at a write to %s: %s", e.Node, fault)
			}
			if table := tables[whole.Node(e.Node)]; int(e.SMP.Modifier)*mad.LinearBlockSize < len(table) {
				for i := range table[int(e.SMP.Modifier)*mad.LinearBlockSize:][:min(mad.LinearBlockSize, len(table)-int(e.SMP.Modifier)*mad.LinearBlockSize)] {
					table[int(e.SMP.Modifier)*mad.LinearBlockSize+i] = ib.PortNum(e.SMP.Data[i])
				}
			}
			if connected == nil {
				connected = now
			}
		}
		return sim.Deliver
	})
}

// followAll sends from every switch to every LID, and returns the pairs of hosts that are connected.
func followAll(f *judge.Fabric, tables map[*judge.Node][]ib.PortNum, live map[*judge.Port]bool) (connected map[[2]ib.LID]bool, fault string) {
	connected = map[[2]ib.LID]bool{}
	waits, ends := map[*judge.Port][]*judge.Port{}, f.Endpoints()
	for _, from := range ends {
		for _, to := range ends {
			at, last := from.Node, (*judge.Port)(nil)
			if from.Peer != nil {
				at = from.Peer.Node
			}
			for hops := 0; int(to.Info.LID) < len(tables[at]) && int(tables[at][to.Info.LID]) < len(at.Ports); hops++ {
				out := at.Ports[tables[at][to.Info.LID]]
				if !live[out] {
					break
				}
				if hops > len(tables) {
					return connected, fmt.Sprintf("LID %d loops through %v", to.Info.LID, out)
				}
				if last != nil && !slices.Contains(waits[last], out) {
					waits[last] = append(waits[last], out)
				}
				if at, last = out.Peer.Node, out; out.Peer == to && from.IsHost() && live[from] {
					connected[[2]ib.LID{from.Info.LID, to.Info.LID}] = true
				}
			}
		}
	}
	// A channel that waits for no other is in no cycle.
	for before := 0; before != len(waits); {
		before = len(waits)
		maps.DeleteFunc(waits, func(_ *judge.Port, next []*judge.Port) bool {
			return !slices.ContainsFunc(next, func(p *judge.Port) bool { return waits[p] != nil })
		})
	}
	if len(waits) > 0 {
		return connected, fmt.Sprint("a credit loop among ", slices.Collect(maps.Keys(waits)))
	}
	return connected, ""
}

func TestEveryWriteOfARepairAndAReturnIsSound(t *testing.T) {
	isLong(t)
	for _, spec := range []string{"fattree:2x4", "fattree:3x4", "torus:4x4x1,hosts=1", "random:14x3,hosts=1"} {
		simulate(t, spec, shuffled, func(c *cluster) {
			c.config.SweepInterval = 0
			m := c.bringUp()
			whole := c.read()
			own := whole.Nodes[1]
			for _, node := range whole.Nodes {
				if node.Table == nil {
					continue
				}
				// One cable, and then all of another switch than the manager's.
				for _, port := range []ib.PortNum{ib.PortNum(len(node.Ports) - 1), 0} {
					if port == 0 && node == own || node.Ports[port].Peer == nil && port != 0 {
						continue
					}
					for step, change := range []func(string, ib.PortNum) error{c.Unlink, c.Relink} {
						c.watchWrites(whole)
						c.must(change(node.Description, port))
						// Soon enough that the loss costs no full routing, and then long enough that it counts as no flap.
						pass(time.Second + time.Duration(step)*5*time.Minute)
						c.Intercept(nil)
						for _, problem := range c.read().Problems() {
							c.t.Fatalf("%s, %s[%d]: %s\n%s", spec, node.Description, port, problem, m.logText())
						}
					}
					if changed := judge.ChangedEntries(whole, c.read()); len(changed) > 0 || c.t.Failed() {
						c.t.Fatalf("%s, after the return of %s[%d]: %v\n%s", spec, node.Description, port, changed, m.logText())
					}
				}
			}
			m.wantNoWarning()
		})
	}
}

func TestAHigherTopLIDKeepsTheWaves(t *testing.T) {
	simulate(t, "torus:4x4x1,hosts=1", shuffled, func(c *cluster) {
		c.config.SweepInterval = 0
		c.must(c.Unlink("H9", 1))
		c.bringUp()
		c.must(c.Relink("H9", 1))
		pass(time.Second)
		whole := c.read()
		for _, id := range c.switches() {
			c.must(errors.Join(c.Unlink("H9", 1), c.Unlink(id, 3)))
			pass(time.Second)
			c.watchWrites(whole)
			c.must(errors.Join(c.Relink("H9", 1), c.Relink(id, 3)))
			pass(5 * time.Minute)
			c.Intercept(nil)
		}
	})
}

func TestALossIsRepairedWithoutATimeoutOrASweep(t *testing.T) {
	isLong(t)
	for _, loss := range []struct {
		node string
		port ib.PortNum
		// asked is the most devices that may be asked anything, besides the manager's own.
		asked int
	}{{"P0L0", 5, 4}, {"P0L0", 8, 4}, {"P2L1", 6, 4}, {"P7S3", 5, 4}, {"P2L1", 1, 1}, {"P2L1", 0, 4}} {
		simulate(t, "fattree:3x8", shuffled, func(c *cluster) {
			c.config.SweepInterval = 0
			m := c.bringUp()
			// Until a second sweep, any change makes the manager check the tables of the hosts nearby.
			m.RequestSweep()
			pass(100 * time.Millisecond)
			asked := map[string]bool{}
			c.Intercept(func(e sim.Exchange) sim.Verdict {
				if e.SMP.Method == mad.MethodGet && e.Node != "H0" {
					asked[e.Node] = true
				}
				return sim.Deliver
			})
			c.must(c.Unlink(loss.node, loss.port))
			pass(50 * time.Millisecond)
			// The search for lost traps follows. It may ask any switch, but only for its PortStateChange, once.
			searched := map[string]bool{}
			c.Intercept(func(e sim.Exchange) sim.Verdict {
				if e.Node != "H0" && (e.SMP.Method != mad.MethodGet || e.SMP.Attr != mad.AttrSwitchInfo || searched[e.Node]) {
					c.t.Errorf("%+v: after the repair, %s got method %v of attribute %v", loss, e.Node, e.SMP.Method, e.SMP.Attr)
				}
				searched[e.Node] = true
				return sim.Deliver
			})
			pass(time.Second)
			c.Intercept(nil)
			c.wantSound()
			if len(asked) > loss.asked || strings.Count(m.logText(), "routes=new") != 1 {
				c.t.Errorf("%+v: asked %v\n%s", loss, slices.Sorted(maps.Keys(asked)), m.logText())
			}
		})
	}
}

func TestEverySwitchCanDieWithoutATimeout(t *testing.T) {
	simulate(t, "fattree:3x4", shuffled, func(c *cluster) {
		m := c.bringUp()
		own := c.read().Nodes[1].Description
		for _, id := range slices.DeleteFunc(c.switches(), func(id string) bool { return id == own }) {
			c.must(c.Unlink(id, 0))
			pass(50 * time.Millisecond)
			if last := m.sweeps()[len(m.sweeps())-1]; len(c.read().Problems()) > 0 || !slices.ContainsFunc(m.sweeps()[len(m.sweeps())-2:], wasRepaired) {
				c.t.Fatalf("%s: %v %s\n%s", id, c.read().Problems(), last.Routes.Origin, m.logText())
			}
			c.must(c.Reboot(id))
			c.must(c.Relink(id, 0))
			pass(5 * time.Minute)
			c.wantSound()
		}
	})
}

func wasRepaired(r sm.Report) bool { return r.Routes.Origin == plan.Repaired && r.RepairedIn > 0 }

func TestAHostThatComesOrGoesMovesNoOtherRoute(t *testing.T) {
	simulate(t, "fattree:3x4", shuffled, func(c *cluster) {
		c.must(c.Unlink("H5", 1))
		c.bringUp()
		for _, step := range []struct {
			change func(string, ib.PortNum) error
			host   string
		}{{c.Relink, "H5"}, {c.Unlink, "H9"}, {c.Unlink, "H8"}, {c.Relink, "H9"}, {c.Relink, "H8"}} {
			before := c.read()
			c.must(step.change(step.host, 1))
			pass(time.Second)
			c.wantSound()
			for _, node := range c.read().Nodes {
				for _, end := range before.Endpoints() {
					if lid := end.Info.LID; node.Table != nil && end.Node.Description != step.host && node.Table[lid] != before.Node(node.Description).Table[lid] {
						c.t.Fatalf("%s moved the route from %s to %v", step.host, node.Description, end)
					}
				}
			}
		}
	})
}

func TestATakeoverKeepsPairsConnectedWhileTheOrderChanges(t *testing.T) {
	simulate(t, "torus:4x4x1,hosts=1", shuffled, func(c *cluster) {
		c.config.Policy.Routing = &engine.Options{Engines: []string{"minhop"}}
		c.bringUp().stop()
		hosts := c.hosts()
		c.config.Policy.Routing = &engine.Options{}
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.SMP.Attr == mad.AttrLinearTable && e.SMP.Method == mad.MethodSet {
				c.wantConnected(hosts...)
			}
			return sim.Deliver
		})
		writes := c.Stats().SetsByAttr[mad.AttrLinearTable]
		c.bringUp()
		c.Intercept(nil)
		if c.wantSound(); c.Stats().SetsByAttr[mad.AttrLinearTable] == writes {
			c.t.Error("no route changed")
		}
	})
}

func TestADeadSpineAgentStopsNoHostFromReturning(t *testing.T) {
	for _, spine := range []string{"S0", "S1"} {
		simulate(t, "fattree:2x4", shuffled, func(c *cluster) {
			c.bringUp()
			c.silence(spine)
			for _, change := range []func(string, ib.PortNum) error{c.Unlink, c.Relink} {
				for _, host := range []string{"H1", "H4", "H5"} {
					c.must(change(host, 1))
					pass(20 * time.Second)
				}
			}
			c.wantConnected("H0", "H1", "H2", "H4", "H5")
		})
	}
}

func TestALossThatLastsIsRebalancedOnlyIfThatGainsBandwidth(t *testing.T) {
	isLong(t)
	for spec, want := range map[string]plan.Origin{"torus:4x4x4,hosts=2": plan.New, "fattree:3x8": plan.Repaired} {
		simulate(t, spec, sim.Options{}, func(c *cluster) {
			c.config.SweepInterval = 0
			m := c.bringUp()
			last := func() plan.Origin { return m.sweeps()[len(m.sweeps())-1].Routes.Origin }
			for _, id := range c.switches()[20:24] {
				c.must(c.Unlink(id, 6))
			}
			if pass(time.Minute); last() != plan.Repaired {
				c.t.Errorf("%s: after a minute the routes are %s", spec, last())
			}
			if pass(10 * time.Minute); last() != want {
				c.t.Errorf("%s: in the end the routes are %s", spec, last())
			}
			c.wantSound()
		})
	}
}
