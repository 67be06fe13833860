package qos

import (
	"math"

	"weft/internal/ib"
	"weft/internal/textfile"
)

const maxLifetime = 63

// unresolvedRule is a qos-match-rule with the names that it refers to.
type unresolvedRule struct {
	rule                  *Rule
	level                 name
	sources, destinations []name
}

func (p *parser) level(start int) {
	l := &Level{HasSL: true}
	var title name
	p.block("qos-level", start,
		entry{word: "name:", once: true, needed: true, read: func(int) { title = p.name("a name", p.stops) }},
		entry{word: "use:", once: true, read: func(int) { p.description() }},
		entry{word: "sl:", once: true, needed: true, read: func(int) { l.SL = p.sl() }},
		entry{word: "mtu-limit:", once: true, read: func(int) {
			l.MTU = ib.MTU(p.number("a code from 1 (256 bytes) to 5 (4096 bytes)", func(n uint64) bool { return n <= math.MaxUint8 && ib.MTU(n).IsValid() }))
		}},
		entry{word: "rate-limit:", once: true, read: func(int) {
			l.Rate = ib.Rate(p.number("a rate's code, such as 3 (10 Gb/s) or 16 (100 Gb/s)", func(n uint64) bool { return n <= math.MaxUint8 && ib.Rate(n).IsValid() }))
		}},
		entry{word: "packet-life:", once: true, read: func(int) {
			l.Lifetime, l.HasLifetime = uint8(p.number("a time code from 0 to 63", upTo(maxLifetime))), true
		}},
		entry{word: "path-bits:", read: func(at int) {
			p.spans(new(Ranges), "a number", math.MaxUint64)
			p.warn(at, "path-bits has no effect, as in OpenSM")
		}},
		entry{word: "pkey:", read: func(int) { p.pkeys(&l.PKeys) }},
	)
	l.Name, l.PKeys = title.text, tidy(l.PKeys)
	if p.levels[title.key()] != nil {
		p.warn(title.at, "this qos-level is ignored: an earlier one is also called %s", textfile.Quote(title.text))
		return
	}
	p.levels[title.key()] = l
	p.policy.Levels = append(p.policy.Levels, l)
}

func (p *parser) sl() ib.SL { return ib.SL(p.number("an SL from 0 to 15", upTo(maxSL))) }

func (p *parser) rule(start int) {
	r := &Rule{Line: p.file.Line(start)}
	u := unresolvedRule{rule: r}
	p.block("qos-match-rule", start,
		entry{word: "use:", once: true, read: func(int) { r.Use = p.description() }},
		entry{word: "qos-level-name:", once: true, needed: true, read: func(int) { u.level = p.name("the name of a qos-level", p.stops) }},
		entry{word: "source:", read: func(int) { p.groupNames(&u.sources) }},
		entry{word: "destination:", read: func(int) { p.groupNames(&u.destinations) }},
		entry{word: "qos-class:", read: func(int) { p.spans(&r.Classes, "a QoS class", math.MaxUint64) }},
		entry{word: "service-id:", read: func(int) { p.serviceIDs(r) }},
		entry{word: "pkey:", read: func(int) { p.pkeys(&r.PKeys) }},
	)
	r.tidy()
	p.unresolved = append(p.unresolved, u)
}

func (p *parser) serviceIDs(r *Rule) { p.spans(&r.ServiceIDs, "a service ID", math.MaxUint64) }

func (p *parser) groupNames(names *[]name) {
	p.list(func() { *names = append(*names, p.name("the name of a port-group", p.stops)) })
}

func (rule *Rule) tidy() {
	rule.Classes, rule.ServiceIDs, rule.PKeys = tidy(rule.Classes), tidy(rule.ServiceIDs), tidy(rule.PKeys)
}
