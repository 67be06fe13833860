package cabling

import (
	"fmt"
	"slices"

	"weft/internal/nodename"
)

func (c *comparison) joinsSwitches(link int) bool {
	return c.isSwitch(c.Links[link].Ends[0].Device) && c.isSwitch(c.Links[link].Ends[1].Device)
}

// inScope returns the test of whether the plan would have a link, if that were meant to be there.
func (c *comparison) inScope(scope Scope) func(link int) bool {
	// covers is by whether a cable joins two switches.
	covers, links := map[bool]bool{}, 0
	for i := range c.plan.cables {
		ends := c.plan.cables[i].ends
		covers[c.isPlannedSwitch(ends[0].node) && c.isPlannedSwitch(ends[1].node)] = true
	}
	// lead is how many more of a device's links are planned than not.
	lead := make([]int, len(c.Devices))
	for i := range c.Links {
		if !covers[c.joinsSwitches(i)] || c.isInnerLink(i) {
			continue
		}
		links++
		for _, at := range c.Links[i].Ends {
			if c.accounted[i] {
				lead[at.Device]++
			} else {
				lead[at.Device]--
			}
		}
	}
	isWhole := scope == Auto && (c.plan.isTopology || 2*c.Planned > links)
	return func(link int) bool {
		a, b := c.Links[link].Ends[0].Device, c.Links[link].Ends[1].Device
		isNear := c.isSwitch(a) && lead[a] > 0 || c.isSwitch(b) && lead[b] > 0
		return scope == Whole || covers[c.joinsSwitches(link)] && (isWhole || isNear)
	}
}

func (c *comparison) isInnerLink(link int) bool {
	ends := c.Links[link].Ends
	return isInner(c.Devices[ends[0].Device].Description) || isInner(c.Devices[ends[1].Device].Description)
}

// reportExtra makes one finding of unplanned switches that are cabled to each other, and one of each unplanned machine.
func (c *comparison) reportExtra(scope Scope) {
	inScope := c.inScope(scope)
	for link := range c.Links {
		if !c.accounted[link] && !inScope(link) {
			c.accounted[link] = true
			c.Unchecked++
		}
	}
	isExtra := func(device int) bool { return !c.planned[device] && c.isSwitch(device) }
	seen := map[int]bool{}
	for start := range c.Devices {
		if seen[start] || !isExtra(start) || !slices.ContainsFunc(c.linksOf[start], func(e linkEnd) bool { return !c.accounted[e.link] }) {
			continue
		}
		hosts := map[string]bool{}
		var names []string
		var cables []Cable
		reach(start, seen, func(device int) (next []int) {
			names = append(names, c.label(device))
			for _, end := range c.linksOf[device] {
				if c.accounted[end.link] {
					continue
				}
				if far := c.portOf(end.other()).Device; isExtra(far) {
					next = append(next, far)
				} else if !c.isSwitch(far) {
					hosts[hostOf(c.name(far), far)] = true
				}
				cables = append(cables, c.takeLink(end.link))
			}
			return next
		})
		c.add(Extra, ofSwitches(names, "not in the plan", len(cables), len(hosts)), cables...)
	}
	c.reportExtraLinks()
}

func (c *comparison) reportExtraLinks() {
	var hosts groups[string, Cable]
	for link := range c.Links {
		if c.accounted[link] {
			continue
		}
		cable := c.takeLink(link)
		if far := c.byGUID[cable.Got.GUID].Device; c.isSwitch(far) || nodename.Host(c.name(far)) == "" {
			c.add(Extra, "", cable)
		} else {
			hosts.add(nodename.Host(c.name(far)), cable)
		}
	}
	for _, host := range hosts.keys {
		if cables := hosts.of[host]; len(cables) == 1 {
			c.add(Extra, "", cables...)
		} else {
			c.add(Extra, fmt.Sprintf("%s has %d cables that are not in the plan", host, len(cables)), cables...)
		}
	}
}

// takeLink describes a link from a switch, and if it can from one that is in the plan.
func (c *comparison) takeLink(link int) Cable {
	c.accounted[link] = true
	a, b := c.Links[link].Ends[0].Device, c.Links[link].Ends[1].Device
	if c.isSwitch(b) && (!c.isSwitch(a) || c.planned[b] && !c.planned[a]) {
		return c.describeLink(linkEnd{link, 1})
	}
	return c.describeLink(linkEnd{link, 0})
}
