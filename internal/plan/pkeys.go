package plan

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/partition"
)

// PKeyTables are by port. One that has no plan has none.
type PKeyTables map[fabric.PortID][]ib.PKey

// PKeys plans the P_Key table of each end port in a scope, and of each switch port that
// faces one. aliases are by physical port. layouts is brought up to date.
func (s *Settings) PKeys(scope fabric.Scope, aliases map[ib.GUID][]ib.GUID, layouts *Layouts, faults *fault.List) PKeyTables {
	f := s.Fabric
	tables, keys := PKeyTables{}, PKeyTables{}
	s.own = PKeyTables{}
	for id, p := range f.PortsIn(scope) {
		if p.IsEnd {
			keys[id] = s.Policy.Partitions.KeysOf(s.Policy.Member(f, id, aliases[p.GUID]))
		}
	}
	common, distinct := s.commonLayouts(scope, keys, layouts), sharedTables{}
	for id, p := range f.PortsIn(scope) {
		if f.FiltersStranger(id) && p.PKeys != nil {
			// Otherwise a host could keep its partitions by not answering.
			tables[id] = make([]ib.PKey, len(p.PKeys))
		}
		if !p.IsEnd {
			continue
		}
		wanted := keys[id]
		// The switch's filter does not wait for a host that will not show its table.
		own := wanted
		if p.PKeys != nil {
			own = distinct.share(s.arrangeHost(id, common[partitionsOf(wanted)], wanted))
			if tables[id] = own; !f.OnSwitch(id) {
				layouts.add(id, wanted, own)
			}
			s.reportLeftOut(id, id, wanted, own, faults)
			if s.Guests[id] != nil {
				tables[id], s.own[id] = distinct.share(s.physicalTable(id, own)), wanted
			}
		}
		if p.Peer != fabric.NoPort && s.filters(p.Peer) && f.Port(p.Peer).PKeys != nil {
			allowed := distinctPartitions(own)
			if s.Guests[id] != nil {
				allowed = filterWithGuests(allowed, s.guestKeys(id, f.Port(p.Peer).PKeys))
			}
			tables[p.Peer] = distinct.share(pack(allowed, len(f.Port(p.Peer).PKeys)))
			s.reportLeftOut(id, p.Peer, allowed, tables[p.Peer], faults)
		}
	}
	s.reportUnenforced(faults)
	s.reportUnknown(aliases, faults)
	return tables
}

// sharedTables holds each distinct table once, as thousands of ports have the same.
type sharedTables map[string][]ib.PKey

func (s sharedTables) share(table []ib.PKey) []ib.PKey {
	key := make([]byte, 0, 2*len(table))
	for _, entry := range table {
		key = binary.BigEndian.AppendUint16(key, uint16(entry))
	}
	if s[string(key)] == nil {
		s[string(key)] = table
	}
	return s[string(key)]
}

// filters reports whether a port is a switch's, faces a host, and is to hold that host's keys.
func (s *Settings) filters(id fabric.PortID) bool {
	return (s.Policy.EnforceInbound || s.Policy.EnforceOutbound) && s.Fabric.FacesHost(id) && s.Fabric.PKeyCap(id) > 0
}

// keepDefault lets the default key displace the last in a full table: without it a port cannot reach the SA.
func keepDefault(table, wanted []ib.PKey) {
	k := slices.IndexFunc(wanted, ib.DefaultPKey.SamePartition)
	if k >= 0 && len(table) > 0 && !slices.ContainsFunc(table, ib.DefaultPKey.SamePartition) {
		table[len(table)-1] = wanted[k]
	}
}

// distinctPartitions is a host's keys, less each limited one whose full key it has too: a filter needs only that.
func distinctPartitions(table []ib.PKey) []ib.PKey {
	var keys []ib.PKey
	for _, key := range table {
		if key.IsValid() && (key.IsFull() || !slices.Contains(table, key.Full())) {
			keys = append(keys, key)
		}
	}
	return keys
}

// pack is a switch port's table, whose indexes mean nothing. What does not fit
// is left out; turning the filter off instead would open every partition to the host.
func pack(keys []ib.PKey, size int) []ib.PKey {
	table := make([]ib.PKey, size)
	copy(table, keys)
	keepDefault(table, keys)
	return table
}

