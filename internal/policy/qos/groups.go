package qos

import (
	"math"
	"slices"
	"strings"

	"weft/internal/ib"
	"weft/internal/textfile"
)

func (p *parser) portGroup(start int) {
	g := &PortGroup{Names: map[PortName]bool{}, switchNames: map[string]bool{}}
	var title name
	p.block("port-group", start,
		entry{word: "name:", once: true, needed: true, read: func(int) { title = p.name("a name", p.stops) }},
		entry{word: "use:", once: true, read: func(int) { g.Use = p.description() }},
		entry{word: "port-guid:", read: func(int) { p.guids(&g.GUIDs) }},
		entry{word: "port-name:", read: func(int) { p.list(func() { p.portName(g) }) }},
		entry{word: "partition:", read: func(int) { p.list(func() { p.partitionName(g) }) }},
		entry{word: "pkey:", read: func(int) { p.pkeys(&g.PKeys) }},
		entry{word: "node-type:", read: func(int) { p.list(func() { p.nodeType(g) }) }},
	)
	slices.Sort(g.Types)
	g.Name, g.GUIDs, g.PKeys, g.Types = title.text, tidy(g.GUIDs), tidy(g.PKeys), slices.Compact(g.Types)
	if p.groups[title.key()] != nil {
		p.warn(title.at, "this port-group is ignored: an earlier one is also called %s", textfile.Quote(title.text))
		return
	}
	p.groups[title.key()] = g
	p.policy.Groups = append(p.policy.Groups, g)
}

func (p *parser) guids(set *Ranges) { p.spans(set, "a port GUID", math.MaxUint64) }

func (p *parser) portName(g *PortGroup) {
	const what = `a node's description and a port from 1 to 254, such as "node1 HCA-1/P1"`
	n := p.name(what, p.stops)
	slash := strings.LastIndexByte(n.text, '/')
	digits, hasP := strings.CutPrefix(strings.ToLower(n.text[slash+1:]), "p")
	num, ok := textfile.Number(digits)
	if slash < 0 || !hasP || !ok || num == 0 || num > uint64(ib.MaxPortNum) {
		p.failAt(n.at, "expected %s, found %s", what, textfile.Quote(n.text))
		return
	}
	g.Names[PortName{n.text[:slash], ib.PortNum(num)}] = true
	g.switchNames[n.text[:slash]] = true
}

func (p *parser) partitionName(g *PortGroup) {
	n := p.name("the name of a partition", p.stops)
	part := p.partitions.FindName(n.text)
	if part == nil {
		p.warn(n.at, "no partition is called %s", textfile.Quote(n.text))
		return
	}
	if p.nameCounts[n.text] > 1 {
		p.warn(n.at, "%d partitions are called %s, and only %s counts: use pkey instead", p.nameCounts[n.text], textfile.Quote(n.text), part.Key)
	}
	g.PKeys = append(g.PKeys, Range{uint64(part.Key), uint64(part.Key)})
}

func (p *parser) nodeType(g *PortGroup) {
	word := p.peek()
	switch strings.ToUpper(word) {
	case "CA":
		g.Types = append(g.Types, ib.Adapter)
	case "SWITCH":
		g.Types = append(g.Types, ib.Switch)
	case "ROUTER":
		g.Types = append(g.Types, ib.Router)
	case "ALL":
		g.Types = append(g.Types, ib.Adapter, ib.Switch, ib.Router)
	case "SELF":
		g.HasManager = true
	default:
		p.expected("CA, SWITCH, ROUTER, ALL or SELF")
	}
	p.take(word)
}
