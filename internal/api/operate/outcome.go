package operate

import (
	"cmp"
	"fmt"
	"slices"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/policy/partition"
	"weft/internal/subnet"
)

// outcome gathers what a change of a partition did.
type outcome struct {
	backend *Backend
	key     ib.PKey
	guids   []ib.GUID
	step    intent.Step
	// applied is the last sweep before the change, and then the one that put it in force. present is its.
	applied *subnet.View
	// earlier stays the one before.
	earlier *subnet.View
	present map[ib.GUID]subnet.Endpoint
}

func (b *Backend) newOutcome(key ib.PKey, guids []ib.GUID) (*outcome, error) {
	a, err := b.applied()
	return &outcome{backend: b, key: key.Partition(), guids: guids, applied: a, earlier: a}, err
}

func (o *outcome) terms(guid ib.GUID) (before, after intent.Member, changed bool) {
	before, was := o.step.Before.Partitions[o.key].Members[guid]
	after, is := o.step.After.Partitions[o.key].Members[guid]
	return before, after, was != is || before != after
}

func (o *outcome) inForce(a *subnet.View) error {
	o.applied, o.present = a, findMembers(a, o.guids)
	isolated := o.those(func(guid ib.GUID) bool { before, after, _ := o.terms(guid); return before.Isolated || after.Isolated })
	return cmp.Or(a.CheckMembers(o.key, o.guids), a.CheckMembers(ib.DefaultPKey, isolated))
}

func (o *outcome) those(are func(ib.GUID) bool) []ib.GUID {
	return slices.DeleteFunc(slices.Clone(o.guids), func(guid ib.GUID) bool { return !are(guid) })
}

// partitionPort is the port that has a GUID as its own, or else the GUID by itself, as an alias or an absent port is.
func partitionPort(a *subnet.View, present map[ib.GUID]subnet.Endpoint, guid ib.GUID) partition.Port {
	switch e, found := present[guid]; {
	case !found || e.IsAlias:
		return partition.Port{GUID: guid}
	case e.IsVirtual():
		return partition.Port{GUID: guid, Type: ib.Adapter, IsVirtual: true}
	default:
		return a.Member(e.Port)
	}
}

func (o *outcome) port(guid ib.GUID) partition.Port { return partitionPort(o.applied, o.present, guid) }

func (o *outcome) keys(guid ib.GUID) []ib.PKey {
	return keysOf(o.applied, o.port(guid), o.present[guid].Endpoint)
}

func (o *outcome) isMember(guid ib.GUID) bool {
	_, is := o.step.After.Partitions[o.key].Members[guid]
	return is
}

func (o *outcome) isAlias(guid ib.GUID) bool { return o.present[guid].IsAlias }

func (o *outcome) member(guid ib.GUID, whyDown string) api.Member {
	_, terms, _ := o.terms(guid)
	member := api.Member{GUID: guid.String(), Membership: inspect.Membership(o.keys(guid), o.key), Isolated: terms.Isolated}
	if e, found := o.present[guid]; found {
		placeMember(&member, o.applied, o.backend.names(), e.Endpoint)
	} else if whyDown != "" && o.isMember(guid) {
		member.Unserved = "no port has its GUID, and " + whyDown
	}
	return member
}

// someOf names the first of some GUIDs, and counts the rest.
func (o *outcome) someOf(guids []ib.GUID) string {
	if len(guids) == 0 {
		return "no member"
	}
	first := guids[0].String()
	if e, found := findMembers(o.applied, guids[:1])[guids[0]]; found {
		first = fmt.Sprintf("%s%s (%s)", inspect.VPortName(o.applied.Fabric, e.Endpoint).Of(), o.backend.names().Of(o.applied.NodeOf(e.Port)), first)
	}
	if len(guids) == 1 {
		return first
	}
	return fmt.Sprintf("%s and %d more", first, len(guids)-1)
}

func (o *outcome) event(verb string) api.Event {
	changed := o.those(func(guid ib.GUID) bool { _, _, changed := o.terms(guid); return changed })
	if len(changed) == 0 {
		return api.Event{Kind: "partition", Text: fmt.Sprintf("the API has changed partition %v", o.key)}
	}
	return api.Event{Kind: "partition", Text: fmt.Sprintf("the API has %s partition %v", fmt.Sprintf(verb, o.someOf(changed)), o.key)}
}

