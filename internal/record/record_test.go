package record_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"weft/internal/config"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/record"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/smp/mkey"
	"weft/internal/snapshot"
	"weft/internal/topofile"
	"weft/internal/topofile/shape"
	"weft/internal/transport"
	"weft/test/expect"
)

func generate(t testing.TB, spec string) *topofile.Topology {
	topology, err := shape.Generate(spec)
	expect.NoError(t, err)
	return topology
}

func build(t testing.TB, topology *topofile.Topology) *sim.Network {
	network, err := sim.New(topology, sim.Options{})
	expect.NoError(t, err)
	t.Cleanup(network.Close)
	return network
}

func newManager(t testing.TB, network *sim.Network, node, options string, once bool) *sm.Manager {
	cfg := config.Default()
	expect.NoError(t, cfg.Set(options))
	port, err := network.Attach(node, 0, transport.Manager)
	expect.NoError(t, err)
	return sm.New(sm.Options{Port: port, Config: cfg, Log: slog.New(slog.DiscardHandler), Once: once})
}

func bringUp(t testing.TB, network *sim.Network, options string) {
	expect.NoError(t, newManager(t, network, "", options, true).Run(t.Context()))
}

func take(t testing.TB, network *sim.Network, key ib.MKey) *snapshot.Snapshot {
	port, err := network.Attach("", 0, transport.Client)
	expect.NoError(t, err)
	port.ReportUndelivered(true)
	sets := network.Stats().Sets
	s, err := record.Through(t.Context(), port, config.Default().Limits, mkey.NewRing(func() mkey.Options { return mkey.Options{Settings: mkey.Settings{Key: key}, Lookup: true} }, nil, nil))
	expect.NoError(t, err)
	if network.Stats().Sets != sets {
		t.Error("taking a snapshot has sent a Set")
	}
	return s
}

// textOf is the file, unpacked.
func textOf(t testing.TB, s *snapshot.Snapshot) string {
	var packed bytes.Buffer
	expect.NoError(t, s.Write(&packed))
	r, err := gzip.NewReader(&packed)
	expect.NoError(t, err)
	text, err := io.ReadAll(r)
	expect.NoError(t, err)
	return string(text)
}

func restore(t testing.TB, text string) *sim.Network {
	s, err := snapshot.Read("test", strings.NewReader(text))
	expect.NoError(t, err)
	network, err := sim.Restore(s, sim.Options{}, sim.Restoring{Managers: true})
	expect.NoError(t, err)
	t.Cleanup(network.Close)
	return network
}

const qos = "qos TRUE\nqos_sl2vl 0,1,3,2,4,5,6,7,0,1,2,3,4,5,6,7\nqos_vlarb_high 0:4\nqos_vlarb_low 1:16,2:64\n"

func adaptive(how sim.Adaptive) func(*testing.T, *sim.Network) {
	return func(t *testing.T, n *sim.Network) {
		_, err := n.TurnAdaptiveOn(how)
		expect.NoError(t, err)
	}
}

func nodeGUID(t *testing.T, n *sim.Network, name string) ib.GUID {
	node, err := n.InspectNode(name)
	expect.NoError(t, err)
	return node.NodeInfo.NodeGUID
}

