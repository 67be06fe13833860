package cabling

import (
	"fmt"
	"slices"
)

// Scope is how much of a fabric a plan is meant for, which decides what is extra.
type Scope string

// The scopes.
const (
	// Auto is Whole for a topology, or a spreadsheet with more than half of the cables, and else Part.
	// A plan with no hosts, or no cables between switches, has no word on those.
	Auto Scope = "auto"
	// Whole makes every other cable extra.
	Whole Scope = "whole"
	// Part does so only on switches with mostly planned cables.
	Part Scope = "part"
)

type comparison struct {
	*matcher
	Report
	// settled marks the planned cables, and accounted the links, that need no further word.
	settled, accounted []bool
	// linkOn and cableOn pair the ends of the other cables and links that are on one port.
	linkOn  map[cableEnd]linkEnd
	cableOn map[linkEnd]cableEnd
	// guessed and hostCables keep the answers of guessSwitch and mostOfAHost.
	guessed    map[int]bool
	hostCables int
}

// Compare finds how a fabric differs from a plan. It fails if the two have no device in common.
func Compare(p *Plan, f *Fabric, scope Scope) (Report, error) {
	c := &comparison{
		matcher: newMatcher(p, f), Report: Report{Planned: len(p.cables), Notes: slices.Clone(p.notes)},
		settled: make([]bool, len(p.cables)), accounted: make([]bool, len(f.Links)),
		linkOn: map[cableEnd]linkEnd{}, cableOn: map[linkEnd]cableEnd{}, guessed: map[int]bool{},
	}
	if !slices.ContainsFunc(c.matches, func(m match) bool { return m.devices != nil || m.candidates != nil }) {
		return Report{}, c.errUnrelated()
	}
	for i := range f.Links {
		c.accounted[i] = c.isInnerLink(i)
	}
	c.reportDevices()
	c.reportSlow(c.findRight())
	c.pairEnds()
	c.reportMissingSwitches()
	c.reportMissingHosts()
	c.reportChains()
	c.reportExtra(scope)
	slices.SortStableFunc(c.Findings, func(a, b Finding) int { return slices.Index(order, a.Kind) - slices.Index(order, b.Kind) })
	return c.Report, nil
}

func (c *comparison) errUnrelated() error {
	var planned, present []string
	for i := range c.plan.nodes[:min(len(c.plan.nodes), 2)] {
		planned = append(planned, fmt.Sprintf("%q", c.plan.nodes[i].label()))
	}
	for i := range c.Devices[:min(len(c.Devices), 2)] {
		present = append(present, fmt.Sprintf("%q", c.shortName(i)))
	}
	return fmt.Errorf("none of the devices in %s is on this fabric: the plan has such as %s, and the fabric such as %s; a node name map can give devices the plan's names",
		c.plan.Source, some(planned), some(present))
}

// add gives a finding without text that of its cable.
func (c *comparison) add(kind Kind, text string, cables ...Cable) {
	if text == "" {
		text = cables[0].Text
	}
	c.Findings = append(c.Findings, Finding{kind, text, cables})
}

// reportDevices tells of the nodes that were not found just as the plan has them.
func (c *comparison) reportDevices() {
	var replaced, renamed, several []string
	for i := range c.matches {
		switch found, name := &c.matches[i], c.plan.nodes[i].label(); {
		case found.standsIn:
			c.add(OtherSwitch, fmt.Sprintf("%s is not on the fabric, and %s has its cables", name, c.label(found.devices[0])))
		case found.replaced:
			replaced = append(replaced, c.label(found.devices[0]))
		case found.renamedAdapter:
			renamed = append(renamed, name)
		case len(found.devices) > 1:
			several = append(several, name)
		case c.isAmbiguous(i):
			c.reportAmbiguous(i)
		}
	}
	c.note("Matched by name, as the plan has another GUID", replaced)
	c.note("Any adapter of the host is taken, as it names its adapters otherwise", renamed)
	c.note("Any adapter that has the name is taken, as the plan does not say which", several)
}

func (c *comparison) note(text string, names []string) {
	if names != nil {
		c.Notes = append(c.Notes, text+": "+some(names)+".")
	}
}

func (c *comparison) reportAmbiguous(node int) {
	var names []string
	for _, device := range c.matches[node].candidates {
		names = append(names, c.label(device))
		for _, end := range c.linksOf[device] {
			c.accounted[end.link] = true
		}
	}
	for _, end := range c.plugsOf[node] {
		c.settled[end.cable] = true
	}
	c.add(Ambiguous, fmt.Sprintf("%s fits %s, so %s cannot be checked: give the plan a longer name or a GUID",
		c.plan.nodes[node].label(), some(names), count(len(c.plugsOf[node]), "cable")))
}

// placed is a planned cable and the link that it is, each from the same end.
type placed struct {
	cable cableEnd
	link  linkEnd
}

// findRight settles the cables that are in place. Those that name their ports choose first.
func (c *comparison) findRight() (right []placed) {
	for _, exact := range [...]bool{true, false} {
		for i := range c.plan.cables {
			from := c.narrowerEnd(i)
			if _, isExact := c.exactPort(c.plugAt(from)); isExact != exact || c.settled[i] {
				continue
			}
			for _, end := range c.linksAt(c.plugAt(from)) {
				if !c.fits(c.plugAt(from.other()), c.portOf(end.other())) || c.accounted[end.link] && !exact {
					continue
				}
				if c.settled[i] = true; c.accounted[end.link] {
					// The plan has it twice under different names, or it is inside a switch.
					c.Planned--
				} else {
					c.accounted[end.link], right = true, append(right, placed{from, end})
				}
				break
			}
		}
	}
	return right
}

// narrowerEnd is the one that may mean fewer ports, and of two that mean one, a switch's.
func (c *comparison) narrowerEnd(cable int) cableEnd {
	rank := func(p plug) int {
		at, isExact := c.exactPort(p)
		switch {
		case !isExact:
			return 2 + len(c.matches[p.node].devices)
		case c.isSwitch(at.Device):
			return 0
		default:
			return 1
		}
	}
	if ends := c.plan.cables[cable].ends; rank(ends[1]) < rank(ends[0]) {
		return cableEnd{cable, 1}
	}
	return cableEnd{cable, 0}
}

// linksAt are those on the ports that a plug may mean.
func (c *comparison) linksAt(p plug) (ends []linkEnd) {
	if at, isExact := c.exactPort(p); isExact {
		if end, isLinked := c.linkAt[at]; isLinked {
			return []linkEnd{end}
		}
		return nil
	}
	for _, device := range c.matches[p.node].devices {
		for _, end := range c.linksOf[device] {
			if c.fits(p, c.portOf(end)) {
				ends = append(ends, end)
			}
		}
	}
	return ends
}
