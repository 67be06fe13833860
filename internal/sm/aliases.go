package sm

import (
	"maps"
	"slices"

	"weft/internal/fabric"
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

// changedAliases has the ports whose GUID tables the SA has changed since they were planned.
func (l *loop) changedAliases() fabric.Scope {
	if l.m.sa.AliasVersion() == l.registry.aliasVersion {
		return fabric.Scope{}
	}
	aliases, _ := l.m.sa.Aliases()
	return l.portsWithOther(aliases)
}

func (l *loop) portsWithOther(aliases map[ib.GUID][]ib.GUID) fabric.Scope {
	view := l.m.sa.View()
	if view == nil {
		return fabric.Everything
	}
	var ports []fabric.PortID
	for _, tables := range [...]map[ib.GUID][]ib.GUID{aliases, l.registry.aliases} {
		for guid := range tables {
			if !slices.Equal(aliases[guid], l.registry.aliases[guid]) {
				ports = append(ports, view.FindEnd(guid))
			}
		}
	}
	return fabric.Scope{}.With(ports...)
}

// takeAliases takes up the SA's GUID tables for planning, but not those of ports in the fabric that are outside a scope.
func (l *loop) takeAliases(scope fabric.Scope) {
	r := &l.registry
	if l.m.sa.AliasVersion() == r.aliasVersion && r.aliases != nil {
		return
	}
	aliases, version := l.m.sa.Aliases()
	for id, p := range l.fabric.PortsIn(l.portsWithOther(aliases)) {
		if !scope.Has(id) {
			// The SA has signalled that change, so it is the next task.
			if aliases[p.GUID], version = r.aliases[p.GUID], r.aliasVersion; aliases[p.GUID] == nil {
				delete(aliases, p.GUID)
			}
		}
	}
	r.aliases, r.aliasVersion = aliases, version
}

// namedAliases are those of a port's GUID table that bring a membership, and so a change of P_Keys, with them.
func (l *loop) namedAliases(id fabric.PortID, table []ib.GUID) []ib.GUID {
	policy := l.wanted.policy
	port := policy.Member(l.fabric.Fabric, id, table)
	return slices.DeleteFunc(slices.Clone(port.Aliases), func(alias ib.GUID) bool { return alias == port.GUID || !policy.Partitions.Names(alias) })
}

func (l *loop) reportAliasMembers(scope fabric.Scope, faults *fault.List) {
	for id, p := range l.fabric.PortsIn(scope) {
		if table := l.registry.aliases[p.GUID]; p.IsEnd && table != nil {
			for _, alias := range l.namedAliases(id, table) {
				if l.wanted.base.Policy.Partitions.Names(alias) {
					faults.AddAt(l.fabric.NameOf(id), fault.AliasMember, "port %v has the alias %v, and with it the partitions that the file gives that GUID", p.GUID, alias)
				}
			}
		}
	}
}
