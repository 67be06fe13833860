package mad

import "weft/internal/ib"

// The attributes that make a subscription, and list them.
const (
	AttrInformInfo       AttrID = 0x0003
	AttrInformInfoRecord AttrID = 0x00f3
)

// The values with which a subscription matches every notice.
const (
	AnyNoticeType            = 0xffff
	AnyTrap       TrapNumber = 0xffff
	AnyProducer              = 0xffffff
	AnyIssuer                = ib.PermissiveLID
)

// InformInfo subscribes to notices, or ends a subscription. As in a Notice,
// Producer and Trap hold a vendor and a device unless it is generic.
type InformInfo struct {
	// GID names the one issuer of interest. If it is zero, the LIDs do.
	GID               ib.GID
	FirstLID, LastLID ib.LID
	reserved          [3]uint16
	// Generic and Subscribe are truth values that take a byte each.
	Generic, Subscribe uint8
	Type               uint16
	Trap               TrapNumber
	QP                 ib.QP
	ResponseTime       uint8
	Producer           uint32
}

// ID implements Attribute.
func (*InformInfo) ID() AttrID { return AttrInformInfo }

func (i *InformInfo) layout(c cursor) cursor {
	octets(&c, i.GID[:])
	field(&c, &i.FirstLID, 16)
	field(&c, &i.LastLID, 16)
	field(&c, &i.reserved[0], 16)
	field(&c, &i.Generic, 8)
	field(&c, &i.Subscribe, 8)
	field(&c, &i.Type, 16)
	field(&c, &i.Trap, 16)
	field(&c, &i.QP, 24)
	field(&c, &i.reserved[1], 3)
	field(&c, &i.ResponseTime, 5)
	field(&c, &i.reserved[2], 8)
	field(&c, &i.Producer, 24)
	return c
}

// WithoutReserved is i with its reserved bits clear, so that two can be compared.
func (i InformInfo) WithoutReserved() InformInfo {
	i.reserved = [3]uint16{}
	return i
}

// InformInfoRecord is one subscription.
type InformInfoRecord struct {
	Subscriber ib.GID
	Enum       uint16
	reserved   uint64
	Info       InformInfo
}

// The components that identify an InformInfoRecord.
const (
	InformRecordSubscriber ComponentMask = 1 << iota
	InformRecordEnum
)

// ID implements Attribute.
func (*InformInfoRecord) ID() AttrID { return AttrInformInfoRecord }

func (r *InformInfoRecord) layout(c cursor) cursor {
	octets(&c, r.Subscriber[:])
	field(&c, &r.Enum, 16)
	field(&c, &r.reserved, 48)
	return r.Info.layout(c)
}

// The traps that the SA itself issues. Their details are a GIDEvent.
const (
	TrapGIDInService    TrapNumber = 64
	TrapGIDOutOfService TrapNumber = 65
	TrapGroupCreated    TrapNumber = 66
	TrapGroupDeleted    TrapNumber = 67
)

// ProducerClassManager is the producer of the SA's own notices.
const ProducerClassManager = 4

// IsSecurity reports whether a trap tells of a bad M_Key, P_Key or Q_Key, and so may hold a key.
func (n TrapNumber) IsSecurity() bool { return n >= 256 && n <= 259 }

// GIDEvent is the details of traps 64 to 67.
type GIDEvent struct {
	reserved uint64
	GID      ib.GID
}

func (d *GIDEvent) layout(c cursor) cursor {
	field(&c, &d.reserved, 48)
	octets(&c, d.GID[:])
	return c
}

// SANotice is a Notice as a Report carries it. An SMP has no room for the issuer's GID.
type SANotice struct {
	Notice
	IssuerGID ib.GID
}

func (n *SANotice) layout(c cursor) cursor {
	c = n.Notice.layout(c)
	octets(&c, n.IssuerGID[:])
	return c
}
