package cabling

import (
	"maps"
	"slices"
	"weft/internal/ib"
	"weft/internal/nodename"
)

// maxRounds is the longest directed route, and so the furthest that a device can be from one that is known.
const maxRounds = 64

// matchByPlace takes for a node the device that most of its neighbours' ports lead to. It reports whether it found any.
func (m *matcher) matchByPlace() bool {
	type claim struct{ node, device, votes int }
	var claims []claim
	for i := range m.matches {
		if m.matches[i].devices != nil || m.plugsOf[i] == nil {
			continue
		}
		votes, voters := m.votesFor(i)
		for _, device := range slices.Sorted(maps.Keys(votes)) {
			if 2*votes[device] > voters && (m.hasName(i, device) || m.mayStandIn(i, device, votes[device])) {
				claims = append(claims, claim{i, device, votes[device]})
			}
		}
	}
	slices.SortStableFunc(claims, func(a, b claim) int { return b.votes - a.votes })
	for _, c := range claims {
		if !m.planned[c.device] {
			found := &m.matches[c.node]
			found.standsIn = !m.hasName(c.node, c.device)
			found.replaced = !found.standsIn && m.plan.nodes[c.node].hasRealGUID()
			m.bind(c.node, c.device)
		}
	}
	return claims != nil
}

func (m *matcher) votesFor(node int) (votes map[int]int, voters int) {
	votes = map[int]int{}
	for _, end := range m.plugsOf[node] {
		at, isKnown := m.exactPort(m.plugAt(end.other()))
		link, isLinked := m.linkAt[at]
		if !isKnown || !isLinked {
			continue
		}
		if voters++; !m.planned[m.portOf(link.other()).Device] {
			votes[m.portOf(link.other()).Device]++
		}
	}
	return votes, voters
}

func (m *matcher) hasName(node, device int) bool {
	n := &m.plan.nodes[node]
	_, isCandidate := slices.BinarySearch(m.matches[node].candidates, device)
	isSame := n.name != "" && nodename.Key(n.name) == nodename.Key(m.Devices[device].Description)
	if mapped := m.directory.Mapped(n.name); len(mapped) > 0 {
		isSame = slices.Contains(mapped, m.Devices[device].GUID)
	}
	return isCandidate || isSame && (n.kind == 0 || (n.kind == ib.Switch) == m.isSwitch(device))
}

// mayStandIn asks for more than one cable, as that alone may be in the wrong switch.
func (m *matcher) mayStandIn(node, device, votes int) bool {
	kind := m.plan.nodes[node].kind
	return m.isSwitch(device) && (kind == 0 || kind == ib.Switch) && m.matches[node].candidates == nil && votes > 1
}

// isAmbiguous is for a name that fits several switches, of which the cables single out none.
func (m *matcher) isAmbiguous(node int) bool {
	return !m.plan.nodes[node].hasRealGUID() && slices.ContainsFunc(m.matches[node].candidates, m.isSwitch)
}
