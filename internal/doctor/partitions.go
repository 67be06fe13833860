package doctor

import (
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/partition"
)

// hostsInService are the hosts' ports with an Active link.
func (x *exam) hostsInService() (hosts []fabric.PortID) {
	for id, p := range x.AllPorts() {
		if p.IsEnd && x.isHost(id) && x.LinkState(id) == ib.StateActive {
			hosts = append(hosts, id)
		}
	}
	return hosts
}

// checkKeys finds the P_Keys that a host holds, and that its switch port does not let through.
func (x *exam) checkKeys() {
	told := map[ib.NodePort]bool{}
	for _, alarm := range x.Alarms {
		told[alarm.At] = told[alarm.At] || alarm.Code == fault.PKeysLeftOut
	}
	var items []item
	unread := 0
	for _, id := range x.hostsInService() {
		p := x.Port(id)
		if p.PKeys == nil || x.Filters(p.Peer) && x.Port(p.Peer).PKeys == nil {
			unread++
			continue
		}
		// The physical table may have a vport's keys too, so vports come first. A link has one item.
		for _, e := range append(slices.Collect(x.VPortsOf(id)), id.Endpoint()) {
			table := x.TableOf(e)
			usable := x.VPortKeys(id, &fabric.VPort{PKeys: table})
			dropped := slices.DeleteFunc(slices.Clone(table), func(key ib.PKey) bool { return !key.IsValid() || slices.Contains(usable, key) })
			if len(dropped) > 0 && !told[x.NameOf(id)] {
				it := x.onLink(p.Peer, critical, "")
				it.Detail = detail(it.Ends, "%s drops P_Key %s, which %s holds", x.portName(p.Peer), some(dropped), x.endpointName(e))
				items = append(items, it)
				break
			}
		}
	}
	x.addBySwitch(fault.PKeyDropped, items, "drop P_Keys that their hosts hold")
	if unread > 0 {
		x.skip("pkeys", "the tables of %s have not been read", count(unread, "host", "hosts"))
	}
}

// broadcasts has each partition's IPoIB broadcast group, or nil if it has none. It lacks those of which that is not known.
func (x *exam) broadcasts(partitions []ib.PKey) map[ib.PKey]*mad.MCMemberRecord {
	if x.Observed != nil {
		return x.Observed.Broadcasts
	}
	groups := map[ib.PKey]*mad.MCMemberRecord{}
	for _, key := range partitions {
		groups[key] = nil
	}
	for i := range x.Groups {
		if g := &x.Groups[i]; g.MGID == partition.BroadcastMGID(g.PKey) {
			groups[g.PKey.Partition()] = g
		}
	}
	return groups
}

// checkBroadcasts finds the hosts whose links are too small for their partition's broadcast group, so that IPoIB stays down.
func (x *exam) checkBroadcasts() {
	members := map[ib.PKey][]fabric.PortID{}
	for _, id := range x.hostsInService() {
		keys := slices.Clone(x.Port(id).OwnPKeys())
		for e := range x.VPortsOf(id) {
			keys = append(keys, x.TableOf(e)...)
		}
		for _, key := range keys {
			if list := members[key.Partition()]; key.IsValid() && (len(list) == 0 || list[len(list)-1] != id) {
				members[key.Partition()] = append(list, id)
			}
		}
	}
	partitions := sortedKeys(members)
	groups := x.broadcasts(partitions)
	var unknown []ib.PKey
	without := 0
	for _, key := range partitions {
		switch group, isKnown := groups[key]; {
		case !isKnown:
			unknown = append(unknown, key)
		case group == nil:
			without++
		default:
			x.checkJoins(key, group, members[key])
		}
	}
	if len(unknown) > 0 {
		x.skip("broadcast", "the SA could not be asked about partition %s, or did not answer", some(unknown))
	}
	// One partition without IPoIB is common. A subnet without any is more often a partition file that lacks the flag.
	if without > 0 && without == len(partitions) {
		f := x.add(fault.CannotJoin, notice, detail(nil, "no partition has a broadcast group, so no host can use IPoIB or RDMA CM"))
		f.advice = "Add the ipoib flag to a partition in the master's partition file."
	}
}

func (x *exam) checkJoins(key ib.PKey, group *mad.MCMemberRecord, hosts []fabric.PortID) {
	var items []item
	for _, id := range hosts {
		it, link := item{severity: critical}, x.PortLimits(id)
		ends := x.ends(x.bothEnds(id)...)
		switch cause := x.causes[id]; {
		case link.MTU < group.MTU:
			it.Detail = detail(ends, "%s cannot join the broadcast group of partition %v: its MTU is %d, and the group's %d", x.portName(id), key, link.MTU.Bytes(), group.MTU.Bytes())
		case link.Rate.IsValid() && link.Rate.Mbps() < group.Rate.Mbps():
			it.Detail = detail(ends, "%s cannot join the broadcast group of partition %v: its rate is %v, and the group's %v", x.portName(id), key, link.Rate, group.Rate)
			if cause != nil && cause.code == fault.ThrottledLink {
				cause.follows(critical, it.Detail)
				continue
			}
		default:
			continue
		}
		items = append(items, it)
	}
	if len(items) > 0 {
		x.addTogether(fault.CannotJoin, items, detail(nil, "%d hosts cannot join the broadcast group of partition %v", len(items), key))
	}
}