func (o *outcome) describe(notes []string) api.PartitionOutcome {
	before, was := o.step.Before.Partitions[o.key]
	after, is := o.step.After.Partitions[o.key]
	result := api.PartitionOutcome{PKey: o.key.String(), Changed: []api.Member{}, Unchanged: []api.Member{}, Notes: append([]string{}, notes...)}
	if p := o.applied.File.Find(o.key); p != nil {
		result.Name = ib.Printable(p.Name)
	} else {
		result.Name, result.Created, result.Deleted = cmp.Or(after.Name, before.Name), is && !was, was && !is
	}
	whyDown := o.whyDown()
	for _, guid := range o.guids {
		list := &result.Unchanged
		if _, _, changed := o.terms(guid); changed {
			list = &result.Changed
		}
		*list = append(*list, o.member(guid, whyDown))
	}
	return result
}

// note is a sentence about those of the members that meet a condition, if any do.
func (o *outcome) note(notes []string, text string, are func(ib.GUID) bool) []string {
	if guids := o.those(are); len(guids) > 0 {
		return append(notes, text+": "+o.someOf(guids))
	}
	return notes
}

func (o *outcome) notesOnAdding(asked *api.PartitionChange) (notes []string) {
	before, was := o.step.Before.Partitions[o.key]
	if own := o.applied.File.Find(o.key); own != nil && asked.Name != "" && asked.Name != own.Name {
		notes = append(notes, fmt.Sprintf("The partition stays %q, by %s", ib.Printable(own.Name), o.backend.origin(o.applied)))
	} else if own == nil && was && asked.Name != "" && asked.Name != before.Name {
		notes = append(notes, fmt.Sprintf("The partition is now called %q", asked.Name))
	}
	notes = append(notes, o.notesOnFlags(asked)...)
	notes = o.note(notes, "Not on the fabric, and given the key when a port has the GUID", o.isAbsentMember)
	notes = o.notesOnVPorts(notes)
	notes = o.note(notes, "Not given the key, being an alias of a port that may not host guests", func(guid ib.GUID) bool {
		return o.isMember(guid) && o.isAlias(guid) && !o.applied.Policy.HostsGuests(o.applied.Member(o.present[guid].Port))
	})
	notes = o.note(notes, "Index 0 keeps its key", func(guid ib.GUID) bool {
		return asked.Index0 && o.isMember(guid) && o.port(guid).Type != 0 && len(o.keys(guid)) > 0 && !o.keys(guid)[0].SamePartition(o.key)
	})
	isOpen := func(guid ib.GUID) bool {
		return o.isMember(guid) && slices.Contains(o.keys(guid), ib.DefaultPKey) && !o.port(guid).IsManager && !o.isAlias(guid) && o.refusal(guid) == ""
	}
	notes = o.note(notes, "Not kept apart from other hosts, being full in the default partition, which --isolate would make limited", isOpen)
	if !asked.Isolate {
		return notes
	}
	notes = o.note(notes, "Not isolated, being the manager's port or an alias", func(guid ib.GUID) bool { return o.port(guid).IsManager || o.isAlias(guid) })
	var open []ib.GUID
	for id, p := range o.applied.AllPorts() {
		if p.IsEnd && p.Num != 0 && id != o.applied.Local && slices.Contains(o.applied.Keys(id), ib.DefaultPKey) {
			open = append(open, p.GUID)
		}
		for e := range o.applied.VPortsOf(id) {
			if slices.Contains(o.applied.KeysOf(e), ib.DefaultPKey) {
				open = append(open, o.applied.GUIDOf(e))
			}
		}
	}
	if len(open) > 0 {
		notes = append(notes, "Still reaching every port, being full in the default partition: "+o.someOf(open))
	}
	return notes
}

func (o *outcome) notesOnRemoving() (notes []string) {
	notes = o.note(notes, "Still in the partition, apart from the API", func(guid ib.GUID) bool {
		return !o.isMember(guid) && slices.ContainsFunc(o.keys(guid), o.key.SamePartition)
	})
	return o.note(notes, "No longer isolated, and full in the default partition again", func(guid ib.GUID) bool {
		before, _, _ := o.terms(guid)
		return before.Isolated && slices.Contains(o.keys(guid), ib.DefaultPKey) && !o.port(guid).IsManager && !o.isAlias(guid)
	})
}
