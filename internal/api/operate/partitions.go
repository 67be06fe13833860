package operate

import (
	"cmp"
	"maps"
	"slices"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/ib"
	"weft/internal/policy/partition"
	"weft/internal/subnet"
)

// Partitions implements api.Backend.
func (b *Backend) Partitions() ([]api.Partition, error) {
	if s, err := b.inspect(); err == nil && s.Observed != nil {
		return s.HeldPartitions()
	}
	a, err := b.applied()
	if err != nil {
		return nil, err
	}
	// A client releases the GUIDs that it does not see, so part of the list is worse than none.
	if a.Guessed {
		return nil, b.notKnown()
	}
	members := b.membersOf(a)
	list := []api.Partition{}
	for _, p := range a.Policy.Partitions.Partitions {
		_, added := a.Intent.Partitions[p.Key]
		entry := api.Partition{PKey: p.Key.String(), Name: ib.Printable(p.Name), Source: sourceOf(a, a.File.Find(p.Key) != nil, added), Members: []api.Member{}}
		entry.Flags = flagsOf(&p)
		entry.IPoIB = slices.ContainsFunc(p.Groups, func(g partition.Group) bool { return g.Broadcast })
		for _, guid := range slices.Sorted(maps.Keys(members[p.Key])) {
			entry.Members = append(entry.Members, members[p.Key][guid])
		}
		list = append(list, entry)
	}
	slices.SortFunc(list, func(a, b api.Partition) int { return cmp.Compare(a.PKey, b.PKey) })
	return list, nil
}

func sourceOf(a *subnet.View, file, added bool) string {
	switch {
	case file && added:
		return "both"
	case file && a.KeptIn != "":
		return "kept"
	case file:
		return "file"
	default:
		return "api"
	}
}

// membersOf lists by partition the ports that are present, and the GUIDs that the file or the API names. An alias stands for itself, not for its port.
func (b *Backend) membersOf(a *subnet.View) map[ib.PKey]map[ib.GUID]api.Member {
	ports := map[ib.GUID]partition.Port{}
	for guid := range a.File.Named() {
		ports[guid] = partition.Port{GUID: guid}
	}
	for _, p := range a.Intent.Partitions {
		for guid := range p.Members {
			ports[guid] = partition.Port{GUID: guid}
		}
	}
	present := findMembers(a, slices.Collect(maps.Keys(ports)))
	for e := range a.Endpoints() {
		if present[e.GUID] = e; e.IsVirtual() {
			ports[e.GUID] = a.MemberOf(e.Endpoint)
		} else if !e.IsAlias {
			ports[e.GUID] = a.Policy.Member(a.Fabric, e.Port, nil)
		}
	}
	members, names := map[ib.PKey]map[ib.GUID]api.Member{}, b.names()
	for guid, port := range ports {
		byFile, member := a.File.KeysOf(port), api.Member{GUID: guid.String()}
		e, found := present[guid]
		if found {
			placeMember(&member, a, names, e.Endpoint)
		}
		keys := keysOf(a, port, e.Endpoint)
		for _, key := range keys {
			terms, added := a.Intent.Partitions[key.Partition()].Members[guid]
			// ALL is every port, not every GUID that is named somewhere.
			if port.Type == 0 && !added && !a.File.NamesIn(guid, key) {
				continue
			}
			member.Isolated = terms.Isolated
			member.Source, member.Membership = sourceOf(a, slices.ContainsFunc(byFile, key.SamePartition) || e.IsVirtual() && !added, added), inspect.Membership(keys, key)
			if members[key.Partition()] == nil {
				members[key.Partition()] = map[ib.GUID]api.Member{}
			}
			members[key.Partition()][guid] = member
		}
	}
	return members
}

// notKnown is the refusal to list partitions that are guessed from the ports.
func (b *Backend) notKnown() error {
	if b.Manager.IsUnsure() {
		return api.Errorf(api.Unavailable, "the API's partitions are not known, as this manager may have missed changes; see weft status")
	}
	return api.Errorf(api.Unavailable, "the API's partitions are not known until the store can be read; see weft status")
}
