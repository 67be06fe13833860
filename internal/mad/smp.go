package mad

import (
	"strconv"
	"strings"

	"weft/internal/ib"
)

// SMPVersion is the class version of subnet management.
const SMPVersion = 1

// Where an SMP carries its attribute.
const (
	SMPDataOffset = 64
	SMPDataSize   = 64
)

// Subnet management attributes.
const (
	AttrNodeDescription AttrID = 0x0010
	AttrNodeInfo        AttrID = 0x0011
	AttrSwitchInfo      AttrID = 0x0012
	AttrGUIDInfo        AttrID = 0x0014
	AttrPortInfo        AttrID = 0x0015
	AttrPKeyTable       AttrID = 0x0016
	AttrSLToVL          AttrID = 0x0017
	AttrVLArbitration   AttrID = 0x0018
	AttrLinearTable     AttrID = 0x0019
	AttrMulticastTable  AttrID = 0x001b
	AttrSMInfo          AttrID = 0x0020
)

// SMP is a subnet management packet. In one routed by LID, everything but the
// header, the key and the data is reserved.
type SMP struct {
	Header
	MKey           ib.MKey
	DrSLID, DrDLID ib.LID
	padding        [28]byte
	Data           [SMPDataSize]byte
	// Entry i of Path is the port by which hop i leaves, and of ReturnPath the
	// port by which it arrived. Entry 0 is unused.
	Path, ReturnPath [MaxHops + 1]ib.PortNum
}

func (p *SMP) layout(c cursor) cursor {
	c = p.Header.layout(c)
	field(&c, &p.MKey, 64)
	field(&c, &p.DrSLID, 16)
	field(&c, &p.DrDLID, 16)
	octets(&c, p.padding[:])
	octets(&c, p.Data[:])
	octets(&c, p.Path[:])
	octets(&c, p.ReturnPath[:])
	return c
}

// NewSMP is a request that is routed by LID.
func NewSMP(method Method, attr AttrID, modifier uint32) SMP {
	return SMP{Header: Header{
		BaseVersion: BaseVersion, Class: ClassSMP, ClassVersion: SMPVersion,
		Method: method, Attr: attr, Modifier: modifier,
	}}
}

// NewDirectedSMP is a request that follows route, which must have at most MaxHops.
func NewDirectedSMP(route Route, method Method, attr AttrID, modifier uint32) SMP {
	p := NewSMP(method, attr, modifier)
	p.Class, p.HopCount = ClassDirectedSMP, uint8(route.Hops())
	p.DrSLID, p.DrDLID = ib.PermissiveLID, ib.PermissiveLID
	for i := range route.Hops() {
		p.Path[i+1] = ib.PortNum(route[i])
	}
	return p
}

// Answer turns a request into its response, in place.
func (p *SMP) Answer(status Status) {
	p.Method, p.Status, p.Returning = p.Method.Response(), status, p.Class == ClassDirectedSMP
}

// MaxHops is the length of the longest directed route.
const MaxHops = 63

// Route is a directed route: a byte for the port by which each hop leaves.
// The empty route leads to the local port.
type Route string

// Then is r with one more hop.
func (r Route) Then(port ib.PortNum) Route { return r + Route([]byte{byte(port)}) }

// Hops is the number of links that r crosses.
func (r Route) Hops() int { return len(r) }

// String writes r as the stock tools' -D option takes it.
func (r Route) String() string {
	var text strings.Builder
	text.WriteByte('0')
	for i := range len(r) {
		text.WriteByte(',')
		text.WriteString(strconv.Itoa(int(r[i])))
	}
	return text.String()
}
