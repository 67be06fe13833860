package sm_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/sa"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/internal/subnet"
)

// In process, the simulator says nothing of a lost request. One timeout is twice repairTarget.

const repairTarget = 100 * time.Millisecond

var lossSeeds = flag.Uint64("loss-seeds", 12, "how many seeds each test of silent loss runs")

var lossShapes = []string{"fattree:2x8", "fattree:3x4", "torus:4x4x1,hosts=1", "fattree:3x6"}

// loss is one seed's fabric, with a manager that has been up for a while.
type loss struct {
	*cluster
	m      *manager
	random *rand.Rand
	// sources has the LID of a host on each switch with any, and targets that of every host.
	sources, targets []ib.LID
	story            string
}

// forEachLoss runs a scene for each seed, and logs the longest time that any returns.
func forEachLoss(t *testing.T, scene func(*loss) time.Duration) {
	t.Helper()
	forEachLossOn(t, lossShapes, func(*cluster) {}, scene)
}

func forEachLossOn(t *testing.T, shapes []string, prepare func(*cluster), scene func(*loss) time.Duration) {
	t.Helper()
	var longest time.Duration
	for seed := range *lossSeeds {
		options, shape := shuffled, shapes[seed%uint64(len(shapes))]
		options.Seed = seed
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			simulate(t, shape, options, func(c *cluster) {
				prepare(c)
				l := &loss{cluster: c, m: c.bringUp(), random: rand.New(rand.NewPCG(seed, 17)), story: shape}
				seen := map[string]bool{}
				for _, host := range c.hosts() {
					if leaf := c.node(host).Ports[1].Peer.Node; !seen[leaf] {
						seen[leaf], l.sources = true, append(l.sources, c.lid(host))
					}
					l.targets = append(l.targets, c.lid(host))
				}
				pass(2 * time.Second)
				longest = max(longest, scene(l))
			})
		})
	}
	t.Logf("at most %v", longest)
}

// cable is a cable between two switches.
type cable struct {
	node, peer string
	port       ib.PortNum
}

// pickCables chooses up to that many, without which and the spared switches the rest still hang together. None ends at a spared one.
func (l *loss) pickCables(count int, spared ...string) (picked []cable) {
	switches := slices.DeleteFunc(l.switches(), func(id string) bool { return slices.Contains(spared, id) })
	var left []cable
	for _, id := range switches {
		for num, p := range l.node(id).Ports {
			if id < p.Peer.Node && slices.Contains(switches, p.Peer.Node) {
				left = append(left, cable{id, p.Peer.Node, ib.PortNum(num)})
			}
		}
	}
	l.random.Shuffle(len(left), func(i, j int) { left[i], left[j] = left[j], left[i] })
	for _, candidate := range slices.Clone(left) {
		rest := slices.DeleteFunc(slices.Clone(left), func(t cable) bool { return t == candidate })
		reached := map[string]bool{switches[0]: true}
		for range switches {
			for _, t := range rest {
				if reached[t.node] || reached[t.peer] {
					reached[t.node], reached[t.peer] = true, true
				}
			}
		}
		if len(reached) == len(switches) && len(picked) < count {
			picked, left = append(picked, candidate), rest
		}
	}
	return picked
}

func (l *loss) pull(cables []cable) {
	l.story += fmt.Sprint(", pulled ", cables)
	for _, t := range cables {
		l.must(l.Unlink(t.node, t.port))
	}
}

func (l *loss) brokenRoute() error {
	for _, from := range l.sources {
		for _, to := range l.targets {
			if _, err := l.Trace(from, to); err != nil {
				return err
			}
		}
	}
	return nil
}

// wantRepair fails unless all routes work within repairTarget, and go on working. It returns how long that took.
func (l *loss) wantRepair() (took time.Duration) {
	l.t.Helper()
	var last error
	for began := time.Now(); time.Since(began) < 10*time.Second; {
		step := max(time.Millisecond, time.Since(began)/10)
		if err := l.brokenRoute(); err != nil {
			took, last = time.Since(began)+step, err
		}
		pass(step)
	}
	if took > repairTarget {
		l.t.Errorf("%s: routes were broken for %v: %v\n%s", l.story, took, last, l.m.logText())
	}
	if lines := l.m.lines(fault.UnsoundRoutes); len(lines) > 0 {
		l.t.Errorf("%s: %q", l.story, lines)
	}
	return took
}

