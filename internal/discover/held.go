package discover

import (
	"context"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

// Held reads anew what some ports hold, for an observer, who cannot know what has been written since it last asked.
// A switch's port 0 stands for its forwarding tables too. What cannot be read is unknown afterwards.
func Held(ctx context.Context, client *smp.Client, f *fabric.Fabric, ports []fabric.PortID, multicast bool, faults *fault.List) error {
	for _, id := range ports {
		p := f.Port(id)
		if p.PKeys = nil; (p.IsEnd || f.FacesHost(id) && f.Filters(id)) && p.IsAlive() {
			readPKeys(client, f, id, faults)
		}
		if p.IsEnd && p.Num == 0 {
			readHeldRoutes(client, f, f.NodeOf(id).Switch, multicast, faults)
		}
	}
	return client.Wait(ctx)
}

func readHeldRoutes(client *smp.Client, f *fabric.Fabric, id fabric.SwitchID, multicast bool, faults *fault.List) {
	sw := &f.Switches[id]
	sw.LFT, sw.Multicast, sw.Adaptive = fabric.LFT{}, fabric.MFT{}, fabric.Adaptive{}
	ask(client, sw.Route, 0, &sw.Info, func(err error) {
		if err != nil {
			faults.Add(fault.Unreadable, "cannot read the forwarding table of %s: %v", f.Node(sw.Node).Name(), err)
			return
		}
		if multicast {
			readMulticastTable(client, f, id, faults)
		}
		readUnicast(client, f, id, faults)
	})
}

// CarryTables gives the ports and switches of f what they held in previous, until Held has read them again.
func CarryTables(f, previous *fabric.Fabric) {
	for id, p := range f.AllPorts() {
		old := previous.FindPort(f.NodeOf(id).Info.NodeGUID, p.Num)
		if old == fabric.NoPort || previous.OnSwitch(old) != f.OnSwitch(id) {
			continue
		}
		if p.PKeys, p.Virtualization = previous.Port(old).PKeys, previous.Port(old).Virtualization; p.Num == 0 && f.OnSwitch(id) {
			now, then := &f.Switches[f.NodeOf(id).Switch], &previous.Switches[previous.NodeOf(old).Switch]
			now.LFT, now.Multicast, now.Adaptive = then.LFT, then.Multicast, then.Adaptive
		}
	}
}

// CompareRoutes asks a switch for its LinearFDBTop and for the entries around a LID, and calls differs if f has others.
func CompareRoutes(client *smp.Client, f *fabric.Fabric, id fabric.SwitchID, lid ib.LID, differs func()) {
	sw, info := &f.Switches[id], new(mad.SwitchInfo)
	client.Get(sw.Route, 0, info, func(err error) {
		switch top := int(info.TopLID()); {
		case err != nil || top == 0 && len(sw.LFT.Entries) <= 1:
		case sw.Adaptive.State != fabric.AdaptiveUnread && !sw.Adaptive.UsesLFT() && sw.Adaptive.Groups == nil:
			// Reading it again would tell no more.
		case top+1 != len(sw.LFT.Entries):
			differs()
		case int(lid) > top:
		case sw.Adaptive.Groups != nil:
			compareARBlock(client, f, sw, int(lid)/mad.ARBlockSize, differs)
		default:
			b, block := fabric.BlockOf(lid), new(mad.LinearBlock)
			client.Get(sw.Route, uint32(b), block, func(err error) {
				if err == nil && (!sw.LFT.Knows(b) || !sw.LFT.Matches(b, block)) {
					differs()
				}
			})
		}
	})
}

func compareARBlock(client *smp.Client, f *fabric.Fabric, sw *fabric.Switch, number int, differs func()) {
	block, r := new(mad.ARBlock), unicastReader{Switch: sw, fabric: f}
	client.Get(sw.Route, uint32(number), block, func(err error) {
		for i, entry := range block {
			lid := number*mad.ARBlockSize + i
			if err != nil || lid >= len(sw.LFT.Entries) {
				return
			}
			// A static port that is down has been replaced by one of its group.
			if groupOf(entry) != sw.Adaptive.Groups.Of[lid] || entry.Port != sw.LFT.Entries[lid] && r.isActive(entry.Port) {
				differs()
				return
			}
		}
	})
}
