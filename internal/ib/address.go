// Package ib holds InfiniBand's small value types. They are distinct so that
// the compiler refuses a LID where a P_Key or a port number belongs.
package ib

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// LID is a local identifier: the address that switches forward by.
type LID uint16

// The parts of the LID space.
const (
	MaxUnicastLID   LID = 0xbfff
	MinMulticastLID LID = 0xc000
	PermissiveLID   LID = 0xffff
)

// IsUnicast reports whether a port may own l.
func (l LID) IsUnicast() bool { return l != 0 && l <= MaxUnicastLID }

// IsMulticast reports whether l names a group.
func (l LID) IsMulticast() bool { return l >= MinMulticastLID && l != PermissiveLID }

// LMC is a LID mask count: a port answers to 2^LMC consecutive LIDs.
type LMC uint8

// MaxLMC is the largest value that PortInfo can carry.
const MaxLMC LMC = 7

// Count is the number of LIDs that a port with this LMC owns.
func (m LMC) Count() int { return 1 << m }

// LIDRange is the LIDs of one port. The zero range is no address.
type LIDRange struct {
	Base LID
	LMC  LMC
}

// Last is the highest LID of the range.
func (r LIDRange) Last() LID { return r.Base + LID(r.LMC.Count()-1) }

// Has reports whether a LID is in the range.
func (r LIDRange) Has(lid LID) bool { return lid >= r.Base && lid <= r.Last() }

// IsValid reports whether a port may own r: it is unicast, and its base has the masked bits clear.
func (r LIDRange) IsValid() bool {
	return r.LMC <= MaxLMC && r.Base.IsUnicast() && int(r.Base)%r.LMC.Count() == 0
}

// GUID is the factory-set identity of a node or a port.
type GUID uint64

func (g GUID) String() string { return fmt.Sprintf("0x%016x", uint64(g)) }

// ParseGUID reads hexadecimal digits, with or without 0x.
func ParseGUID(text string) (GUID, error) {
	value, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "0x"), 16, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a GUID: expected up to 16 hexadecimal digits", text)
	}
	return GUID(value), nil
}

// Prefix is the upper half of a GID, which names the subnet.
type Prefix uint64

// DefaultPrefix is the link-local prefix, fe80::/64.
const DefaultPrefix Prefix = 0xfe80 << 48

func (p Prefix) String() string { return fmt.Sprintf("0x%016x", uint64(p)) }

// GID is a global identifier: a prefix and a port GUID, or a multicast group.
type GID [16]byte

// MakeGID joins a subnet prefix and a port GUID.
func MakeGID(prefix Prefix, guid GUID) GID {
	var g GID
	binary.BigEndian.PutUint64(g[:8], uint64(prefix))
	binary.BigEndian.PutUint64(g[8:], uint64(guid))
	return g
}

// Prefix is the upper half of g.
func (g GID) Prefix() Prefix { return Prefix(binary.BigEndian.Uint64(g[:8])) }

// GUID is the lower half of g.
func (g GID) GUID() GUID { return GUID(binary.BigEndian.Uint64(g[8:])) }

// IsMulticast reports whether g names a group.
func (g GID) IsMulticast() bool { return g[0] == 0xff }

func (g GID) String() string { return netip.AddrFrom16(g).String() }

// PortNum numbers a node's ports from 1. Port 0 is a switch's own agent.
type PortNum uint8

// VPortIndex numbers the virtual ports of one physical port. 0 is that port itself.
type VPortIndex uint16

const (
	// MaxPortNum is the highest port that a node can have.
	MaxPortNum PortNum = 254
	// NoRoute is the forwarding entry that discards a packet. It is never a port.
	NoRoute PortNum = 255
)

// QP is a queue pair number.
type QP uint32

// The two management queue pairs.
const (
	QP0 QP = 0 // subnet management
	QP1 QP = 1 // general services, the SA among them
)

// SL is a service level, 0 to 15.
type SL uint8

// VL is a virtual lane, 0 to 15.
type VL uint8

const (
	// DataVLs is how many a link can have, and so also the highest VL.
	DataVLs = 15
	// DropVL in an SL to VL table discards that service level.
	DropVL VL = 15
)