func TestACopyAnswersAsTheFabricDid(t *testing.T) {
	for name, c := range map[string]struct {
		spec, options string
		then          func(*testing.T, *sim.Network)
		// lacking is how many nodes cannot be seen.
		lacking int
	}{
		"never managed": {spec: "fattree:2x4"},
		"QoS and LMC":   {spec: "fattree:3x4,cut=10,shuffle", options: qos + "lmc 2"},
		"a torus":       {spec: "torus:3x3x2,hosts=1", options: qos},
		"groups":        {spec: "fattree:2x6", options: "lmc 1", then: adaptive(sim.Adaptive{GarbageLFT: true})},
		"private LFTs":  {spec: "fattree:3x4", options: qos, then: adaptive(sim.Adaptive{PrivateLFTs: true})},
		"planes": {spec: "fattree:2x4", options: "lmc 0", then: func(t *testing.T, n *sim.Network) {
			expect.NoError(t, n.SetPlanes("S0", 2))
		}},
		"twins": {spec: "fattree:2x6", options: "lmc 0", then: func(t *testing.T, n *sim.Network) {
			expect.NoError(t, n.SetNodeGUID("S1", nodeGUID(t, n, "S0")))
			expect.NoError(t, n.SetNodeGUID("L3", nodeGUID(t, n, "L0")))
			expect.NoError(t, n.SetNodeGUID("H4", nodeGUID(t, n, "H0")))
		}},
		"silent devices": {spec: "fattree:2x4", options: "lmc 0", lacking: 1, then: func(_ *testing.T, n *sim.Network) {
			n.Intercept(func(e sim.Exchange) sim.Verdict {
				switch {
				case e.Node == "H3", e.Node == "H5" && e.SMP.Attr == mad.AttrGUIDInfo:
					return sim.DropRequest
				case e.Node == "H6" && e.SMP.Attr == mad.AttrPortInfo && e.SMP.Modifier&mad.ExtendedSpeedsModifier != 0:
					return sim.Refuse(mad.StatusInvalidField)
				default:
					return sim.Deliver
				}
			})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				network := build(t, generate(t, c.spec))
				if c.options != "" {
					bringUp(t, network, c.options)
				}
				if c.then != nil {
					c.then(t, network)
				}
				text := textOf(t, take(t, network, 0))
				restored := restore(t, text)
				first := take(t, restored, 0)
				first.Taken = take(t, network, 0).Taken
				if diff := cmp.Diff(text, textOf(t, first)); diff != "" {
					t.Errorf("the snapshot of the copy differs:\n%s", diff)
				}
				if got, want := len(restored.Inspect()), len(network.Inspect())-c.lacking; got != want {
					t.Fatalf("the copy has %d nodes, not %d", got, want)
				}
				for _, node := range restored.Inspect() {
					was, err := network.InspectNode(node.Description)
					expect.NoError(t, err)
					if diff := cmp.Diff(truth(&was), truth(&node)); diff != "" && c.lacking == 0 {
						t.Errorf("%s differs in the copy:\n%s", node.Description, diff)
					}
				}
			})
		})
	}
}

// truth is what a simulator knows of a node, less what no Get shows.
func truth(node *sim.NodeState) (facts []string) {
	facts = append(facts, fmt.Sprintf("%v %v %d %d %t", node.NodeInfo, node.SwitchInfo, node.LFT, node.MFT, node.Adaptive))
	for number, port := range node.Ports {
		if port.Info.LocalPort = 0; !port.Info.IsUp() {
			continue
		}
		weights := slices.DeleteFunc(slices.Concat(port.VLArbLow, port.VLArbHigh), func(w mad.VLWeight) bool { return w.Weight == 0 })
		facts = append(facts, fmt.Sprint(number, port.Info, port.Speed, port.Peer.Port, port.PKeys, port.GUIDs, weights))
		for in, table := range port.SLToVL {
			if table != (mad.SLToVL{}) && (len(port.SLToVL) == 1 || in != number && node.Ports[in].Info.IsUp()) {
				facts = append(facts, fmt.Sprint(number, in, table))
			}
		}
	}
	return facts
}

func TestACopyFollowsTheSameGroups(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := build(t, generate(t, "fattree:2x6"))
		bringUp(t, network, "")
		adaptive(sim.Adaptive{})(t, network)
		from, _ := network.InspectNode("H0")
		to, _ := network.InspectNode("H17")
		want, err := network.TraceAll(from.Ports[1].Info.LID, to.Ports[1].Info.LID)
		expect.NoError(t, err)
		got, err := restore(t, textOf(t, take(t, network, 0))).TraceAll(from.Ports[1].Info.LID, to.Ports[1].Info.LID)
		if expect.NoError(t, err); len(got) != len(want) || len(want) != 8 {
			t.Errorf("a packet may cross %d links of the copy, and %d of the fabric", len(got), len(want))
		}
	})
}

