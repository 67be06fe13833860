package sm_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/config"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/route/audit"
	"weft/internal/sa"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/transport"
	"weft/internal/watch"
)

// watcher is a manager that only observes, and every method that it has sent.
type watcher struct {
	*manager
	backend *operate.Backend
	port    *tallyingPort
}

type tallyingPort struct {
	transport.Port
	mu      sync.Mutex
	methods map[mad.Method]int
	attrs   map[mad.AttrID]int
}

func (p *tallyingPort) Send(packet transport.Packet) error {
	var h mad.Header
	_ = mad.Decode(&h, packet.MAD)
	p.mu.Lock()
	p.methods[h.Method]++
	p.attrs[h.Attr]++
	p.mu.Unlock()
	return p.Port.Send(packet)
}

// take gives the requests since the last call.
func (p *tallyingPort) take() (attrs map[mad.AttrID]int, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	attrs, p.attrs = p.attrs, map[mad.AttrID]int{}
	for _, count := range attrs {
		total += count
	}
	return attrs, total
}

// watch fails the test if the watcher ever sends anything but a Get.
func (c *cluster) watch(node string, cfg config.Config, rules watch.Rules) *watcher {
	c.t.Helper()
	attached, err := c.Attach(node, 0, transport.Client)
	c.must(err)
	return c.watchThrough(attached, cfg, rules)
}

func (c *cluster) watchThrough(attached transport.Port, cfg config.Config, rules watch.Rules) *watcher {
	c.t.Helper()
	w := &watcher{manager: &manager{t: c.t}, port: &tallyingPort{Port: attached, methods: map[mad.Method]int{}, attrs: map[mad.AttrID]int{}}}
	cfg.Perf.On = true
	w.Manager = sm.New(sm.Options{Port: w.port, Config: cfg, Watching: true, Observing: &rules, Log: slog.New(slog.NewTextHandler(&w.log, nil))})
	w.backend = operate.New(operate.Options{Manager: w.Manager})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = w.Run(ctx) })
	c.t.Cleanup(func() {
		cancel()
		if running.Wait(); len(w.port.methods) != 1 || w.port.methods[mad.MethodGet] == 0 {
			c.t.Errorf("the watcher has sent the methods %v", w.port.methods)
		}
	})
	pass(10 * time.Second)
	return w
}

func (c *cluster) watchPlainly(node string) *watcher {
	return c.watch(node, config.Default(), watch.Rules{Budget: watch.DefaultBudget})
}

func (w *watcher) alarms() (codes []string) {
	for _, alarm := range w.backend.Status().Alarms {
		codes = append(codes, alarm.Code)
	}
	return codes
}

func (w *watcher) wantAlarms(codes ...fault.Code) {
	w.t.Helper()
	if got := w.alarms(); fmt.Sprint(got) != fmt.Sprint(codes) {
		w.t.Errorf("the alarms are %v, want %v:\n%s", got, codes, w.logText())
	}
}

// viewDifference compares what two views have of links, addresses, keys and routes.
func viewDifference(got, want *sa.View) string {
	if got == nil || got.NumNodes() != want.NumNodes() {
		return "they have different nodes"
	}
	for id, p := range want.AllPorts() {
		name := want.NameOf(id)
		other := got.FindPort(name.Node, name.Port)
		if other == fabric.NoPort {
			return want.PortName(id) + " is missing"
		}
		q := got.Port(other)
		gotPeer, _ := got.PeerOf(name)
		wantPeer, _ := want.PeerOf(name)
		switch {
		case gotPeer != wantPeer || p.Num != 0 && q.Info.State != p.Info.State:
			return want.PortName(id) + " has another link"
		case p.IsEnd && (q.Info.LID != p.Info.LID || !slices.Equal(got.Keys(other), want.Keys(id))):
			return want.PortName(id) + " has another LID or other keys"
		case p.IsEnd && p.Num == 0 && !slices.Equal(got.Switches[got.NodeOf(other).Switch].LFT.Entries, want.Switches[want.NodeOf(id).Switch].LFT.Entries):
			return want.PortName(id) + " has other routes"
		}
	}
	return ""
}

func withoutStateTable(p *sim.Profile) { p.CapMask2 &^= mad.Cap2PortStates }