func (l *loss) wantOrder() {
	l.t.Helper()
	if problems := l.read().Problems(); len(problems) > 0 || !l.m.isUp() {
		l.t.Errorf("%s: %v\n%s", l.story, problems, l.m.logText())
	}
}

func (l *loss) upTo(most time.Duration) time.Duration {
	return time.Duration(l.random.Int64N(int64(most)))
}

func TestCablesLostTogetherWaitForNoTimeout(t *testing.T) {
	isLong(t)
	forEachLoss(t, func(l *loss) time.Duration {
		defer l.wantOrder()
		l.pull(l.pickCables(2 + l.random.IntN(9)))
		return l.wantRepair()
	})
}

func TestCablesLostDuringARepairWaitForNoTimeout(t *testing.T) {
	isLong(t)
	forEachLoss(t, func(l *loss) time.Duration {
		defer l.wantOrder()
		for _, t := range l.pickCables(2 + l.random.IntN(9)) {
			pass(l.upTo(4 * time.Millisecond))
			l.pull([]cable{t})
		}
		return l.wantRepair()
	})
}

func TestCablesLostDuringASweepWaitForNoTimeout(t *testing.T) {
	isLong(t)
	forEachLoss(t, func(l *loss) time.Duration {
		defer l.wantOrder()
		l.m.RequestSweep()
		pass(l.upTo(10 * time.Millisecond))
		l.pull(l.pickCables(1 + l.random.IntN(3)))
		return l.wantRepair()
	})
}

func TestARepairOvertakesALongSweep(t *testing.T) {
	isLong(t)
	narrow := func(c *cluster) { c.config.Limits.InFlight = 1 }
	forEachLossOn(t, []string{"fattree:3x6", "torus:6x6x1,hosts=2"}, narrow, func(l *loss) time.Duration {
		defer l.wantOrder()
		l.m.RequestSweep()
		pass(l.upTo(20 * time.Millisecond))
		sweeps := len(l.m.sweeps())
		l.pull(l.pickCables(1))
		took := l.wantRepair()
		if sweep := l.m.sweeps()[sweeps]; sweep.Took < repairTarget {
			l.t.Errorf("the sweep took only %v", sweep.Took)
		}
		return took
	})
}

func TestACableLostBesideAHungAgentWaitsForNoTimeout(t *testing.T) {
	isLong(t)
	forEachLoss(t, func(l *loss) time.Duration {
		hung := l.hosts()[1+l.random.IntN(len(l.targets)-1)]
		l.silence(hung)
		l.m.RequestSweep()
		wait := l.upTo(4 * time.Second)
		l.story += fmt.Sprint(", ", hung, " hung for ", wait)
		pass(wait)
		var longest time.Duration
		for _, t := range l.pickCables(3) {
			l.pull([]cable{t})
			longest = max(longest, l.wantRepair())
		}
		return longest
	})
}

func TestACableLostAfterARebootWaitsForNoTimeout(t *testing.T) {
	isLong(t)
	forEachLoss(t, func(l *loss) time.Duration {
		defer l.wantOrder()
		switches := slices.DeleteFunc(l.switches(), func(id string) bool { return id == l.node("H0").Ports[1].Peer.Node })
		rebooted, wait := switches[l.random.IntN(len(switches))], l.upTo(20*time.Millisecond)
		l.story += fmt.Sprint(", ", rebooted, " rebooted ", wait, " before")
		cables := l.pickCables(1, rebooted)
		l.must(l.Reboot(rebooted))
		pass(wait)
		l.pull(cables)
		return l.wantRepair()
	})
}

