package apply

import (
	"cmp"
	"context"
	"errors"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/smp"
)

var errNotKept = errors.New("the device accepts the value and does not keep it")

// settingsStep is the state of Round.Settings.
type settingsStep struct {
	*Round
	settings *plan.Settings
	keys     plan.PKeyTables
	bounced  []bounce
}

// Settings gives every port its address, link settings and P_Keys, and marks
// those that may now carry traffic as Ready. It reports whether links came or
// went meanwhile, so that the fabric has to be looked at again.
func (r *Round) Settings(ctx context.Context, settings *plan.Settings, keys plan.PKeyTables) (linksChanged bool, err error) {
	f := r.fabric
	r.partitioned = !settings.Policy.Partitions.IsOpen()
	r.markMulticastRefusals()
	for id := range r.ports() {
		f.SetReady(id, false)
	}
	s := &settingsStep{Round: r, settings: settings, keys: keys}

	if err := r.revokeVPortKeys(ctx, settings); err != nil {
		return false, err
	}
	if err := r.revokeKeys(ctx, keys); err != nil {
		return false, err
	}
	// Every other port is about to be pointed at the manager's LID.
	s.configureOwnAddress()
	if err := r.client.Wait(ctx); err != nil || !f.Ready(f.Local) {
		return false, err
	}
	// Whatever takes a link down comes after all that has to cross it, and so the manager's own link last.
	for _, stage := range []func(fabric.PortID) bool{
		func(id fabric.PortID) bool { return f.OnSwitch(id) && id != f.Local },
		func(id fabric.PortID) bool { return !f.OnSwitch(id) && id != f.Local },
		func(id fabric.PortID) bool { return !f.OnSwitch(id) && id == f.Local },
	} {
		if err := s.configureAll(ctx, stage); err != nil {
			return false, err
		}
		changed, err := s.settle(ctx)
		if err != nil {
			return false, err
		}
		linksChanged = linksChanged || changed
	}
	if !s.settings.Manages(f.Local) {
		// The manager's own link is still training.
		f.SetReady(f.Local, false)
	}
	return linksChanged, nil
}

// configureOwnAddress leaves the link's MTU and VLs for later.
func (s *settingsStep) configureOwnAddress() {
	id := s.fabric.Local
	if !s.Scope.Has(id) || !s.settings.Manages(id) {
		return
	}
	p, want := s.fabric.Port(id), s.settings.Port(id)
	if !s.fabric.OnSwitch(id) {
		want.NeighborMTU, want.OperationalVLs = p.Info.NeighborMTU, p.Info.OperationalVLs
	}
	s.configure(id, &want, false)
}

func (s *settingsStep) configureAll(ctx context.Context, stage func(fabric.PortID) bool) error {
	for id := range s.ports() {
		if stage(id) && s.settings.Manages(id) {
			want := s.settings.Port(id)
			s.configure(id, &want, true)
		}
	}
	return s.client.Wait(ctx)
}

// configure writes a port's P_Keys and then its PortInfo, each only if it differs.
// With last, a port that is not Active yet is also told to register its clients, which saves a Set.
func (s *settingsStep) configure(id fabric.PortID, want *mad.PortInfo, last bool) {
	p := s.fabric.Port(id)
	comesUp := p.Num != 0 && p.Info.State != ib.StateActive
	if was := p.Info.MasterSMLID; comesUp || was != want.MasterSMLID && (was == 0 || was != s.predecessor) {
		s.unregister(s.fabric.NameOf(id))
	}
	s.writePKeys(id, s.keys[id], func() {
		s.dropFilter(id, want)
		s.writePortInfo(id, want, last && comesUp, attempts)
	})
}

// dropFilter is for a switch port that has refused its P_Keys: it would filter by a table that is not the host's.
func (s *settingsStep) dropFilter(id fabric.PortID, want *mad.PortInfo) {
	if !s.fabric.Port(id).IsEnd && s.keepsPKeys(id) {
		want.EnforceInbound, want.EnforceOutbound = false, false
	}
}

func (s *settingsStep) writePortInfo(id fabric.PortID, want *mad.PortInfo, mayReregister bool, attemptsLeft int) {
	f := s.fabric
	p, fields := f.Port(id), s.differ(id, want)
	var afterTraining difference
	if !f.OnSwitch(id) && !f.LinkIsConfigured(id) {
		afterTraining, fields = fields.split(isNegotiated)
	}
	if mayReregister && s.needsReregister(id) {
		fields = append(fields, reregister)
	}
	finish := func(err error) {
		switch {
		case err != nil && !smp.Refused(err) && attemptsLeft > 1 && p.Info.IsUp():
			s.writePortInfo(id, want, mayReregister, attemptsLeft-1)
		case err != nil || afterTraining == nil || !p.Info.IsUp() || !s.bounce(id, want, afterTraining):
			s.judge(id, want, err)
		}
	}
	if fields == nil {
		finish(nil)
	} else {
		s.setFields(id, want, fields, finish)
	}
}

// judge decides whether a port is Ready, given the outcome of its last Set.
func (s *settingsStep) judge(id fabric.PortID, want *mad.PortInfo, err error) {
	p := s.fabric.Port(id)
	if !p.IsAlive() {
		s.fabric.SetReady(id, false)
		return
	}
	left := s.differ(id, want)
	settled := len(left) == 0
	if !settled {
		s.faults.Add(fault.SetFailed, "cannot set %v on %s: %v", left, s.fabric.PortName(id), cmp.Or(err, errNotKept))
	}
	// A port whose keys are in doubt might be in any partition.
	settled = settled && (!p.IsEnd && !want.EnforceInbound && !want.EnforceOutbound || s.keys[id] != nil && p.UnsurePKeys() == nil)
	// A port that is in service is not cut off for the sake of a lesser setting.
	s.fabric.SetReady(id, !left.has(address) && (settled || s.fabric.InUse(id)))
}