func TestAWatcherFollowsWhateverHappens(t *testing.T) {
	isLong(t)
	t.Parallel()
	for seed := range uint64(12) {
		options := sim.Options{Seed: seed, SilentLoss: true}
		if seed%2 == 1 {
			options.Customize = withoutStateTable
		}
		simulate(t, []string{"fattree:2x8", "fattree:3x4", "torus:3x3x1"}[seed%3], options, func(c *cluster) {
			m, random := c.bringUp(), rand.New(rand.NewPCG(seed, 1))
			w, nodes := c.watchPlainly("H3"), c.Inspect()
			var pulled []func() error
			for step := range 8 {
				node := nodes[random.IntN(len(nodes))]
				port := ib.PortNum(1 + random.IntN(len(node.Ports)-1))
				switch kind := random.IntN(4); {
				case kind == 0 && len(pulled) > 0:
					_ = pulled[0]()
					pulled = pulled[1:]
				case kind == 1:
					c.must(c.Reboot(node.ID))
				case c.Unlink(node.ID, port) == nil:
					pulled = append(pulled, func() error { return c.Relink(node.ID, port) })
				}
				pass(40 * time.Second)
				master := m.View()
				if master == nil || master.ByLID(c.lid("H3")) == fabric.NoPort || c.port("H3", 1).State != ib.StateActive {
					continue
				}
				isPulled := func(code string) bool {
					return len(pulled) > 0 && (code == string(fault.MissingCable) || code == string(fault.MissingSwitch))
				}
				others := slices.ContainsFunc(w.backend.Status().Alarms, func(a api.Alarm) bool { return !isPulled(a.Code) })
				if difference := viewDifference(w.Seen(), master); difference != "" || !w.Status().Up || others {
					c.t.Fatalf("seed %d, step %d: %s; up %v, alarms %v\n%s", seed, step, difference, w.Status().Up, w.alarms(), w.logText())
				}
			}
		})
	}
}

func TestAWatcherSeesEachPulledCableWithinFiveSeconds(t *testing.T) {
	isLong(t)
	t.Parallel()
	for _, customize := range []func(*sim.Profile){nil, withoutStateTable} {
		simulate(t, "fattree:3x12", sim.Options{SilentLoss: true, Customize: customize}, func(c *cluster) {
			c.bringUp()
			w := c.watchPlainly("H0")
			// Nearly every request goes over the first of these.
			for _, cable := range []struct {
				node string
				port ib.PortNum
			}{{"P0L0", 7}, {"P6L4", 12}, {"P11L5", 2}} {
				before := w.backend.Status().Links
				c.must(c.Unlink(cable.node, cable.port))
				pass(5 * time.Second)
				if down, err := w.backend.Links(api.LinkFilter{Node: fmt.Sprint(cable.node, ":", cable.port), Down: true}); len(down) != 1 || w.backend.Status().Links != before-1 {
					c.t.Fatalf("%v is not seen: %v, %v", cable, down, err)
				}
			}
		})
	}
}

func TestAWatcherKeepsToItsBudget(t *testing.T) {
	t.Parallel()
	simulate(t, "fattree:2x16", sim.Options{}, func(c *cluster) {
		c.bringUp()
		const budget = 200
		w := c.watch("H1", config.Default(), watch.Rules{Budget: budget})
		w.port.take()
		for range 60 {
			pass(time.Second)
			if _, sent := w.port.take(); sent > budget+budget/50+1 {
				c.t.Fatalf("%d requests in a second", sent)
			}
		}
		if !w.Status().Up {
			c.t.Errorf("it has not finished:\n%s", w.logText())
		}
	})
}

func TestAWatcherPollsByTheStateTableUnlessThatMisleads(t *testing.T) {
	t.Parallel()
	simulate(t, "fattree:2x8", sim.Options{}, func(c *cluster) {
		c.bringUp()
		w := c.watchPlainly("H1")
		w.port.take()
		pass(2 * time.Second)
		if sent, _ := w.port.take(); sent[mad.AttrPortStates] != 2*12 || sent[mad.AttrPortInfo] != 2 {
			c.t.Errorf("two polls of 12 switches have sent %v", sent)
		}
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.SMP.Attr == mad.AttrPortStates {
				return sim.Refuse(mad.StatusUnsupportedAttribute)
			}
			return sim.Deliver
		})
		pass(time.Minute)
		c.must(c.Unlink("L5", 6))
		if pass(5 * time.Second); w.backend.Status().Links != 63 {
			c.t.Errorf("it has %d links", w.backend.Status().Links)
		}
	})
}

