package cabling_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weft/internal/cabling"
	"weft/internal/ib"
	"weft/internal/topofile"
	"weft/internal/topofile/shape"
)

// site is a fabric that a test cables anew. Its first switch is where it is seen from.
type site struct {
	*topofile.Topology
	t     testing.TB
	names map[ib.GUID]string
}

type port = topofile.Peer

func newSite(t testing.TB, spec string) *site {
	t.Helper()
	topology, err := shape.Load(spec)
	if err != nil {
		t.Fatal(err)
	}
	return &site{Topology: topology, t: t}
}

func (s *site) clone() *site {
	nodes := slices.Clone(s.Nodes)
	for i := range nodes {
		nodes[i].Ports = slices.Clone(nodes[i].Ports)
	}
	return &site{Topology: &topofile.Topology{Nodes: nodes}, t: s.t}
}

func (s *site) node(id string) *topofile.Node { return &s.Nodes[s.at(id+":0").Node] }

// at takes ID:PORT, and gives the node more ports if need be.
func (s *site) at(name string) (p port) {
	id, number, _ := strings.Cut(name, ":")
	if p.Node = slices.IndexFunc(s.Nodes, func(n topofile.Node) bool { return n.ID == id }); p.Node < 0 {
		s.t.Fatalf("no node %s", id)
	}
	_, _ = fmt.Sscan(number, &p.Port)
	for n := &s.Nodes[p.Node]; n.NumPorts() < p.Port; {
		n.Ports = append(n.Ports, topofile.Port{GUID: n.GUID})
	}
	return p
}

func (s *site) port(p port) *topofile.Port { return &s.Nodes[p.Node].Ports[p.Port] }

func (s *site) unplug(p port) (far port) {
	if far = s.port(p).Peer; far.Port != 0 {
		s.port(far).Peer, s.port(p).Peer = port{}, port{}
	}
	return far
}

// plug makes a cable that is never slow.
func (s *site) plug(a, b port) {
	s.unplug(a)
	s.unplug(b)
	for _, ends := range [...][2]port{{a, b}, {b, a}} {
		p := s.port(ends[0])
		p.Peer, p.Width, p.Speed = ends[1], ib.Width4x, ib.XDR
	}
}

// rotate moves each port's cable to the next.
func (s *site) rotate(ports ...port) {
	far := make([]port, len(ports))
	for i, p := range ports {
		far[i] = s.unplug(p)
	}
	for i, p := range far {
		if p.Port != 0 {
			s.plug(ports[(i+1)%len(ports)], p)
		}
	}
}

func (s *site) move(names ...string) {
	var ports []port
	for _, name := range names {
		ports = append(ports, s.at(name))
	}
	s.rotate(ports...)
}

func (s *site) remove(node int) {
	for number := range s.Nodes[node].Ports {
		s.unplug(port{Node: node, Port: ib.PortNum(number)})
	}
}

func (s *site) add(id string, kind ib.NodeType) {
	guid := ib.GUID(0xb83fd20300000000 + 16*uint64(len(s.Nodes)))
	s.Nodes = append(s.Nodes, topofile.Node{ID: id, Description: id, Type: kind, GUID: guid, Ports: []topofile.Port{{GUID: guid}, {GUID: guid}}})
}

func (s *site) slowDown(p port) {
	s.port(p).Width, s.port(s.port(p).Peer).Width = ib.Width1x, ib.Width1x
}

// fabric has what can be reached, in another order than the topology's.
func (s *site) fabric() *cabling.Fabric {
	f := &cabling.Fabric{NameMap: s.names}
	queue := []int{slices.IndexFunc(s.Nodes, func(n topofile.Node) bool { return n.Type == ib.Switch })}
	index := map[int]int{queue[0]: 0}
	for i := 0; i < len(queue); i++ {
		n := &s.Nodes[queue[i]]
		device := cabling.Device{GUID: n.GUID, Description: n.Description, Kind: n.Type, NumPorts: n.NumPorts(), PortGUIDs: map[ib.PortNum]ib.GUID{}}
		for number, p := range n.Ports {
			if n.Type == ib.Switch && number == 0 || n.Type != ib.Switch && p.IsCabled() {
				device.PortGUIDs[ib.PortNum(number)] = p.GUID
			}
			if _, seen := index[p.Peer.Node]; p.IsCabled() && !seen {
				index[p.Peer.Node], queue = len(queue), append(queue, p.Peer.Node)
			}
			if far := index[p.Peer.Node]; p.IsCabled() && (far > i || far == i && int(p.Peer.Port) > number) {
				ends := [2]cabling.Port{{Device: i, Num: ib.PortNum(number)}, {Device: far, Num: p.Peer.Port}}
				f.Links = append(f.Links, cabling.Link{Ends: ends, Width: p.Width, Speed: p.Speed})
			}
		}
		f.Devices = append(f.Devices, device)
	}
	return f
}

// sheet has a row for each cable, from a switch. cell gives an end.
func (s *site) sheet(cell func(*topofile.Node, ib.PortNum) string) string {
	var text strings.Builder
	text.WriteString("From,To,Speed\n")
	for i := range s.Nodes {
		for number, p := range s.Nodes[i].Ports {
			if far := &s.Nodes[p.Peer.Node]; p.IsCabled() && s.Nodes[i].Type == ib.Switch && (far.Type != ib.Switch || p.Peer.Node > i) {
				fmt.Fprintf(&text, "\"%s\",\"%s\",%v %v\n", cell(&s.Nodes[i], ib.PortNum(number)), cell(far, p.Peer.Port), p.Width, p.Speed)
			}
		}
	}
	return text.String()
}

func byName(n *topofile.Node, number ib.PortNum) string {
	if n.Type != ib.Switch && n.NumPorts() == 1 {
		return n.Description
	}
	return fmt.Sprintf("%s:%d", n.Description, number)
}

func byGUID(n *topofile.Node, number ib.PortNum) string {
	if n.Type != ib.Switch {
		return n.Ports[number].GUID.String()
	}
	return fmt.Sprintf("%v:%d", n.GUID, number)
}

func parse(t testing.TB, text string) *cabling.Plan {
	t.Helper()
	plan, err := cabling.Parse("f", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func (s *site) compare(plan *cabling.Plan, scope cabling.Scope) cabling.Report {
	s.t.Helper()
	report, err := cabling.Compare(plan, s.fabric(), scope)
	if err != nil {
		s.t.Fatal(err)
	}
	return report
}

// words has a line for each finding and note, and for each cable of a finding that has up to three.
func words(report *cabling.Report) (lines []string) {
	for _, f := range report.Findings {
		lines = append(lines, fmt.Sprintf("%s: %s", f.Kind, f.Text))
		for _, c := range f.Cables {
			if c.Text != f.Text && len(f.Cables) <= 3 {
				lines = append(lines, c.Text)
			}
		}
	}
	return append(lines, report.Notes...)
}

func (s *site) want(plan *cabling.Plan, want ...string) {
	s.t.Helper()
	if diff := cmp.Diff(want, words(new(s.compare(plan, cabling.Auto)))); diff != "" {
		s.t.Errorf("%s: -want +got:\n%s", plan.Source, diff)
	}
}