func TestMulticastWritesGoRoundACableThatIsPulled(t *testing.T) {
	isLong(t)
	forEachLoss(t, func(l *loss) time.Duration {
		hosts := l.hosts()
		group := l.join(broadcastGID(ib.DefaultPKey), hosts[0])
		var pulled atomic.Bool
		skip := l.random.IntN(2)
		l.Intercept(func(e sim.Exchange) sim.Verdict {
			if !isSet(&e, e.Node, mad.AttrMulticastTable) || e.SMP.HopCount < 2 || pulled.Load() {
				return sim.Deliver
			}
			if skip--; skip >= 0 {
				return sim.Deliver
			}
			at := "H0"
			hop := 2 + l.random.IntN(int(e.SMP.HopCount)-1)
			for i := 1; i < hop; i++ {
				at = l.node(at).Ports[e.SMP.Path[i]].Peer.Node
			}
			l.pull([]cable{{node: at, port: e.SMP.Path[hop]}})
			pulled.Store(true)
			return sim.DropRequest
		})
		for _, host := range hosts[1:] {
			client := l.client(host)
			record := mad.MCMemberRecord{MGID: group.MGID, PortGID: l.gid(host), JoinState: mad.JoinFull}
			client.Timeout = 5 * time.Millisecond
			go func() {
				// A join may be lost with the cable too.
				for range 20 {
					if _, err := client.Do(mad.MethodSet, &record, mad.MemberJoin); err == nil {
						return
					}
				}
			}()
		}
		if pass(repairTarget); !pulled.Load() {
			l.t.Fatal("no cable was pulled")
		}
		l.wantMulticast(hosts[0], group, strings.Join(hosts[1:], " "))
		defer l.m.wantNoWarning()
		return l.wantRepair()
	})
}

// A switch that takes no writes cannot be repaired. A spine of two levels needs none, but for its own cables.
func TestACableLostBesideAHungSpineWaitsForNoTimeout(t *testing.T) {
	isLong(t)
	forEachLossOn(t, []string{"fattree:2x8", "fattree:2x6"}, func(*cluster) {}, func(l *loss) time.Duration {
		hung := fmt.Sprint("S", l.random.IntN(3))
		if l.silence(hung); l.random.IntN(2) == 0 {
			l.m.RequestSweep()
		}
		wait := l.upTo(4 * time.Second)
		l.story += fmt.Sprint(", ", hung, " hung for ", wait)
		pass(wait)
		var longest time.Duration
		for _, t := range l.pickCables(3, hung) {
			l.pull([]cable{t})
			longest = max(longest, l.wantRepair())
		}
		return longest
	})
}

func TestASpineLostDuringASweepWaitsForNoTimeout(t *testing.T) {
	forEachLossOn(t, []string{"fattree:2x8", "fattree:3x4"}, func(*cluster) {}, func(l *loss) time.Duration {
		defer l.wantOrder()
		spines := slices.DeleteFunc(l.switches(), func(id string) bool {
			return slices.Contains(l.hosts(), l.node(id).Ports[1].Peer.Node)
		})
		lost := spines[l.random.IntN(len(spines))]
		l.story += ", lost " + lost
		l.m.RequestSweep()
		pass(l.upTo(10 * time.Millisecond))
		l.must(l.Unlink(lost, 0))
		return l.wantRepair()
	})
}

// watchPaths lets time pass, and fails if the SA denies a path between two hosts, or has a view from which it would.
func (l *loss) watchPaths(client *satest.Client, d time.Duration) {
	l.t.Helper()
	var checked *sa.View
	for until := time.Now().Add(d); time.Now().Before(until); pass(100 * time.Microsecond) {
		view := l.m.View()
		if view == checked {
			continue
		}
		checked = view
		for _, from := range l.sources {
			for _, to := range l.targets {
				if view.ByLID(from) == fabric.NoPort || view.ByLID(to) == fabric.NoPort {
					l.t.Fatalf("%s: LID %d or %d is not in the view\n%s", l.story, from, to, l.m.logText())
				}
				if there, _ := view.RoundTrip(view.ByLID(from), view.ByLID(to), from, to); !there.Arrives {
					l.t.Fatalf("%s: the view has no route from LID %d to %d\n%s", l.story, from, to, l.m.logText())
				}
			}
		}
		query := mad.PathRecord{SLID: l.lid("H0"), DLID: l.targets[l.random.IntN(len(l.targets))]}
		if _, err := satest.Get(client, query, mad.PathSLID|mad.PathDLID); err != nil {
			l.t.Fatalf("%s: the path to LID %d: %v", l.story, query.DLID, err)
		}
	}
}