func TestAWatcherAuditsWhatTheSwitchesHold(t *testing.T) {
	t.Parallel()
	simulate(t, "fattree:2x8", sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		w := c.watchPlainly("H1")
		want := audit.Score(m.View().Routes.Graph, m.View().Routes.Tables)
		if got := w.backend.Status().Audit; got == nil || *got != (api.Audit{CreditLoop: "none", Bandwidth: want.Bandwidth, Load: want.Load, Hops: want.Hops}) {
			c.t.Fatalf("the audit is %+v, and the master's scores %+v", got, want)
		}
		m.stop()
		c.must(c.Unlink("L2", 5))
		pass(15 * time.Second)
		lost := 0
		for from := range 32 {
			for to := range 32 {
				if _, err := c.Trace(c.lid(fmt.Sprint("H", from)), c.lid(fmt.Sprint("H", to))); err != nil {
					lost++
					if path, err := w.backend.Path(fmt.Sprint("H", from), fmt.Sprint("H", to), 0); err != nil || path.Reachable {
						c.t.Fatalf("H%d to H%d: %+v, %v", from, to, path, err)
					}
				}
			}
		}
		if got := w.backend.Status(); lost == 0 || got.Audit.LostPaths != lost || got.Up {
			c.t.Errorf("%d paths are lost, and the status is %+v", lost, got.Audit)
		}
		if got := w.alarms(); !slices.Contains(got, "unreachable") || !slices.Contains(got, "no-master") {
			c.t.Errorf("the alarms are %v", got)
		}
		c.bringUp()
		pass(5 * time.Second)
		w.wantAlarms(fault.MissingCable)
	})
}

func TestAWatchersPathIsTheRouteOfTheMoment(t *testing.T) {
	t.Parallel()
	simulate(t, "fattree:2x8", sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		w := c.watchPlainly("H1")
		before, err := w.backend.Path("H4", "H30", 0)
		c.must(err)
		_, err = operate.New(operate.Options{Manager: m.Manager}).Drain(c.t.Context(), before.Hops[1].B.Name, "")
		c.must(err)
		after, err := w.backend.Path("H4", "H30", 0)
		c.must(err)
		hops, err := c.Trace(c.lid("H4"), c.lid("H30"))
		c.must(err)
		if after.Hops[1].B == before.Hops[1].B || !slices.ContainsFunc(hops, func(h sim.Hop) bool { return h.To.Node == after.Hops[1].B.Name }) ||
			after.Terms.SLRule != "as the master's SA gives it" {
			c.t.Errorf("the path is %+v with %+v, and packets take %v", after.Hops, after.Terms, hops)
		}
	})
}

func TestAWatcherFollowsEveryPortOfAGroup(t *testing.T) {
	t.Parallel()
	simulate(t, "fattree:2x8", sim.Options{}, func(c *cluster) {
		c.bringUp().stop()
		_, err := c.TurnAdaptiveOn(sim.Adaptive{GarbageLFT: true})
		c.must(err)
		w := c.watchPlainly("H1")
		if got := w.backend.Status().Audit; got == nil || got.AdaptiveSwitches != 12 || got.LostPaths != 0 || got.CreditLoop != "none" || got.Bandwidth < 0.99 {
			c.t.Fatalf("the audit is %+v", got)
		}
		if path, err := w.backend.Path("H4", "H30", 0); err != nil || len(path.Hops) != 4 || len(path.Hops[1].Group) != 3 {
			c.t.Errorf("the path is %+v, %v", path, err)
		}
		// L2 goes round its own lost link. The others still send a part of their packets for it to S0.
		c.must(c.Unlink("L2", 5))
		pass(10 * time.Second)
		lost := 0
		for from := range 32 {
			for to := range 32 {
				if _, err := c.TraceAll(c.lid(fmt.Sprint("H", from)), c.lid(fmt.Sprint("H", to))); err != nil {
					lost++
				}
			}
		}
		if got := w.backend.Status().Audit; lost == 0 || got.LostPaths != lost {
			c.t.Errorf("%d paths can lose packets, and the audit is %+v", lost, got)
		}
	})
}

