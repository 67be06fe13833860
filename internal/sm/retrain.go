package sm

import (
	"context"
	"errors"
	"maps"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/policy/intent"
)

// Retrain has the routes leave the link of a switch's port, and then has the port train, also if it was disabled.
// It returns after the sweep that has written that. Nothing is stored: a manager that takes over finds a link that needs none.
func (m *Manager) Retrain(ctx context.Context, at ib.NodePort) error {
	p, done := &m.pending, make(chan error, 1)
	p.mu.Lock()
	_, isBusy := p.retrains[at]
	if !isBusy {
		p.retrains[at] = done
	}
	p.mu.Unlock()
	if isBusy {
		return errors.New("it is being reset already")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), changePatience)
	defer cancel()
	m.RequestSweep()
	var err error
	select {
	case err = <-done:
	case <-m.state.Stopped:
		return ErrNotMaster
	case <-ctx.Done():
		err = errors.New("no sweep has got that far")
		p.endRetrain(at, done)
	}
	// This one also brings the routes back to a link that was not reset.
	_, _ = m.Sweep(ctx, false)
	return err
}

func (p *pending) retraining() map[ib.NodePort]chan error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.retrains)
}

func (p *pending) endRetrain(at ib.NodePort, done chan error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.retrains[at] == done {
		delete(p.retrains, at)
	}
}

// findRetrains adds the ports that are to train now, and answers for those that may not.
func (l *loop) findRetrains(due map[fabric.PortID]ib.PhysState, routed bool, cut *fabric.Cut) {
	f := l.fabric.Fabric
	for at := range l.wanted.ports.retrains {
		var refusal error
		_, disabled := l.wanted.taken.State.Disabled[intent.Place(at)]
		switch id := switchPort(f, at); {
		case id == fabric.NoPort:
			refusal = errors.New("its switch has left the fabric")
		case disabled:
			refusal = errors.New("it has been disabled meanwhile")
		case routed || !hasRoutes(f, id):
			if refusal = l.mayTakeDown(cut, id); refusal == nil {
				due[id] = ib.PhysPolling
			}
		}
		if refusal != nil {
			l.endRetrain(at, refusal)
		}
	}
}

// endRetrain does nothing for a port that has none.
func (l *loop) endRetrain(at ib.NodePort, outcome error) {
	if done, found := l.wanted.ports.retrains[at]; found {
		delete(l.wanted.ports.retrains, at)
		l.m.pending.endRetrain(at, done)
		done <- outcome
	}
}
