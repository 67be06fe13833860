package qos

import (
	"math"

	"weft/internal/ib"
	"weft/internal/mad"
)

// setup checks the syntax of qos-setup, and keeps nothing of it.
func (p *parser) setup(start int) {
	p.warn(start, "qos-setup has no effect, as in OpenSM: VLs are set by the qos_ options of opensm.conf")
	p.block("qos-setup", start,
		p.section("vlarb-tables", "vlarb-scope", p.arbitrationScope),
		p.section("sl2vl-tables", "sl2vl-scope", p.vlScope),
	)
}

func (p *parser) arbitrationScope(start int) {
	number := func(int) { p.number("a number", upTo(math.MaxUint64)) }
	pairs := func(at int) { p.list(func() { number(at); p.need(":"); number(at) }) }
	p.block("vlarb-scope", start,
		entry{word: "group:", read: p.skipGroups},
		entry{word: "across:", read: p.skipGroups},
		entry{word: "vlarb-high:", read: pairs},
		entry{word: "vlarb-low:", read: pairs},
		entry{word: "vl-high-limit:", read: number},
	)
}

func (p *parser) vlScope(start int) {
	ports := func(int) {
		if !p.take("*") {
			p.spans(new(Ranges), "a port number or '*'", uint64(ib.MaxPortNum))
		}
	}
	p.block("sl2vl-scope", start,
		entry{word: "group:", read: p.skipGroups},
		entry{word: "across:", read: p.skipGroups},
		entry{word: "across-from:", read: p.skipGroups},
		entry{word: "across-to:", read: p.skipGroups},
		entry{word: "from:", read: ports},
		entry{word: "to:", read: ports},
		entry{word: "sl2vl-table:", once: true, needed: true, read: p.skipVLs},
	)
}

func (p *parser) skipGroups(int) { p.groupNames(new([]name)) }

func (p *parser) skipVLs(at int) {
	count := 0
	p.list(func() { p.number("a VL from 0 to 15", upTo(ib.DataVLs)); count++ })
	if count != len(mad.SLToVL{}) {
		p.failAt(at, "expected 16 VLs, one for each SL, found %d", count)
	}
}
