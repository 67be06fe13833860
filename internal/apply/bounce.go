package apply

import (
	"context"
	"maps"
	"time"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

const (
	// maxBounces stops a port that never takes the new values from flapping for ever.
	maxBounces = 3
	// trainingTime is how long a link that was taken down is waited for before the subnet counts as up without it.
	trainingTime = time.Minute
)

// bounce is a Set that also took an adapter's link down.
type bounce struct {
	port fabric.PortID
	want *mad.PortInfo
	err  error
}

// bounce gives an adapter that is not in service its MTU or VLs, which hold only from the next
// training. Its link goes down in the same Set, so that whoever reads the values back knows that
// it did. It declines the fields and returns false if that has been tried too often.
func (s *settingsStep) bounce(id fabric.PortID, want *mad.PortInfo, fields difference) bool {
	f := s.fabric
	p := f.Port(id)
	if p.Peer == fabric.NoPort || s.bounces[s.fabric.NameOf(id)] >= maxBounces {
		s.declineFields(id, want, fields)
		return false
	}
	peer := f.Port(p.Peer)
	if f.OnSwitch(p.Peer) && !f.Ready(p.Peer) {
		// The link would train to the switch's old values.
		f.SetReady(id, false)
		return true
	}
	set := toSet(&p.Info, want, fields)
	set.State = ib.StateDown
	s.client.Set(f.Route(id), f.PortInfoModifier(id), &set, func(err error) {
		if smp.Refused(err) {
			s.retreat(id, want, fields)
			return
		}
		s.bounces[s.fabric.NameOf(id)]++
		p.Info.State, peer.Info.State = ib.StateInit, ib.StateInit
		// It is watched from the end that stays within reach.
		near := p.Peer
		if id == f.Local {
			near = id
		}
		s.training[s.fabric.NameOf(near)] = time.Now().Add(trainingTime)
		s.faults.Add(fault.LinkReset, "the link of %s, which is not in service yet, is trained again for a new %v", f.PortName(id), fields)
		s.bounced = append(s.bounced, bounce{id, want, err})
	})
	return true
}

// retreat follows a refused bounce. Of two fields the port may take the other, and is asked for each in turn.
func (s *settingsStep) retreat(id fabric.PortID, want *mad.PortInfo, refused difference) {
	next := refused[:1]
	if len(refused) == 1 {
		s.decline(id, refused[0].name, refused[0].get(want))
		next, _ = s.differ(id, want).split(isNegotiated)
	}
	if next == nil || !s.bounce(id, want, next) {
		s.judge(id, want, nil)
	}
}

// settle finds out what became of the links that were taken down.
func (s *settingsStep) settle(ctx context.Context) (linksChanged bool, err error) {
	ports := make([]fabric.PortID, len(s.bounced))
	for i, b := range s.bounced {
		ports[i] = b.port
	}
	if linksChanged, err = discover.Settle(ctx, s.client, s.fabric.Fabric, ports); err != nil {
		return false, err
	}
	if len(s.bounced) > 0 && s.withdrawReset() {
		linksChanged = true
	}
	for _, b := range s.bounced {
		switch {
		// Without the own link, Settle has read no other port.
		case s.fabric.LinkState(b.port) < ib.StateInit || !s.fabric.Port(s.fabric.Local).IsAlive():
			s.fabric.SetReady(b.port, false)
		case b.err != nil:
			s.judge(b.port, b.want, b.err)
		case b.port == s.fabric.Local && s.bounces[s.fabric.NameOf(b.port)] == 1 && s.differ(b.port, b.want) != nil:
			// The own port answers even if its link was down already, and ignores the Set. It gets a second one.
			s.fabric.SetReady(b.port, false)
			linksChanged = true
		default:
			// An adapter that has rebooted since lacks its LID too, so nothing of it is declined.
			s.declineNotKept(b.port, b.want, nil)
			s.judge(b.port, b.want, nil)
		}
	}
	s.bounced = nil
	return linksChanged, nil
}

// withdrawReset takes Ready from switch ports that have lost their settings, and reports whether there are any.
// Settle has cleared PortStateChange, and a reboot leaves them in Init as they were, so nothing else would tell.
func (s *settingsStep) withdrawReset() (found bool) {
	f := s.fabric
	for id, p := range s.ports() {
		if p.IsEnd || !f.Ready(id) || p.Info.State != ib.StateInit {
			continue
		}
		want := s.settings.Port(id)
		if s.dropFilter(id, &want); s.differ(id, &want) != nil {
			port0 := f.EndOf(id)
			found = true
			f.SetReady(id, false)
			f.SetReady(port0, f.Ready(port0) && f.InUse(port0))
		}
	}
	return found
}

// recheckBounced reads the adapters that were bounced and are not in service yet, as routing may have taken long.
// One that has been reset meanwhile would get its MTU and VLs back from any Set, but untrained, and drop data.
func (r *Round) recheckBounced(ctx context.Context) error {
	if len(r.bounces) == 0 {
		return nil
	}
	f := r.fabric
	for id, p := range r.ports() {
		if !f.Ready(id) || p.Info.State != ib.StateInit || r.bounces[r.fabric.NameOf(id)] == 0 {
			continue
		}
		info := new(mad.PortInfo)
		r.client.Get(r.fabric.Route(id), f.PortInfoModifier(id), info, func(err error) {
			if err == nil && r.differ(id, info) != nil {
				p.Observe(info)
				f.SetReady(id, false)
				r.faults.Add(fault.SetFailed, "cannot make %s Active: it has lost its settings meanwhile", f.PortName(id))
			}
		})
	}
	return r.client.Wait(ctx)
}

// Training reports whether a link of f that the manager took down has yet to come back.
func (w *Writer) Training(f *fabric.Fabric) bool {
	now := time.Now()
	maps.DeleteFunc(w.training, func(at ib.NodePort, deadline time.Time) bool {
		id := f.FindPort(at.Node, at.Port)
		return now.After(deadline) || id != fabric.NoPort && f.Port(id).Info.IsUp()
	})
	return len(w.training) > 0
}
