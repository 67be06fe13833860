// Package host is the machine under the address and path cache: Linux, or a node of a simulator.
package host

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"weft/internal/acm"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
	"weft/internal/transport"
)

// Simulated is a node that has one port, no kernel to ask about it, and no IPoIB.
type Simulated struct {
	attach func() (transport.Port, bool, error)
	agent  transport.Port
	client *smp.Client
	// lost is closed when the agent's port has failed, with cause.
	lost  chan struct{}
	cause error
}

// NewSimulated attaches once now, to ask the node's own agent, and once more in Open. attach says whether Reports will arrive.
func NewSimulated(attach func() (port transport.Port, getsReports bool, err error)) (*Simulated, error) {
	agent, _, err := attach()
	if err != nil {
		return nil, err
	}
	mux := transport.NewMux(agent)
	h := &Simulated{attach: attach, agent: agent, lost: make(chan struct{})}
	h.client = smp.NewClient(mux.NewRequester(transport.Limits{Timeout: time.Second, Retries: 2}))
	go func() {
		defer close(h.lost)
		h.cause = mux.Serve(func(mad.Header, transport.Packet) {})
	}()
	return h, nil
}

// Close detaches from the simulator.
func (h *Simulated) Close() error {
	defer func() { <-h.lost }()
	return h.agent.Close()
}

// Ports implements acm.Host. A port that does not answer, as one with an M_Key may not, counts as down.
func (h *Simulated) Ports(ctx context.Context, _ bool) ([]transport.PortStatus, error) {
	var node mad.NodeInfo
	var info mad.PortInfo
	var keys []mad.PKeyBlock
	var failure error
	note := func(err error) { failure = errors.Join(failure, err) }
	h.client.Get("", 0, &node, func(err error) {
		if note(err); err != nil {
			return
		}
		h.client.Get("", uint32(node.LocalPort), &info, note)
		keys = make([]mad.PKeyBlock, (int(node.PartitionCap)+mad.PKeyBlockSize-1)/mad.PKeyBlockSize)
		for block := range keys {
			h.client.Get("", mad.PKeyModifier(0, block), &keys[block], note)
		}
	})
	if err := h.client.Wait(ctx); err != nil {
		return nil, err
	}
	select {
	case <-h.lost:
		return nil, fmt.Errorf("lost the port: %w", h.cause)
	default:
	}
	status := transport.PortStatus{
		PortName: transport.PortName{Number: node.LocalPort}, NodeGUID: node.NodeGUID, Ports: node.NumPorts,
		Active: failure == nil && info.State == ib.StateActive, LIDs: ib.LIDRange{Base: info.LID, LMC: info.LMC},
		ManagerLID: info.MasterSMLID, ManagerSL: info.MasterSMSL, GIDs: []ib.GID{ib.MakeGID(info.Prefix, node.PortGUID)},
	}
	for _, block := range keys {
		status.PKeys = append(status.PKeys, block[:]...)
	}
	return []transport.PortStatus{status}, nil
}

// Open implements acm.Host.
func (h *Simulated) Open(*transport.PortStatus) (transport.Port, bool, error) { return h.attach() }

// Interfaces implements acm.Host.
func (*Simulated) Interfaces() []acm.Interface { return nil }

// Neighbour implements acm.Host.
func (*Simulated) Neighbour(int, netip.Addr) (ib.GID, bool) { return ib.GID{}, false }

// FindNeighbour implements acm.Host.
func (*Simulated) FindNeighbour(context.Context, int, netip.Addr) (ib.GID, bool) {
	return ib.GID{}, false
}

// Changes implements acm.Host.
func (*Simulated) Changes() <-chan struct{} { return nil }
