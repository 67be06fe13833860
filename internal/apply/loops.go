package apply

import (
	"context"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
)

// withdrawLoops takes out the LFT entries that would send packets round for ever once some ports are Active,
// as that of a host does whose port has been given a cable to a switch. A port whose switch fails that is not Ready.
func (r *Round) withdrawLoops(ctx context.Context, ports []fabric.PortID) error {
	f := r.fabric
	blocks, exits := map[fabric.SwitchID][]fabric.Block{}, map[fabric.SwitchID][]fabric.PortID{}
	for _, out := range ports {
		id := f.NodeOf(out).Switch
		lft, had := &f.Switches[id].LFT, len(blocks[id])
		for lid, port := range lft.Entries {
			if port != f.Port(out).Num || !f.Switches[id].Adaptive.UsesLFT() || !comesBack(f.Fabric, id, ib.LID(lid)) {
				continue
			}
			if len(blocks[id]) == 0 {
				lft.Entries = slices.Clone(lft.Entries)
			}
			lft.Entries[lid], blocks[id] = ib.NoRoute, append(blocks[id], fabric.BlockOf(ib.LID(lid)))
		}
		if len(blocks[id]) > had {
			exits[id] = append(exits[id], out)
		}
	}
	for id, due := range blocks {
		slices.Sort(due)
		for _, b := range slices.Compact(due) {
			r.writeBlock(id, &f.Switches[id].LFT, b, attempts, func(err error) {
				if err == nil {
					return
				}
				f.Switches[id].LFT.Forget(b)
				r.faults.Add(fault.SetFailed, "cannot write the forwarding table of %s: %v", f.Node(f.Switches[id].Node).Name(), err)
				for _, out := range exits[id] {
					f.SetReady(out, false)
				}
			})
		}
	}
	return r.client.Wait(ctx)
}

// comesBack reports whether the LFTs lead a LID from a switch back to it, over links in any state.
func comesBack(f *fabric.Fabric, from fabric.SwitchID, lid ib.LID) bool {
	at := from
	for range mad.MaxHops {
		node, num := f.Node(f.Switches[at].Node), f.Switches[at].LFT.Lookup(lid)
		if num > node.Info.NumPorts || !f.IsInterSwitch(node.Port0+fabric.PortID(num)) {
			return false
		}
		if at = f.NodeOf(f.Port(node.Port0 + fabric.PortID(num)).Peer).Switch; at == from {
			return true
		}
	}
	return false
}
