package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
)

// chip is one of NVIDIA's, with a firmware that it might run.
type chip struct {
	deviceID uint16
	speed    ib.Speed
	Firmware
}

// Firmware is what a node says that it runs.
type Firmware struct {
	Version [3]uint32
	PSID    string
}

// The oldest come first.
var (
	adapterChips = []chip{
		{0x673c, ib.QDR, Firmware{[3]uint32{2, 9, 1000}, "MT_0D90110009"}},
		{0x1003, ib.FDR, Firmware{[3]uint32{2, 42, 5000}, "MT_1090120019"}},
		{0x1013, ib.EDR, Firmware{[3]uint32{12, 28, 2006}, "MT_2180110032"}},
		{0x1017, ib.EDR, Firmware{[3]uint32{16, 35, 3006}, "MT_0000000010"}},
		{0x101b, ib.HDR, Firmware{[3]uint32{20, 39, 1002}, "MT_0000000223"}},
		{0x1021, ib.NDR, Firmware{[3]uint32{28, 39, 1002}, "MT_0000000838"}},
		{connectX8, ib.XDR, Firmware{[3]uint32{40, 44, 1036}, "MT_0000001167"}},
	}
	switchChips = []chip{
		{0xbd36, ib.QDR, Firmware{[3]uint32{7, 4, 3000}, "MT_0D00110003"}},
		{0xc738, ib.FDR, Firmware{[3]uint32{9, 4, 5070}, "MT_1010210021"}},
		{0xcf08, ib.EDR, Firmware{[3]uint32{15, 2010, 5108}, "MT_2640110032"}},
		{0xd2f0, ib.HDR, Firmware{[3]uint32{27, 2012, 1010}, "MT_0000000063"}},
		{quantum2, ib.NDR, Firmware{[3]uint32{31, 2012, 1024}, "MT_0000000579"}},
		{quantum3, ib.XDR, Firmware{[3]uint32{35, 2014, 2084}, "MT_0000001093"}},
	}
)

// chipOf is nil for a device that does not know the vendor class. An unlisted ID counts as a recent chip.
func chipOf(nodeType ib.NodeType, vendorID uint32, deviceID uint16) *chip {
	const aggregationNode = 0xcf09
	if vendorID != mellanox || deviceID == 0 || deviceID == aggregationNode {
		return nil
	}
	chips := chipsFor(nodeType)
	switch at := slices.IndexFunc(chips, func(c chip) bool { return c.deviceID == deviceID }); {
	case at >= 0:
		return &chips[at]
	case deviceID>>12 == 6:
		return &chips[0]
	default:
		return &chips[len(chips)-3]
	}
}

func chipsFor(nodeType ib.NodeType) []chip {
	if nodeType == ib.Switch {
		return switchChips
	}
	return adapterChips
}

func (nd *node) chip() *chip { return chipOf(nd.Type, nd.identity.VendorID, nd.identity.DeviceID) }

// isRecent is true of the chips from EDR on, which have registers, 64-bit error counters and RS-FEC.
func (c *chip) isRecent() bool { return c != nil && c.speed >= ib.EDR }

// MakeNVIDIA gives each node that has no vendor the IDs of the NVIDIA chip for its speed. It returns how many there were.
func (n *Network) MakeNVIDIA() (count int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for i := range n.nodes {
		if n.nodes[i].identity.VendorID == 0 {
			n.nodes[i].takeChip()
			count++
		}
	}
	return count
}

func (nd *node) takeChip() {
	fastest := ib.SDR
	for _, p := range nd.Ports {
		fastest = max(fastest, p.Speed)
	}
	chips := chipsFor(nd.Type)
	c := &chips[slices.IndexFunc(chips, func(c chip) bool { return c.speed >= min(fastest, ib.XDR) })]
	nd.identity.VendorID, nd.identity.DeviceID = mellanox, c.deviceID
	if !c.isRecent() {
		return
	}
	nd.CapMask, nd.CapMask2 = nd.CapMask|mad.CapHasMask2, nd.CapMask2|mad.Cap2PortInfoExtended
	for i := range nd.ports {
		if p := &nd.ports[i]; p.isEnd() {
			p.info.CapMask, p.info.CapMask2 = p.info.CapMask|mad.CapHasMask2, nd.CapMask2
			p.declareVirtualization()
		}
	}
}

// SetFirmware changes what a node says that it runs, and makes it NVIDIA's if it is not. An empty PSID stays as it was.
func (n *Network) SetFirmware(node string, firmware Firmware) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	nd, err := n.findNode(node)
	if err != nil {
		return err
	}
	if most := len(mad.GeneralInfo{}.PSID); len(firmware.PSID) > most {
		return fmt.Errorf("a PSID has at most %d bytes, not %d", most, len(firmware.PSID))
	}
	if firmware.Version[0] == 0 {
		return errors.New("a firmware's major version is at least 1")
	}
	if nd.chip() == nil {
		nd.takeChip()
	}
	if firmware.PSID == "" {
		firmware.PSID = nd.firmware().PSID
	}
	nd.vendor.firmware = &firmware
	return nil
}

func (nd *node) firmware() Firmware {
	if nd.vendor.firmware != nil {
		return *nd.vendor.firmware
	}
	return nd.chip().Firmware
}

// uptime is since the last Reboot. Before any, the node had been running for 30 to 31 days when the network was made.
func (n *Network) uptime(nd *node) time.Duration {
	const day = 24 * time.Hour
	if !nd.vendor.booted.IsZero() {
		return time.Since(nd.vendor.booted)
	}
	return time.Since(n.made) + 30*day + time.Duration(scramble(nd.salt)%uint64(day))
}

// vendorClass answers class 0x0A. Its key is not checked.
func (c *call) vendorClass() mad.Status {
	nd := c.at.node
	switch attr := c.request.Attr; {
	case attr == mad.AttrClassPortInfo:
		return c.readOnly(&mad.ClassPortInfo{BaseVersion: mad.BaseVersion, ClassVersion: mad.VendorVersion, ResponseTime: 18})
	case attr == mad.AttrVendorGeneralInfo:
		return c.readOnly(c.network.generalInfo(nd))
	case attr == mad.AttrAccessRegister && nd.chip().isRecent() && !c.isSet():
		return c.accessRegister()
	default:
		return c.unsupported()
	}
}

func (n *Network) generalInfo(nd *node) *mad.GeneralInfo {
	firmware := nd.firmware()
	info := &mad.GeneralInfo{
		Revision: uint16(nd.identity.Revision), DeviceID: nd.identity.DeviceID, Uptime: uint32(n.uptime(nd) / time.Second),
		Version: firmware.Version, Month: 0x11, Day: 0x05, Year: 0x2023,
	}
	copy(info.PSID[:], firmware.PSID)
	if nd.chip().isRecent() {
		info.CapMask = mad.GeneralAccessRegister
	}
	return info
}
