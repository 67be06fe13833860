package plan

import (
	"fmt"
	"maps"
	"slices"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/partition"
)

// guestPlanner is the state of NextGuests.
type guestPlanner struct {
	*Settings
	routes *Routes
	ports  map[ib.GUID]bool
	// aliases has the port that holds each.
	aliases map[ib.GUID]ib.GUID
	// owners has the best claim to each GUID so far.
	owners map[ib.GUID]claim
}

// claim is a vport's to its GUID.
type claim struct {
	at    fabric.Endpoint
	guest *Guest
	rank  int
}

// NextGuests follows s.Guests. The scope has its rivals. routes, which may be nil, has the ports outside it. aliases are by physical port.
func (s *Settings) NextGuests(scope fabric.Scope, routes *Routes, aliases map[ib.GUID][]ib.GUID, faults *fault.List) Guests {
	f, next := s.Fabric, Guests{}
	var hosts []fabric.PortID
	changes := scope.IsEverything()
	for id, p := range f.PortsIn(scope) {
		if changes = changes || s.Guests[id] != nil; p.IsEnd && p.Virtualization.IsOn() {
			hosts = append(hosts, id)
		}
	}
	if !changes && len(hosts) == 0 {
		return s.Guests
	}
	if !scope.IsEverything() {
		maps.Copy(next, s.Guests)
		maps.DeleteFunc(next, func(id fabric.PortID, _ *Hosting) bool { return scope.Has(id) })
	}
	if len(hosts) == 0 {
		return next
	}
	g := &guestPlanner{Settings: s, routes: routes, ports: map[ib.GUID]bool{}, aliases: aliasHolders(aliases), owners: map[ib.GUID]claim{}}
	for _, p := range f.PortsIn(scope) {
		if p.IsEnd {
			g.ports[p.GUID] = true
		}
	}
	for _, id := range hosts {
		next[id] = g.host(id)
	}
	for _, id := range hosts {
		refuseBorrowers(f.Port(id).Virtualization, next[id])
		g.report(id, next[id], faults)
	}
	return next
}

func aliasHolders(aliases map[ib.GUID][]ib.GUID) map[ib.GUID]ib.GUID {
	holders := map[ib.GUID]ib.GUID{}
	for port, table := range aliases {
		for _, alias := range table {
			holders[alias] = port
		}
	}
	return holders
}

// isAlias leaves out a tenant's alias for a GUID that a partition names, or the tenant could keep that guest from starting.
func (g *guestPlanner) isAlias(guid ib.GUID) bool {
	holder := g.aliases[guid]
	if holder == 0 || !g.Policy.Partitions.Names(guid) {
		return holder != 0
	}
	for id, p := range g.Fabric.AllPorts() {
		if p.IsEnd && p.GUID == holder {
			return g.Policy.HostsGuests(g.Policy.Member(g.Fabric, id, nil))
		}
	}
	return false
}

// isFoundInService reports whether a port's vports may be working on another manager's word.
// That goes by its switch, as a host can make itself seem new.
func (g *guestPlanner) isFoundInService(id fabric.PortID) bool {
	f, peer := g.Fabric, g.Fabric.Port(id).Peer
	return f.InUse(id) && (g.Guests == nil || g.routes == nil || peer != fabric.NoPort && findEnd(g.routes.Graph, f.Port(f.EndOf(peer)).GUID) == nil)
}

// isPort counts the absent hosts that still have routes.
func (g *guestPlanner) isPort(guid ib.GUID) bool {
	return g.ports[guid] || g.routes != nil && findEnd(g.routes.Graph, guid) != nil
}

