package sm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"weft/internal/config"
	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// trialTime is how long the first port of a kind has to stay in service before others follow.
const trialTime = 500 * time.Millisecond

// trialSilences is how often that port may fail to answer. One timeout can be the manager's own stall, and turning back takes guests down.
const trialSilences = 3

// trialPorts is how many may be tried whose hosts work on, and whose vports fail the check. One tenant's function can cause that.
const trialPorts = 3

// switching turns virtualization on or off, as virt_enabled says. Nobody knows what that does to a host in service, so one port of each kind goes first.
type switching struct {
	// mode is what the rest is for.
	mode config.VirtualMode
	// proven has the device IDs whose first port has stayed in service. trial is nil, or the one that is being tried.
	proven map[uint16]bool
	trial  *trial
	// unreadable counts the first ports that have failed the check.
	unreadable int
	// seeksTrial says that a trial has ended without a result.
	seeksTrial bool
	// stopped is why no further port is switched, or empty.
	stopped string
	// declined says why a port is left as it is. undo has those that are yet to be switched back.
	declined map[ib.NodePort]string
	undo     map[ib.NodePort]bool
	// unsure has the ports that have been sent the Set, and have not been read since.
	unsure map[ib.NodePort]bool
	// wasOn has the ports that were seen with virtualization on.
	wasOn map[ib.NodePort]bool
}

type trial struct {
	port ib.NodePort
	name string
	// began is zero until a round has had the chance to activate vport 0.
	began time.Time
	// silences counts the Gets that it has left unanswered. Each starts its time again.
	silences int
}

func (t *trial) isRipe() bool {
	return t != nil && !t.began.IsZero() && time.Since(t.began) >= trialTime
}

func (s *switching) turnsOn() bool { return s.mode == config.EnableVPorts }

func (s *switching) word() string {
	if s.turnsOn() {
		return "on"
	}
	return "off"
}

// isDue reports whether a port is still to be switched.
func (s *switching) isDue(f *fabric.Fabric, id fabric.PortID) bool {
	virt := f.Port(id).Virtualization
	return (s.turnsOn() || s.mode == config.DisableVPorts) && s.stopped == "" && virt.IsSupported() && virt.Info.Enabled != s.turnsOn() &&
		!virt.Incomplete && (virt.Doubt == "" || virt.Info.Enabled) && s.declined[f.NameOf(id)] == ""
}

// switchVirtualization follows the reading of a scope's vports, so that the same round serves what it brings up.
func (l *loop) switchVirtualization(ctx context.Context, seen *observation, faults *fault.List) error {
	s, f := &l.vports.switching, seen.Fabric
	if mode := l.config.Virtual.Mode; s.mode != mode || s.proven == nil {
		*s = switching{mode: mode, proven: map[uint16]bool{}, declined: map[ib.NodePort]string{}, undo: map[ib.NodePort]bool{}, unsure: map[ib.NodePort]bool{}, wasOn: map[ib.NodePort]bool{}}
	}
	for at := range s.unsure {
		if id := f.FindPort(at.Node, at.Port); id == fabric.NoPort {
			delete(s.unsure, at)
		} else if seen.scope.Has(id) {
			s.judgeSet(f, id, transport.ErrNoAnswer)
		}
	}
	if err := l.judgeTrial(ctx, seen); err != nil {
		return err
	}
	var ports []fabric.PortID
	// A term's first round notes whose keys a port holds, which may not show once it is switched. It queues the ports that are due.
	if l.wanted.taken != nil {
		ports = l.chooseToSwitch(seen)
	}
	failures, err := l.virtualize(ctx, ports, s.turnsOn())
	for _, id := range ports {
		s.judgeSet(f, id, failures[id])
	}
	if err == nil {
		err = l.switchBack(ctx, seen.scope)
	}
	s.report(f, seen.scope, faults)
	return err
}

