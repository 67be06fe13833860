package sm_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/sim"
	"weft/internal/smp/mkey"
	"weft/internal/transport"
	"weft/test/judge"
)

var chaosSeeds = flag.Uint64("seeds", 200, "how many seeds TestChaos runs; TestChaosOnATree runs a quarter")

// foundBugs are seeds that have failed, and always run.
var foundBugs = []uint64{304, 340, 576, 668, 1006, 1095, 1436, 1499, 2174, 2259, 2330, 3814, 3976, 4200, 5141, 5750, 6152, 6392, 6861, 6997, 7272, 7345, 7799, 7939, 8222, 9105, 9781}

// triangle has a way round each cable, and splits when a switch loses two.
const triangle = `
Ca 1 "H0"
[1] "A"[1]

Ca 1 "H1"
[1] "A"[2]

Ca 1 "H2"
[1] "B"[1]

Ca 1 "H3"
[1] "C"[1]

Switch 4 "A"
[1] "H0"[1]
[2] "H1"[1]
[3] "B"[3]
[4] "C"[3]

Switch 4 "B"
[1] "H2"[1]
[3] "A"[3]
[4] "C"[4]

Switch 4 "C"
[1] "H3"[1]
[3] "A"[4]
[4] "B"[4]
`

// uneven is five leaves on three spines, with a doubled cable and a missing one, so that routes have a real choice.
func uneven() string {
	var leaves, hosts strings.Builder
	spines := make([]string, 3)
	for i, leaf := range "ABCDE" {
		fmt.Fprintf(&leaves, "\nSwitch 6 \"%c\"\n", leaf)
		for j, host := range [][]int{{0, 1}, {2, 4}, {3, 5}, {6, 7}, {8}}[i] {
			fmt.Fprintf(&leaves, "[%d] \"H%d\"[1]\n", j+1, host)
			fmt.Fprintf(&hosts, "\nCa 1 \"H%d\"\n[1] \"%c\"[%d]\n", host, leaf, j+1)
		}
		for j, spine := range [][]int{{0, 1, 2, 0}, {0, 1, 2}, {0, 1, 2}, {0, 1, 2}, {1, 2}}[i] {
			port := 1 + strings.Count(spines[spine], "\n")
			fmt.Fprintf(&leaves, "[%d] \"S%d\"[%d]\n", j+3, spine, port)
			spines[spine] += fmt.Sprintf("[%d] \"%c\"[%d]\n", port, leaf, j+3)
		}
	}
	for i, ports := range spines {
		fmt.Fprintf(&leaves, "\nSwitch 6 \"S%d\"\n%s", i, ports)
	}
	return hosts.String() + leaves.String()
}

// tenancy is a partitions.conf, and who can talk to whom in its partition 0x10.
type tenancy struct{ members, pairs string }

var tenancies = []tenancy{
	{"<H1>=full, <H2>=full", "H1>H2 H2>H1"},
	{"<H0>=full, <H1>=limited, <H3>=limited", "H0>H1 H1>H0 H0>H3 H3>H0"},
	{"<H2>=full, <H3>=full", "H2>H3 H3>H2"},
}

// seat is a host that runs a manager, or did.
type seat struct {
	host     string
	priority uint8
	store    *memoryStore
	manager  *manager
	lives    []*manager
}

// chaos is one run. All its managers read the same files, and each has a store of its own.
type chaos struct {
	*cluster
	random  *rand.Rand
	seats   []*seat
	tenancy int
	// configs are by tenancy.
	configs  []config.Config
	key      ib.MKey
	level    uint8
	portKeys portKeys
	guests   chaosGuests
	events   []string
	changes  changes
}

func (c *chaos) configOf(s *seat) config.Config {
	files := c.configs[c.tenancy]
	files.Priority, files.Keys.Key, files.Keys.Level, files.Keys.PerPort = s.priority, c.key, c.level, c.portKeys.on
	if c.guests.random != nil {
		files.Virtual.Mode = config.EnableVPorts
	}
	return files
}

func (c *chaos) revive(s *seat) {
	if s.manager == nil {
		c.config, c.store = c.configOf(s), s.store
		s.manager = c.startOn(s.host, false)
		s.lives = append(s.lives, s.manager)
	}
}

func (s *seat) kill() {
	if s.manager != nil {
		s.manager.stop()
		s.manager = nil
	}
}

