package apply

import (
	"context"
	"maps"
	"time"

	"weft/internal/discover"
	"weft/internal/fabric"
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

// bounce writes an adapter's settings and takes its link down in one Set: a
// new MTU or number of lanes holds only from the next training, and if the
// values read back then the link went down too. It returns false, having done
// nothing, if that has been tried too often.
func (s *settingsStep) bounce(id fabric.PortID, want *mad.PortInfo) bool {
	f := s.fabric
	p := &f.Ports[id]
	if p.Peer == fabric.NoPort || s.bounces[s.key(id)] >= maxBounces {
		return false
	}
	peer := &f.Ports[p.Peer]
	if f.OnSwitch(p.Peer) && !peer.Ready {
		// The link would train to the switch's old values.
		p.Ready = false
		return true
	}
	s.bounces[s.key(id)]++
	delete(s.renegotiated, id)
	set := s.toSet(id, want)
	set.State = ib.StateDown
	s.client.Set(p.Route, f.PortInfoModifier(id), &set, func(err error) {
		if !smp.Refused(err) {
			p.Info.State, peer.Info.State = ib.StateInit, ib.StateInit
			// It is watched from the end that stays within reach.
			near := p.Peer
			if id == f.Local {
				near = id
			}
			s.training[s.key(near)] = time.Now().Add(trainingTime)
			delete(s.registered, s.key(id))
		}
		s.bounced = append(s.bounced, bounce{id, want, err})
	})
	return true
}

// settle finds out what became of the links that were taken down.
func (s *settingsStep) settle(ctx context.Context) (linksChanged bool, err error) {
	ports := make([]fabric.PortID, len(s.bounced))
	for i, b := range s.bounced {
		ports[i] = b.port
	}
	if linksChanged, err = discover.Settle(ctx, s.client, s.fabric, ports); err != nil {
		return false, err
	}
	for _, b := range s.bounced {
		if s.fabric.LinkState(b.port) >= ib.StateInit {
			s.judge(b.port, b.want, b.err)
		} else {
			s.fabric.Ports[b.port].Ready = false
		}
	}
	s.bounced = nil
	return linksChanged, nil
}

// Training reports whether a link of f that the manager took down has yet to come back.
func (w *Writer) Training(f *fabric.Fabric) bool {
	if len(w.training) == 0 {
		return false
	}
	for id, p := range f.AllPorts() {
		if p.Info.IsUp() {
			delete(w.training, keyOf(f, id))
		}
	}
	now := time.Now()
	maps.DeleteFunc(w.training, func(_ portKey, deadline time.Time) bool { return now.After(deadline) })
	return len(w.training) > 0
}
