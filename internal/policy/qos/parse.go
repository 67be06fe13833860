package qos

import (
	"fmt"
	"slices"
	"strings"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/partition"
	"weft/internal/textfile"
)

type parser struct {
	scanner
	policy *Policy
	// stops says where a name ends, in the block that is being read.
	stops func(rest string) bool

	partitions *partition.Policy
	// keys are those of the partitions, in order, and nameCounts how many have each name.
	keys       []uint64
	nameCounts map[string]int

	// A rule may come before what it names, so rules are resolved last.
	groups     map[string]*PortGroup
	levels     map[string]*Level
	unresolved []unresolvedRule
	ulps       []*Rule
	ulpDefault *Level
}

// Parse reads a qos-policy.conf, as UTF-8 with \n line ends. Messages call it
// file. There is no policy with an error, nor for a file of blanks and comments.
func Parse(file, text string, partitions *partition.Policy) (*Policy, fault.List, error) {
	p := &parser{
		scanner: scanner{file: textfile.NewFile(file, text), text: text},
		policy:  &Policy{file: file},
		groups:  map[string]*PortGroup{}, levels: map[string]*Level{},
		partitions: partitions, nameCounts: map[string]int{},
	}
	if p.atEnd() {
		return nil, nil, nil
	}
	for _, part := range partitions.Partitions {
		p.keys = append(p.keys, uint64(part.Key))
		p.nameCounts[part.Name]++
	}
	slices.Sort(p.keys)

	p.sections()
	p.resolve()
	if p.err != nil {
		return nil, nil, p.err
	}
	return p.policy, p.file.Warnings(fault.QoSFile), nil
}

func (p *parser) sections() {
	sections := []entry{
		p.section("port-groups", "port-group", p.portGroup),
		{word: "qos-setup", read: p.setup},
		p.section("qos-levels", "qos-level", p.level),
		p.section("qos-match-rules", "qos-match-rule", p.rule),
		{word: "qos-ulps", read: p.ulpSection},
	}
	for !p.atEnd() {
		if i := find(sections, p.peek()); i >= 0 {
			p.entry(sections[i])
		} else {
			p.expected(choices(sections, ""))
		}
	}
}

func (p *parser) resolve() {
	for _, u := range p.unresolved {
		u.rule.Sources, u.rule.Destinations = p.findGroups(u.sources), p.findGroups(u.destinations)
		level := p.levels[u.level.key()]
		if level == nil {
			p.failAt(u.level.at, "expected the name of a qos-level, found %s", textfile.Quote(u.level.text))
			return
		}
		u.rule.Level = chosenBy(*level, fmt.Sprintf("the qos-match-rule on line %d", u.rule.Line))
		p.policy.Rules = append(p.policy.Rules, u.rule)
	}
	p.policy.Rules = append(p.policy.Rules, p.ulps...)

	if level := p.levels["default"]; level != nil {
		p.policy.Default = chosenBy(*level, "the default")
	} else if p.policy.Default = p.ulpDefault; p.ulpDefault == nil {
		p.failAt(len(strings.TrimRight(p.text, "\n")), `expected a qos-level with "name: default", or "default : SL" in qos-ulps, before the end of the file`)
	}
}

func chosenBy(level Level, rule string) *Level {
	level.Rule = rule
	return &level
}

func (p *parser) findGroups(names []name) []*PortGroup {
	var groups []*PortGroup
	for _, n := range names {
		group := p.groups[n.key()]
		if group == nil {
			p.failAt(n.at, "expected the name of a port-group, found %s", textfile.Quote(n.text))
			return nil
		}
		p.policy.usesNames = p.policy.usesNames || len(group.Names) > 0
		groups = append(groups, group)
	}
	return groups
}

// pkeys adds a list of keys and ranges of keys to set, without their membership bits.
func (p *parser) pkeys(set *Ranges) {
	p.list(func() {
		at, written := p.next(), p.span("a P_Key", uint64(ib.DefaultPKey))
		r := between(uint64(ib.PKey(written.First).Partition()), uint64(ib.PKey(written.Last).Partition()))
		*set = append(*set, r)

		from, _ := slices.BinarySearch(p.keys, r.First)
		to, _ := slices.BinarySearch(p.keys, r.Last+1)
		if missing := int(r.Last-r.First+1) - (to - from); missing > 0 && r.First == r.Last {
			p.warn(at, "no partition has P_Key %s", ib.PKey(r.First))
		} else if missing > 0 {
			p.warn(at, "%d of the P_Keys from %s to %s are no partition's", missing, ib.PKey(r.First), ib.PKey(r.Last))
		}
	})
}

func (p *parser) warn(at int, format string, args ...any) {
	p.file.Warn(fault.QoSFile, at, format, args...)
}
