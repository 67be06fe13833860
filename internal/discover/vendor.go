package discover

import (
	"errors"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
	"weft/internal/transport"
)

// A device declares its vendor attributes in GeneralInfo, but nothing declares that. So it goes by device ID.

const mellanox, bull = mad.VendorMellanox, 0x00119f

// The first device ID of some generations. Later ones count upward.
const (
	switchX, quantum3      = 0xc738, 0xd2f4
	connectX8, lastAdapter = 0x1023, mad.LastConnectX
)

// bullDevices are the same chips under Bull's numbers.
var bullDevices = []uint16{
	0x1b02, 0x1b33, 0x1b40, 0x1b41, 0x1b50, 0x1b60, 0x1b61, 0x1b73, 0x1b83, 0x1b93, 0x1b94, 0x1ba0,
	0x1bb4, 0x1bb5, 0x1bc4, 0x1bc5, 0x1bc6, 0x1bd0, 0x1bd1, 0x1bd2, 0x1bd3, 0x1bd4, 0x1bd5, 0x1bf0,
}

func isBull(info *mad.NodeInfo) bool {
	return info.VendorID == bull && slices.Contains(bullDevices, info.DeviceID)
}

// mayRouteAdaptively is true of switches from SwitchX on.
func mayRouteAdaptively(info *mad.NodeInfo) bool {
	return info.VendorID == mellanox && info.DeviceID >= switchX || isBull(info)
}

// isXDRGeneration is true from ConnectX-8 and Quantum-3 on.
func isXDRGeneration(info *mad.NodeInfo) bool {
	if info.Type == ib.Switch {
		return info.VendorID == mellanox && info.DeviceID >= quantum3
	}
	return info.VendorID == mellanox && info.DeviceID >= connectX8 && info.DeviceID <= lastAdapter
}

// aggregationNode is the device ID of the adapter inside a switch that SHARP uses.
const aggregationNode = 0xcf09

// HasVendorClass is true of the devices to which class 0x0A means NVIDIA's: from InfiniScale IV and ConnectX on.
func HasVendorClass(info *mad.NodeInfo) bool {
	const infiniScale4, connectX3 = 0xbd34, 0x1003
	switch id := info.DeviceID; {
	case info.VendorID != mellanox:
		return isBull(info)
	case info.Type == ib.Switch:
		return id >= infiniScale4
	default:
		isConnectX2OrOlder := id >= 0x6340 && id <= 0x6778
		return id >= connectX3 && id <= lastAdapter || isConnectX2OrOlder || info.IsBlueField()
	}
}

// IsAggregationNode reports whether a node is part of a switch, with no firmware or cable of its own.
func IsAggregationNode(info *mad.NodeInfo) bool {
	return info.VendorID == mellanox && info.DeviceID == aggregationNode
}

var errNoVendorAnswer = errors.New("it answers other requests, but not this one")

// askVendor is ask for an attribute that a device may drop. It tells that from a device which is silent.
func askVendor(client *smp.Client, route mad.Route, modifier uint32, attr mad.Attribute, done func(error)) {
	ask(client, route, modifier, attr, func(err error) {
		if !IsSilence(err) || errors.Is(err, transport.ErrSkipped) {
			done(err)
			return
		}
		client.Get(route, 0, new(mad.NodeDescription), func(other error) {
			if other == nil {
				err = errNoVendorAnswer
			}
			done(err)
		})
	})
}

// IsSilence reports whether the error of a vendor Get leaves hope that asking later will help.
func IsSilence(err error) bool {
	return err != nil && !smp.Refused(err) && !errors.Is(err, errNoVendorAnswer)
}

// askCaps takes a device that refuses GeneralInfo to declare nothing.
func askCaps(client *smp.Client, route mad.Route, caps *mad.VendorCaps, done func(error)) {
	askVendor(client, route, mad.VendorCapsModifier, caps, func(err error) {
		if smp.Refused(err) {
			err = nil
		}
		done(err)
	})
}
