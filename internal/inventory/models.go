package inventory

import (
	"fmt"

	"weft/internal/mad"
)

const mellanox = 0x0002c9

// models are NVIDIA's chips, by the device IDs of pci.ids and vendstat.
var models = map[uint16]string{
	0x634a: "ConnectX", 0x6732: "ConnectX", 0x673c: "ConnectX-2", 0x6746: "ConnectX-2",
	0x1003: "ConnectX-3", 0x1007: "ConnectX-3 Pro", 0x1011: "Connect-IB", 0x1013: "ConnectX-4",
	0x1017: "ConnectX-5", 0x1019: "ConnectX-5 Ex", 0x101b: "ConnectX-6", 0x1021: "ConnectX-7", 0x1023: "ConnectX-8",
	0xa2d2: "BlueField", 0xa2d6: "BlueField-2", 0xa2dc: "BlueField-3", 0xa2df: "BlueField-4",
	0xbd36: "InfiniScale IV", 0xc738: "SwitchX", 0xcb20: "Switch-IB", 0xcf08: "Switch-IB 2",
	0xd2f0: "Quantum", 0xd2f2: "Quantum-2", 0xd2f4: "Quantum-3",
}

// modelOf gives the vendor and device IDs of a chip that it has no name for.
func modelOf(info *mad.NodeInfo) string {
	if name := models[info.DeviceID]; name != "" && info.VendorID == mellanox {
		return name
	}
	return fmt.Sprintf("%06x:%04x", info.VendorID, info.DeviceID)
}
