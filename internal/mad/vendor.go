package mad

// Attributes of NVIDIA's own. To another vendor's device they may mean anything.
const (
	AttrPrivateLFTInfo AttrID = 0xff10
	AttrGeneralInfo    AttrID = 0xff17
	AttrARInfo         AttrID = 0xff20
	AttrARGroupTable   AttrID = 0xff21
	AttrARTable        AttrID = 0xff23
	AttrExtNodeInfo    AttrID = 0xff91
)

// VendorCapsModifier selects VendorCaps among the parts of GeneralInfo.
const VendorCapsModifier = 4

// VendorCaps says which of the other vendor attributes a device has.
type VendorCaps [4]uint32

// VendorCap is the number of a bit in VendorCaps.
type VendorCap uint8

// The capabilities that weft or its simulator acts on.
const (
	VendorPrivateLFT  VendorCap = 0
	VendorOlderAR     VendorCap = 1
	VendorAR          VendorCap = 2
	VendorExtPortInfo VendorCap = 9
	VendorExtNodeInfo VendorCap = 13
)

// ID implements Attribute.
func (*VendorCaps) ID() AttrID { return AttrGeneralInfo }

func (v *VendorCaps) layout(c cursor) cursor {
	array(&c, v[:], 32)
	return c
}

// Has reports whether the device declares a capability.
func (v *VendorCaps) Has(bit VendorCap) bool { return v[bit/32]>>(bit%32)&1 != 0 }

// Add declares one.
func (v *VendorCaps) Add(bit VendorCap) { v[bit/32] |= 1 << (bit % 32) }

// MultiPlaneAdapter is the ExtNodeInfo.Kind of an adapter whose port is made of one in each plane.
const MultiPlaneAdapter = 2

// ExtNodeInfo is ExtendedNodeInfo, of which weft knows the fields that show planes.
type ExtNodeInfo struct {
	head      [15]byte
	Kind      uint8
	reserved  uint32
	MaxPlanes uint8
}

// ID implements Attribute.
func (*ExtNodeInfo) ID() AttrID { return AttrExtNodeInfo }

func (e *ExtNodeInfo) layout(c cursor) cursor {
	octets(&c, e.head[:])
	field(&c, &e.Kind, 8)
	field(&c, &e.reserved, 24)
	field(&c, &e.MaxPlanes, 8)
	return c
}
