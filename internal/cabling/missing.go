package cabling

import (
	"cmp"
	"fmt"
	"slices"

	"weft/internal/nodename"
)

func (c *comparison) isAbsent(node int) bool {
	return c.matches[node].devices == nil && c.plugsOf[node] != nil && !c.isAmbiguous(node)
}

// takeUnlinked settles and describes an absent node's cables, but for those whose other port has a link.
func (c *comparison) takeUnlinked(node int) (cables []Cable) {
	for _, end := range c.plugsOf[node] {
		if _, isLinked := c.linkOn[end.other()]; isLinked || c.settled[end.cable] {
			continue
		}
		if c.settled[end.cable] = true; !c.isAbsent(c.plugAt(end.other()).node) {
			end = end.other()
		}
		cables = append(cables, c.describe(end))
	}
	return cables
}

// hostOf is the same for the adapters of one machine.
func hostOf(name string, index int) string {
	return cmp.Or(nodename.Key(nodename.Host(name)), fmt.Sprint(" ", index))
}

// reportMissingSwitches makes one finding of absent switches that are cabled to each other.
func (c *comparison) reportMissingSwitches() {
	isMissing := func(node int) bool { return c.isAbsent(node) && c.isPlannedSwitch(node) }
	seen := map[int]bool{}
	for start := range c.matches {
		if seen[start] || !isMissing(start) {
			continue
		}
		hosts := map[string]bool{}
		var names []string
		var cables []Cable
		for _, node := range reach(start, seen, func(node int) (next []int) {
			for _, end := range c.plugsOf[node] {
				if far := c.plugAt(end.other()).node; isMissing(far) {
					next = append(next, far)
				} else if !c.isPlannedSwitch(far) {
					hosts[hostOf(c.plan.nodes[far].name, far)] = true
				}
			}
			return next
		}) {
			names, cables = append(names, c.plan.nodes[node].label()), append(cables, c.takeUnlinked(node)...)
		}
		c.add(MissingSwitch, ofSwitches(names, "missing", len(cables), len(hosts)), cables...)
	}
}

func ofSwitches(names []string, state string, cables, hosts int) string {
	text := fmt.Sprintf("switch %s is %s", names[0], state)
	if len(names) > 1 {
		text = fmt.Sprintf("switches %s are %s", some(names), state)
	}
	// Its cables may all be in other findings.
	switch {
	case cables > 0 && hosts > 0:
		return text + ", with " + count(cables, "cable") + " and " + count(hosts, "host")
	case cables > 0:
		return text + ", with " + count(cables, "cable")
	case hosts > 0:
		return text + ", with " + count(hosts, "host")
	default:
		return text
	}
}

// reportMissingHosts leaves an adapter whose machine has other links to be a missing cable.
func (c *comparison) reportMissingHosts() {
	present := map[string]bool{}
	for device := range c.Devices {
		present[nodename.Key(nodename.Host(c.name(device)))] = true
	}
	var hosts groups[string, int]
	for node := range c.matches {
		host := hostOf(c.plan.nodes[node].name, node)
		if c.isAbsent(node) && !c.isPlannedSwitch(node) && !present[host] && !slices.ContainsFunc(c.plugsOf[node], c.facesSilence) {
			hosts.add(host, node)
		}
	}
	for _, host := range hosts.keys {
		var cables []Cable
		for _, node := range hosts.of[host] {
			cables = append(cables, c.takeUnlinked(node)...)
		}
		first := &c.plan.nodes[hosts.of[host][0]]
		if len(cables) == 1 {
			c.add(MissingHost, "", cables...)
		} else if cables != nil {
			c.add(MissingHost, fmt.Sprintf("%s is missing, with %d cables", cmp.Or(nodename.Host(first.name), first.label()), len(cables)), cables...)
		}
	}
}

// reportSlow counts the rest as right. It blames a switch if most of its cables are slow.
func (c *comparison) reportSlow(right []placed) {
	var slow []placed
	onDevice := map[int]int{}
	for _, p := range right {
		if link := &c.Links[p.link.link]; c.plan.cables[p.cable.cable].speed.shortfall(link) != "" {
			slow = append(slow, p)
			onDevice[link.Ends[0].Device]++
			onDevice[link.Ends[1].Device]++
		}
	}
	c.Right = len(right) - len(slow)
	isBlamed := func(at Port) bool {
		return onDevice[at.Device] > 2 && 2*onDevice[at.Device] > len(c.linksOf[at.Device])
	}
	var blamed groups[int, Cable]
	for _, p := range slow {
		near, far := c.portOf(p.link), c.portOf(p.link.other())
		if isBlamed(far) && (!isBlamed(near) || onDevice[far.Device] > onDevice[near.Device]) {
			near, far = far, near
		}
		link, planned := &c.Links[p.link.link], &c.plan.cables[p.cable.cable]
		cable := Cable{
			At: *c.endAt(near), Want: c.endAt(far), Got: c.endAt(far), Line: planned.line, Label: planned.label,
			Text: fmt.Sprintf("%s to %s should run at %s, and runs at %v %v", c.portName(near), c.portName(far), planned.speed.shortfall(link), link.Width, link.Speed),
		}
		if isBlamed(near) {
			blamed.add(near.Device, cable)
		} else {
			c.add(Slow, "", cable)
		}
	}
	for _, device := range blamed.keys {
		c.add(Slow, fmt.Sprintf("most of the cables of %s are slow", c.label(device)), blamed.of[device]...)
	}
}

// facesSilence reports whether the port at a cable's other end has a link to a device that does not answer.
func (c *comparison) facesSilence(end cableEnd) bool {
	at, isExact := c.exactPort(c.plugAt(end.other()))
	return isExact && c.unanswered[at]
}