// judgeSet goes by what the port has said since. A port that says nothing may be out of service, so a trial stays open.
func (s *switching) judgeSet(f *fabric.Fabric, id fabric.PortID, failure error) {
	at, virt := f.NameOf(id), f.Port(id).Virtualization
	isTrial := s.trial != nil && s.trial.port == at
	switch delete(s.unsure, at); {
	case virt.IsSupported() && virt.Incomplete && (virt.Doubt != "" || virt.Info.Enabled != s.turnsOn()):
		s.unsure[at] = true
	case virt.IsOn() && virt.Doubt != "" && s.turnsOn():
		if isTrial && virt.HostActive && s.unreadable < trialPorts-1 {
			s.trial, s.unreadable, s.seeksTrial = nil, s.unreadable+1, true
		}
		s.giveUp(at, "its vports cannot be read: "+virt.Doubt)
	case virt.IsOn() != s.turnsOn():
		if isTrial {
			s.trial, s.seeksTrial = nil, true
		}
		if errors.Is(failure, transport.ErrNoAnswer) && virt.IsSupported() {
			f.Port(id).MarkVPortsIncomplete()
		} else {
			s.declined[at] = fmt.Sprint(cmp.Or(failure, errors.New("it does not stay so")))
		}
	}
}

// forgetReset gives a port whose link has come up anew another try. It comes before the port is read.
func (s *switching) forgetReset(f *fabric.Fabric, scope fabric.Scope) {
	for at := range s.declined {
		if id := f.FindPort(at.Node, at.Port); id != fabric.NoPort && scope.Has(id) && f.Port(id).Virtualization == nil && !s.undo[at] {
			delete(s.declined, at)
		}
	}
}

// virtualize reads the ports again afterwards, since a Set that has failed may have worked.
func (l *loop) virtualize(ctx context.Context, ports []fabric.PortID, on bool) (map[fabric.PortID]error, error) {
	if len(ports) == 0 {
		return nil, nil
	}
	// Enabling itself raises a trap, for which a slow agent would be skipped.
	defer l.m.requester.InsistOnSlowAgents()()
	scope := fabric.Scope{}.With(ports...)
	failures, err := l.writer.Begin(l.fabric, scope, new(fault.List)).Virtualize(ctx, ports, on)
	if err != nil {
		return nil, err
	}
	return failures, discover.VPorts(ctx, l.client, l.fabric.Fabric, scope, discover.VPortOptions{Anew: scope})
}

// chooseToSwitch takes a few ports in service at a time, as each may be out of it until the round ends. It begins a trial if one is needed.
func (l *loop) chooseToSwitch(seen *observation) (ports []fabric.PortID) {
	s, f := &l.vports.switching, seen.Fabric
	inService, needsTrial := uint32(0), false
	for id := range f.PortsIn(seen.scope) {
		switch most := l.config.Virtual.MaxPorts; {
		case !s.isDue(f, id):
		case !s.proven[f.NodeOf(id).Info.DeviceID]:
			needsTrial = true
		case !f.InUse(id):
			ports = append(ports, id)
		case most == 0 || inService < most:
			ports, inService = append(ports, id), inService+1
		}
	}
	if !needsTrial || s.trial != nil {
		return ports
	}
	first := fabric.NoPort
	for id := range f.AllPorts() {
		// Without its own port the manager could put nothing right.
		if s.isDue(f, id) && f.InUse(id) && !s.proven[f.NodeOf(id).Info.DeviceID] && (first == fabric.NoPort || first == f.Local) {
			first = id
		}
	}
	if first == fabric.NoPort {
		return ports
	}
	s.trial, seen.scope = &trial{port: f.NameOf(first), name: f.PortName(first)}, seen.scope.With(first)
	return append(ports, first)
}

// insistDuringTrial keeps a first port from failing for a request that was skipped.
func (l *loop) insistDuringTrial() (undo func()) {
	if l.vports.switching.trial == nil {
		return func() {}
	}
	return l.m.requester.InsistOnSlowAgents()
}