func (s *Settings) reportLeftOut(host, holder fabric.PortID, wanted, table []ib.PKey, faults *fault.List) {
	var missing []string
	for _, key := range wanted {
		if !slices.Contains(table, key) {
			missing = append(missing, key.String())
		}
	}
	if len(missing) == 0 {
		return
	}
	const named = 64
	if len(missing) > named {
		missing = append(missing[:named], fmt.Sprintf("and %d more", len(missing)-named))
	}
	where := "its own table"
	if holder != host {
		where = s.Fabric.PortName(holder)
	}
	faults.AddAt(s.Fabric.NameOf(host), fault.PKeysLeftOut, "%s has %d keys, and %s holds %d; it cannot use %s",
		s.Fabric.PortName(host), len(wanted), where, len(table), strings.Join(missing, ", "))
}

func (s *Settings) reportUnenforced(faults *fault.List) {
	f := s.Fabric
	if s.Policy.Partitions.IsOpen() || !s.Policy.EnforceInbound && !s.Policy.EnforceOutbound {
		return
	}
	for i := range f.Switches {
		if info := &f.Switches[i].Info; info.PartitionEnforcementCap > 0 && info.InboundEnforcementCap && info.OutboundEnforcementCap {
			continue
		}
		for id := range f.PortsOf(f.Switches[i].Node) {
			if inbound, outbound := s.enforcement(id); f.FacesHost(id) && !inbound && !outbound {
				faults.Add(fault.NoEnforcement, "%s cannot enforce partitions, so its hosts are trusted to keep to their own", f.NodeOf(id).Name())
				break
			}
		}
	}
}

// enforcement is what a port is to filter. Links between switches carry every partition.
func (s *Settings) enforcement(id fabric.PortID) (inbound, outbound bool) {
	if !s.filters(id) {
		return false, false
	}
	info := &s.Fabric.Switches[s.Fabric.NodeOf(id).Switch].Info
	return s.Policy.EnforceInbound && info.InboundEnforcementCap, s.Policy.EnforceOutbound && info.OutboundEnforcementCap
}

// reportUnknown names the members that were never seen. One that is merely switched off is in the LID map.
func (s *Settings) reportUnknown(aliases map[ib.GUID][]ib.GUID, faults *fault.List) {
	var unknown []ib.GUID
	for guid := range s.Policy.Partitions.Named() {
		if _, seen := s.LIDs[guid]; !seen {
			unknown = append(unknown, guid)
		}
	}
	if len(unknown) == 0 {
		return
	}
	holders := aliasHolders(aliases)
	for _, h := range s.Guests {
		for i := range h.VPorts {
			if _, found := slices.BinarySearch(unknown, h.VPorts[i].GUID); found {
				holders[h.VPorts[i].GUID] = h.Port
			}
		}
	}
	var awaited []ib.GUID
	for _, guid := range unknown {
		switch id, isNode := s.Fabric.FindNode(guid); {
		case holders[guid] != 0:
		case isNode:
			faults.Add(fault.UnknownGUID, "the partition file names %v, which is on no port; it is the node GUID of %s, and the file needs port GUIDs", guid, s.Fabric.Node(id).Name())
		case len(s.Guests) > 0:
			awaited = append(awaited, guid)
		default:
			faults.Add(fault.UnknownGUID, "the partition file names %v, which is on no port", guid)
		}
	}
	// A vport is known only while its guest runs, so a cloud's file has thousands of these.
	if len(awaited) > 0 {
		faults.AddAbout("vports", fault.UnknownGUID, "the partition file names GUIDs that are on no port or vport, as those of guests that have not run yet: %d, such as %v", len(awaited), awaited[0])
	}
}

// HostsGuests reports whether a port gets the partitions of its aliases. Any host can ask for
// an alias, so that is only for one that is listed, or that every tenant can reach anyway.
func (p *Policy) HostsGuests(port partition.Port) bool {
	port.Aliases = nil
	return slices.Contains(p.GuestHosts, port.GUID) || slices.Contains(p.Partitions.KeysOf(port), ib.DefaultPKey)
}

// Member is an end port as the partitions see it, with those of its aliases that count.
func (p *Policy) Member(f *fabric.Fabric, id fabric.PortID, aliases []ib.GUID) partition.Port {
	port := partition.Port{GUID: f.Port(id).GUID, Type: f.NodeOf(id).Info.Type, IsManager: id == f.Local}
	if len(aliases) > 0 && p.HostsGuests(port) {
		port.Aliases = aliases
	}
	return port
}