func TestAWatcherTellsALoopFromRoutesThatKeepApartOnVLs(t *testing.T) {
	t.Parallel()
	for engine, want := range map[string]string{"minhop": "found", "dfsssp": "unsure", "auto": "none"} {
		simulate(t, "torus:5x5x1", sim.Options{}, func(c *cluster) {
			c.bringUpWith(site{options: "qos TRUE\nrouting_engine " + engine, partitions: "Default=0x7fff: ALL=full;"})
			w := c.watchPlainly("H1")
			if got := w.backend.Status().Audit; got == nil || got.CreditLoop != want || slices.Contains(w.alarms(), "credit-loop") != (want == "found") {
				c.t.Errorf("%s: the audit is %+v, and the alarms %v", engine, got, w.alarms())
			}
		})
	}
}

func TestAWatcherUsesTheKeysThatItIsGivenAndSaysWhatItCannotSee(t *testing.T) {
	t.Parallel()
	const key = 0x1122334455667788
	simulate(t, "fattree:2x4", sim.Options{SilentLoss: true}, func(c *cluster) {
		c.config.Keys.Key, c.config.Keys.Level = key, 2
		m := c.bringUp()
		blind := c.watchPlainly("H1")
		blind.wantAlarms(fault.LockedPort)
		if _, err := blind.backend.Nodes(""); err == nil || !strings.Contains(err.Error(), "--guid2mkey") {
			c.t.Errorf("without a key, a question gets %v", err)
		}
		blind.port.take()
		pass(time.Hour)
		if _, sent := blind.port.take(); sent > 100 {
			c.t.Errorf("without a key it has tried %d times in an hour", sent)
		}
		file := filepath.Join(c.t.TempDir(), "keys")
		c.must(os.WriteFile(file, fmt.Appendf(nil, "%v %#x\n", m.View().Port(m.View().Local).GUID, key), 0o600))
		for _, w := range []*watcher{c.watch("H2", c.config, watch.Rules{}), c.watch("H3", config.Default(), watch.Rules{KeyFiles: []string{file}})} {
			if difference := viewDifference(w.Seen(), m.View()); difference != "" || strings.Contains(w.logText(), "1122334455667788") {
				c.t.Errorf("%s\n%s", difference, w.logText())
			}
		}
	})
	// A manager tells a hidden key from none by a Set.
	simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
		c.config.Keys.Key, c.config.Keys.Level = key, 1
		m := c.bringUp()
		if difference := viewDifference(c.watchPlainly("H1").Seen(), m.View()); difference != "" {
			c.t.Error(difference)
		}
	})
}

func TestAWatcherClearsNothing(t *testing.T) {
	t.Parallel()
	simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
		c.bringUp().stop()
		_, err := c.SetCounter("L1", 1, "PortCounters", "SymbolErrorCounter", 65000)
		c.must(err)
		c.must(c.Unlink("L3", 1))
		w := c.watchPlainly("H1")
		c.must(w.backend.ReadCounters(c.t.Context(), "", false))
		if counters, err := w.backend.Counters("L1:1"); err != nil || len(counters) != 1 || counters[0].Errors != 65000 || !c.node("L3").SwitchInfo.PortStateChange {
			c.t.Errorf("the counters are %+v, %v", counters, err)
		}
	})
}

