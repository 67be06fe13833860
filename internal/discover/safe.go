package discover

import "weft/internal/mad"

// MayAskVendorCaps reports whether discovery would ever send GeneralInfo to a device, whose end port has that PortInfo.
func MayAskVendorCaps(node *mad.NodeInfo, end *mad.PortInfo) bool {
	return mayRouteAdaptively(node) || isXDRGeneration(node) || node.MayHaveVPorts() || node.VendorID == mellanox && end.HasCap2(mad.Cap2XDR)
}

// MayAskExtPortInfo is the same for ExtendedPortInfo, on a device that has declared caps.
func MayAskExtPortInfo(node *mad.NodeInfo, caps *mad.VendorCaps) bool {
	return hasExtPortInfo(node) || caps.Has(mad.VendorExtPortInfo)
}
