package sm

import (
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/policy/intent"
	"weft/internal/policy/partition"
	"weft/internal/subnet"
)

// guess stands in for a store that cannot be read, or that may lack changes. Its last copy may lack members, or have
// some that were taken out since, so the members are taken to be the ports in service that hold a key which the file does not give them.
type guess struct {
	added    map[ib.PKey]intent.Partition
	surveyed map[ib.GUID]bool
}

func newGuess() *guess { return &guess{map[ib.PKey]intent.Partition{}, map[ib.GUID]bool{}} }

// survey looks at each port and vport once, and reports whether it has found more members.
func (g *guess) survey(f *fabric.Fabric, seen fabric.Scope, file *partition.Policy, lastCopy intent.State) (more bool) {
	wasIsolated := lastCopy.Isolated()
	look := func(port partition.Port, inUse bool, table, keys []ib.PKey) {
		if g.surveyed[port.GUID] || table == nil || port.GUID == 0 {
			return
		}
		g.surveyed[port.GUID] = true
		gained := inUse && g.addMemberships(port, table, keys, file, lastCopy)
		// It goes by the keys of a port in service, and otherwise by the store's last copy. A vport may be limited for its host's sake.
		hasOthers := gained || len(keys) > 1 && !port.IsVirtual
		if isolated := wasIsolated[port.GUID]; !inUse && isolated || inUse && !slices.Contains(keys, ib.DefaultPKey) && (isolated || hasOthers) {
			g.keepIsolated(port.GUID)
			more = true
		}
		more = more || gained
	}
	for id, p := range f.PortsIn(seen) {
		if !p.IsEnd || p.Peer != fabric.NoPort && f.Filters(p.Peer) && f.Port(p.Peer).PKeys == nil {
			continue
		}
		table := plan.HostPKeys(f, id)
		look(partition.Port{GUID: p.GUID, Type: f.NodeOf(id).Info.Type, IsManager: id == f.Local}, f.InUse(id), table, f.PassedKeys(id, table))
		for _, v := range p.Virtualization.Guests() {
			look(partition.Port{GUID: v.Info.GUID, Type: ib.Adapter, IsVirtual: true}, v.IsActive(), v.PKeys, f.VPortKeys(id, &v))
		}
	}
	return more
}

// addMemberships takes the keys that a port uses and the file does not give it, and reports whether there are any.
func (g *guess) addMemberships(port partition.Port, table, keys []ib.PKey, file *partition.Policy, lastCopy intent.State) (added bool) {
	byFile := file.KeysOf(port)
	for _, key := range keys {
		first := key == table[0]
		if port.IsVirtual && slices.Contains(byFile, key.Full()) {
			key = key.Full()
		}
		if key.SamePartition(ib.DefaultPKey) || slices.Contains(byFile, key) && (!first || key == byFile[0]) {
			continue
		}
		part, found := g.added[key.Partition()]
		if !found {
			// Hosts join their broadcast group again under a new master, so it is made unless it is known not to be wanted.
			was, known := lastCopy.Partitions[key.Partition()]
			ipoib := was.IPoIB || !known && file.Find(key) == nil
			part = intent.Partition{Name: was.Name, IPoIB: ipoib, Flags: was.Flags, Members: map[ib.GUID]intent.Member{}}
			g.added[key.Partition()] = part
		}
		member := part.Members[port.GUID]
		part.Members[port.GUID], added = intent.Member{Full: member.Full || key.IsFull(), Index0: member.Index0 || first}, true
	}
	return added
}

func (g *guess) keepIsolated(guid ib.GUID) {
	key := ib.DefaultPKey.Partition()
	if g.added[key].Members == nil {
		g.added[key] = intent.Partition{Members: map[ib.GUID]intent.Member{}}
	}
	g.added[key].Members[guid] = intent.Member{Isolated: true}
}

// storeIn gives the ports in service of a view the memberships of its guess, and no others. Other members stay as they are stored.
func (g *guess) storeIn(stored intent.State, view *subnet.View) (next intent.State, err error) {
	next = stored
	for key, p := range stored.Partitions {
		next = next.Remove(key, slices.DeleteFunc(slices.Collect(maps.Keys(p.Members)), func(guid ib.GUID) bool {
			e, present := view.FindEndpoints([]ib.GUID{guid})[guid]
			return !g.surveyed[guid] || !present || !view.InUse(e.Port) || e.IsVirtual() && !view.VPort(e.Endpoint).IsActive()
		}))
	}
	isolated := g.added[ib.DefaultPKey.Partition()].Members
	for key, p := range g.added {
		members := map[ib.GUID]intent.Member{}
		for guid, terms := range p.Members {
			// A port that has a key for a guest is no member itself.
			_, isOwn := stored.Partitions[key].Members[guid]
			if isOwn || !slices.ContainsFunc(view.Aliases[guid], func(alias ib.GUID) bool {
				_, named := stored.Partitions[key].Members[alias]
				return named || alias != guid && view.File.Names(alias)
			}) {
				terms.Isolated = isolated[guid].Isolated
				members[guid] = terms
			}
		}
		if p.Members = members; len(members) > 0 && !key.SamePartition(ib.DefaultPKey) {
			if next, err = next.Add(key, p); err != nil {
				return stored, err
			}
		}
	}
	return next, nil
}