func TestNoHostIsDeniedWhileCablesArePulled(t *testing.T) {
	isLong(t)
	for name, reported := range map[string]bool{"silent loss": false, "reported loss": true} {
		t.Run(name, func(t *testing.T) {
			forEachLoss(t, func(l *loss) time.Duration {
				if port, ok := l.m.Port.(*sim.Attachment); ok {
					port.ReportUndelivered(reported)
				}
				client, cables := l.client("H0"), l.pickCables(8)
				for range 2 {
					for _, t := range cables {
						if l.random.IntN(2) == 0 {
							l.m.RequestSweep()
						}
						l.watchPaths(client, l.upTo(20*time.Millisecond))
						l.pull([]cable{t})
					}
					for _, t := range cables[:len(cables)/2] {
						l.watchPaths(client, l.upTo(20*time.Millisecond))
						l.must(l.Relink(t.node, t.port))
					}
					cables = cables[:len(cables)/2]
				}
				l.watchPaths(client, 2*time.Second)
				return 0
			})
		})
	}
}

// lastCableOfTraps is the cable by which a switch's traps reach the manager's switch, or the zero cable.
func (l *loss) lastCableOfTraps(id string) cable {
	hops, err := l.Trace(l.port(id, 0).LID, l.lid("H0"))
	if l.must(err); len(hops) < 2 {
		return cable{}
	}
	last := hops[len(hops)-2]
	return cable{last.From.Node, last.To.Node, last.From.Port}
}

func TestALossWhoseTrapsAreLostIsFoundByAsking(t *testing.T) {
	isLong(t)
	forEachLossOn(t, []string{"fattree:3x6", "torus:5x5x1,hosts=1"}, func(*cluster) {}, func(l *loss) time.Duration {
		defer l.wantOrder()
		for range 100 {
			hidden := l.pickCables(1)[0]
			hiding := l.lastCableOfTraps(hidden.node)
			if hiding == l.lastCableOfTraps(hidden.peer) && hiding.node != hidden.node && hiding.node != hidden.peer {
				l.pull([]cable{hiding, hidden})
				return l.wantRepair()
			}
		}
		l.t.Fatal("no cable hides another")
		return 0
	})
}

func TestADrainAfterAnUnreportedSwapGivesNoSwitchAnothersLFT(t *testing.T) {
	var deaf atomic.Bool
	forEachLossOn(t, []string{"fattree:2x8"}, func(c *cluster) {
		c.lose = func(p *mad.SMP) bool { return p.Method == mad.MethodTrap && deaf.Load() }
	}, func(l *loss) time.Duration {
		leaf := l.node("H0").Ports[1].Peer.Node
		a, b := l.node(leaf).Ports[5].Peer, l.node(leaf).Ports[6].Peer
		lids := map[string]int{}
		for _, id := range l.switches() {
			lids[id] = int(l.port(id, 0).LID)
		}
		l.Intercept(func(e sim.Exchange) sim.Verdict {
			if isSet(&e, e.Node, mad.AttrLinearTable) && e.SMP.Modifier == 0 {
				for id, lid := range lids {
					if id != e.Node && e.SMP.Data[lid] == 0 {
						l.t.Errorf("%s: %s got the LFT of %s", l.story, e.Node, id)
					}
				}
			}
			return sim.Deliver
		})
		deaf.Store(true)
		l.must(l.Unlink(leaf, 5))
		l.must(l.Unlink(leaf, 6))
		l.must(l.Link(leaf, 5, b.Node, b.Port))
		l.must(l.Link(leaf, 6, a.Node, a.Port))
		pass(100 * time.Millisecond)
		place := intent.Place{Node: l.node(l.node(leaf).Ports[7].Peer.Node).NodeInfo.NodeGUID}
		l.must(l.m.Change(l.t.Context(), func(s intent.State) (intent.State, error) { return s.Drain(place, intent.Drain{}) },
			func(v *subnet.View) error { return v.CheckRoutes(place) }))
		deaf.Store(false)
		pass(20 * time.Second)
		if err := l.brokenRoute(); err != nil {
			l.t.Error(l.story, err)
		}
		l.wantOrder()
		return 0
	})
}
