package sm_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/policy/partition"
	"weft/internal/sm"
	"weft/internal/subnet"
	"weft/test/judge"
)

var modelSeeds = flag.Uint64("model-seeds", 24, "how many seeds the tests of the incremental model run")

// portFacts are what both the manager's model and the judge know of a port.
type portFacts struct {
	Peer string
	Info mad.PortInfo
	// LFT is on a switch's port 0, and has the exit for each LID in use.
	LFT map[ib.LID]ib.PortNum
}

func portName(node ib.GUID, port ib.PortNum) string { return fmt.Sprint(node, "/", port) }

func factsOfModel(f *fabric.Fabric, lids []ib.LID) map[string]portFacts {
	name := func(id fabric.PortID) string { return portName(f.NodeOf(id).Info.NodeGUID, f.Port(id).Num) }
	all := map[string]portFacts{}
	for id, p := range f.AllPorts() {
		if !f.OnSwitch(id) && !p.IsEnd {
			continue
		}
		facts := portFacts{Info: p.Info}
		if p.Peer != fabric.NoPort {
			facts.Peer = name(p.Peer)
		}
		if p.Num == 0 {
			facts.LFT = map[ib.LID]ib.PortNum{}
			for _, lid := range lids {
				facts.LFT[lid] = f.Switches[f.NodeOf(id).Switch].LFT.Lookup(lid)
			}
		}
		all[name(id)] = facts
	}
	return all
}

func factsOfDevices(f *judge.Fabric, lids []ib.LID) map[string]portFacts {
	all := map[string]portFacts{}
	for _, node := range f.Nodes {
		for _, p := range node.Ports {
			if p == nil {
				continue
			}
			facts := portFacts{Info: p.Info.Meaningful(p.Number)}
			if p.Peer != nil {
				facts.Peer = portName(p.Peer.Node.GUID, p.Peer.Number)
			}
			if p.Number == 0 {
				facts.LFT = map[ib.LID]ib.PortNum{}
				for _, lid := range lids {
					facts.LFT[lid] = node.Table[lid]
				}
			}
			all[portName(node.GUID, p.Number)] = facts
		}
	}
	return all
}

// readBetweenSweeps reads again if a rebalance was being written meanwhile.
func (c *cluster) readBetweenSweeps(m *manager) *judge.Fabric {
	for {
		view, devices := m.View(), c.read()
		if pass(100 * time.Millisecond); m.View() == view {
			return devices
		}
	}
}

// The manager follows traps by asking only the switches concerned. The judge discovers everything anew.
func TestTheModelEqualsARediscovery(t *testing.T) {
	isLong(t)
	// These are no state: one depends on the way that the question came, and the other is a command that a Set's answer repeats.
	noState := cmpopts.IgnoreFields(mad.PortInfo{}, "LocalPort", "ClientReregister")
	specs := []string{"fattree:2x4", "fattree:3x4", "torus:3x3x1,hosts=2", "fattree:2x8,cut=10"}
	for seed := range *modelSeeds {
		simulate(t, specs[seed%4], shuffled, func(c *cluster) {
			random, m := rand.New(rand.NewPCG(seed, 2)), c.bringUp()
			var events []string
			for range 8 {
				for range 1 + random.IntN(3) {
					events = append(events, c.recable(random))
					pass(time.Duration(random.IntN(2)*random.IntN(4000)) * time.Microsecond)
				}
				if random.IntN(3) == 0 {
					host := fmt.Sprint("H", 1+random.IntN(7))
					events = append(events, fmt.Sprint("degrade ", host, c.Degrade(host, 1, ib.Width1x, ib.SDR) == nil))
				}
				pass(45 * time.Second)
				devices := c.readBetweenSweeps(m)
				wantIndexesAsNew(c.t, m.View().Snapshot)
				var lids []ib.LID
				for _, p := range devices.Endpoints() {
					lids = append(lids, p.Info.LID)
				}
				if problems := devices.Problems(); len(problems) > 0 {
					c.t.Fatalf("seed %d, after %q: %v", seed, events, problems)
				}
				if diff := cmp.Diff(factsOfDevices(devices, lids), factsOfModel(m.View().Fabric, lids), noState, cmp.AllowUnexported(mad.PortInfo{})); diff != "" {
					c.t.Fatalf("seed %d, after %q (-devices +model):\n%s", seed, events, diff)
				}
			}
		})
	}
}

