package cabling

import (
	"cmp"
	"fmt"
	"slices"

	"weft/internal/ib"
	"weft/internal/nodename"
)

func (c *comparison) endAt(at Port) *End {
	return &End{c.Devices[at.Device].GUID, c.name(at.Device), at.Num}
}

// endOf is a planned end, by the name that its device has now if it is present.
func (c *comparison) endOf(p plug) (*End, string) {
	n, found := &c.plan.nodes[p.node], &c.matches[p.node]
	if at, isExact := c.exactPort(p); isExact {
		return c.endAt(at), c.portName(at)
	}
	if len(found.devices) == 1 && !found.anyAdapter {
		return c.endAt(Port{Device: found.devices[0]}), c.label(found.devices[0])
	}
	end := &End{Name: cmp.Or(n.name, n.label()), Port: p.port}
	if n.hasRealGUID() {
		end.GUID = n.guids[0]
	}
	if p.port == 1 && !c.isPlannedSwitch(p.node) && len(c.plugsOf[p.node]) == 1 {
		return end, n.label()
	}
	return end, c.plan.plugName(p)
}

// describe says what is on a planned cable's port in its place.
func (c *comparison) describe(from cableEnd) Cable {
	near, planned := c.plugAt(from), &c.plan.cables[from.cable]
	at, atName := c.endOf(near)
	want, wantName := c.endOf(c.plugAt(from.other()))
	port, isExact := c.exactPort(near)
	link, isLinked := c.linkOn[from]
	if isExact {
		link, isLinked = c.linkAt[port]
	}
	cable, instead := Cable{Want: want, Line: planned.line, Label: planned.label}, "has no link"
	switch devices := c.matches[near.node].devices; {
	case isLinked:
		at, atName = c.endAt(c.portOf(link)), c.portName(c.portOf(link))
		cable.Got, instead = c.endAt(c.portOf(link.other())), "goes to "+c.portName(c.portOf(link.other()))
	case devices == nil:
		instead = "is not on the fabric"
	case !isExact:
		instead = "has no such link"
	case port.Num > c.Devices[port.Device].NumPorts:
		instead = fmt.Sprintf("%s has only %s", c.label(port.Device), count(int(c.Devices[port.Device].NumPorts), "port"))
	case c.unanswered[port]:
		instead = "goes to a device that does not answer, or is left out"
	case c.isDisabled(from) || c.isDisabled(from.other()):
		instead += ", as it is disabled"
	}
	cable.At, cable.Text = *at, fmt.Sprintf("%s should go to %s, and %s", atName, wantName, instead)
	return cable
}

func (c *comparison) isDisabled(end cableEnd) bool {
	port, isExact := c.exactPort(c.plugAt(end))
	return isExact && c.disabled[port]
}

// describeLink is for one that the plan does not have.
func (c *comparison) describeLink(from linkEnd) Cable {
	near, far := c.portOf(from), c.portOf(from.other())
	return Cable{At: *c.endAt(near), Got: c.endAt(far), Text: fmt.Sprintf("%s should have no cable, and goes to %s", c.portName(near), c.portName(far))}
}

// isPlannedSwitch has to guess for a spreadsheet's node that is absent.
func (c *comparison) isPlannedSwitch(node int) bool {
	if devices := c.matches[node].devices; devices != nil {
		return c.isSwitch(devices[0])
	}
	if kind := c.plan.nodes[node].kind; kind != 0 {
		return kind == ib.Switch
	}
	if _, known := c.guessed[node]; !known {
		c.guessed[node] = c.guessSwitch(node)
	}
	return c.guessed[node]
}

// guessSwitch takes for one a node that hosts are cabled to, or that has more numbered ports than this plan gives any host.
func (c *comparison) guessSwitch(node int) bool {
	numbered := 0
	for _, end := range c.plugsOf[node] {
		far := c.plugAt(end.other()).node
		devices := c.matches[far].devices
		if devices != nil && !c.isSwitch(devices[0]) || devices == nil && len(c.plugsOf[far]) == 1 && len(c.plugsOf[node]) > 1 {
			return true
		}
		if c.plugAt(end).port != 0 {
			numbered++
		}
	}
	name := c.plan.nodes[node].name
	return nodename.Short(name) != name || nodename.Host(name) != "" && numbered > c.mostOfAHost() ||
		slices.ContainsFunc(c.plugsOf[node], func(end cableEnd) bool { return int(c.plugAt(end).port) > max(c.mostOfAHost(), maxRails) })
}

// maxRails is the most adapters that a machine is taken to have, if the plan shows none with more.
const maxRails = 8

// mostOfAHost is the most cables that the plan gives a host that is present, and at least an adapter's two.
func (c *comparison) mostOfAHost() int {
	if c.hostCables == 0 {
		c.hostCables = 2
		for i := range c.matches {
			if devices := c.matches[i].devices; devices != nil && !c.isSwitch(devices[0]) && nodename.Host(c.plan.nodes[i].name) != "" {
				c.hostCables = max(c.hostCables, len(c.plugsOf[i]))
			}
		}
	}
	return c.hostCables
}
