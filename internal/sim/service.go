package sim

import (
	"errors"
	"time"
)

// agentQueue is how many requests a slow agent holds. It drops further ones.
const agentQueue = 8

// service is the pace of one node's agent.
type service struct {
	each time.Duration
	// idleAt is when it will have served all that it holds.
	idleAt time.Time
}

// SetServiceTime makes a node's agent serve one request at a time, and take that long over each.
func (n *Network) SetServiceTime(node string, each time.Duration) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	found, err := n.findNode(node)
	if err = errors.Join(err, Faults{Delay: each}.Check()); err != nil {
		return err
	}
	found.service.each = each
	return nil
}

// enqueue serves a request when its turn comes.
func (n *Network) enqueue(f *flight, at arrival) {
	s := &at.port.node.service
	if s.each == 0 || !f.Class.IsSMP() {
		n.serve(f, at)
		return
	}
	now := time.Now()
	wait := max(s.idleAt.Sub(now), 0) + s.each
	if wait > agentQueue*s.each {
		n.lose(f)
		return
	}
	s.idleAt = now.Add(wait)
	n.after(wait, func() { n.serve(f, at) })
}
