package mad

import (
	"bytes"

	"weft/internal/ib"
)

// NodeInfo identifies a node, and the port by which the request reached it.
type NodeInfo struct {
	BaseVersion     uint8
	ClassVersion    uint8
	Type            ib.NodeType
	NumPorts        ib.PortNum
	SystemImageGUID ib.GUID
	NodeGUID        ib.GUID
	PortGUID        ib.GUID
	PartitionCap    uint16
	DeviceID        uint16
	Revision        uint32
	LocalPort       ib.PortNum
	VendorID        uint32
}

// ID implements Attribute.
func (*NodeInfo) ID() AttrID { return AttrNodeInfo }

func (n *NodeInfo) layout(c cursor) cursor {
	field(&c, &n.BaseVersion, 8)
	field(&c, &n.ClassVersion, 8)
	field(&c, &n.Type, 8)
	field(&c, &n.NumPorts, 8)
	field(&c, &n.SystemImageGUID, 64)
	field(&c, &n.NodeGUID, 64)
	field(&c, &n.PortGUID, 64)
	field(&c, &n.PartitionCap, 16)
	field(&c, &n.DeviceID, 16)
	field(&c, &n.Revision, 32)
	field(&c, &n.LocalPort, 8)
	field(&c, &n.VendorID, 24)
	return c
}

// NodeDescription is the name that a node gives itself, as raw bytes.
type NodeDescription [64]byte

// Describe makes a description of text, cut to fit.
func Describe(text string) NodeDescription {
	var d NodeDescription
	copy(d[:], text)
	return d
}

// ID implements Attribute.
func (*NodeDescription) ID() AttrID { return AttrNodeDescription }

func (d *NodeDescription) layout(c cursor) cursor {
	octets(&c, d[:])
	return c
}

// String is the description made safe to print.
func (d *NodeDescription) String() string {
	text, _, _ := bytes.Cut(d[:], []byte{0})
	return ib.Printable(string(bytes.TrimSpace(text)))
}

// SwitchInfo holds a switch's capacities and its switch-wide settings.
type SwitchInfo struct {
	LinearFDBCap                   uint16
	RandomFDBCap                   uint16
	MulticastFDBCap                uint16
	LinearFDBTop                   ib.LID
	DefaultPort                    ib.PortNum
	DefaultMulticastPrimaryPort    ib.PortNum
	DefaultMulticastNotPrimaryPort ib.PortNum
	LifeTime                       uint8
	// PortStateChange is a command in a Set: writing true clears it.
	PortStateChange         bool
	OptimizedSLToVL         uint8
	LIDsPerPort             uint16
	PartitionEnforcementCap uint16
	InboundEnforcementCap   bool
	OutboundEnforcementCap  bool
	FilterRawInboundCap     bool
	FilterRawOutboundCap    bool
	EnhancedPort0           bool
	reserved                uint16
	MulticastFDBTop         ib.LID
}

// ID implements Attribute.
func (*SwitchInfo) ID() AttrID { return AttrSwitchInfo }

func (s *SwitchInfo) layout(c cursor) cursor {
	field(&c, &s.LinearFDBCap, 16)
	field(&c, &s.RandomFDBCap, 16)
	field(&c, &s.MulticastFDBCap, 16)
	field(&c, &s.LinearFDBTop, 16)
	field(&c, &s.DefaultPort, 8)
	field(&c, &s.DefaultMulticastPrimaryPort, 8)
	field(&c, &s.DefaultMulticastNotPrimaryPort, 8)
	field(&c, &s.LifeTime, 5)
	flag(&c, &s.PortStateChange)
	field(&c, &s.OptimizedSLToVL, 2)
	field(&c, &s.LIDsPerPort, 16)
	field(&c, &s.PartitionEnforcementCap, 16)
	flag(&c, &s.InboundEnforcementCap)
	flag(&c, &s.OutboundEnforcementCap)
	flag(&c, &s.FilterRawInboundCap)
	flag(&c, &s.FilterRawOutboundCap)
	flag(&c, &s.EnhancedPort0)
	field(&c, &s.reserved, 11)
	field(&c, &s.MulticastFDBTop, 16)
	return c
}

// ForSet is s made safe to write back: it leaves PortStateChange as it is, and
// drops the impossible LinearFDBTop that some switches power up with.
func (s *SwitchInfo) ForSet() SwitchInfo {
	set := *s
	set.PortStateChange, set.LinearFDBTop = false, s.TopLID()
	return set
}

// TakesWildcardMaps reports whether a Set of SLToVL may address all ports at once.
func (s *SwitchInfo) TakesWildcardMaps() bool { return s.OptimizedSLToVL&1 != 0 }

// TopLID is the highest LID that the switch forwards, or 0 for none.
func (s *SwitchInfo) TopLID() ib.LID {
	if s.LinearFDBTop > s.MaxLID() {
		return 0
	}
	return s.LinearFDBTop
}

// MaxLID is the highest LID that the switch's table has room for, or 0 if it has no linear table.
func (s *SwitchInfo) MaxLID() ib.LID {
	return min(ib.LID(max(s.LinearFDBCap, 1)-1), ib.MaxUnicastLID)
}

const (
	// VendorMellanox is NVIDIA's vendor ID.
	VendorMellanox = 0x0002c9
	// LastConnectX is the highest device ID that its ConnectX adapters may have.
	LastConnectX = 0x10ff
)

// IsBlueField goes by the device ID.
func (n *NodeInfo) IsBlueField() bool { return n.VendorID == VendorMellanox && n.DeviceID>>8 == 0xa2 }

// MayHaveVPorts is true of adapters from ConnectX-4 on.
func (n *NodeInfo) MayHaveVPorts() bool {
	const connectX4 = 0x1013
	return n.VendorID == VendorMellanox && n.DeviceID >= connectX4 && n.DeviceID <= LastConnectX || n.IsBlueField()
}
