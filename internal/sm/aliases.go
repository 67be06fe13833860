package sm

import (
	"maps"
	"slices"

	"weft/internal/fault"
	"weft/internal/ib"
)

// aliasState is the loop's part in alias GUIDs. Tables are by physical port.
type aliasState struct {
	// aliases are those that the ports' tables were planned with.
	aliases      map[ib.GUID][]ib.GUID
	aliasVersion uint64
	// storedAliases are the store's.
	storedAliases map[ib.GUID][]ib.GUID
}

func (l *loop) loadAliases() {
	var damage fault.List
	l.storedAliases, damage = l.Store.LoadAliases()
	l.faults.Add(damage)
	l.sa.ReserveAliases(l.storedAliases)
}

// saveAliases is called each second, and at the end.
func (l *loop) saveAliases() {
	if l.Store == nil || !l.leading || !l.published || maps.EqualFunc(l.aliases, l.storedAliases, slices.Equal) {
		return
	}
	if err := l.Store.SaveAliases(l.aliases); err != nil {
		l.faults.Add(fault.List{{Code: fault.StateFile, Text: "cannot store the alias GUIDs: " + err.Error()}})
		return
	}
	l.storedAliases = l.aliases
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
		for _, alias := range l.policy.Member(l.fabric, id, aliases[p.GUID]).Aliases {
			if alias != p.GUID && l.policy.Partitions.Names(alias) {
				named[alias] = p.GUID
			}
		}
	}
	return named
}
