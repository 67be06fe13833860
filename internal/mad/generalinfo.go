package mad

// The vendor class is NVIDIA's. To another vendor's device its attributes may mean anything.
const (
	// VendorVersion is its class version.
	VendorVersion = 1
	// VendorDataOffset is where an attribute starts, after the class's key.
	VendorDataOffset = HeaderSize + 8

	AttrVendorGeneralInfo AttrID = 0x0017
	// AttrAccessRegister has a RegisterID as its modifier.
	AttrAccessRegister AttrID = 0x0051
)

// GeneralAccessRegister is the bit of GeneralInfo.CapMask that declares AttrAccessRegister.
const GeneralAccessRegister = 1 << 20

// GeneralInfo is a device's hardware and firmware, as rdma-core's vendstat reads them.
type GeneralInfo struct {
	Revision, DeviceID uint16
	// Uptime is in seconds.
	Uptime uint32
	// ShortVersion is zero on devices whose Version does not fit it. Both are major, minor and sub-minor.
	ShortVersion [3]uint8
	Version      [3]uint32
	Build        uint32
	// The date of the build is in binary-coded decimal.
	Month, Day uint8
	Year       uint16
	PSID       [16]byte
	CapMask    uint32

	hardware [24]byte
	reserved [3]uint32
	software [48]byte
}

// ID implements Attribute.
func (*GeneralInfo) ID() AttrID { return AttrVendorGeneralInfo }

func (g *GeneralInfo) layout(c cursor) cursor {
	field(&c, &g.Revision, 16)
	field(&c, &g.DeviceID, 16)
	octets(&c, g.hardware[:])
	field(&c, &g.Uptime, 32)
	field(&c, &g.reserved[0], 8)
	octets(&c, g.ShortVersion[:])
	field(&c, &g.Build, 32)
	field(&c, &g.Month, 8)
	field(&c, &g.Day, 8)
	field(&c, &g.Year, 16)
	field(&c, &g.reserved[1], 32)
	octets(&c, g.PSID[:])
	field(&c, &g.reserved[2], 32)
	array(&c, g.Version[:], 32)
	octets(&c, g.software[:])
	field(&c, &g.CapMask, 32)
	return c
}
