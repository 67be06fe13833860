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
		info := now.Believable(was.Num)
		changed = err != nil || info.State != was.Info.State || info.LID != was.Info.LID || info.MasterSMLID != was.Info.MasterSMLID
	})
	err := client.Wait(ctx)
	return changed, err
}

// Poll reports whether the fabric may differ from f, with two Gets a switch.
// Traps get lost, so it looks at PortStateChange. It also compares one block of
// each forwarding table, the next with each round, and forgets a table that
// someone else has written to.
func Poll(ctx context.Context, client *smp.Client, f *fabric.Fabric, round int) (bool, error) {
	changed := false
	for id := range f.Switches {
		sw, route := &f.Switches[id], f.Ports[f.Port0(fabric.SwitchID(id))].Route
		info := new(mad.SwitchInfo)
		ask(client, route, 0, info, func(err error) {
			changed = changed || err != nil || info.PortStateChange || info.LinearFDBTop != sw.Info.LinearFDBTop
		})
		if sw.Table.Blocks() == 0 {
			continue
		}
		b, block := fabric.Block(round%int(sw.Table.Blocks())), new(mad.LinearBlock)
		client.Get(route, uint32(b), block, func(err error) {
			if err == nil && !sw.Table.Matches(b, block) {
				sw.Table, changed = fabric.Table{}, true
			}
		})
	}
	for _, route := range f.Unanswered {
		client.Get(route, 0, new(mad.NodeInfo), func(err error) { changed = changed || err == nil })
	}
	err := client.Wait(ctx)
	return changed, err
}

// Settle looks again at adapter ports that the manager took down, and at the
// switches that they hang on, which have flagged that as a change. It updates
// f, and reports whether any link is not where f expected it.
func Settle(ctx context.Context, client *smp.Client, f *fabric.Fabric, bounced []fabric.PortID) (bool, error) {
	changed := false
	reread := func(id fabric.PortID) {
		p, info := &f.Ports[id], new(mad.PortInfo)
		ask(client, p.Route, f.PortInfoModifier(id), info, func(err error) {
			expected := p.Info.State
			if err != nil {
				*info = mad.PortInfo{}
			}
			p.Observe(info)
			changed = changed || p.Info.State != expected
		})
	}
	asked := map[fabric.SwitchID]bool{fabric.NoSwitch: true}
	for _, id := range bounced {
		peer := f.Ports[id].Peer
		node := f.NodeOf(peer)
		if asked[node.Switch] {
			continue
		}
		asked[node.Switch] = true
		readSwitchInfo(client, f.Ports[peer].Route, &f.Switches[node.Switch].Info, func(error) {
			for portID, p := range f.PortsOf(f.Ports[peer].Node) {
				if p.Num != 0 {
					reread(portID)
				}
			}
		})
	}
	if err := client.Wait(ctx); err != nil {
		return false, err
	}
	for _, id := range bounced {
		// Behind a link that is still training there is nobody to ask.
		if f.Ports[f.Ports[id].Peer].Info.State >= ib.StateInit {
			reread(id)
		}
	}
	err := client.Wait(ctx)
	return changed, err
}