func (c *chaos) reloadAll() {
	for _, s := range c.seats {
		if s.manager != nil {
			s.manager.Reload(func() (config.Config, fault.List, error) { return c.configOf(s), nil, nil })
		}
	}
}

// allKnowTheKey is the rule of docs/security.md for managers with separate stores: one change ends before the next begins.
func (c *chaos) allKnowTheKey() bool {
	for _, node := range c.Inspect() {
		if slices.ContainsFunc(node.Ports, func(p sim.PortState) bool {
			return p.Info.MKey != 0 && p.Info.MKey != c.wantedLock(node.NodeInfo.PortGUID).Key
		}) {
			return false
		}
	}
	return !slices.ContainsFunc(c.seats, func(s *seat) bool {
		stored, _, _, _ := s.store.LoadKeys()
		return !slices.ContainsFunc(slices.Collect(maps.Values(stored)), func(held mkey.Held) bool { return held.Key == c.key })
	})
}

// strike does one random thing, and says what.
func (c *chaos) strike() string {
	nodes := c.Inspect()
	node, s := nodes[c.random.IntN(len(nodes))], c.seats[c.random.IntN(len(c.seats))]
	// Cabling fails if the cable is not as expected, which is as good as another choice.
	switch c.random.IntN(9) {
	case 0:
		port := ib.PortNum(1 + c.random.IntN(len(node.Ports)-1))
		_ = c.Unlink(node.ID, port)
		return fmt.Sprint("pull ", node.ID, port)
	case 1:
		_ = c.Relink(node.ID, 0)
		return "replug " + node.ID
	case 2:
		if i := slices.IndexFunc(c.seats, func(s *seat) bool { return s.host == node.ID }); i >= 0 {
			c.seats[i].kill()
		}
		c.must(c.Reboot(node.ID))
		return "reboot " + node.ID
	case 3:
		half := []string{"A", "B", "C"}[c.random.IntN(3)]
		for uplink := ib.PortNum(3); uplink <= 6; uplink++ {
			_ = c.Unlink(half, uplink)
		}
		return "split off " + half
	case 4:
		c.tenancy = c.random.IntN(len(tenancies))
		c.reloadAll()
		return fmt.Sprint("tenancy ", c.tenancy)
	case 5:
		if len(c.seats) > 1 && !c.allKnowTheKey() {
			return "nothing"
		}
		defer c.reloadAll()
		return c.changeKey()
	case 6:
		s.kill()
		return "kill " + s.host
	case 7:
		c.revive(s)
		return "start " + s.host
	default:
		faults := sim.Faults{Loss: c.random.Float64() / 10, Delay: 100 * time.Microsecond, Jitter: time.Duration(c.random.IntN(2000)) * time.Microsecond}
		c.SetFaults(faults)
		return fmt.Sprintf("%+v", faults)
	}
}

func (c *chaos) wantOrder() {
	port, err := c.Attach("H1", 0, transport.Client)
	c.must(err)
	defer port.Close()
	// A port with another key does not answer the judge at all.
	defer time.AfterFunc(time.Minute, func() { _ = port.Close() }).Stop()
	f, err := judge.Read(keyedPort{port, c.guid("H1"), c.links(), c.wantedLock})
	c.must(err)
	if problems := f.Problems(); len(problems) > 0 || len(f.Nodes) != len(c.Inspect()) || len(c.Unfinished()) > 0 {
		c.t.Fatalf("%d nodes were read: %v %v", len(f.Nodes), problems, c.Unfinished())
	}
	best := slices.MaxFunc(c.seats, func(a, b *seat) int { return int(a.priority) - int(b.priority) })
	for _, s := range c.seats {
		request, want := mad.NewDirectedSMP("", mad.MethodGet, mad.AttrSMInfo, 0), ib.SMStandby
		if request.MKey = c.wantedLock(c.guid(s.host)).Key; s == best {
			want = ib.SMMaster
		}
		if state := c.smInfo(s.host, transport.Directed(), request).State; state != want || s.manager.isUp() != (s == best) {
			c.t.Errorf("%s is %v, and calls the subnet up: %v", s.host, state, s.manager.isUp())
		}
	}
	stored, _, _, _ := best.store.LoadKeys()
	for _, p := range f.Endpoints() {
		if want := c.wantedLock(p.GUID); p.Info.MKey != want.Key || p.Info.MKeyProtection != want.Level || stored[p.GUID].Key != want.Key {
			c.t.Errorf("%v does not hold the key, or it is not stored", p)
		}
	}
	c.wantPairs(0x10, tenancies[c.tenancy].pairs)
}

