package discover

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

// hasExtPortInfo is true of ConnectX-3 to ConnectX-6, and of SwitchX to Quantum. To another device the attribute may mean anything.
func hasExtPortInfo(info *mad.NodeInfo) bool {
	id := info.DeviceID
	isAdapter := id >= 0x1003 && id <= 0x101b || id == 0xa2d2
	isSwitch := id >= 0xc738 && id <= 0xc73b || id == 0xc839 || id == 0xcb20 || id == 0xcf08 || id == 0xcf09 || id == 0xd2f0
	return info.VendorID == mellanox && (isAdapter || isSwitch) || isBull(info)
}

// FDR10 asks both ends of each link that shows as QDR, or of all, whether it could, and
// does, run at FDR10. The answers hold for as long as the link stays Active.
func FDR10(ctx context.Context, client *smp.Client, f, previous *fabric.Fabric, scope fabric.Scope, all bool) error {
	for id, p := range f.PortsIn(scope) {
		node := &f.NodeOf(id).Info
		if p.FDR10 = (fabric.FDR10{}); f.LinkState(id) < ib.StateInit || !all && f.Speed(id) != ib.QDR || !hasExtPortInfo(node) || !hasExtPortInfo(&f.NodeOf(p.Peer).Info) {
			continue
		}
		if previous != nil && p.Info.State == ib.StateActive {
			if was := previous.FindPort(node.NodeGUID, p.Num); was != fabric.NoPort && previous.Port(was).FDR10.Known {
				p.FDR10 = previous.Port(was).FDR10
				continue
			}
		}
		info := new(mad.ExtPortInfo)
		client.Get(f.Route(id), uint32(p.Num), info, func(err error) {
			p.FDR10 = fabric.FDR10{
				Known: err == nil || smp.Refused(err), Supported: info.FDR10Supported,
				Enabled: info.FDR10Supported && info.FDR10Enabled, Active: info.FDR10Active,
			}
		})
	}
	return client.Wait(ctx)
}
