package judge

import (
	"slices"
	"strings"

	"weft/internal/ib"
)

// checkRoutes follows the tables between all hosts, and between the manager and
// every other endpoint. All of those packets take credits, so all count towards a loop.
func (f *Fabric) checkRoutes(found *findings, manager *Port) {
	endpoints := f.Endpoints()
	hosts := oneEachSwitch(slices.DeleteFunc(slices.Clone(endpoints), func(p *Port) bool { return !p.IsHost() }))
	var onlyManager []*Port
	if manager != nil {
		onlyManager = []*Port{manager}
	}
	w := newWalker(f)
	for _, target := range endpoints {
		sources := onlyManager
		if target == manager {
			sources = endpoints
		} else if target.IsHost() {
			sources = slices.Concat(hosts, onlyManager)
		}
		for _, lid := range target.lids() {
			for _, source := range sources {
				if !w.reaches(source, target, lid) {
					found.add("unreachable", "%s, LID %d, from %s", target, lid, source)
				}
			}
		}
	}
	if loop := w.findLoop(f.Linked()); loop != nil {
		names := make([]string, len(loop))
		for i, port := range loop {
			names[i] = port.String()
		}
		found.add("credit loop", "%s", strings.Join(names, " > "))
	}
}

// oneEachSwitch thins out hosts, since all on one switch take the same routes.
func oneEachSwitch(hosts []*Port) []*Port {
	seen := map[*Node]bool{}
	return slices.DeleteFunc(hosts, func(p *Port) bool {
		if p.Peer == nil || p.Peer.Node.Type != ib.Switch {
			return false
		}
		again := seen[p.Peer.Node]
		seen[p.Peer.Node] = true
		return again
	})
}

// walker follows routes. Its slices are indexed by Node.index.
type walker struct {
	// arrives holds the last target that a packet at the switch was seen to reach.
	arrives []address
	// waits[node][a][b]: a packet that leaves node by port a leaves the next switch by port b.
	waits [][][ib.NoRoute]bool
	path  []*Node
}

type address struct {
	port *Port
	lid  ib.LID
}

func newWalker(f *Fabric) *walker {
	w := &walker{arrives: make([]address, len(f.Nodes)), waits: make([][][ib.NoRoute]bool, len(f.Nodes))}
	for i, node := range f.Nodes {
		w.waits[i] = make([][ib.NoRoute]bool, len(node.Ports))
	}
	return w
}

func (w *walker) reaches(source, target *Port, lid ib.LID) bool {
	if source == target {
		return true
	}
	at := source
	if source.Node.Type != ib.Switch {
		at = source.Peer
	}
	w.path = w.path[:0]
	for at != nil && at.Node.Type == ib.Switch && len(w.path) <= len(w.arrives) {
		exit := at.Node.Exit(lid)
		if exit == nil {
			return false
		}
		if at.Peer != nil {
			w.waits[at.Peer.Node.index][at.Peer.Number][exit.Number] = true
		}
		if exit == target || w.arrives[at.Node.index] == (address{target, lid}) {
			at = target
			break
		}
		w.path, at = append(w.path, at.Node), exit.Peer
	}
	if at != target {
		return false
	}
	for _, node := range w.path {
		w.arrives[node.index] = address{target, lid}
	}
	return true
}

// findLoop is a depth-first search for a cycle of ports, each waiting for credits from the next.
func (w *walker) findLoop(ports []*Port) []*Port {
	var stack []*Port
	onStack, done := map[*Port]bool{}, map[*Port]bool{}
	var visit func(*Port) []*Port
	visit = func(port *Port) []*Port {
		if onStack[port] {
			return stack[slices.Index(stack, port):]
		}
		if done[port] || port.Peer == nil {
			return nil
		}
		stack, onStack[port] = append(stack, port), true
		for number, next := range port.Peer.Node.Ports {
			if w.waits[port.Node.index][port.Number][number] {
				if loop := visit(next); loop != nil {
					return loop
				}
			}
		}
		stack, onStack[port], done[port] = stack[:len(stack)-1], false, true
		return nil
	}
	for _, port := range ports {
		if loop := visit(port); loop != nil {
			return loop
		}
	}
	return nil
}
