package sm

import (
	"context"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa"
)

// outranks orders managers: the higher priority, then the lower GUID.
func outranks(a, b *mad.SMInfo) bool {
	return a.Priority > b.Priority || a.Priority == b.Priority && a.GUID < b.GUID
}

// yields reports whether self leaves the subnet to other. A sitting master is
// not challenged; between two masters, or two that are starting, rank decides.
func yields(self, other *mad.SMInfo) bool {
	switch other.State {
	case ib.SMMaster:
		return self.State != ib.SMMaster || outranks(other, self)
	case ib.SMDiscovering:
		return self.State != ib.SMMaster && outranks(other, self)
	default:
		return false
	}
}

// takeRole makes this manager the master of f, or a standby if it has one, as two would undo each other's work.
func (l *loop) takeRole(ctx context.Context, f *fabric.Fabric, faults *fault.List) error {
	others, err := discover.Managers(ctx, l.client, f)
	if err != nil {
		return err
	}
	self := l.describeSelf()
	l.master, l.others = nil, nil
	for i := range others {
		other := &others[i]
		l.others = append(l.others, sa.Manager(*other))
		if yields(&self, &other.Info) && (l.master == nil || outranks(&other.Info, &l.master.Info)) {
			l.master = other
		}
	}
	if l.master != nil {
		faults.Add(fault.OtherMaster, "standing by: the manager on %s is in charge", f.PortName(l.master.Port))
		l.become(l.guid, ib.SMStandby)
		l.sa.Publish(nil)
		return nil
	}
	if self.State != ib.SMMaster {
		// Whatever was known of the devices' tables is another manager's to have changed.
		l.fabric = nil
		l.writer.BeginTerm()
		l.become(l.guid, ib.SMMaster)
	}
	return nil
}

// masterChanged reports whether the manager that this one stands by for is no longer in charge.
func (l *loop) masterChanged(ctx context.Context) (bool, error) {
	var info mad.SMInfo
	changed, self := false, l.describeSelf()
	l.client.Get(l.fabric.Ports[l.master.Port].Route, 0, &info, func(err error) {
		changed = err != nil || !yields(&self, &info)
	})
	err := l.client.Wait(ctx)
	return changed, err
}