func (g *guestPlanner) host(id fabric.PortID) *Hosting {
	p, was := g.Fabric.Port(id), g.Guests[id]
	if was != nil && was.Port != p.GUID {
		was = nil
	}
	member := g.Policy.Member(g.Fabric, id, nil)
	own, trusted := g.Policy.Partitions.KeysOf(member), g.Policy.HostsGuests(member)
	h := &Hosting{Port: p.GUID, InDoubt: p.Virtualization.Doubt != "", VPorts: make([]Guest, len(p.Virtualization.Guests()))}
	isFirstSight := was == nil && g.isFoundInService(id)
	inherits := isFirstSight || was != nil && was.inherits && g.Fabric.InUse(id)
	if p.Virtualization.Unread && g.Fabric.InUse(id) && (trusted || p.Virtualization.Info.Enabled) {
		h.KeptKeys = g.keptKeys(id, was, isFirstSight, own)
	}
	h.inherits = inherits && p.Virtualization.Unread
	for i, v := range p.Virtualization.Guests() {
		guest, before := &h.VPorts[i], was.Find(v.Index)
		*guest = Guest{Index: v.Index, GUID: v.Info.GUID}
		isIncumbent := before != nil && before.GUID == guest.GUID && before.Refusal == ""
		guest.Inherited = v.IsActive() && (inherits && before == nil || isIncumbent && before.Inherited)
		_, isNode := g.Fabric.FindNode(guest.GUID)
		switch isNamed := g.Policy.Partitions.Names(guest.GUID); {
		case guest.GUID == 0:
			guest.Refusal = "its GUID is zero; the host has to give the function one"
		case isNode && !isIncumbent && !guest.Inherited || g.isPort(guest.GUID) || g.isAlias(guest.GUID):
			guest.Refusal, h.Waits = "its GUID is that of a device, or an alias", true
		case isNamed && !trusted && !guest.Inherited:
			guest.Refusal = "a partition names its GUID, and the port may not host guests; to let it, list it in guest_host_guids"
		default:
			g.giveKeys(id, &v, guest, own, trusted)
			g.contest(claim{fabric.Endpoint{Port: id, Index: v.Index}, guest, rankClaim(isNamed && trusted, isIncumbent, v.IsActive(), trusted)})
		}
	}
	return h
}

// rankClaim has the weightiest reason first.
func rankClaim(reasons ...bool) (rank int) {
	for _, holds := range reasons {
		if rank *= 2; holds {
			rank++
		}
	}
	return rank
}

func (g *guestPlanner) contest(c claim) {
	other, taken := g.owners[c.guest.GUID]
	if taken && c.rank <= other.rank {
		c, other = other, c
	}
	if g.owners[c.guest.GUID] = c; taken {
		*other.guest = Guest{Index: other.guest.Index, GUID: other.guest.GUID,
			Refusal: fmt.Sprintf("its GUID is in use on vport %d of %s; it is served once that is Down", c.at.Index, g.Fabric.PortName(c.at.Port))}
	}
}

// giveKeys gives a vport no more membership than its host has in a partition, unless that may host guests. Else a tenant could leave its own by making a function.
func (g *guestPlanner) giveKeys(id fabric.PortID, v *fabric.VPort, guest *Guest, hosts []ib.PKey, trusted bool) {
	policy, member := g.Policy.Partitions, partition.Port{GUID: guest.GUID, Type: ib.Adapter, IsVirtual: true}
	named := policy.KeysOf(member)
	if guest.Keys = named; !trusted {
		guest.Keys = nil
		for _, key := range policy.KeysOf(partition.Port{Type: ib.Adapter, IsVirtual: true}) {
			if slices.Contains(hosts, key.Partition()) && !slices.Contains(hosts, key) {
				key = key.Partition()
			}
			if !slices.Contains(guest.Keys, key) {
				guest.Keys = append(guest.Keys, key)
			}
		}
	}
	if !guest.Inherited {
		return
	}
	// Whether ALL_CAS stands for vports under NVIDIA's manager is not known.
	member.IsVirtual = false
	asHost, table := policy.KeysOf(member), v.PKeys
	if table == nil {
		table = named
	}
	held := g.Fabric.VPortKeys(id, &fabric.VPort{PKeys: table})
	kept := slices.DeleteFunc(slices.Clone(held), func(key ib.PKey) bool {
		return slices.Contains(guest.Keys, key) || !key.IsFull() && slices.Contains(guest.Keys, key.Full()) || !slices.Contains(named, key) && !slices.Contains(asHost, key)
	})
	if guest.Inherited = len(kept) > 0 || !trusted && policy.Names(guest.GUID); len(kept) == 0 {
		return
	}
	guest.Keys = slices.DeleteFunc(slices.Concat(guest.Keys, kept), func(key ib.PKey) bool {
		return !slices.Contains(held, key) && slices.ContainsFunc(kept, key.SamePartition)
	})
	if at := slices.Index(guest.Keys, table[0]); at > 0 {
		guest.Keys[0], guest.Keys[at] = guest.Keys[at], guest.Keys[0]
	}
}

