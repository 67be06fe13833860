package sm_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/test/judge"
)

// portFacts are what both the manager's model and the judge know of a port.
type portFacts struct {
	Peer string
	Info mad.PortInfo
	// LFT is on a switch's port 0, and has the exit for each LID in use.
	LFT map[ib.LID]ib.PortNum
}

func portName(node ib.GUID, port ib.PortNum) string { return fmt.Sprint(node, "/", port) }

func factsOfModel(f *fabric.Fabric, lids []ib.LID) map[string]portFacts {
	name := func(id fabric.PortID) string { return portName(f.NodeOf(id).Info.NodeGUID, f.Ports[id].Num) }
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
	// These are no state: one depends on the way that the question came, and the other is a command that a Set's answer repeats.
	noState := cmpopts.IgnoreFields(mad.PortInfo{}, "LocalPort", "ClientReregister")
	specs := []string{"fattree:2x4", "fattree:3x4", "torus:3x3x1,hosts=2", "fattree:2x8,cut=10"}
	for seed := range uint64(24) {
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
