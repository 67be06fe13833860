package cabling_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/internal/cabling"
	"weft/internal/ib"
	"weft/internal/nodename"
	"weft/internal/topofile"
	"weft/test/rig"
)

// planter makes faults that share no port, and notes each as its kind and the switch ports that it concerns.
type planter struct {
	*site
	rng *rand.Rand
	// cables has a switch's end of those that are still untouched.
	cables  []port
	touched map[int]bool
	want    []string
}

func fingerprint(kind cabling.Kind, ports []string) string {
	// Whether a machine's other adapters are left is tested elsewhere.
	if kind == cabling.MissingHost {
		kind = cabling.MissingCable
	}
	slices.Sort(ports)
	return fmt.Sprint(kind, slices.Compact(ports))
}

func (p *planter) expect(kind cabling.Kind, ports ...port) {
	var names []string
	for _, at := range ports {
		if n := &p.Nodes[at.Node]; n.Type == ib.Switch {
			names = append(names, fmt.Sprintf("%v:%d", n.GUID, at.Port))
		}
	}
	p.want = append(p.want, fingerprint(kind, names))
}

// take gives both ends of a cable. No machine is in two faults, where its adapters could stand for each other.
func (p *planter) take() (near, far port) {
	for {
		near, p.cables = p.cables[0], p.cables[1:]
		if far = p.port(near).Peer; far.Port == 0 || p.touched[far.Node] {
			continue
		}
		if n := &p.Nodes[far.Node]; n.Type != ib.Switch {
			for i := range p.Nodes {
				p.touched[i] = p.touched[i] || i == far.Node || nodename.Host(n.Description) != "" && strings.HasPrefix(p.Nodes[i].Description, nodename.Host(n.Description)+" ")
			}
		}
		return near, far
	}
}

func (p *planter) freePort(node int) port {
	n := &p.Nodes[node]
	n.Ports = append(n.Ports, topofile.Port{GUID: n.GUID})
	return port{Node: node, Port: n.NumPorts()}
}

func (p *planter) plant() {
	a, b := p.take()
	switch p.rng.IntN(6) {
	case 0:
		p.unplug(a)
		p.expect(cabling.MissingCable, a, b)
	case 1:
		p.slowDown(a)
		p.expect(cabling.Slow, a, b)
	case 2:
		to := p.freePort(a.Node)
		p.rotate(a, to)
		p.expect(cabling.Misplaced, a, b, to)
	case 3:
		c, _ := p.take()
		from, to := p.freePort(a.Node), p.freePort(c.Node)
		p.plug(from, to)
		p.expect(cabling.Extra, from, to)
	default:
		near, all := []port{a}, []port{a, b}
		for range 1 + p.rng.IntN(3) {
			c, d := p.take()
			near, all = append(near, c), append(all, c, d)
		}
		p.rotate(near...)
		p.expect(cabling.Swapped, all...)
	}
}

func plantIn(s *site, seed uint64) *planter {
	p := &planter{site: s.clone(), rng: rand.New(rand.NewPCG(seed, 19)), touched: map[int]bool{}}
	for i, n := range p.Nodes {
		for number, at := range n.Ports {
			if far := &p.Nodes[at.Peer.Node]; at.IsCabled() && n.Type == ib.Switch && (far.Type != ib.Switch || at.Peer.Node > i) && !strings.Contains(far.Description, "Aggregation") {
				p.cables = append(p.cables, port{Node: i, Port: ib.PortNum(number)})
			}
		}
	}
	p.rng.Shuffle(len(p.cables), func(i, j int) { p.cables[i], p.cables[j] = p.cables[j], p.cables[i] })
	for range 1 + p.rng.IntN(6) {
		p.plant()
	}
	slices.Sort(p.want)
	return p
}

func checkPlanted(t *testing.T, s *site, seeds uint64, plans map[string]*cabling.Plan) {
	t.Helper()
	isSwitch := map[ib.GUID]bool{}
	for _, n := range s.Nodes {
		isSwitch[n.GUID] = n.Type == ib.Switch
	}
	for seed := range seeds {
		p := plantIn(s, seed)
		for name, plan := range plans {
			report := p.compare(plan, cabling.Auto)
			var got []string
			for _, f := range report.Findings {
				var ports []string
				for _, c := range f.Cables {
					for _, end := range []*cabling.End{&c.At, c.Want, c.Got} {
						if end != nil && isSwitch[end.GUID] {
							ports = append(ports, fmt.Sprintf("%v:%d", end.GUID, end.Port))
						}
					}
				}
				got = append(got, fingerprint(f.Kind, ports))
			}
			if diff := cmp.Diff(p.want, slices.Sorted(slices.Values(got))); diff != "" || report.Unchecked != 0 {
				t.Fatalf("seed %d, by %s: -planted +found:\n%s%s", seed, name, diff, strings.Join(words(&report), "\n"))
			}
		}
	}
}

func plansOf(t *testing.T, s *site, withNames bool) map[string]*cabling.Plan {
	plans := map[string]*cabling.Plan{"topology": cabling.FromTopology("f", s.Topology)}
	// A row that names an aggregation node by its GUID is matched, and not counted.
	plans["GUID"] = parse(t, s.sheet(byGUID))
	if withNames {
		plans["name"] = parse(t, s.sheet(byName))
	}
	return plans
}

func TestPlantedFaultsAreNamedExactly(t *testing.T) {
	for _, spec := range []string{"fattree:2x8", "fattree:3x6,shuffle", "dragonfly+:3x4", "torus:3x3x3,shuffle", "random:20x6"} {
		t.Run(spec, func(t *testing.T) {
			s := newSite(t, spec)
			checkPlanted(t, s, 40, plansOf(t, s, true))
		})
	}
}

func TestPlantedFaultsInRealFabrics(t *testing.T) {
	// The others have devices that share a description.
	for name, hasNames := range map[string]bool{"loginoff.topo": true, "psmn-x5.topo": false, "avakas.ports": false, "topograph-example.topo": false} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, filepath.Join(rig.Samples(t), "topologies", name))
			checkPlanted(t, s, 8, plansOf(t, s, hasNames))
		})
	}
}

func BenchmarkCompare(b *testing.B) {
	s := newSite(b, "fattree:3x36")
	plan, fabric := parse(b, s.sheet(byName)), plantIn(s, 1).fabric()
	for b.Loop() {
		if report, err := cabling.Compare(plan, fabric, cabling.Auto); report.Findings == nil {
			b.Fatal(err)
		}
	}
}

func TestAnyPlanGetsAnAnswer(t *testing.T) {
	s := newSite(t, tree)
	s.node("H0").Description, s.node("H2").Description, s.node("H7").Description = "dgx mlx5_0", "dgx mlx5_1", "S1"
	fabric, rng := s.fabric(), rand.New(rand.NewPCG(1, 19))
	names := []string{"L0", "L1", "L2", "S0", "S1", "dgx", "dgx mlx5_0", "dgx ib0", "H1", "H3", "X", "Y", s.node("L0").GUID.String()}
	end := func() string {
		return names[rng.IntN(len(names))] + []string{"", ":1", ":2", ":3", ":4", ":9"}[rng.IntN(6)]
	}
	for range 2000 {
		text := "From,To\n"
		for range 1 + rng.IntN(8) {
			text += end() + "," + end() + "\n"
		}
		plan, err := cabling.Parse("f", strings.NewReader(text))
		if err != nil {
			continue
		}
		if report, err := cabling.Compare(plan, fabric, cabling.Part); err == nil && report.Findings == nil && report.Right != report.Planned {
			t.Fatalf("cables are lost from\n%s%+v", text, report)
		}
	}
}