// wantIndexesAsNew fails unless a snapshot that has been brought up to date answers as one made afresh does.
func wantIndexesAsNew(t *testing.T, s *fabric.Snapshot) {
	t.Helper()
	fresh := fabric.NewSnapshot(s.Clone())
	if !slices.Equal(s.Ends, fresh.Ends) {
		t.Fatalf("the end ports are %v, want %v", s.Ends, fresh.Ends)
	}
	for id := range fabric.PortID(s.PortIDs()) {
		if guid, lid := s.Port(id).GUID, ib.LID(id); s.ByGUID(guid) != fresh.ByGUID(guid) || s.ByLID(lid) != fresh.ByLID(lid) {
			t.Fatalf("GUID %v or LID %d leads to another port", guid, lid)
		}
	}
	if got, want := slices.Collect(s.AllEndpoints), slices.Collect(fresh.AllEndpoints); !slices.Equal(got, want) || s.NumVPorts() != fresh.NumVPorts() {
		t.Fatalf("the endpoints are %v, want %v", got, want)
	}
	for e := range fresh.AllEndpoints {
		guid, lid := fresh.GUIDOf(e), fresh.LIDsOf(e).Base
		if s.EndpointByGUID(guid) != e || s.EndpointByLID(lid) != fresh.EndpointByLID(lid) || s.LIDsOf(e).Base != lid || !slices.Equal(s.KeysOf(e), fresh.KeysOf(e)) {
			t.Fatalf("%s has another address, or other keys", s.EndpointName(e))
		}
	}
	for _, a := range s.Ends {
		for _, b := range s.Ends {
			got, _ := s.RoundTrip(a, b, s.LIDs(a).Base, s.LIDs(b).Base)
			want, _ := fresh.RoundTrip(a, b, fresh.LIDs(a).Base, fresh.LIDs(b).Base)
			if got != want || !slices.Equal(s.Keys(a), fresh.Keys(a)) {
				t.Fatalf("%s to %s: %+v with %v, want %+v with %v", s.PortName(a), s.PortName(b), got, s.Keys(a), want, fresh.Keys(a))
			}
		}
	}
}

// textOf spells out the ports and tables of a View, to show that they never change.
func textOf(f *fabric.Fabric) string {
	text := fmt.Append(nil, f.Switches)
	for _, p := range f.AllPorts() {
		text = fmt.Append(text, p.Peer, p.Info.LID, p.Info.State, p.PKeys, p.UnsurePKeys(), p.FormerPKeys(), p.GUIDs())
	}
	return string(text)
}

// disturbHost does one random thing to a host or its partitions, and says what.
func (c *cluster) disturbHost(m *manager, random *rand.Rand) string {
	host := fmt.Sprint("H", 1+random.IntN(7))
	key, guid := ib.PKey(0x10+random.IntN(3)), c.guid(host)
	change := func(edit func(intent.State) (intent.State, error)) bool {
		return m.Revoke(c.t.Context(), edit, func(*subnet.View) error { return nil }) == nil
	}
	switch random.IntN(7) {
	case 0:
		return fmt.Sprint("pull ", host, c.Unlink(host, 1) == nil)
	case 1:
		return fmt.Sprint("replug ", host, c.Relink(host, 1) == nil)
	case 2:
		return fmt.Sprint("reboot ", host, c.Reboot(host) == nil)
	case 3:
		return fmt.Sprint("degrade ", host, c.Degrade(host, 1, ib.Width1x, ib.SDR) == nil)
	case 4:
		return fmt.Sprint("remove ", host, key, change(func(s intent.State) (intent.State, error) { return s.Remove(key, []ib.GUID{guid}), nil }))
	default:
		terms := intent.Member{Full: random.IntN(2) == 0, Isolated: random.IntN(4) == 0}
		return fmt.Sprint("add ", host, key, terms, change(func(s intent.State) (intent.State, error) {
			return s.Add(key, intent.Partition{Members: map[ib.GUID]intent.Member{guid: terms}})
		}))
	}
}

func alarmsOf(status *sm.Status) (alarms []string) {
	for _, alarm := range status.Alarms {
		// These tell of one sweep's writes, and end with the next.
		if alarm.Code != fault.LinkReset && alarm.Code != fault.ValueNotKept && alarm.Code != fault.UnhealthyLink {
			alarms = append(alarms, alarm.Text)
		}
	}
	slices.Sort(alarms)
	return alarms
}

// Small scopes must leave nothing for a full sweep to write, to find, or to tell.
func TestAFullSweepAddsNothingToSmallOnes(t *testing.T) {
	isLong(t)
	for seed := range *modelSeeds {
		simulate(t, []string{"fattree:2x4", "fattree:3x4"}[seed%2], shuffled, func(c *cluster) {
			random := rand.New(rand.NewPCG(seed, 3))
			m := c.bringUpWith(site{options: []string{"", "qos TRUE", "lmc 1", "routing_engine dfsssp", "m_key 7"}[seed%5], partitions: partition.Open})
			var events []string
			for range 4 {
				old := m.View().Fabric
				published := textOf(old)
				for range 10 {
					if events = append(events, c.disturbHost(m, random)); seed%3 == 0 && random.IntN(4) == 0 {
						events = append(events, c.recable(random))
					}
					pass(time.Duration(random.IntN(3)*random.IntN(40)) * time.Millisecond)
					wantIndexesAsNew(c.t, m.View().Snapshot)
				}
				// A rebalance is over by then.
				pass(4 * time.Minute)
				small, sets := m.Status(), c.Stats().Sets
				full, err := m.Sweep(c.t.Context(), false)
				c.must(err)
				if changes := full.View.Since(&small.View.View, nil); c.Stats().Sets != sets || len(changes) > 0 || !small.Up {
					c.t.Fatalf("seed %d, after %q: %d Sets, and %v", seed, events, c.Stats().Sets-sets, changes)
				}
				if textOf(old) != published {
					c.t.Fatalf("seed %d, after %q: a published View has changed", seed, events)
				}
				if diff := cmp.Diff(alarmsOf(full), alarmsOf(small)); diff != "" {
					c.t.Fatalf("seed %d, after %q (-full +small):\n%s", seed, events, diff)
				}
			}
		})
	}
}
