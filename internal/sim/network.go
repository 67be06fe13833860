// Package sim models the management side of switches, adapters and routers.
// It refuses what hardware refuses, records what a manager did wrong, and
// loses, delays and reorders packets on demand. It carries MADs, and data
// packets of which it knows only the headers.
//
// A packet is handled by the goroutine that sends it, or by a timer if it is delayed.
package sim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/topofile"
)

// Options adjusts a Network. The zero value is a faultless fabric of ordinary devices.
type Options struct {
	// Seed decides every random choice.
	Seed   uint64
	Faults Faults
	Agents Agents
	// Punctual keeps delays of under a millisecond, with a goroutine that lasts until Close. It needs the real clock.
	Punctual bool
	// SilentLoss overrules Attachment.ReportUndelivered: as on hardware, only a timeout shows that a request was lost.
	SilentLoss bool
	// Customize may change each node's hardware before it is built.
	Customize func(*Profile)
}

// Network is a simulated fabric. Its methods may be called from any goroutine.
type Network struct {
	// These do not change after New.
	nodes      []node
	byID       map[string]*node
	switches   int
	silentLoss bool
	made       time.Time
	// restoring and home are set by Restore. home is the port of the first node that programs attach to.
	restoring Restoring
	home      ib.PortNum

	// interceptMu lets one call of the interceptor run at a time. It is taken without mu.
	interceptMu sync.Mutex

	// mu guards everything below, and the state of every node and attachment.
	mu          sync.Mutex
	closed      bool
	random      *rand.Rand
	faults      Faults
	agents      Agents
	errorRates  map[*port]errorRate
	interceptor func(Exchange) Verdict
	// muted holds the requests to a manager whose replies the interceptor wants dropped.
	muted       map[mad.TID]bool
	clock       clock
	attachments map[uint16]*Attachment
	lastNumber  uint16
	managers    map[*port][]*Attachment
	subscribers map[*port][]*Attachment
	traps       map[trapKey]*trap
	raised      []*trap
	lastTrap    uint32
	steady      steady
	stats       Stats
	violations  []Violation
	loopSearch  loopSearch
}

// New builds a fabric as it is after power-on: every cabled port is in Init.
func New(topology *topofile.Topology, options Options) (*Network, error) {
	if err := errors.Join(checkTopology(topology), options.Faults.Check()); err != nil {
		return nil, err
	}
	n := &Network{
		nodes:       make([]node, len(topology.Nodes)),
		byID:        make(map[string]*node, len(topology.Nodes)),
		silentLoss:  options.SilentLoss,
		made:        time.Now(),
		random:      rand.New(rand.NewPCG(options.Seed, 0)),
		faults:      options.Faults,
		errorRates:  map[*port]errorRate{},
		muted:       map[mad.TID]bool{},
		attachments: map[uint16]*Attachment{},
		managers:    map[*port][]*Attachment{},
		subscribers: map[*port][]*Attachment{},
		traps:       map[trapKey]*trap{},
		stats:       Stats{GetsByAttr: map[mad.AttrID]int{}, SetsByAttr: map[mad.AttrID]int{}},
	}
	for i := range topology.Nodes {
		if err := n.addNode(&n.nodes[i], &topology.Nodes[i], options.Customize); err != nil {
			return nil, err
		}
	}
	if err := n.SetAgents(options.Agents); err != nil {
		return nil, err
	}
	if options.Punctual {
		var err error
		if n.clock.timer, err = newPunctualAlarm(n.runDue); err != nil {
			return nil, err
		}
	}
	n.plugCables(topology)
	return n, nil
}

func (n *Network) addNode(nd *node, source *topofile.Node, customize func(*Profile)) error {
	if n.byID[source.ID] != nil {
		return fmt.Errorf("two nodes have the ID %q", source.ID)
	}
	profile := defaultProfile(source)
	if customize != nil {
		customize(&profile)
	}
	if profile.ID != source.ID || profile.Type != source.Type || len(profile.Ports) != len(source.Ports) {
		return fmt.Errorf("node %q: a profile cannot change the ID, the type or the number of ports", source.ID)
	}
	nd.build(source, profile, n.random.Uint64())
	if err := nd.inheritMulticast(); err != nil {
		return fmt.Errorf("node %q: %w", source.ID, err)
	}
	n.byID[source.ID] = nd
	if nd.isSwitch() {
		n.switches++
	}
	return nil
}

func (n *Network) plugCables(topology *topofile.Topology) {
	for i := range topology.Nodes {
		for number, source := range topology.Nodes[i].Ports {
			if p := &n.nodes[i].ports[number]; source.IsCabled() && p.peer == nil {
				join(p, &n.nodes[source.Peer.Node].ports[source.Peer.Port])
				p.train()
			}
		}
	}
}

func checkTopology(topology *topofile.Topology) error {
	if len(topology.Nodes) == 0 {
		return errors.New("the topology has no nodes")
	}
	for i := range topology.Nodes {
		source := &topology.Nodes[i]
		if !source.Type.IsValid() || len(source.Ports) < 2 || len(source.Ports) > int(ib.MaxPortNum)+1 {
			return fmt.Errorf("node %q must be a switch, adapter or router with 1 to %d ports", source.ID, ib.MaxPortNum)
		}
		for number := range source.Ports {
			here := topofile.Peer{Node: i, Port: ib.PortNum(number)}
			if p := &source.Ports[number]; p.IsCabled() && !leadsTo(topology, p.Peer, here) {
				return fmt.Errorf("the cable of %q[%d] does not lead to a port that leads back", source.ID, number)
			}
		}
	}
	return nil
}

func leadsTo(topology *topofile.Topology, from, to topofile.Peer) bool {
	if from == to || to.Port == 0 || from.Node < 0 || from.Node >= len(topology.Nodes) {
		return false
	}
	ports := topology.Nodes[from.Node].Ports
	return int(from.Port) < len(ports) && ports[from.Port].Peer == to
}

// Close stops every timer and closes every attachment. The fabric can still be inspected.
func (n *Network) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
	n.clock.stop()
	for _, a := range n.attachments {
		a.closed = true
		a.inbox.close()
	}
	clear(n.attachments)
}

// unlock ends a change to the fabric. Traps wait until here, so that they
// travel over what is left of it.
func (n *Network) unlock() {
	n.sendRaisedTraps()
	n.mu.Unlock()
}

// findNode looks a name up as an ID, and then as a description.
func (n *Network) findNode(name string) (*node, error) {
	if nd := n.byID[name]; nd != nil {
		return nd, nil
	}
	for i := range n.nodes {
		if n.nodes[i].description == name {
			return &n.nodes[i], nil
		}
	}
	return nil, fmt.Errorf("no node has the ID or description %q", name)
}

// findPort also finds a switch's port 0.
func (n *Network) findPort(name string, number ib.PortNum) (*port, error) {
	nd, err := n.findNode(name)
	if err != nil {
		return nil, err
	}
	p := nd.port(uint32(number))
	if p == nil {
		return nil, fmt.Errorf("%s %q has no port %d", nd.Type, nd.ID, number)
	}
	return p, nil
}
