package inspect

import (
	"cmp"
	"maps"
	"slices"
	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa"
	"weft/internal/sa/registry"
)

var errUnread = api.Errorf(api.Unavailable, "the devices' tables are still being read; see weft status")

// HeldPartitions are those whose keys the ports of an observed view hold.
func (s *Subnet) HeldPartitions() ([]api.Partition, error) {
	if !s.Observed.TablesRead {
		return nil, errUnread
	}
	members := map[ib.PKey]map[ib.GUID]api.Member{}
	for e := range s.Endpoints() {
		table := s.TableOf(e.Endpoint)
		for _, key := range table {
			if !key.IsValid() {
				continue
			}
			if members[key.Partition()] == nil {
				members[key.Partition()] = map[ib.GUID]api.Member{}
			}
			// A vport that copies a port's GUID must not take its place.
			if e.IsVirtual() && s.FindEnd(e.GUID) != fabric.NoPort {
				continue
			}
			end := s.End(e.Port)
			members[key.Partition()][e.GUID] = api.Member{
				GUID: e.GUID.String(), Membership: Membership(table, key), Node: end.Node, Name: end.Name, Port: end.Port, Present: true, Source: "ports",
				VPort: VPortName(s.Fabric, e.Endpoint),
			}
		}
	}
	list := []api.Partition{}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		entry := api.Partition{PKey: key.String(), IPoIB: s.Observed.Broadcasts[key] != nil, Source: "ports"}
		if key.SamePartition(ib.DefaultPKey) {
			entry.Name = "Default"
		}
		for _, guid := range slices.Sorted(maps.Keys(members[key])) {
			entry.Members = append(entry.Members, members[key][guid])
		}
		list = append(list, entry)
	}
	return list, nil
}

// Membership is that of a port with some keys, as api.Member has it.
func Membership(keys []ib.PKey, key ib.PKey) string {
	switch full := slices.Contains(keys, key.Full()); {
	case full && slices.Contains(keys, key.Partition()):
		return "both"
	case full:
		return "full"
	case slices.Contains(keys, key.Partition()):
		return "limited"
	default:
		return "none"
	}
}

// HeldGroups are the broadcast groups of an observed view, and the other MLIDs that its MFTs take to a host.
func (s *Subnet) HeldGroups() ([]api.Group, error) {
	if !s.Observed.TablesRead {
		return nil, errUnread
	}
	lists := map[ib.LID]*sa.GroupList{}
	for _, record := range s.Observed.Broadcasts {
		if record != nil {
			lists[record.MLID] = &sa.GroupList{Record: *record}
		}
	}
	for id, p := range s.AllPorts() {
		if !s.FacesHost(id) {
			continue
		}
		table := &s.Switches[s.NodeOf(id).Switch].Multicast
		for block := range table.Blocks() {
			cell := fabric.MulticastCell{Block: block, Position: uint8(p.Num / fabric.PortsPerPosition)}
			for i, mask := range table.CellOrEmpty(cell) {
				if mlid := cell.FirstMLID() + ib.LID(i); mask>>(p.Num%fabric.PortsPerPosition)&1 != 0 {
					lists[mlid] = cmp.Or(lists[mlid], &sa.GroupList{Record: mad.MCMemberRecord{MLID: mlid}})
					lists[mlid].Members = append(lists[mlid].Members, registry.Member{Port: s.Port(p.Peer).GUID, State: mad.JoinFull})
				}
			}
		}
	}
	var all []sa.GroupList
	for _, list := range lists {
		all = append(all, *list)
	}
	groups := s.ListGroups(all)
	for i, g := range groups {
		if lists[ib.LID(g.MLID)].Record.MGID == (ib.GID{}) {
			groups[i] = api.Group{MLID: g.MLID, Members: g.Members}
		}
	}
	return groups, nil
}

// groupAt lists the ports with a link, beside one, that its switch may choose for a LID.
func (s *Subnet) groupAt(out fabric.PortID, lid ib.LID) (others []int) {
	if !s.OnSwitch(out) {
		return nil
	}
	mask := s.Switches[s.NodeOf(out).Switch].Adaptive.Groups.For(lid)
	for id, p := range s.PortsOf(s.Port(out).Node) {
		if mask != nil && id != out && mask.Has(p.Num) && s.LinkState(id) == ib.StateActive {
			others = append(others, int(p.Num))
		}
	}
	return others
}
