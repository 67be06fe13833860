package dryrun

import (
	"cmp"
	"context"
	"fmt"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/record"
	"weft/internal/sim"
	"weft/internal/smp/mkey"
	"weft/internal/snapshot"
)

// look reads the fabric with the keys that the real run would have.
func (r *run) look(ctx context.Context) (*snapshot.Snapshot, error) {
	s, err := record.Through(ctx, r.Port, r.Config.Limits, r.state.ring())
	if r.Port = nil; err != nil {
		return nil, err
	}
	if own, _ := s.Devices[0].NodeInfo(s.LocalPort); r.Config.GUID != 0 && own.PortGUID != r.Config.GUID {
		return nil, fmt.Errorf("the port has GUID %v, not %v", own.PortGUID, r.Config.GUID)
	}
	return s, nil
}

// restoring has to choose the keys for a snapshot from a file. It takes them to be those that weft knows.
func (r *run) restoring() sim.Restoring {
	keys := &r.Config.Keys
	// A site that asks for protection without a key has ports that show just what locked ones do.
	how := sim.Restoring{Managers: !r.Alone, HiddenIsZero: keys.Key == 0 && !keys.PerPort && keys.Level == mkey.LevelHidden}
	if r.Snapshot == nil {
		return how
	}
	stored := func(port ib.GUID) ib.MKey { return cmp.Or(r.state.shared.keys[port].Key, r.state.keys[port].Key) }
	// Ports that show one number have one key, so what is stored for one of them serves the rest.
	byNumber := map[ib.MKey]ib.MKey{}
	r.eachAgent(func(d *snapshot.Device, port ib.PortNum, info *mad.PortInfo) {
		node, _ := d.NodeInfo(port)
		byNumber[info.MKey] = cmp.Or(byNumber[info.MKey], stored(node.PortGUID))
	})
	how.MKey = func(port ib.GUID, number ib.MKey) ib.MKey { return cmp.Or(byNumber[number], keys.KeyOf(port), number) }
	how.SMKey = func(number ib.SMKey) ib.SMKey {
		if number == 0 {
			return 0
		}
		return r.Config.Election.Key
	}
	return how
}

// eachAgent visits the end ports that have told their PortInfo.
func (r *run) eachAgent(visit func(*snapshot.Device, ib.PortNum, *mad.PortInfo)) {
	for i := range r.fabric.Devices {
		d := &r.fabric.Devices[i]
		for _, port := range d.Agents() {
			if info, known := d.PortInfo(port); known {
				visit(d, port, &info)
			}
		}
	}
}
