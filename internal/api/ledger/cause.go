package ledger

import (
	"cmp"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
)

// Cause is what came or went together: switches that are cabled to each other, with their hosts, or one host, or one link.
type Cause struct {
	// Hosts are the nodes that are no switches.
	Switches, Hosts []*fabric.Node
	Links           []*Link
}

// Group sorts links by cause. moved says which of the nodes at their ends came or went with them.
func Group(links []*Link, moved func(*fabric.Node) bool) (causes []Cause) {
	at := map[ib.GUID][]*Link{}
	for _, link := range links {
		for _, end := range link.ends() {
			at[end.Node.Info.NodeGUID] = append(at[end.Node.Info.NodeGUID], link)
		}
	}
	isTaken, isCounted := map[*Link]bool{}, map[ib.GUID]bool{}
	gather := func(first *fabric.Node) (c Cause) {
		for next := []*fabric.Node{first}; len(next) > 0; next = next[1:] {
			node := next[0]
			if isCounted[node.Info.NodeGUID] || !moved(node) {
				continue
			}
			if isCounted[node.Info.NodeGUID] = true; isSwitch(node) {
				c.Switches = append(c.Switches, node)
			} else {
				c.Hosts = append(c.Hosts, node)
			}
			for _, link := range at[node.Info.NodeGUID] {
				// A host with two ports does not make one cause of two switches.
				if !isTaken[link] && (isSwitch(node) || !isSwitch(&link.A.Node) || !moved(&link.A.Node)) {
					isTaken[link], c.Links, next = true, append(c.Links, link), append(next, &link.A.Node, &link.B.Node)
				}
			}
		}
		return c
	}
	// Switches are first to take their hosts.
	for _, wantsSwitch := range []bool{true, false} {
		for _, link := range links {
			for _, end := range link.ends() {
				if isSwitch(&end.Node) != wantsSwitch {
					continue
				}
				if c := gather(&end.Node); len(c.Links) > 0 {
					causes = append(causes, c)
				}
			}
		}
	}
	for _, link := range links {
		if !isTaken[link] {
			causes = append(causes, Cause{Links: []*Link{link}})
		}
	}
	for _, c := range causes {
		slices.SortFunc(c.Switches, func(a, b *fabric.Node) int {
			return cmp.Compare(a.Info.NodeGUID, b.Info.NodeGUID)
		})
	}
	return causes
}

// IsBetweenSwitches reports whether the cause is one link, with a switch at each end.
func (c *Cause) IsBetweenSwitches() bool {
	return len(c.Switches) == 0 && isSwitch(&c.Links[0].B.Node)
}