func (c *chaos) run() {
	c.t.Cleanup(func() {
		if c.t.Failed() {
			c.t.Logf("level %d, per port %v, etcd %v: %q", c.level, c.portKeys.on, c.etcd != nil, c.events)
			for _, s := range c.seats {
				for _, m := range s.lives {
					c.t.Logf("%s, priority %d:\n%s", s.host, s.priority, m.logText())
				}
			}
		}
	})
	for _, s := range c.seats {
		c.revive(s)
	}
	for range 20 {
		// From the middle of a sweep to beyond the wait for a silent master.
		pause := []time.Duration{20 * time.Millisecond, 20 * time.Millisecond, 2 * time.Second, time.Minute}[c.random.IntN(4)]
		pause = time.Duration(c.random.Int64N(int64(pause)))
		before := time.Duration(c.changes.random.Int64N(int64(pause) + 1))
		if moved := c.moveGuest(); moved != "" {
			c.events = append(c.events, "["+moved+"]")
		}
		pass(before)
		if made := c.change(); made != "" {
			c.events = append(c.events, fmt.Sprintf("(+%v %s)", before.Round(time.Millisecond), made))
		}
		pass(pause - before)
		c.wantNoKeyBack()
		c.wantNoStrangersKey()
		c.events = append(c.events, fmt.Sprintf("+%v %s", pause.Round(time.Millisecond), c.strike()))
	}
	if c.SetFaults(sim.Faults{}); c.etcd != nil {
		c.etcd.isDown.Store(false)
	}
	for _, node := range c.Inspect() {
		_ = c.Relink(node.ID, 0)
	}
	for _, s := range c.seats {
		c.revive(s)
	}
	c.stopCopies()
	pass(3 * time.Minute)
	c.settleLostDisks()
	c.restartIfStopped()
	c.wantOrder()
	c.wantGuestsInOrder()
	c.wantPromisesKept()
}

// The seed decides the faults and their times. To repeat one: -run 'Chaos$/^17$' -seeds 18.
func TestChaos(t *testing.T) { runChaos(t, triangle, *chaosSeeds, foundBugs) }

func TestChaosOnATree(t *testing.T) { runChaos(t, uneven(), *chaosSeeds/4, nil) }

func runChaos(t *testing.T, topology string, seeds uint64, also []uint64) {
	var configs []config.Config
	simulate(t, topology, sim.Options{}, func(c *cluster) {
		for i, tenancy := range tenancies {
			files, _, err := c.loader(site{partitions: "Default=0x7fff: ALL=full;\ntenant=0x10: " + tenancy.members + ";" + moversPartition(i)})()
			c.must(err)
			configs = append(configs, files)
		}
	})
	for seed := range slices.Max(append(also, seeds)) + 1 {
		if seed >= seeds && !slices.Contains(also, seed) {
			continue
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			simulate(t, topology, sim.Options{Seed: seed, Faults: sim.Faults{Delay: 100 * time.Microsecond}}, func(cluster *cluster) {
				c := &chaos{cluster: cluster, random: rand.New(rand.NewPCG(seed, 0)), configs: configs, key: oldKey}
				c.changes = changes{random: rand.New(rand.NewPCG(seed, 1)), members: map[membership]*promise{}, drains: map[intent.Place]*promise{}}
				if c.changes.random.IntN(3) == 0 {
					c.etcd = &sharedStore{}
				}
				c.level = uint8(c.random.IntN(3))
				priorities := c.random.Perm(3)
				for i, host := range []string{"H0", "H2", "H3"}[:1+c.random.IntN(3)] {
					c.seats = append(c.seats, &seat{host: host, priority: uint8(priorities[i]), store: &memoryStore{}})
				}
				// The seeds that have found bugs keep their course.
				if seed%2 == 1 && !slices.Contains(also, seed) {
					c.allowPortKeys(seed)
				}
				if seed%4 >= 2 && !slices.Contains(also, seed) {
					c.allowGuests(seed)
				}
				c.run()
			})
		})
	}
}
