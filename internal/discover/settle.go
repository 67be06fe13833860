package discover

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

// Settle looks again at adapter ports that the manager took down, and at the
// switches that they hang on, which have flagged that as a change. It updates
// f, and reports whether any link is not where f expected it.
func Settle(ctx context.Context, client *smp.Client, f *fabric.Fabric, bounced []fabric.PortID) (changed bool, err error) {
	if len(bounced) == 0 {
		return false, nil
	}
	s := settler{client: client, fabric: f}
	// Behind a link that is still training there is nobody to ask, so this works outward.
	s.reread(f.Local, f.Port(f.Local).Info.State)
	if err := client.Wait(ctx); err != nil || !f.OnSwitch(f.Local) && !f.Port(f.Local).Info.IsUp() {
		return true, err
	}
	asked := map[fabric.SwitchID]bool{fabric.NoSwitch: true}
	for _, id := range bounced {
		if sw := f.NodeOf(f.Port(id).Peer).Switch; !asked[sw] {
			asked[sw] = true
			s.rereadSwitch(sw)
		}
	}
	if err := client.Wait(ctx); err != nil {
		return true, err
	}
	for _, id := range bounced {
		if id == f.Local {
			continue
		}
		if f.Port(f.Port(id).Peer).Info.IsUp() {
			s.reread(id, ib.StateInit)
		}
		// What the port held before it went down no longer counts, unless it says so again.
		f.Port(id).Observe(&mad.PortInfo{State: ib.StateDown})
	}
	err = client.Wait(ctx)
	return s.changed, err
}

type settler struct {
	client  *smp.Client
	fabric  *fabric.Fabric
	changed bool
}

// reread leaves a port that does not answer as it was, for the next sweep to judge.
func (s *settler) reread(id fabric.PortID, expected ib.PortState) {
	p, info := s.fabric.Port(id), new(mad.PortInfo)
	ask(s.client, s.fabric.Route(id), s.fabric.PortInfoModifier(id), info, func(err error) {
		if err == nil {
			p.Observe(info)
		}
		s.changed = s.changed || err != nil || p.Info.State != expected
	})
}

func (s *settler) rereadSwitch(id fabric.SwitchID) {
	f := s.fabric
	readSwitchInfo(s.client, f.Switches[id].Route, &f.Node(f.Switches[id].Node).Info, &f.Switches[id].Info, new(Options), func(err error) {
		if err != nil {
			s.changed = true
			return
		}
		for portID, p := range f.PortsOf(f.Switches[id].Node) {
			if p.Num != 0 {
				s.reread(portID, p.Info.State)
			}
		}
	})
}