// keptKeys never grow. At first they are those that the switch lets through beyond the host's own.
func (g *guestPlanner) keptKeys(id fabric.PortID, was *Hosting, isFirstSight bool, own []ib.PKey) []ib.PKey {
	f, p, keys := g.Fabric, g.Fabric.Port(id), was.Keys()
	if was != nil && p.Virtualization.Doubt == "" {
		keys = slices.Clone(was.KeptKeys)
	} else if isFirstSight {
		if keys = slices.Clone(p.PKeys); p.Peer != fabric.NoPort && f.Filters(p.Peer) {
			keys = slices.Clone(f.Port(p.Peer).PKeys)
		}
		keys = slices.DeleteFunc(keys, func(key ib.PKey) bool { return slices.Contains(own, key) })
	}
	return slices.DeleteFunc(keys, func(key ib.PKey) bool { return !key.IsValid() || !g.Policy.Partitions.MayGrantVPort(key, g.isPort) })
}

// refuseBorrowers is for the vports that use the LID of one which is refused.
func refuseBorrowers(virt *fabric.Virtualization, h *Hosting) {
	for i, v := range virt.Guests() {
		if owner := virt.LIDOwner(&v); owner != nil && h.VPorts[i].Refusal == "" && h.Find(owner.Index).Refusal != "" {
			h.VPorts[i] = Guest{Index: v.Index, GUID: v.Info.GUID, Refusal: fmt.Sprintf("it uses the LID of vport %d, which is not served", owner.Index)}
		}
	}
}

// report has one fault of each kind for a port, however many vports it has.
func (g *guestPlanner) report(id fabric.PortID, h *Hosting, faults *fault.List) {
	f := g.Fabric
	add := func(code fault.Code, applies func(*Guest) bool, text func(*Guest) string) {
		concerned := slices.DeleteFunc(slices.Clone(h.VPorts), func(v Guest) bool { return !applies(&v) })
		if len(concerned) == 0 {
			return
		}
		more := ""
		if len(concerned) > 1 {
			more = fmt.Sprintf(" (and %d more on that port)", len(concerned)-1)
		}
		faults.AddAt(f.NameOf(id), code, "%s%s %s", f.EndpointName(fabric.Endpoint{Port: id, Index: concerned[0].Index}), more, text(&concerned[0]))
	}
	add(fault.VPortRefused, func(v *Guest) bool { return v.Refusal != "" }, func(v *Guest) string { return "is not served: " + v.Refusal })
	add(fault.VPortKeysKept, func(v *Guest) bool { return v.Inherited }, func(*Guest) string {
		return "keeps the partitions that it was found with until it goes Down; for it to have them again, name it or ALL_VCAS in them, and list its port in guest_host_guids"
	})
	kept := ""
	if len(h.KeptKeys) > 0 {
		kept = fmt.Sprintf("; for those in service the switch still passes the P_Keys %v", slices.Compact(slices.Sorted(slices.Values(h.KeptKeys))))
	}
	if virt := f.Port(id).Virtualization; h.InDoubt {
		faults.AddAt(f.NameOf(id), fault.VPortsUnknown, "the vports of %s cannot be read, so nothing is written to them and the SA does not answer them: %s%s", f.PortName(id), virt.Doubt, kept)
	} else if virt.Unread {
		faults.AddAt(f.NameOf(id), fault.VPortFailed, "an Active vport of %s cannot be read, so the SA does not answer it%s", f.PortName(id), kept)
	}
}
