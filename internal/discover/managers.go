package discover

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sm/election"
	"weft/internal/smp"
)

// Manager is another subnet manager on the fabric.
type Manager struct {
	Port fabric.PortID
	election.Peer
}

// Managers asks each other port of a scope that has IsSM set about its manager. A port
// that refuses has none: the bit can outlive the program.
func Managers(ctx context.Context, client *smp.Client, f *fabric.Fabric, scope fabric.Scope) ([]Manager, error) {
	var ports []fabric.PortID
	for id, p := range f.PortsIn(scope) {
		if id != f.Local && p.IsEnd && p.Info.CapMask.Has(mad.CapIsSM) {
			ports = append(ports, id)
		}
	}
	return AskManagers(ctx, client, f, ports)
}

// AskManagers returns the managers of these ports, in the same order.
func AskManagers(ctx context.Context, client *smp.Client, f *fabric.Fabric, ports []fabric.PortID) ([]Manager, error) {
	infos, errs := make([]mad.SMInfo, len(ports)), make([]error, len(ports))
	for i, id := range ports {
		client.Get(f.Route(id), 0, &infos[i], func(err error) { errs[i] = err })
	}
	if err := client.Wait(ctx); err != nil {
		return nil, err
	}
	var managers []Manager
	for i, id := range ports {
		if smp.Refused(errs[i]) {
			continue
		}
		p, peer := f.Port(id), election.Peer{Info: infos[i], Silent: errs[i] != nil}
		// The rank goes by the port, whatever its manager claims.
		peer.Info.GUID = p.GUID
		if peer.Silent && p.Info.LID != 0 && p.Info.MasterSMLID == p.Info.LID {
			peer.Info.State = ib.SMMaster
		}
		managers = append(managers, Manager{id, peer})
	}
	return managers, nil
}

// Sign is what the devices say of a manager that does not answer.
type Sign uint8

// The signs.
const (
	// OutOfReach says that the route to its port no longer works.
	OutOfReach Sign = iota
	// Present says that its port still has IsSM.
	Present
	// Dead says that IsSM is clear, or that the port which faces it is Down.
	Dead
)

// SignOfLife looks for evidence about the manager on a port.
func SignOfLife(ctx context.Context, client *smp.Client, f *fabric.Fabric, id fabric.PortID) (Sign, error) {
	// One sign is enough, and the other request may have to time out.
	asking, enough := context.WithCancel(ctx)
	defer enough()
	sign, p := OutOfReach, f.Port(id)
	var own, facing mad.PortInfo
	client.Get(f.Route(id), f.PortInfoModifier(id), &own, func(err error) {
		if err == nil {
			if sign = Dead; own.CapMask.Has(mad.CapIsSM) {
				sign = Present
			}
			enough()
		}
	})
	if p.Peer != fabric.NoPort && f.OnSwitch(p.Peer) {
		route := f.Switches[f.NodeOf(p.Peer).Switch].Route
		client.Get(route, f.PortInfoModifier(p.Peer), &facing, func(err error) {
			if err == nil && facing.State == ib.StateDown {
				sign = Dead
				enough()
			}
		})
	}
	// Its only error is that of a context.
	_ = client.Wait(asking)
	return sign, ctx.Err()
}

// Confirm reads again the ports of a scope in a fabric that another manager has described. It reports whether they are in service as that says.
func Confirm(ctx context.Context, client *smp.Client, f *fabric.Fabric, scope fabric.Scope) (same bool, err error) {
	same = true
	for id, p := range f.PortsIn(scope) {
		node, info := new(mad.NodeInfo), new(mad.PortInfo)
		client.Get(f.Route(id), 0, node, func(err error) {
			if same = same && err == nil && node.NodeGUID == f.NodeOf(id).Info.NodeGUID; !same {
				return
			}
			client.Get(f.Route(id), f.PortInfoModifier(id), info, func(err error) {
				if same = same && err == nil && info.State == p.Info.State && (!p.IsEnd || info.LID == p.Info.LID && !info.HidesKey()); same {
					p.Observe(info)
				}
			})
		})
	}
	err = client.Wait(ctx)
	return same, err
}
