package discover

import (
	"context"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

// LocalChanged asks the manager's own port whether it is still as f has it. No
// trap can report that its link went down, or came back.
func LocalChanged(ctx context.Context, client *smp.Client, f *fabric.Fabric) (bool, error) {
	changed := false
	was, now := f.Port(f.Local), new(mad.PortInfo)
	ask(client, "", f.PortInfoModifier(f.Local), now, func(err error) {
		info := now.Meaningful(was.Num)
		changed = err != nil || info.State != was.Info.State || info.LID != was.Info.LID || info.MasterSMLID != was.Info.MasterSMLID
	})
	err := client.Wait(ctx)
	return changed, err
}

// LightSweep looks whether the fabric may differ from f, with up to three Gets a switch. Traps get lost, so it looks
// at PortStateChange, and returns the LIDs of switches that have it set; there may be more. other is any other sign.
// It also compares one block of
// each LFT, the next with each round, and forgets a table that
// someone else has written to.
func LightSweep(ctx context.Context, client *smp.Client, f *fabric.Fabric, round int) (flagged []ib.LID, other bool, err error) {
	// One change is enough, and behind it may be many routes that would each time out.
	polling, enough := context.WithCancel(ctx)
	defer enough()
	changed := func() {
		other = true
		enough()
	}
	for id := range f.Switches {
		sw, route := &f.Switches[id], f.Switches[fabric.SwitchID(id)].Route
		info := new(mad.SwitchInfo)
		client.Get(route, 0, info, func(err error) {
			if err != nil || info.LinearFDBTop != sw.Info.LinearFDBTop {
				changed()
			} else if info.PortStateChange {
				flagged = append(flagged, f.Port(f.Node(sw.Node).Port0).Info.LID)
				enough()
			}
		})
		// A manager that is starting may have cleared the bit, so the ports that were Down are looked at in turn.
		if down := downPorts(f, sw); len(down) > 0 {
			port := new(mad.PortInfo)
			client.Get(route, f.PortInfoModifier(down[round%len(down)]), port, func(err error) {
				if err == nil && port.IsUp() && !info.PortStateChange {
					changed()
				}
			})
		}
		if sw.LFT.Blocks() == 0 || !sw.Adaptive.UsesLFT() {
			continue
		}
		b, block := fabric.Block(round%int(sw.LFT.Blocks())), new(mad.LinearBlock)
		client.Get(route, uint32(b), block, func(err error) {
			if err == nil && !sw.LFT.Matches(b, block) {
				sw.LFT, sw.Adaptive = fabric.LFT{}, fabric.Adaptive{}
				changed()
			}
		})
	}
	for _, route := range f.Unanswered {
		client.Get(route, 0, new(mad.NodeInfo), func(err error) {
			if err == nil {
				changed()
			}
		})
	}
	if client.Wait(polling) != nil || polling.Err() != nil {
		return flagged, other, ctx.Err()
	}
	f.Epoch++
	return nil, false, nil
}

// HasNewSwitch reports whether a switch has been brought up since the last look at every PortStateChange. Until the
// next, any flag of its may stand for a reboot during that, and costs a reading of all its tables.
func HasNewSwitch(f *fabric.Fabric) bool {
	return slices.ContainsFunc(f.Switches, func(sw fabric.Switch) bool { return f.Port(f.Node(sw.Node).Port0).Newcomer == f.Epoch })
}

func downPorts(f *fabric.Fabric, sw *fabric.Switch) (down []fabric.PortID) {
	for id, p := range f.PortsOf(sw.Node) {
		if p.Num != 0 && p.Info.State == ib.StateDown {
			down = append(down, id)
		}
	}
	return down
}

// Moved reports whether the directed route to any of some switches now leads to another device. Cables may have been
// swapped, with their traps yet to come, and one switch must not get another's LFT. Silence proves nothing.
func Moved(ctx context.Context, client *smp.Client, f *fabric.Fabric, switches []fabric.SwitchID) (moved bool, err error) {
	for _, id := range switches {
		sw, info := &f.Switches[id], new(mad.NodeInfo)
		client.Get(sw.Route, 0, info, func(err error) { moved = moved || err == nil && info.NodeGUID != f.Node(sw.Node).Info.NodeGUID })
	}
	err = client.Wait(ctx)
	return moved, err
}
