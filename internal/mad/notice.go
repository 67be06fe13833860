package mad

import "weft/internal/ib"

// TrapNumber says what a generic notice is about.
type TrapNumber uint16

// The traps that devices send.
const (
	TrapLinkStateChanged   TrapNumber = 128
	TrapLinkIntegrity      TrapNumber = 129
	TrapBufferOverrun      TrapNumber = 130
	TrapFlowControl        TrapNumber = 131
	TrapLocalChange        TrapNumber = 144
	TrapSystemImageChanged TrapNumber = 145
	TrapBadMKey            TrapNumber = 256
	TrapBadPKey            TrapNumber = 257
	TrapBadQKey            TrapNumber = 258
	TrapBadPKeyAtSwitch    TrapNumber = 259
)

// NoticeType is the severity of a notice.
type NoticeType uint8

// The severities.
const (
	NoticeFatal NoticeType = iota
	NoticeUrgent
	NoticeSecurity
	NoticeSubnetManagement
	NoticeInformational
)

// Notice is the payload of a trap. In a vendor's notice, Producer holds the
// vendor and Trap the device.
type Notice struct {
	Generic   bool
	Type      NoticeType
	Producer  uint32
	Trap      TrapNumber
	IssuerLID ib.LID
	Toggle    bool
	Count     uint16
	Details   [54]byte
}

// ID implements Attribute.
func (*Notice) ID() AttrID { return AttrNotice }

func (n *Notice) layout(c cursor) cursor {
	flag(&c, &n.Generic)
	field(&c, &n.Type, 7)
	field(&c, &n.Producer, 24)
	field(&c, &n.Trap, 16)
	field(&c, &n.IssuerLID, 16)
	flag(&c, &n.Toggle)
	field(&c, &n.Count, 15)
	octets(&c, n.Details[:])
	return c
}

// WithoutMKey is n with the key blanked, if it is trap 256. A key that one port refuses may be another's.
func (n *Notice) WithoutMKey() Notice {
	const keyOffset, keySize = 14, 8
	blanked := *n
	if n.Generic && n.Trap == TrapBadMKey {
		clear(blanked.Details[keyOffset:][:keySize])
	}
	return blanked
}

// PortError is the details of traps 129 to 131.
type PortError struct {
	reserved uint16
	LID      ib.LID
	Port     ib.PortNum
}

func (d *PortError) layout(c cursor) cursor {
	field(&c, &d.reserved, 16)
	field(&c, &d.LID, 16)
	field(&c, &d.Port, 8)
	return c
}

// SwitchPortOf259 is the port that has dropped the packet, if n is trap 259.
func (n *Notice) SwitchPortOf259() ib.PortNum {
	const portOffset = 50
	if n.Trap != TrapBadPKeyAtSwitch {
		return 0
	}
	return ib.PortNum(n.Details[portOffset])
}

// LinkStateChange is the details of trap 128.
type LinkStateChange struct {
	SwitchLID ib.LID
}

func (d *LinkStateChange) layout(c cursor) cursor {
	field(&c, &d.SwitchLID, 16)
	return c
}

// LocalChange is the details of trap 144.
type LocalChange struct {
	reserved [2]uint16
	LID      ib.LID
	// OtherChanges says that Flags has a meaning.
	OtherChanges bool
	CapMask      CapMask
	Flags        uint16
	CapMask2     CapMask2
}

func (d *LocalChange) layout(c cursor) cursor {
	field(&c, &d.reserved[0], 16)
	field(&c, &d.LID, 16)
	field(&c, &d.reserved[1], 15)
	flag(&c, &d.OtherChanges)
	field(&c, &d.CapMask, 32)
	field(&c, &d.Flags, 16)
	field(&c, &d.CapMask2, 16)
	return c
}
