package apply

import (
	"fmt"
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/mad"
)

// refusal is a list of values that a device refused, or accepted and did not keep. They are not written again.
// Ports share their lists, as a whole generation of devices has the same habits.
type refusal struct {
	field   string
	value   uint64
	earlier *refusal
}

func (r *refusal) has(field string, value uint64) bool {
	for ; r != nil; r = r.earlier {
		if r.value == value && r.field == field {
			return true
		}
	}
	return false
}

// notKept is the ports that have declined a field in one round.
type notKept struct {
	first fabric.PortID
	count int
}

func (r *Round) declinedBy(id fabric.PortID) *refusal {
	at := r.fabric.NameOf(id)
	if lists := r.declined[at.Node]; int(at.Port) < len(lists) {
		return lists[at.Port]
	}
	return nil
}

func (r *Round) hasDeclined(id fabric.PortID, field string, value uint64) bool {
	return r.declinedBy(id).has(field, value)
}

// giveUp is decline without a fault.
func (r *Round) giveUp(id fabric.PortID, field string, value uint64) {
	list := refusal{field, value, r.declinedBy(id)}
	if list.earlier.has(field, value) {
		return
	}
	shared := r.refusals[list]
	if shared == nil {
		shared = new(list)
		r.refusals[list] = shared
	}
	at := r.fabric.NameOf(id)
	if missing := int(r.fabric.NodeOf(id).Info.NumPorts) + 1 - len(r.declined[at.Node]); missing > 0 {
		r.declined[at.Node] = append(r.declined[at.Node], make([]*refusal, missing)...)
	}
	r.declined[at.Node][at.Port] = shared
}

func (r *Round) decline(id fabric.PortID, field string, value uint64) {
	r.giveUp(id, field, value)
	ports := r.notKept[field]
	if ports.count == 0 || id < ports.first {
		ports.first = id
	}
	ports.count++
	r.notKept[field] = ports
}

func (r *Round) declineFields(id fabric.PortID, want *mad.PortInfo, fields difference) {
	for _, field := range fields {
		r.decline(id, field.name, field.get(want))
	}
}

// ReportDeclined ends a round with one fault for each field that devices have declined.
func (r *Round) ReportDeclined() {
	for _, field := range slices.Sorted(maps.Keys(r.notKept)) {
		ports := r.notKept[field]
		where := r.fabric.PortName(ports.first)
		if ports.count > 1 {
			where = fmt.Sprintf("%d ports, such as %s", ports.count, where)
		}
		r.faults.Add(fault.ValueNotKept, "%s is refused or not kept, and is left as it is, on %s", field, where)
	}
	clear(r.notKept)
}
