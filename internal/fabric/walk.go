package fabric

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

func (f *Fabric) walk(source, target PortID, lid ib.LID, carries func(out PortID) bool, hop func(out PortID)) bool {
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
		if !carries(out) {
			return false
		}
		hop(out)
		at = f.Port(out).Peer
	}
	return false
}