func TestTheFileHasNoKeyButSaysWhoWasLocked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := build(t, generate(t, "fattree:2x4"))
		manager := newManager(t, network, "H5", "m_key 0x5ec2e7c0ffee1234\nm_key_protection_level 2\nsm_key 0x7e57ab1edeadbea7", false)
		go func() { _ = manager.Run(t.Context()) }()
		synctest.Wait()
		s := take(t, network, 0x5ec2e7c0ffee1234)
		text := textOf(t, s)
		at, _ := s.Find(manager.View().Port(manager.View().Local).GUID)
		if info, _ := s.Devices[at.Device].Manager(at.Port); info.Key != 0x7e57ab1edeadbea7 {
			t.Fatalf("the manager did not show its key, so that is not tested: %+v", info)
		}
		for _, secret := range []string{"5ec2e7c0", "ffee1234", "7e57ab1e", "deadbea7"} {
			if strings.Contains(text, secret) {
				t.Errorf("the file has %s", secret)
			}
		}
		for _, node := range restore(t, text).Inspect() {
			if info := node.Ports[1-min(len(node.LFT), 1)].Info; info.MKey != 1 || info.MKeyProtection != 2 {
				t.Errorf("%s has key number %d at level %d", node.Description, info.MKey, info.MKeyProtection)
			}
		}
	})
}

// lying is a port on which one node's NodeInfo says that it has no ports.
type lying struct {
	transport.Port
	guid ib.GUID
}

func (l lying) Receive() (transport.Packet, error) {
	p, err := l.Port.Receive()
	var answer mad.SMP
	var info mad.NodeInfo
	if mad.Decode(&answer, p.MAD) == nil && answer.Attr == mad.AttrNodeInfo && mad.Decode(&info, answer.Data[:]) == nil && info.NodeGUID == l.guid {
		info.NumPorts = 0
		mad.Encode(&info, p.MAD[mad.SMPDataOffset:])
	}
	return p, err
}

func TestADeviceThatMakesNoSenseDoesSoInTheCopy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := build(t, generate(t, "fattree:2x4"))
		port, err := network.Attach("", 0, transport.Client)
		expect.NoError(t, err)
		noKeys := mkey.NewRing(func() mkey.Options { return mkey.Options{} }, nil, nil)
		s, err := record.Through(t.Context(), lying{port, nodeGUID(t, network, "S1")}, config.Default().Limits, noKeys)
		expect.NoError(t, err)
		manager := newManager(t, restore(t, textOf(t, s)), "", "", true)
		expect.NoError(t, manager.Run(t.Context()))
		if faults := fmt.Sprint(manager.Status().Faults); strings.Count(faults, "says that it has 0 ports") != 4 {
			t.Errorf("the manager of the copy finds %s", faults)
		}
	})
}

// FuzzRestore gives a damaged file to all that reads one.
func FuzzRestore(f *testing.F) {
	network := build(f, generate(f, "fattree:2x2"))
	bringUp(f, network, "")
	_, err := network.TurnAdaptiveOn(sim.Adaptive{})
	expect.NoError(f, err)
	f.Add(textOf(f, take(f, network, 0)))
	f.Add(textOf(f, take(f, withGuests(f, sim.VPortTraits{}), 0)))
	f.Add("weft snapshot 1\nlocal 0\ndevice 0 switch 2\nlink 1 0 2\nlink 2 0 1\nget 0 01 0012 0 - 0 ffff0000ffffffff\nend\n")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := snapshot.Read("fuzz", strings.NewReader(text))
		if err != nil {
			return
		}
		record.Anonymise(s)
		restored := restore(t, textOf(t, s))
		if got := len(restored.Inspect()); got != len(s.Devices) {
			t.Errorf("%d devices make %d nodes", len(s.Devices), got)
		}
		restored.Unfinished()
	})
}
