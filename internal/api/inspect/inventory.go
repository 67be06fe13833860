package inspect

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/inventory"
)

// Inventory describes the devices, or with outliers only those. Keep chooses ports, and with port 0 nodes.
func (n Names) Inventory(devices []inventory.Device, outliers bool, keep func(*fabric.Node, ib.PortNum) bool) api.Inventory {
	all := api.Inventory{Devices: []api.Device{}, Outliers: []api.Outlier{}}
	for i := range devices {
		if errors.Is(devices[i].Unknown, inventory.ErrNotYet) {
			all.Pending++
		}
		if keep(devices[i].Node, 0) {
			all.Devices = append(all.Devices, n.device(&devices[i], keep))
		}
	}
	slices.SortFunc(all.Devices, func(a, b api.Device) int {
		return compareEnds(api.End{Node: a.GUID, Name: a.Name}, api.End{Node: b.GUID, Name: b.Name})
	})
	all.Firmware, all.Modules, all.BER = coverage(all.Devices)
	if !outliers {
		return all
	}
	all.Devices = []api.Device{}
	for _, o := range inventory.Outliers(devices) {
		end := cmp.Or(o.End, &inventory.End{})
		if keep(o.Device.Node, end.Port) || end.Peer != nil && keep(end.Peer, end.PeerPort) {
			module := cmp.Or(end.Module, &inventory.Module{})
			all.Outliers = append(all.Outliers, api.Outlier{
				End: n.End(o.Device.Node, end.Port), Peer: n.peerOf(end), Kind: string(o.Kind), OverLimit: o.OverLimit, Text: o.Text,
				Part: module.Part, Serial: module.Serial,
			})
		}
	}
	slices.SortStableFunc(all.Outliers, func(a, b api.Outlier) int { return cmp.Or(urgency(b)-urgency(a), compareEnds(a.End, b.End)) })
	return all
}

func urgency(o api.Outlier) int {
	switch {
	case o.OverLimit:
		return 2
	case o.Kind != string(inventory.KindFirmware):
		return 1
	}
	return 0
}

func (n Names) peerOf(end *inventory.End) *api.End {
	if end.Peer == nil {
		return nil
	}
	return new(n.End(end.Peer, end.PeerPort))
}

func (n Names) device(d *inventory.Device, keep func(*fabric.Node, ib.PortNum) bool) api.Device {
	device := api.Device{
		GUID: d.Node.Info.NodeGUID.String(), Name: n.Of(d.Node), Type: NodeType(d.Node), Model: d.Model,
		FirmwareUnknown: reason(d.Unknown), Cables: []api.CableEnd{},
	}
	if !d.Read.IsZero() {
		device.Read = &d.Read
	}
	if f := d.Firmware; f != nil {
		device.Firmware = &api.Firmware{Version: f.Version.String(), PSID: f.PSID, UptimeSeconds: int64(f.Uptime / time.Second)}
	}
	for i := range d.Ends {
		if end := &d.Ends[i]; keep(d.Node, end.Port) {
			device.Cables = append(device.Cables, api.CableEnd{
				Port: int(end.Port), Peer: n.peerOf(end),
				Module: moduleOf(end.Module), ModuleUnknown: reason(end.ModuleUnknown), BER: berOf(end.BER), BERUnknown: reason(end.BERUnknown),
			})
		}
	}
	return device
}

func reason(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func moduleOf(m *inventory.Module) *api.Module {
	if m == nil {
		return nil
	}
	return &api.Module{
		Type: m.Type, Vendor: m.Vendor, Part: m.Part, Revision: m.Revision, Serial: m.Serial, Length: m.Metres,
		Temperature: gaugeOf(m.Temperature), Voltage: gaugeOf(m.Voltage), RxPower: gaugeOf(m.RxPower), TxPower: gaugeOf(m.TxPower),
	}
}

func gaugeOf(g inventory.Gauge) *api.Gauge {
	switch {
	case len(g.Values) == 0:
		return nil
	case g.Low == g.High:
		return &api.Gauge{Values: g.Values}
	}
	return &api.Gauge{Values: g.Values, Low: &g.Low, High: &g.High}
}

func berOf(b *inventory.BER) *api.BER {
	if b == nil {
		return nil
	}
	ber := &api.BER{Raw: b.Raw, Effective: b.Effective, Seconds: int64(b.Over / time.Second)}
	if b.HasSymbol {
		ber.Symbol = new(b.Symbol)
	}
	return ber
}

func coverage(devices []api.Device) (firmware, modules, ber api.Coverage) {
	type key struct {
		*api.Coverage
		reason string
	}
	places := map[key]int{}
	count := func(c *api.Coverage, reason string, at api.End) {
		if reason == "" {
			c.Known++
			return
		}
		place, seen := places[key{c, reason}]
		if !seen {
			place, places[key{c, reason}] = len(c.Unknown), len(c.Unknown)
			c.Unknown = append(c.Unknown, api.Unknown{Reason: reason, Example: at})
		}
		c.Unknown[place].Count++
	}
	firmware.Unknown, modules.Unknown, ber.Unknown = []api.Unknown{}, []api.Unknown{}, []api.Unknown{}
	for _, d := range devices {
		count(&firmware, d.FirmwareUnknown, api.End{Node: d.GUID, Name: d.Name})
		for _, cable := range d.Cables {
			at := api.End{Node: d.GUID, Name: d.Name, Port: cable.Port}
			if count(&modules, cable.ModuleUnknown, at); cable.Peer != nil {
				count(&ber, cable.BERUnknown, at)
			}
		}
	}
	return firmware, modules, ber
}
