package fabric

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

// Walk follows the switches' tables from an end port to a LID of the end port
// target, and reports whether a packet arrives. It calls hop with the port by
// which the packet leaves each node.
func (f *Fabric) Walk(source, target PortID, lid ib.LID, hop func(out PortID)) bool {
	at := source
	for range mad.MaxHops + 1 {
		if at == target && !f.OnSwitch(at) {
			return true
		}
		out := at
		if node := f.NodeOf(at); node.Switch != NoSwitch {
			num := f.Switches[node.Switch].LFT.Lookup(lid)
			if num == 0 || num > node.Info.NumPorts {
				return num == 0 && node.Port0 == target
			}
			out = node.Port0 + PortID(num)
		} else if at != source {
			return false
		}
		if !f.LinkReady(out) {
			return false
		}
		hop(out)
		at = f.Ports[out].Peer
	}
	return false
}
