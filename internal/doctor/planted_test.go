package doctor_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/api"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/topofile"
	"weft/test/rig"
)

var (
	seedsFlag   = flag.Int("seeds", 0, "plant each fault so often in every fabric, and ask every kind of weft; with 0 they take turns")
	samplesFlag = flag.String("samples", "loginoff.topo", "the samples in which faults are planted")
)

// victims are chosen by the seed, away from the leaves of the programs.
type victims struct {
	// host is a host's port, and uplink one of its leaf's. The others are of another leaf.
	host, uplink, otherHost, otherUplink end
}

type plant struct {
	code fault.Code
	name string
	// live says that it is planted under a master that reacts, and stale under one that does not.
	live, stale bool
	// do returns the nodes that the finding must name to one who remembers, and to a single look.
	do func(*site, *victims) (remembered, inferred []*topofile.Node)
	// inferredAs is the code that a single look gives, if it is another.
	inferredAs fault.Code
}

func both(ends ...end) (nodes, same []*topofile.Node) {
	for _, e := range ends {
		nodes = append(nodes, e.Node)
	}
	return nodes, nodes
}

var plants = []plant{
	{code: fault.MissingCable, name: "an uplink is pulled", live: true, stale: true, inferredAs: fault.FewUplinks, do: func(s *site, v *victims) (_, _ []*topofile.Node) {
		s.must(s.Unlink(v.uplink.ID, v.uplink.port))
		return both(v.uplink, s.far(v.uplink))
	}},
	{code: fault.MissingHost, name: "a host is off", live: true, stale: true, do: func(s *site, v *victims) (_, _ []*topofile.Node) {
		s.must(s.Unlink(v.host.ID, v.host.port))
		return []*topofile.Node{v.host.Node, v.uplink.Node}, []*topofile.Node{v.uplink.Node}
	}},
	{code: fault.MissingSwitch, name: "a leaf is dead", live: true, stale: true, do: func(s *site, v *victims) (_, _ []*topofile.Node) {
		s.must(s.Unlink(v.uplink.ID, 0))
		return []*topofile.Node{v.uplink.Node, v.host.Node}, []*topofile.Node{s.far(v.uplink).Node}
	}},
	{code: fault.MissingSwitch, name: "a spine is dead", live: true, do: func(s *site, v *victims) (_, _ []*topofile.Node) {
		s.must(s.Unlink(s.far(v.uplink).ID, 0))
		return []*topofile.Node{s.far(v.uplink).Node, v.uplink.Node}, []*topofile.Node{v.uplink.Node}
	}},
	{code: fault.StrayCable, name: "a leaf is cabled to a leaf", live: true, do: func(s *site, v *victims) (_, _ []*topofile.Node) {
		s.recable(v.uplink, v.otherUplink)
		return both(v.uplink, v.otherUplink)
	}},
	{code: fault.ThrottledLink, name: "an uplink is slow", live: true, do: func(s *site, v *victims) (_, _ []*topofile.Node) {
		s.must(s.Degrade(v.uplink.ID, v.uplink.port, ib.Width4x, ib.SDR))
		return both(v.uplink, s.far(v.uplink))
	}},
	{code: fault.ThrottledLink, name: "a host's link is too narrow for its broadcast group", live: true, do: func(s *site, v *victims) (_, _ []*topofile.Node) {
		s.must(s.Degrade(v.host.ID, v.host.port, ib.Width1x, ib.SDR))
		return both(v.host, v.uplink)
	}},
	{code: fault.PortErrors, name: "a cable has errors", live: true, do: func(s *site, v *victims) (_, _ []*topofile.Node) {
		s.count(v.uplink, "SymbolErrorCounter", 400)
		s.count(v.otherUplink, "PortXmitDiscards", 4000)
		return both(v.uplink, s.far(v.uplink))
	}},
	{code: fault.UnhealthyLink, name: "an uplink flaps", live: true, do: func(s *site, v *victims) (_, _ []*topofile.Node) {
		for range 12 {
			s.must(s.Unlink(v.uplink.ID, v.uplink.port))
			s.must(s.Relink(v.uplink.ID, v.uplink.port))
		}
		return both(v.uplink, s.far(v.uplink))
	}},
	{code: fault.NotActive, name: "a host stays in Init", stale: true, do: func(s *site, v *victims) (_, _ []*topofile.Node) {
		s.recable(v.host, s.far(v.host))
		return both(v.host, v.uplink)
	}},
	{code: fault.DuplicateGUID, name: "a GUID is copied", live: true, do: func(s *site, v *victims) (_, _ []*topofile.Node) {
		s.must(s.SetPortGUID(v.host.ID, v.host.port, v.otherHost.Ports[v.otherHost.port].GUID))
		s.recable(v.host, s.far(v.host))
		return both(v.uplink, v.otherUplink)
	}},
	{code: fault.DuplicateLID, name: "a LID is held twice", stale: true, do: func(s *site, v *victims) (_, _ []*topofile.Node) {
		s.must(s.SetLID(v.host.ID, v.host.port, s.state(v.otherHost.ID).Ports[v.otherHost.port].Info.LID, 0))
		return both(v.host, v.otherHost)
	}},
	{code: fault.Unreachable, name: "a table has lost an entry", stale: true, do: func(s *site, v *victims) (_, _ []*topofile.Node) {
		lid := s.state(v.otherHost.ID).Ports[v.otherHost.port].Info.LID
		var block mad.LinearBlock
		copy(block[:], s.state(v.uplink.ID).LFT[lid-lid%mad.LinearBlockSize:])
		block[lid%mad.LinearBlockSize] = ib.NoRoute
		s.set(v.uplink.ID, mad.AttrLinearTable, uint32(lid/mad.LinearBlockSize), &block)
		return both(v.uplink, v.otherHost)
	}},
	{code: fault.PKeyDropped, name: "a switch port has lost a key", stale: true, do: func(s *site, v *victims) (_, _ []*topofile.Node) {
		s.set(v.uplink.ID, mad.AttrPKeyTable, mad.PKeyModifier(s.far(v.host).port, 0), &mad.PKeyBlock{0x8005})
		return both(v.host, v.uplink)
	}},
	{code: fault.SilentPeer, name: "a host hangs", stale: true, do: func(s *site, v *victims) (_, _ []*topofile.Node) {
		s.must(s.SetErrorRate(v.host.ID, v.host.port, 1, 0))
		return nil, []*topofile.Node{v.uplink.Node}
	}},
	{code: fault.MixedFirmware, name: "a host has other firmware", live: true, do: func(s *site, v *victims) (_, _ []*topofile.Node) {
		s.must(s.SetFirmware(v.host.ID, sim.Firmware{Version: [3]uint32{2, 1, 1}, PSID: "MT_PLANTED"}))
		s.must(s.SetFirmware(v.otherHost.ID, sim.Firmware{Version: [3]uint32{2, 1, 0}, PSID: "MT_PLANTED"}))
		// Answers are kept for a while.
		rest(time.Minute)
		return both(v.otherHost)
	}},
}