func TestAStandbyShowsTheFabricUntilItTakesOver(t *testing.T) {
	t.Parallel()
	simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
		c.config.Priority = 5
		master := c.bringUp()
		c.config.Priority, c.store, c.observing = 1, &memoryStore{}, &watch.Rules{Budget: watch.DefaultBudget}
		var backend *operate.Backend
		c.beforeRun = func(m *sm.Manager) { backend = operate.New(operate.Options{Manager: m}) }
		standby := c.startOn("H5", false)
		pass(10 * time.Second)
		c.must(c.Unlink("L1", 3))
		pass(10 * time.Second)
		down, err := backend.Links(api.LinkFilter{Down: true})
		if difference := viewDifference(standby.Seen(), master.View()); difference != "" || len(down) != 1 || err != nil || standby.View() != nil {
			c.t.Fatalf("%s; down: %v, %v", difference, down, err)
		}
		if _, err := backend.Drain(c.t.Context(), "S0", ""); err == nil || !strings.Contains(err.Error(), "the master is on H0") {
			c.t.Errorf("a change gets %v", err)
		}
		master.stop()
		pass(30 * time.Second)
		spent := standby.Observed()
		pass(30 * time.Second)
		if down, _ := backend.Links(api.LinkFilter{Down: true}); standby.Seen().Observed != nil || standby.Observed() != spent || len(down) != 1 {
			c.t.Errorf("as master it has observed with %d more Gets, and has %v down", standby.Observed()-spent, down)
		}
		c.wantSound()
	})
}

func TestAWatcherBlamesNoRouteForCablesSwappedBetweenItsPolls(t *testing.T) {
	t.Parallel()
	simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		w := c.watchPlainly("H1")
		// The sampling of tables then comes before the next look at everything.
		_, err := w.Look(c.t.Context())
		c.must(err)
		pass(100 * time.Millisecond)
		c.must(errors.Join(c.Unlink("H2", 1), c.Unlink("H7", 1), c.Link("H2", 1, "L3", 2), c.Link("H7", 1, "L1", 1)))
		pass(14 * time.Second)
		if difference := viewDifference(w.Seen(), m.View()); difference != "" {
			c.t.Error(difference)
		}
		w.wantNoWarning()
	})
}

// ibsim hands a request that it does not know to the manager on that port, and that ends OpenSM.
func TestAWatcherAsksAManagersPortOnlyWhatOthersHaveAnswered(t *testing.T) {
	t.Parallel()
	for _, othersAnswer := range []bool{false, true} {
		simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
			c.MakeNVIDIA()
			master := c.bringUp().View()
			own := master.Port(master.Local).Info.LID
			attached, err := c.Attach("H3", 0, transport.Client)
			c.must(err)
			var asked sync.Map
			w := c.watchThrough(droppingPort{attached, func(h *mad.Header, to ib.LID) bool {
				isRare := h.Class == mad.ClassVendor || h.Class == mad.ClassPerformance && h.Attr == mad.AttrPortExtendedSpeedsCounters
				if isRare && to == own {
					asked.Store(h.Class, true)
				}
				return isRare && !othersAnswer
			}}, config.Default(), watch.Rules{})
			_, err = w.backend.Inventory(c.t.Context(), api.InventoryFilter{Node: "H0"})
			c.must(err)
			for _, class := range []mad.Class{mad.ClassPerformance, mad.ClassVendor} {
				if _, was := asked.Load(class); was != othersAnswer {
					c.t.Errorf("others answer: %v, and the master's port was asked in class %v: %v", othersAnswer, class, was)
				}
			}
		})
	}
}

type droppingPort struct {
	transport.Port
	drops func(h *mad.Header, to ib.LID) bool
}

func (p droppingPort) Send(packet transport.Packet) error {
	var h mad.Header
	if mad.Decode(&h, packet.MAD) == nil && p.drops(&h, packet.Peer.LID) {
		return nil
	}
	return p.Port.Send(packet)
}

func TestAKeyFileThatCannotBeReadMattersOnlyWhereAKeyIsNeeded(t *testing.T) {
	t.Parallel()
	for _, isLocked := range []bool{false, true} {
		simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
			if isLocked {
				c.config.Keys.Key, c.config.Keys.Level = 7, 2
			}
			c.bringUp()
			folder := c.t.TempDir()
			w := c.watch("H1", config.Default(), watch.Rules{KeyFiles: []string{folder}})
			if _, err := w.backend.Nodes(""); !isLocked {
				w.wantAlarms()
			} else if text := fmt.Sprint(err); !strings.Contains(text, folder) || !strings.Contains(text, "(no answer)") {
				c.t.Errorf("a question gets %v", err)
			}
		})
	}
}