func (l *loop) judgeTrial(ctx context.Context, seen *observation) error {
	s, f := &l.vports.switching, seen.Fabric
	if s.trial == nil {
		return nil
	}
	at := s.trial.port
	id := f.FindPort(at.Node, at.Port)
	if id == fabric.NoPort || !f.InUse(id) {
		s.giveUp(at, "its link has left service")
		return nil
	}
	if !s.trial.isRipe() || !seen.scope.Has(id) {
		return nil
	}
	var failure error
	info := new(mad.PortInfo)
	l.client.Get(f.Route(id), f.PortInfoModifier(id), info, func(err error) { failure = err })
	if err := l.client.Wait(ctx); err != nil {
		return err
	}
	switch own := f.Port(id).Virtualization.Find(0); {
	case (errors.Is(failure, transport.ErrNoAnswer) || s.unsure[at]) && s.trial.silences < trialSilences:
		s.trial.silences, s.trial.began = s.trial.silences+1, time.Now()
	case failure != nil || s.unsure[at] || info.State != ib.StateActive:
		s.giveUp(at, "its link has left service, or it does not answer")
	case s.turnsOn() && (own == nil || !own.IsActive()):
		s.giveUp(at, "its vport 0, which is the host itself, is not Active")
	default:
		s.trial, s.proven[f.NodeOf(id).Info.DeviceID] = nil, true
		l.queueSwitching(fabric.Everything)
	}
	return nil
}

// giveUp is for a port that has been switched, and is the worse for it.
func (s *switching) giveUp(at ib.NodePort, why string) {
	delete(s.unsure, at)
	if s.declined[at], s.undo[at] = why, true; s.trial != nil && s.trial.port == at {
		s.stopped, s.trial = fmt.Sprintf("after virtualization was turned %s on %s, %s", s.word(), s.trial.name, why), nil
	}
}

func (l *loop) switchBack(ctx context.Context, scope fabric.Scope) error {
	s, f := &l.vports.switching, l.fabric
	var ports []fabric.PortID
	for at := range s.undo {
		if id := f.FindPort(at.Node, at.Port); id != fabric.NoPort && scope.Has(id) && f.Port(id).Virtualization.IsSupported() {
			ports = append(ports, id)
		}
	}
	slices.Sort(ports)
	failures, err := l.virtualize(ctx, ports, !s.turnsOn())
	for _, id := range ports {
		if err == nil && failures[id] == nil {
			delete(s.undo, f.NameOf(id))
		} else if f.Port(id).Virtualization.IsSupported() {
			f.Port(id).MarkVPortsIncomplete()
		}
	}
	return err
}

// queueSwitching has the next turns take the ports in service that are still to be switched.
func (l *loop) queueSwitching(scope fabric.Scope) {
	s, f := &l.vports.switching, l.fabric
	if s.seeksTrial {
		scope, s.seeksTrial = fabric.Everything, false
	}
	for id := range f.PortsIn(scope) {
		if s.trial == nil && s.isDue(f.Fabric, id) && f.InUse(id) {
			l.vports.enqueue(id, false)
		}
	}
}

func (s *switching) report(f *fabric.Fabric, scope fabric.Scope, faults *fault.List) {
	if s.stopped != "" {
		faults.Add(fault.VirtualizationStopped, "%s; it is turned back there, and no other port is changed until a restart, or another value of virt_enabled", s.stopped)
	}
	for id, p := range f.PortsIn(scope) {
		if !p.Virtualization.IsSupported() {
			continue
		}
		switch at := f.NameOf(id); {
		case s.declined[at] != "" && s.stopped == "":
			faults.AddAt(at, fault.VirtualizationStopped, "virtualization is not turned %s on %s: %s", s.word(), f.PortName(id), s.declined[at])
		case p.Virtualization.Info.Enabled:
			s.wasOn[at] = true
		case s.wasOn[at] && s.mode == config.ServeVPorts && !p.Virtualization.IsOn():
			faults.AddAt(at, fault.VirtualizationOff, "virtualization was on on %s and is off now, as after a reboot, so its functions stay Down; virt_enabled 2 turns it on", f.PortName(id))
		}
	}
}
