package operate

import (
	"fmt"
	"slices"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/config"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/policy/partition"
	"weft/internal/subnet"
)

// findMembers is View.FindEndpoints, with the vports that are not served.
func findMembers(a *subnet.View, guids []ib.GUID) map[ib.GUID]subnet.Endpoint {
	present, others := a.FindEndpoints(guids), map[ib.GUID]bool{}
	for _, guid := range guids {
		if _, found := present[guid]; !found {
			others[guid] = true
		}
	}
	for _, id := range slices.Sorted(slices.Values(a.Guests.PortsWith(others))) {
		for _, guest := range a.Guests[id].VPorts {
			if _, found := present[guest.GUID]; others[guest.GUID] && (!found || guest.Refusal == "") {
				present[guest.GUID] = subnet.Endpoint{GUID: guest.GUID, Endpoint: fabric.Endpoint{Port: id, Index: guest.Index}}
			}
		}
	}
	return present
}

// keysOf are those that a member is to have. A vport's also depend on its host. One that is refused has none, and those that name it stand in.
func keysOf(a *subnet.View, port partition.Port, e fabric.Endpoint) []ib.PKey {
	if e.IsVirtual() && inspect.Refusal(a, e) == "" {
		return a.WantedKeys(e)
	}
	return a.Policy.Partitions.KeysOf(port)
}

// placeMember says where one that is present is.
func placeMember(member *api.Member, a *subnet.View, names inspect.Names, e fabric.Endpoint) {
	end := names.End(a.NodeOf(e.Port), a.Port(e.Port).Num)
	member.Present, member.Node, member.Name, member.Port = true, end.Node, end.Name, end.Port
	member.VPort, member.Unserved = inspect.VPortName(a.Fabric, e), inspect.Refusal(a, e)
}

func (o *outcome) refusal(guid ib.GUID) string {
	if e := o.present[guid]; e.IsVirtual() {
		return inspect.Refusal(o.applied, e.Endpoint)
	}
	return ""
}

func (o *outcome) isAbsentMember(guid ib.GUID) bool {
	_, found := o.present[guid]
	return !found && o.isMember(guid)
}

// whyDown is what would keep a function with an absent member's GUID from coming up, or empty.
func (o *outcome) whyDown() string {
	if !slices.ContainsFunc(o.guids, o.isAbsentMember) {
		return ""
	}
	return inspect.WhyFunctionsStayDown(o.applied, o.backend.names())
}

// notesOnVPorts has one for each reason why members get no key.
func (o *outcome) notesOnVPorts(notes []string) []string {
	if why := o.whyDown(); why != "" {
		notes = append(notes, "No port has some of these GUIDs, and "+why)
	}
	const most = 4
	told := map[string]bool{"": true}
	for _, guid := range o.guids {
		if why := o.refusal(guid); o.isMember(guid) && !told[why] && len(told) <= most {
			told[why] = true
			notes = o.note(notes, "Not served, and so left with no key at all ("+why+")", func(other ib.GUID) bool { return o.isMember(other) && o.refusal(other) == why })
		}
	}
	notes = o.note(notes, "Sharing the key with its host, whose adapter has its vports' keys in its own table", func(guid ib.GUID) bool {
		e := o.present[guid]
		return o.isMember(guid) && e.IsVirtual() && o.refusal(guid) == "" && slices.ContainsFunc(o.applied.Keys(e.Port), o.key.SamePartition) &&
			!slices.ContainsFunc(o.applied.WantedKeys(e.Port.Endpoint()), o.key.SamePartition)
	})
	return o.note(notes, "Not given the key, being a vport of a port that may not host guests", func(guid ib.GUID) bool {
		return o.isMember(guid) && o.present[guid].IsVirtual() && !slices.ContainsFunc(o.keys(guid), o.key.SamePartition)
	})
}

// noteOnVirtualMode says what another virt_enabled would do, or is empty.
func (b *Backend) noteOnVirtualMode(v *subnet.View, next config.VirtualMode) string {
	served, supported, off := v.NumVPorts(), 0, 0
	for _, p := range v.AllPorts() {
		if p.IsEnd && p.Virtualization.IsSupported() {
			if supported++; !p.Virtualization.IsOn() {
				off++
			}
		}
	}
	switch now := b.Manager.Settings().Virtual.Mode; {
	case next == now:
	case now == config.IgnoreVPorts:
		return "No port has been asked about virtual ports under virt_enabled 0, so what becomes of those is left out"
	case next == config.IgnoreVPorts && served > 0:
		return fmt.Sprintf("With virt_enabled 0, the vports in service (%d) get no answer from the SA, and their keys leave the switch ports", served)
	case next == config.DisableVPorts && off < supported:
		return fmt.Sprintf("With virt_enabled 1, virtualization is turned off where it is on (%d of %d ports), and the vports in service (%d) go Down", supported-off, supported, served)
	case next == config.EnableVPorts && off > 0:
		return fmt.Sprintf("With virt_enabled 2, virtualization is turned on where it is off (%d of %d ports), which may interrupt those hosts; their functions show only then", off, supported)
	}
	return ""
}