// choose takes two leaves with a spine in common, and returns a host beside home for a standby.
func (s *site) choose(rng *rand.Rand) (v victims, standby string) {
	ends := func(sw *topofile.Node, meets func(*topofile.Node) bool) (found []end) {
		for num, p := range sw.Ports {
			if p.IsCabled() && meets(&s.Nodes[p.Peer.Node]) {
				found = append(found, end{sw, ib.PortNum(num)})
			}
		}
		rng.Shuffle(len(found), func(i, j int) { found[i], found[j] = found[j], found[i] })
		return found
	}
	isSwitch := func(n *topofile.Node) bool { return n.Type == ib.Switch }
	own := s.far(s.at(s.home, 1)).Node
	// A spine may have hosts too, but few.
	isLeaf := func(n *topofile.Node) bool {
		return isSwitch(n) && n != own && 2*len(ends(n, isHost)) >= len(ends(n, isSwitch)) && len(ends(n, isSwitch)) > 1
	}
	standby = s.far(ends(own, func(n *topofile.Node) bool { return isHost(n) && n.ID != s.home })[0]).ID
	for _, i := range rng.Perm(len(s.Nodes)) {
		if leaves := ends(&s.Nodes[i], isLeaf); isSwitch(&s.Nodes[i]) && len(ends(&s.Nodes[i], isHost)) == 0 && len(leaves) > 1 {
			v.uplink = s.far(leaves[0])
			v.otherUplink = s.far(leaves[slices.IndexFunc(leaves, func(e end) bool { return s.far(e).Node != v.uplink.Node })])
			v.host, v.otherHost = s.far(ends(v.uplink.Node, isHost)[0]), s.far(ends(v.otherUplink.Node, isHost)[0])
			return v, standby
		}
	}
	s.t.Fatal("no spine has two leaves")
	return v, ""
}

