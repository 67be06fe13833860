// Package ledger knows what should be on the fabric, what of that has gone, and each link's record. It has no I/O or clock.
package ledger

import (
	"slices"
	"sync"
	"time"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/subnet"
)

// maxDown is above the links of a full subnet. Further ones are not remembered.
const maxDown = 1 << 17

// Link is a cable, with a switch's end first. It never changes.
type Link struct {
	A, B subnet.End
	// Since is when it was found to be down, or zero.
	Since time.Time
	// Asked says that a command took it down. That is not stored.
	Asked bool
	// Enabled is when a command let it train again, or zero. That is not stored either.
	Enabled time.Time
}

func (l *Link) ends() [2]*subnet.End { return [2]*subnet.End{&l.A, &l.B} }

// far is the end that is not on a port.
func (l *Link) far(port ib.NodePort) *subnet.End {
	if l.A.Name() == port {
		return &l.B
	}
	return &l.A
}

// IsIn reports whether a view has this very link.
func (l *Link) IsIn(v *subnet.View) bool {
	peer, linked := v.PeerOf(l.A.Name())
	return linked && peer == l.B.Name()
}

func isSwitch(node *fabric.Node) bool { return node.Info.Type == ib.Switch }

func has(v *subnet.View, node *fabric.Node) bool {
	_, present := v.FindNode(node.Info.NodeGUID)
	return present
}

// Ledger is ready as it is. Any goroutine may use it.
//
// A port has one link at most, and all that is missing hangs on a port that is present. So a device that keeps changing
// its GUID only replaces itself.
type Ledger struct {
	mu sync.Mutex
	// The links that should be up are those of view, or while that is nil, those in expected.
	view     *subnet.View
	expected []*Link
	// down has each link that has gone, under both of its ends.
	down map[ib.NodePort]*Link
	// records are by a link's first end. A list is replaced, not changed.
	records map[ib.NodePort][]tally
	// begun is when the first of the ledgers that this one comes from saw its first view, or zero.
	begun time.Time
	// version rises with each change.
	version uint64
}

// Version differs when Text does.
func (l *Ledger) Version() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.version
}

// Down has the links in order. It leaves out those whose ports have a link in a view, which may be newer than the ledger.
func (l *Ledger) Down(v *subnet.View) []*Link {
	return slices.DeleteFunc(l.allDown(), func(link *Link) bool {
		_, hasA := v.PeerOf(link.A.Name())
		_, hasB := v.PeerOf(link.B.Name())
		return hasA || hasB
	})
}

func (l *Ledger) allDown() (links []*Link) {
	l.mu.Lock()
	for port, link := range l.down {
		if port == link.A.Name() {
			links = append(links, link)
		}
	}
	l.mu.Unlock()
	slices.SortFunc(links, func(a, b *Link) int { return a.A.Name().Compare(b.A.Name()) })
	return links
}

func (l *Ledger) remember(link *Link) {
	if l.down == nil {
		l.down = map[ib.NodePort]*Link{}
	}
	l.drop(l.down[link.A.Name()])
	if l.drop(l.down[link.B.Name()]); len(l.down) < 2*maxDown {
		l.down[link.A.Name()], l.down[link.B.Name()] = link, link
	}
}

func (l *Ledger) drop(link *Link) {
	if link != nil && l.down[link.A.Name()] == link {
		delete(l.down, link.A.Name())
		delete(l.down, link.B.Name())
	}
}

// at lists the links that are down at a node.
func (l *Ledger) at(node *fabric.Node) (links []*Link) {
	for num := range int(node.Info.NumPorts) {
		if link := l.down[ib.NodePort{Node: node.Info.NodeGUID, Port: ib.PortNum(num + 1)}]; link != nil {
			links = append(links, link)
		}
	}
	return links
}

// NoteEnabled sets Enabled of the link that is down at a port, if there is one.
func (l *Ledger) NoteEnabled(port ib.NodePort, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if link := l.down[port]; link != nil {
		enabled := *link
		enabled.Enabled = now
		l.remember(&enabled)
	}
}

// Forget drops the links that are down at the ports that are picked, and what was missing only behind them. It returns them all.
func (l *Ledger) Forget(v *subnet.View, isPicked func(ib.NodePort) bool) []*Link {
	links := slices.DeleteFunc(l.Down(v), func(link *Link) bool { return !isPicked(link.A.Name()) && !isPicked(link.B.Name()) })
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, link := range links {
		l.drop(link)
	}
	l.version++
	return append(links, l.dropUnreachable(v, links)...)
}

// dropUnreachable drops each missing part at the ends of some links that no longer hangs on a switch or host of the view.
func (l *Ledger) dropUnreachable(v *subnet.View, from []*Link) (dropped []*Link) {
	seen := map[ib.GUID]bool{}
	for _, link := range from {
		for _, start := range link.ends() {
			var part []*Link
			hangs := false
			for next := []*fabric.Node{&start.Node}; len(next) > 0; next = next[1:] {
				if node := next[0]; has(v, node) {
					hangs = true
				} else if !seen[node.Info.NodeGUID] {
					seen[node.Info.NodeGUID] = true
					for _, its := range l.at(node) {
						part, next = append(part, its), append(next, &its.A.Node, &its.B.Node)
					}
				}
			}
			for _, its := range part {
				if !hangs && l.down[its.A.Name()] == its {
					l.drop(its)
					dropped = append(dropped, its)
				}
			}
		}
	}
	return dropped
}
