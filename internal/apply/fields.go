package apply

import (
	"slices"
	"strings"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
)

type fieldKind uint8

const (
	// optional fields are written, and reported if a device refuses them or does not keep them.
	optional fieldKind = iota
	// address fields have to be kept, or the port stays out of service.
	address
	// required fields have to be kept too, but a port that is in service stays so meanwhile.
	required
	// enforcement is required where there are partitions to keep apart, and otherwise optional.
	enforcement
	// negotiated fields are optional, and take effect on an adapter only when its link next trains.
	negotiated
)

type portField struct {
	name string
	kind fieldKind
	get  func(*mad.PortInfo) uint64
	take func(to, from *mad.PortInfo)
}

func number[T ~uint8 | ~uint16 | ~uint64](name string, kind fieldKind, at func(*mad.PortInfo) *T) portField {
	return portField{name, kind, func(p *mad.PortInfo) uint64 { return uint64(*at(p)) }, func(to, from *mad.PortInfo) { *at(to) = *at(from) }}
}

func flag(name string, kind fieldKind, at func(*mad.PortInfo) *bool) portField {
	return portField{name, kind, func(p *mad.PortInfo) uint64 { return bit(*at(p)) }, func(to, from *mad.PortInfo) { *at(to) = *at(from) }}
}

// speeds is a field that may show more as enabled than the port supports.
func speeds[T ~uint8](name string, at func(*mad.PortInfo) *T, enabled func(*mad.PortInfo) T) portField {
	field := number(name, optional, at)
	field.get = func(p *mad.PortInfo) uint64 { return uint64(enabled(p)) }
	return field
}

// portFields are the fields of PortInfo that a plan decides.
var portFields = []portField{
	number("LID", address, func(p *mad.PortInfo) *ib.LID { return &p.LID }),
	number("LMC", address, func(p *mad.PortInfo) *ib.LMC { return &p.LMC }),
	number("MasterSMLID", required, func(p *mad.PortInfo) *ib.LID { return &p.MasterSMLID }),
	number("MasterSMSL", optional, func(p *mad.PortInfo) *ib.SL { return &p.MasterSMSL }),
	number("GIDPrefix", required, func(p *mad.PortInfo) *ib.Prefix { return &p.Prefix }),
	number("SubnetTimeout", optional, func(p *mad.PortInfo) *uint8 { return &p.SubnetTimeout }),
	number("NeighborMTU", negotiated, func(p *mad.PortInfo) *ib.MTU { return &p.NeighborMTU }),
	number("OperationalVLs", negotiated, func(p *mad.PortInfo) *ib.VLs { return &p.OperationalVLs }),
	number("LinkWidthEnabled", optional, func(p *mad.PortInfo) *ib.Width { return &p.WidthEnabled }),
	speeds("LinkSpeedEnabled", func(p *mad.PortInfo) *mad.BaseSpeeds { return &p.SpeedEnabled },
		func(p *mad.PortInfo) mad.BaseSpeeds { return p.SpeedEnabled & p.SpeedSupported }),
	speeds("LinkSpeedExtEnabled", func(p *mad.PortInfo) *mad.ExtSpeeds { return &p.ExtSpeedEnabled }, (*mad.PortInfo).EnabledExtSpeeds),
	speeds("LinkSpeedExtEnabled2", func(p *mad.PortInfo) *mad.Ext2Speeds { return &p.Ext2SpeedEnabled },
		func(p *mad.PortInfo) mad.Ext2Speeds { return p.Ext2SpeedEnabled & p.Ext2SpeedSupported }),
	number("VLHighLimit", optional, func(p *mad.PortInfo) *uint8 { return &p.VLHighLimit }),
	flag("PartitionEnforcementInbound", enforcement, func(p *mad.PortInfo) *bool { return &p.EnforceInbound }),
	flag("PartitionEnforcementOutbound", enforcement, func(p *mad.PortInfo) *bool { return &p.EnforceOutbound }),
	number("HOQLife", optional, func(p *mad.PortInfo) *uint8 { return &p.HOQLife }),
	number("VLStallCount", optional, func(p *mad.PortInfo) *uint8 { return &p.VLStallCount }),
	number("LocalPhyErrors", optional, func(p *mad.PortInfo) *uint8 { return &p.PhyErrorLimit }),
	number("OverrunErrors", optional, func(p *mad.PortInfo) *uint8 { return &p.OverrunErrorLimit }),
	number("LinkDownDefaultState", optional, func(p *mad.PortInfo) *ib.PhysState { return &p.DownDefault }),
}

// reregister is a command, so no port ever differs in it.
var reregister = &portField{name: "ClientReregister", get: func(*mad.PortInfo) uint64 { return 1 }, take: func(_, _ *mad.PortInfo) {}}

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
	declined := r.declinedBy(id)
	for i := range portFields {
		field := &portFields[i]
		value := field.get(want)
		if value != field.get(&r.fabric.Port(id).Info) && (r.isEssential(field) || !declined.has(field.name, value)) {
			d = append(d, field)
		}
	}
	return d
}

// isEssential reports whether a port may not enter service without the field.
func (r *Round) isEssential(field *portField) bool {
	return field.kind == address || field.kind == required || field.kind == enforcement && r.partitioned
}

// unchanged is a PortInfo Set that leaves a port as it is.
func unchanged(held *mad.PortInfo) mad.PortInfo { return toSet(held, held, nil) }

// toSet is the PortInfo that gives a port some fields of a plan, and commands nothing else.
func toSet(held, planned *mad.PortInfo, fields difference) mad.PortInfo {
	want := *held
	for _, field := range fields {
		field.take(&want, planned)
	}
	set := want.ForSet()
	set.ClientReregister = fields.contains(reregister)
	if want.DownDefault != ib.PhysPolling {
		set.DownDefault = ib.PhysNoChange
	}
	// A port may start with values that it would refuse to take back.
	if !set.NeighborMTU.IsValid() || set.NeighborMTU > held.MTUCap {
		set.NeighborMTU = planned.NeighborMTU
	}
	if set.OperationalVLs > held.VLCap {
		set.OperationalVLs = planned.OperationalVLs
	}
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

func (d difference) contains(field *portField) bool { return slices.Contains(d, field) }

// split parts the fields that match from the rest.
func (d difference) split(match func(*portField) bool) (matching, rest difference) {
	for _, field := range d {
		if match(field) {
			matching = append(matching, field)
		} else {
			rest = append(rest, field)
		}
	}
	return matching, rest
}

func isNegotiated(field *portField) bool { return field.kind == negotiated }

func (d difference) String() string {
	names := make([]string, len(d))
	for i, field := range d {
		names[i] = field.name
	}
	return strings.Join(names, ", ")
}