// try plants a fault under one kind of master, and asks everybody.
func (p *plant) try(s *site, seed uint64, turn int, isLive bool) {
	s.MakeNVIDIA()
	v, standby := s.choose(rand.New(rand.NewPCG(seed, uint64(len(p.name)))))
	doctors := map[string]func() report{"a single look": s.lookOnce}
	asking := func(name string, w *weft) { doctors[name] = func() report { return s.ask(w) } }
	if isLive {
		asking("the master", s.manage(s.home, "sm_priority 9\n"))
		if isTurn(turn/2, 0, 2) {
			asking("a standby", s.manage(standby, ""))
		}
	} else {
		s.manage(s.home, frozen)
	}
	if !isLive || isTurn(turn/2, 1, 2) {
		asking("a watcher", s.watch())
	}
	before := s.lookOnce().codes()
	remembered, inferred := p.do(s, &v)
	rest(3 * time.Second)
	for name, ask := range doctors {
		after, code, nodes := ask(), p.code, remembered
		if name == "a single look" {
			if nodes = inferred; p.inferredAs != "" {
				code = p.inferredAs
			}
		}
		if !slices.ContainsFunc(after.with(code), func(f api.Finding) bool { return names(&f, nodes...) }) {
			s.t.Errorf("%s does not find %s at %s and %s:\n%v", name, code, v.host.Description, v.uplink.Description, after)
		}
		for other, n := range after.codes() {
			if n > before[other] && (other != code || n > before[other]+1) || len(after.with(fault.NoMaster)) > 0 {
				s.t.Errorf("%s has a new finding of %s:\n%v", name, other, after)
			}
		}
	}
}

func isTurn(turn, own, of int) bool { return *seedsFlag > 0 || turn%of == own }

func plantAll(t *testing.T, spec string, own, of int) {
	topology := load(t, spec)
	for seed := range uint64(max(*seedsFlag, 1)) {
		for turn, p := range plants {
			for _, isLive := range []bool{true, false} {
				if isTurn(turn, own, of) && (isLive && p.live || !isLive && p.stale) {
					t.Run(fmt.Sprintf("%s, seed %d, live %v", p.name, seed, isLive), func(t *testing.T) {
						onSite(t, topology, nil, func(s *site) { p.try(s, seed, turn, isLive) })
					})
				}
			}
		}
	}
}

func TestEachFaultInAShapeIsNamedAndNoOther(t *testing.T) {
	t.Parallel()
	for i, spec := range []string{"fattree:2x8,hosts=2", "fattree:3x6,pods=3,hosts=2"} {
		t.Run(spec, func(t *testing.T) { plantAll(t, spec, i, 2) })
	}
}

func TestEachFaultInASampleIsNamedAndNoOther(t *testing.T) {
	t.Parallel()
	for name := range strings.FieldsSeq(*samplesFlag) {
		t.Run(name, func(t *testing.T) { plantAll(t, filepath.Join(rig.Samples(t), "topologies", name), 0, 5) })
	}
}

func TestTwoAdaptersThatAreSwappedInTheDGXSampleAreOneFinding(t *testing.T) {
	t.Parallel()
	topology := load(t, filepath.Join(rig.Samples(t), "topologies", "topograph-example.topo"))
	adapter := func(description string) end {
		return end{&topology.Nodes[slices.IndexFunc(topology.Nodes, func(n topofile.Node) bool { return n.Description == description })], 1}
	}
	var hosts []string
	for _, node := range topology.Nodes {
		if host, found := strings.CutSuffix(node.Description, " HCA-2"); found && strings.Contains(host, "dgx") {
			hosts = append(hosts, host)
		}
	}
	for seed := range uint64(max(*seedsFlag, 1)) {
		host := hosts[rand.New(rand.NewPCG(seed, 0)).IntN(len(hosts))]
		onSite(t, topology, nil, func(s *site) {
			want, a, b := s.lookOnce().codes(), adapter(host+" HCA-1"), adapter(host+" HCA-2")
			s.swap(a, b)
			want[fault.WrongRail]++
			wantCodes(s.t, host, s.lookOnce(), want, host+" has 2 adapters on the wrong rails", host+" HCA-1:1 is on "+s.far(b).Description)
		})
	}
}
