package apply

import (
	"slices"
	"strings"

	"weft/internal/fabric"
	"weft/internal/mad"
	"weft/internal/plan"
)

type fieldKind uint8

const (
	// ordinary fields are written, and reported if a device does not keep them.
	ordinary fieldKind = iota
	// address fields have to be kept, or the port stays out of service.
	address
	// required fields have to be kept too, but a port that is in service stays so meanwhile.
	required
	// negotiated fields take effect on an adapter's link only when it next trains.
	negotiated
)

type portField struct {
	name string
	kind fieldKind
	get  func(*mad.PortInfo) uint64
}

// portFields are the fields of PortInfo that a plan decides.
var portFields = []portField{
	{"LID", address, func(p *mad.PortInfo) uint64 { return uint64(p.LID) }},
	{"LMC", address, func(p *mad.PortInfo) uint64 { return uint64(p.LMC) }},
	{"MasterSMLID", required, func(p *mad.PortInfo) uint64 { return uint64(p.MasterSMLID) }},
	{"MasterSMSL", ordinary, func(p *mad.PortInfo) uint64 { return uint64(p.MasterSMSL) }},
	{"GIDPrefix", required, func(p *mad.PortInfo) uint64 { return uint64(p.Prefix) }},
	{"SubnetTimeout", ordinary, func(p *mad.PortInfo) uint64 { return uint64(p.SubnetTimeout) }},
	{"NeighborMTU", negotiated, func(p *mad.PortInfo) uint64 { return uint64(p.NeighborMTU) }},
	{"OperationalVLs", negotiated, func(p *mad.PortInfo) uint64 { return uint64(p.OperationalVLs) }},
	{"LinkWidthEnabled", ordinary, func(p *mad.PortInfo) uint64 { return uint64(p.WidthEnabled) }},
	{"LinkSpeedEnabled", ordinary, func(p *mad.PortInfo) uint64 { return uint64(p.SpeedEnabled & p.SpeedSupported) }},
	{"LinkSpeedExtEnabled", ordinary, func(p *mad.PortInfo) uint64 { return uint64(p.EnabledExtSpeeds()) }},
	{"LinkSpeedExtEnabled2", ordinary, func(p *mad.PortInfo) uint64 { return uint64(p.Ext2SpeedEnabled & p.Ext2SpeedSupported) }},
	{"VLHighLimit", ordinary, func(p *mad.PortInfo) uint64 { return uint64(p.VLHighLimit) }},
	{"PartitionEnforcementInbound", required, func(p *mad.PortInfo) uint64 { return bit(p.EnforceInbound) }},
	{"PartitionEnforcementOutbound", required, func(p *mad.PortInfo) uint64 { return bit(p.EnforceOutbound) }},
	{"HOQLife", ordinary, func(p *mad.PortInfo) uint64 { return uint64(p.HOQLife) }},
	{"VLStallCount", ordinary, func(p *mad.PortInfo) uint64 { return uint64(p.VLStallCount) }},
	{"LocalPhyErrors", ordinary, func(p *mad.PortInfo) uint64 { return uint64(p.PhyErrorLimit) }},
	{"OverrunErrors", ordinary, func(p *mad.PortInfo) uint64 { return uint64(p.OverrunErrorLimit) }},
	{"LinkDownDefaultState", ordinary, func(p *mad.PortInfo) uint64 { return uint64(p.DownDefault) }},
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// difference is the fields in which a port is not as wanted.
type difference []*portField

// differ leaves out the values that the port has declined.
func (r *Round) differ(id fabric.PortID, want *mad.PortInfo) difference {
	var d difference
	declined := r.declined[r.key(id)]
	for i := range portFields {
		field := &portFields[i]
		value := field.get(want)
		if value != field.get(&r.fabric.Ports[id].Info) && !declined.has(field.name, value) {
			d = append(d, field)
		}
	}
	return d
}

// toSet is the PortInfo that takes a port to want, and commands nothing else.
func (r *Round) toSet(id fabric.PortID, want *mad.PortInfo) mad.PortInfo {
	set, held := want.ForSet(), &r.fabric.Ports[id].Info
	set.WidthEnabled = enabling(held.WidthEnabled, want.WidthEnabled, want.WidthSupported, plan.AllWidths)
	set.SpeedEnabled = enabling(held.SpeedEnabled, want.SpeedEnabled, want.SpeedSupported, mad.AllBaseSpeeds)
	set.ExtSpeedEnabled = enabling(held.ExtSpeedEnabled, want.ExtSpeedEnabled, want.ExtSpeedSupported, mad.AllExtSpeeds)
	set.Ext2SpeedEnabled = enabling(held.Ext2SpeedEnabled, want.Ext2SpeedEnabled, want.Ext2SpeedSupported, mad.AllExt2Speeds)
	return set
}

// enabling is what to write to a field of enabled widths or speeds.
func enabling[T ~uint8](held, want, supported, all T) T {
	switch want {
	case held:
		return 0
	case supported:
		// ibsim takes the same set, spelt out, for an order to widen the link.
		return all
	default:
		return want
	}
}

func (d difference) has(kind fieldKind) bool {
	return slices.ContainsFunc(d, func(f *portField) bool { return f.kind == kind })
}

// isLesser is true if nothing in it concerns the address, isolation or the link's training. A Set of the state can carry such settings.
func (d difference) isLesser() bool { return !d.has(address) && !d.has(required) && !d.has(negotiated) }

func (d difference) String() string {
	names := make([]string, len(d))
	for i, field := range d {
		names[i] = field.name
	}
	return strings.Join(names, ", ")
}
