package sim

import (
	"fmt"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
)

const mellanox = 0x0002c9

// The device IDs that a node takes on with a vendor feature.
const (
	connectX8 = 0x1023
	quantum2  = 0xd2f2
	quantum3  = 0xd2f4
)

// vendorFeatures outlast a reboot. A node with none answers no vendor attribute but ExtPortInfo.
type vendorFeatures struct {
	caps   mad.VendorCaps
	planes uint8
	// firmware, cables and booted are empty until they differ from what the seed gives.
	firmware *Firmware
	cables   map[ib.PortNum]Cable
	booted   time.Time
}

// SetPlanes makes a node one of NVIDIA's XDR devices. An adapter's first ports, one
// for each plane, then share a GUID. Its planes are only shown: they carry packets as any port does.
func (n *Network) SetPlanes(node string, planes uint8) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	nd, err := n.findNode(node)
	if err != nil {
		return err
	}
	if planes != 1 && planes != 2 && planes != 4 {
		return fmt.Errorf("a device has 1, 2 or 4 planes, not %d", planes)
	}
	nd.vendor.planes = planes
	nd.vendor.caps.Add(mad.VendorExtNodeInfo)
	nd.vendor.caps.Add(mad.VendorExtPortInfo)
	if nd.identity.VendorID, nd.identity.DeviceID = mellanox, quantum3; nd.isSwitch() {
		return nil
	}
	nd.identity.DeviceID = connectX8
	for number := 2; number <= int(planes) && number < len(nd.ports); number++ {
		nd.ports[number].guid = nd.ports[1].guid
	}
	return nil
}

func (c *call) vendorAttribute() mad.Status {
	vendor := &c.at.node.vendor
	switch attr := c.request.Attr; {
	case attr == mad.AttrGeneralInfo && vendor.caps != mad.VendorCaps{} && !c.isSet():
		if c.request.Modifier != mad.VendorCapsModifier {
			return mad.StatusInvalidField
		}
		return c.succeed(&vendor.caps)
	case attr == mad.AttrExtNodeInfo && vendor.caps.Has(mad.VendorExtNodeInfo):
		info := mad.ExtNodeInfo{MaxPlanes: vendor.planes}
		if c.at.node.Type == ib.Adapter && vendor.planes > 1 {
			info.Kind = mad.MultiPlaneAdapter
		}
		return c.readOnly(&info)
	case c.at.virtual != nil && isVirtualAttribute(attr):
		return c.virtualAttribute()
	case vendor.caps.Has(mad.VendorAR):
		return c.adaptiveAttribute()
	default:
		return c.unsupported()
	}
}
