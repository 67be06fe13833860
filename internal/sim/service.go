package sim

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

const (
	// DefaultQueue is how many requests a slow agent holds, unless Agents says otherwise.
	DefaultQueue = 8
	maxQueue     = 1 << 16
	maxResends   = 100
	// dropTimeout is how long a sender's kernel takes to miss an answer. It is OpenSM's default.
	dropTimeout = 200 * time.Millisecond
)

// Agents is the pace of every device's agent. The zero value answers at once.
type Agents struct {
	// ServiceTime is how long an agent takes over each request, one at a time.
	ServiceTime time.Duration
	// Queue is how many it holds, with the one that it is serving. It drops further ones. Zero means DefaultQueue.
	Queue int
	// Resends is how often a dropped request comes again, for senders that leave that to a kernel.
	Resends int
}

// Check reports a value that is out of range.
func (a Agents) Check() error {
	switch {
	case a.ServiceTime < 0 || a.ServiceTime > maxDelay:
		return errors.New("a service time must be from 0 to 1h")
	case a.Queue < 0 || a.Queue > maxQueue:
		return fmt.Errorf("a queue holds from 1 to %d requests, not %d", maxQueue, a.Queue)
	case a.Resends < 0 || a.Resends > maxResends:
		return fmt.Errorf("a request is resent from 0 to %d times, not %d", maxResends, a.Resends)
	}
	return nil
}

// service is the pace of one node's agent.
type service struct {
	each time.Duration
	// idleAt is when it will have served all that it holds.
	idleAt time.Time
	drops  int
}

// SetAgents sets the pace of every node, whatever SetServiceTime has said.
func (n *Network) SetAgents(agents Agents) error {
	if err := agents.Check(); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	agents.Queue = cmp.Or(agents.Queue, DefaultQueue)
	n.agents = agents
	for i := range n.nodes {
		n.nodes[i].service.each = agents.ServiceTime
	}
	return nil
}

// Agents is what was last set for every node.
func (n *Network) Agents() Agents {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.agents
}

// SetServiceTime replaces Agents.ServiceTime for one node.
func (n *Network) SetServiceTime(node string, each time.Duration) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	found, err := n.findNode(node)
	if err = errors.Join(err, Agents{ServiceTime: each}.Check()); err != nil {
		return err
	}
	found.service.each = each
	return nil
}

// Drops counts, by node ID, the requests that found a queue full.
func (n *Network) Drops() map[string]int {
	n.mu.Lock()
	defer n.mu.Unlock()
	drops := map[string]int{}
	for i := range n.nodes {
		if nd := &n.nodes[i]; nd.service.drops > 0 {
			drops[nd.ID] = nd.service.drops
		}
	}
	return drops
}

// enqueue serves a request when its turn comes.
func (n *Network) enqueue(f *flight, at arrival) { n.offer(f, at, n.agents.Resends) }

func (n *Network) offer(f *flight, at arrival, resends int) {
	s := &at.port.node.service
	if _, served := at.port.node.classVersion(f.Class); s.each == 0 || !served {
		n.serve(f, at)
		return
	}
	now := time.Now()
	wait := max(s.idleAt.Sub(now), 0) + s.each
	if wait <= time.Duration(n.agents.Queue)*s.each {
		s.idleAt = now.Add(wait)
		n.after(wait, func() { n.serve(f, at) })
		return
	}
	s.drops++
	// Word of the loss at once would make a drop cost nothing.
	n.after(dropTimeout, func() {
		if resends > 0 {
			n.offer(f, at, resends-1)
		} else {
			n.lose(f)
		}
	})
}
