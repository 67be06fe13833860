package cabling

import (
	"fmt"
	"slices"
)

// A port has at most one planned cable and one link. So those that are not each other form chains, in which cables
// and links take turns. A closed chain is a swap, and each chain is one cause.

// pairEnds finds the link that is on each port of the cables that are not in place. Named ports choose first, then hosts.
func (c *comparison) pairEnds() {
	for turn := range 3 {
		for i := range c.plan.cables {
			for side := 0; side < 2 && !c.settled[i]; side++ {
				if end := (cableEnd{i, side}); c.turnOf(c.plugAt(end)) == turn {
					c.pair(end, turn == 2)
				}
			}
		}
	}
}

func (c *comparison) turnOf(p plug) int {
	if _, isExact := c.exactPort(p); isExact {
		return 0
	} else if !c.isPlannedSwitch(p.node) {
		return 1
	}
	return 2
}

// pair prefers the link that closes a swap. Of a switch whose port the plan does not name, it takes only one that another cable explains.
func (c *comparison) pair(end cableEnd, mustBeExplained bool) {
	best, bestRank := linkEnd{}, 0
	for _, link := range c.linksAt(c.plugAt(end)) {
		if _, taken := c.cableOn[link]; taken || c.accounted[link.link] {
			continue
		}
		rank := 1
		if next, isExplained := c.cableOn[link.other()]; isExplained {
			rank = 2
			if mine, isPaired := c.linkOn[end.other()]; isPaired && c.fits(c.plugAt(next.other()), c.portOf(mine.other())) {
				rank = 3
			}
		} else if mustBeExplained {
			continue
		}
		if rank > bestRank {
			best, bestRank = link, rank
		}
	}
	if bestRank > 0 {
		c.linkOn[end], c.cableOn[best] = best, end
	}
}

// next is the cable on the far port of the link at end, by that cable's other end.
func (c *comparison) next(end cableEnd) (cableEnd, bool) {
	link, isLinked := c.linkOn[end]
	beyond, isPlanned := c.cableOn[link.other()]
	return beyond.other(), isLinked && isPlanned
}

// chainOf lists a chain's cables, each by the end that leads to the next.
func (c *comparison) chainOf(cable int) (chain []cableEnd, isClosed bool) {
	first := cableEnd{cable, 1}
	for end, more := c.next(first); more; end, more = c.next(end) {
		if first, isClosed = end, end.cable == cable; isClosed {
			break
		}
	}
	for end, more := first.other(), true; more && !c.settled[end.cable]; end, more = c.next(end) {
		c.settled[end.cable], chain = true, append(chain, end)
	}
	return chain, isClosed
}

// orient tells a chain from the ports that have links, from switches, and from one device, as far as it can.
func (c *comparison) orient(chain []cableEnd) []cableEnd {
	reverse := make([]cableEnd, len(chain))
	for i, end := range chain {
		reverse[len(chain)-1-i] = end.other()
	}
	merit := func(ends []cableEnd) (sum int) {
		for _, end := range ends {
			node := c.plugAt(end).node
			if _, isLinked := c.linkOn[end]; isLinked {
				sum += 8
			}
			if c.matches[node].devices != nil {
				sum += 4
			}
			if c.isPlannedSwitch(node) {
				sum += 2
			}
			if node == c.plugAt(ends[0]).node {
				sum++
			}
		}
		return sum
	}
	if merit(reverse) > merit(chain) {
		return reverse
	}
	return chain
}

func (c *comparison) reportChains() {
	var swaps [][]Cable
	for i := range c.plan.cables {
		if c.settled[i] {
			continue
		}
		chain, isClosed := c.chainOf(i)
		cables := c.describeChain(c.orient(chain), isClosed)
		switch {
		case isClosed && len(cables) == 2:
			swaps = append(swaps, cables)
		case isClosed:
			c.add(Swapped, fmt.Sprintf("%d cables are in each other's places", len(cables)), cables...)
		case len(cables) > 1:
			c.add(Misplaced, fmt.Sprintf("%d cables are in the wrong ports, or missing", len(cables)), cables...)
		case cables[0].Got != nil:
			c.add(Misplaced, "", cables...)
		default:
			c.add(MissingCable, "", cables...)
		}
	}
	c.reportSwaps(swaps)
}

func (c *comparison) describeChain(chain []cableEnd, isClosed bool) (cables []Cable) {
	if isClosed {
		slices.SortFunc(chain, func(a, b cableEnd) int { return a.cable - b.cable })
	}
	for _, end := range chain {
		if link, isLinked := c.linkOn[end]; isLinked {
			c.accounted[link.link] = true
		}
		cables = append(cables, c.describe(end))
	}
	if link, isLinked := c.linkOn[chain[0].other()]; isLinked && !c.accounted[link.link] {
		c.accounted[link.link], cables = true, append(cables, c.describeLink(link.other()))
	}
	return cables
}

// exchanged is the two switches whose ports of one number a swap is between. Either end of its cables may show them.
func (c *comparison) exchanged(swap []Cable) (pairs [][2]int) {
	for _, ends := range [...][2]*End{{&swap[0].At, &swap[1].At}, {swap[0].Got, swap[1].Got}} {
		a, b := c.byGUID[ends[0].GUID].Device, c.byGUID[ends[1].GUID].Device
		if ends[0].Port == ends[1].Port && c.isSwitch(a) && c.isSwitch(b) {
			pairs = append(pairs, [2]int{min(a, b), max(a, b)})
		}
	}
	return pairs
}

// reportSwaps blames two switches, or their names, if most of their cables are swapped with each other.
func (c *comparison) reportSwaps(swaps [][]Cable) {
	var between groups[[2]int, int]
	for i, swap := range swaps {
		for _, pair := range c.exchanged(swap) {
			between.add(pair, i)
		}
	}
	for _, pair := range between.keys {
		if all := between.of[pair]; len(all) > 2 && 2*len(all) > len(c.linksOf[pair[0]]) {
			var cables []Cable
			for _, i := range all {
				cables, swaps[i] = append(cables, swaps[i]...), nil
			}
			a, b := c.label(pair[0]), c.label(pair[1])
			c.add(Swapped, fmt.Sprintf("%s and %s have each other's cables, or each other's names", min(a, b), max(a, b)), cables...)
		}
	}
	name := func(e End) string { return c.portName(Port{c.byGUID[e.GUID].Device, e.Port}) }
	for _, swap := range swaps {
		if swap != nil {
			c.add(Swapped, fmt.Sprintf("the cables at %s and %s are swapped", name(swap[0].At), name(swap[1].At)), swap...)
		}
	}
}
