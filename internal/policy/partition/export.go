package partition

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"weft/internal/ib"
)

// mention is one member of one definition.
type mention struct {
	member     string
	key        ib.PKey
	membership membership
	index0     bool
}

// Export is a file from which OpenSM gives the ports the keys that p does, the API's included. The notes say what it cannot express.
// ports are those on the fabric, with their vports, each marked as a manager if it has one. Any other GUID is taken for an adapter's.
func (p *Policy) Export(ports []Port) (text string, notes []string) {
	physical := slices.DeleteFunc(slices.Clone(ports), func(port Port) bool { return port.IsVirtual })
	file := *p
	file.added = nil
	ofFile, ofAPI := file.mentions(), p.additions(&file, physical)
	// Whichever port OpenSM runs on is a full member of the default partition, and keeps that at index 0 where the API would move it.
	self := mention{member: "SELF", key: defaultKey, membership: full}
	if keys := file.KeysOf(Port{Type: ib.Adapter, IsManager: true}); slices.Contains(keys, defaultKey) {
		self.membership = both
	} else if isIndex0 := func(m mention) bool { return m.index0 }; !slices.ContainsFunc(ofFile, isIndex0) {
		self.index0 = slices.ContainsFunc(ofAPI, isIndex0)
	}
	mentions := slices.Concat(ofFile, ofAPI, []mention{self})
	text = p.write(mentions)
	return text, append(p.exportNotes(text, mentions, physical), p.vportNotes(len(ports)-len(physical))...)
}

// mentions are those of the file that still count, in its order, since the last one wins.
func (p *Policy) mentions() []mention {
	numbered := map[int]mention{}
	add := func(member string, list grants) {
		for _, g := range list {
			for _, number := range []int{g.last, g.lastIndex0} {
				if _, isTaken := numbered[number]; number != 0 && !isTaken {
					numbered[number] = mention{member, g.key, g.membership, number == g.lastIndex0}
				}
			}
		}
	}
	// ALL comes first, as its mentions are also among those of each type.
	for t, member := range [...]string{"ALL", ib.Adapter: "ALL_CAS", ib.Switch: "ALL_SWITCHES", ib.Router: "ALL_ROUTERS"} {
		add(member, p.byType[t])
	}
	add("ALL_VCAS", p.virtual)
	add("SELF", p.manager)
	for guid, list := range p.byGUID {
		add(guid.String(), list)
	}
	mentions := make([]mention, 0, len(numbered))
	for _, number := range slices.Sorted(maps.Keys(numbered)) {
		mentions = append(mentions, numbered[number])
	}
	return mentions
}

// additions take each port from what the file gives it to what p does. In a file the last mention wins, and
// not the greater, so each has the resulting membership. OpenSM ignores aliases, so their ports stand for them.
func (p *Policy) additions(file *Policy, present []Port) (mentions []mention) {
	ports := map[ib.GUID]Port{}
	for guid := range p.added {
		ports[guid] = Port{GUID: guid, Type: ib.Adapter}
	}
	for _, port := range present {
		if _, isAdded := ports[port.GUID]; isAdded || slices.ContainsFunc(port.Aliases, p.Names) {
			port.IsManager = false
			ports[port.GUID] = port
		}
	}
	for guid, port := range ports {
		want, have := p.KeysOf(port), file.KeysOf(Port{GUID: guid, Type: port.Type})
		wanted, had := membershipsOf(want), membershipsOf(have)
		for key, m := range wanted {
			isFirst := key.SamePartition(want[0])
			// With both keys allowed, OpenSM leaves index 0 empty for a limited member of the default partition, unless it is told.
			index0 := isFirst && (key != defaultKey || p.allowBoth && m == limited)
			isNamed := key != defaultKey && slices.ContainsFunc(p.added[guid], func(g grant) bool { return g.key == key })
			if isNamed || m != had[key] {
				mentions = append(mentions, mention{guid.String(), key, m, index0})
			}
		}
	}
	slices.SortFunc(mentions, func(a, b mention) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.flags(), b.flags()), cmp.Compare(a.member, b.member))
	})
	return mentions
}

func membershipsOf(keys []ib.PKey) map[ib.PKey]membership {
	has := map[ib.PKey]membership{}
	for _, key := range keys {
		if key.IsFull() {
			has[key.Partition()] |= full
		} else {
			has[key] |= limited
		}
	}
	return has
}

func (m membership) String() string {
	return [...]string{limited: "limited", full: "full", both: "both"}[m]
}

func (m mention) flags() string {
	if m.index0 {
		return ", indx0"
	}
	return ""
}

func (m mention) String() string { return fmt.Sprintf("%s=%v", m.member, m.membership) }
