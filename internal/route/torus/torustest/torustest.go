// Package torustest cables tori for tests, and writes their configuration files.
package torustest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"weft/internal/ib"
	"weft/internal/topofile"
)

// Cell is a switch's coordinates.
type Cell [3]int

// Torus is how a fabric was built, and what has happened to it since.
type Torus struct {
	Radix [3]int
	Mesh  [3]bool
	// Hosts is how many each switch has, and Parallel how many cables join two neighbours.
	Hosts, Parallel int
	// Shuffle decides the GUIDs and the ports. Damage changes neither.
	Shuffle uint64

	Failed []Cell
	Cuts   []Cut
	// Strays are cables that do not belong. A switch may have up to two.
	Strays [][2]Cell
}

// Cut is the loss of the cables from a cell to the next in one dimension, but for Left of them.
type Cut struct {
	From      Cell
	Dim, Left int
}

// Cells lists them all, failed or not.
func (t *Torus) Cells() []Cell {
	var cells []Cell
	for i := range t.Radix[0] * t.Radix[1] * t.Radix[2] {
		cells = append(cells, Cell{i / t.Radix[2] / t.Radix[1], i / t.Radix[2] % t.Radix[1], i % t.Radix[2]})
	}
	return cells
}

// Step moves round a ring.
func (t *Torus) Step(c Cell, dim, steps int) Cell {
	c[dim] = (c[dim] + steps + t.Radix[dim]) % t.Radix[dim]
	return c
}

// Cabled reports whether the torus was built with cables from a cell to the next.
func (t *Torus) Cabled(c Cell, dim int) bool {
	return c[dim]+1 < t.Radix[dim] || !t.Mesh[dim] && t.Radix[dim] > 2
}

// GUID is the node GUID of a switch. Those of its hosts follow it.
func (t *Torus) GUID(c Cell) ib.GUID {
	number := uint64(c[0]<<16|c[1]<<8|c[2]) * (2*t.Shuffle*0x9e3779b9 + 1) % (1 << 24)
	return ib.GUID(0x0002c9<<40 | number<<8)
}

// Name is a switch's ID and description.
func Name(c Cell) string { return fmt.Sprintf("S%d.%d.%d", c[0], c[1], c[2]) }

// Config has a seed at each of the cells, with the datelines that put the origin at the cell (0,0,0).
func (t *Torus) Config(seeds ...Cell) string {
	var text strings.Builder
	text.WriteString("torus")
	for dim, radix := range t.Radix {
		fmt.Fprintf(&text, " %d%s", radix, map[bool]string{true: "m"}[t.Mesh[dim]])
	}
	for i, from := range seeds {
		if i > 0 {
			text.WriteString("\nnext_seed")
		}
		for dim, axis := range "xyz" {
			for _, steps := range t.seedSteps(from, dim) {
				fmt.Fprintf(&text, "\n%c%c_link %v %v", axis, "m p"[1+steps], t.GUID(from), t.GUID(t.Step(from, dim, steps)))
			}
			if from[dim] != 0 {
				fmt.Fprintf(&text, "\n%c_dateline %d", axis, -from[dim])
			}
		}
	}
	return text.String() + "\n"
}

// Seed lists the switches that the seed at a cell names.
func (t *Torus) Seed(from Cell) []Cell {
	cells := []Cell{from}
	for dim := range t.Radix {
		for _, steps := range t.seedSteps(from, dim) {
			cells = append(cells, t.Step(from, dim, steps))
		}
	}
	return cells
}

func (t *Torus) seedSteps(from Cell, dim int) []int {
	switch {
	case t.Radix[dim] == 1:
		return nil
	case t.Radix[dim] == 4 && !t.Mesh[dim]:
		return []int{1, -1}
	case from[dim]+1 == t.Radix[dim]:
		return []int{-1}
	default:
		return []int{1}
	}
}

// Topology is what is left of the fabric. Its first node is a switch.
func (t *Torus) Topology() *topofile.Topology {
	b := builder{Torus: t, nodes: map[Cell]int{}, sockets: map[Cell][]int{}}
	cells := slices.DeleteFunc(t.Cells(), func(c Cell) bool { return slices.Contains(t.Failed, c) })
	for _, c := range cells {
		b.addSwitch(c)
	}
	for _, c := range cells {
		for dim := range t.Radix {
			b.addCables(c, dim)
		}
		for host := range t.Hosts {
			b.addHost(c, host)
		}
	}
	spares := map[Cell]int{}
	for _, stray := range t.Strays {
		var ends [2]topofile.Peer
		for i, c := range stray {
			ends[i] = b.socket(c, 6*t.Parallel+t.Hosts+spares[c])
			spares[c]++
		}
		b.join(ends[0], ends[1])
	}
	return &b.topology
}

type builder struct {
	*Torus
	topology topofile.Topology
	nodes    map[Cell]int
	// sockets has each switch's ports, less one: those for the six directions, for the hosts, and two spares.
	sockets map[Cell][]int
}

func (b *builder) addNode(id string, kind ib.NodeType, guid ib.GUID, ports int) int {
	node := topofile.Node{ID: id, Description: id, Type: kind, GUID: guid, SystemImageGUID: guid, Ports: make([]topofile.Port, 1+ports)}
	for i := range node.Ports {
		if node.Ports[i].GUID = guid; kind != ib.Switch {
			node.Ports[i].GUID += ib.GUID(i)
		}
	}
	b.topology.Nodes = append(b.topology.Nodes, node)
	return len(b.topology.Nodes) - 1
}

func (b *builder) addSwitch(c Cell) {
	b.sockets[c] = rand.New(rand.NewPCG(b.Shuffle, uint64(b.GUID(c)))).Perm(6*b.Parallel + b.Hosts + 2)
	b.nodes[c] = b.addNode(Name(c), ib.Switch, b.GUID(c), len(b.sockets[c]))
}

func (b *builder) addHost(c Cell, host int) {
	node := b.addNode(fmt.Sprintf("H%d-%s", host, Name(c)), ib.Adapter, b.GUID(c)+ib.GUID(2+2*host), 1)
	b.join(b.socket(c, 6*b.Parallel+host), topofile.Peer{Node: node, Port: 1})
}

func (b *builder) addCables(c Cell, dim int) {
	next, count := b.Step(c, dim, 1), b.Parallel
	if _, isThere := b.nodes[next]; !isThere || !b.Cabled(c, dim) {
		return
	}
	for _, cut := range b.Cuts {
		if cut.From == c && cut.Dim == dim {
			count = min(count, cut.Left)
		}
	}
	for i := range count {
		b.join(b.socket(c, 2*dim*b.Parallel+i), b.socket(next, (2*dim+1)*b.Parallel+i))
	}
}

func (b *builder) socket(c Cell, i int) topofile.Peer {
	return topofile.Peer{Node: b.nodes[c], Port: ib.PortNum(1 + b.sockets[c][i])}
}

func (b *builder) join(one, other topofile.Peer) {
	for _, ends := range [][2]topofile.Peer{{one, other}, {other, one}} {
		port := &b.topology.Nodes[ends[0].Node].Ports[ends[0].Port]
		port.Peer, port.Width, port.Speed = ends[1], ib.Width4x, ib.QDR
	}
}
