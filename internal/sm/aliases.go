package sm

import (
	"maps"
	"slices"

	"weft/internal/fault"
	"weft/internal/ib"
)

func (l *loop) loadAliases() {
	var damage fault.List
	l.registry.storedAliases, damage = l.m.Store.LoadAliases()
	l.faults.Add(damage)
	l.m.sa.ReserveAliases(l.registry.storedAliases)
}

// saveAliases is called each second, and at the end.
func (l *loop) saveAliases() {
	if l.m.Store == nil || !l.isMaster() || !l.published || maps.EqualFunc(l.registry.aliases, l.registry.storedAliases, slices.Equal) {
		return
	}
	if err := l.m.Store.SaveAliases(l.registry.aliases); err != nil {
		l.faults.Add(fault.List{{Code: fault.StateFile, Text: "cannot store the alias GUIDs: " + err.Error()}})
		return
	}
	l.registry.storedAliases = l.registry.aliases
}

// namedAliases maps to its port each alias that brings a membership, and so a change of P_Keys, with it.
func (l *loop) namedAliases(aliases map[ib.GUID][]ib.GUID) map[ib.GUID]ib.GUID {
	named := map[ib.GUID]ib.GUID{}
	if len(aliases) == 0 {
		return named
	}
	for id, p := range l.fabric.AllPorts() {
		if !p.IsEnd {
			continue
		}
		for _, alias := range l.wanted.policy.Member(l.fabric, id, aliases[p.GUID]).Aliases {
			if alias != p.GUID && l.wanted.policy.Partitions.Names(alias) {
				named[alias] = p.GUID
			}
		}
	}
	return named
}
