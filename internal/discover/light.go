package discover

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

// LocalChanged asks the manager's own port whether it is still as f has it. No
// trap can report that its link went down, or came back.
func LocalChanged(ctx context.Context, client *smp.Client, f *fabric.Fabric) (bool, error) {
	changed := false
	was, now := &f.Ports[f.Local], new(mad.PortInfo)
	ask(client, "", f.PortInfoModifier(f.Local), now, func(err error) {
		info := now.Meaningful(was.Num)
		changed = err != nil || info.State != was.Info.State || info.LID != was.Info.LID || info.MasterSMLID != was.Info.MasterSMLID
	})
	err := client.Wait(ctx)
	return changed, err
}

// LightSweep reports whether the fabric may differ from f, with up to three Gets a switch.
// Traps get lost, so it looks at PortStateChange. It also compares one block of
// each LFT, the next with each round, and forgets a table that
// someone else has written to.
func LightSweep(ctx context.Context, client *smp.Client, f *fabric.Fabric, round int) (bool, error) {
	// One change is enough, and behind it may be many routes that would each time out.
	polling, changed := context.WithCancel(ctx)
	defer changed()
	for id := range f.Switches {
		sw, route := &f.Switches[id], f.Ports[f.Port0(fabric.SwitchID(id))].Route
		info := new(mad.SwitchInfo)
		client.Get(route, 0, info, func(err error) {
			if err != nil || info.PortStateChange || info.LinearFDBTop != sw.Info.LinearFDBTop {
				changed()
			}
		})
		// A manager that is starting may have cleared the bit, so the ports that were Down are looked at in turn.
		if down := downPorts(f, sw); len(down) > 0 {
			port := new(mad.PortInfo)
			client.Get(route, f.PortInfoModifier(down[round%len(down)]), port, func(err error) {
				if err == nil && port.IsUp() {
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
	return client.Wait(polling) != nil || polling.Err() != nil, ctx.Err()
}

func downPorts(f *fabric.Fabric, sw *fabric.Switch) (down []fabric.PortID) {
	for id, p := range f.PortsOf(sw.Node) {
		if p.Num != 0 && p.Info.State == ib.StateDown {
			down = append(down, id)
		}
	}
	return down
}
