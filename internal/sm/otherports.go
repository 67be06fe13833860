package sm

import (
	"context"
	"maps"
	"sync"
	"time"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

const (
	// An answer is kept for otherPortsKept, and no more than maxOtherPorts are, which bounds the Gets that questions can cause.
	otherPortsKept = 5 * time.Second
	maxOtherPorts  = 1024
	// otherPortsInFlight is small beside the loop's window.
	otherPortsInFlight = 4
)

// otherPorts reads the ports of adapters that discovery does not reach. No trap tells of those, so they are read when asked about.
type otherPorts struct {
	// mu guards the rest, and is held while devices are asked.
	mu     sync.Mutex
	client *smp.Client
	known  map[ib.NodePort]*otherPort
}

type otherPort struct {
	asked time.Time
	// info is nil without an answer.
	info *mad.PortInfo
}

func (m *Manager) prepareOtherPorts() {
	limits, o := m.Config.Limits, &m.observing.otherPorts
	limits.InFlight = otherPortsInFlight
	o.client, o.known = smp.NewClient(m.newObserver(limits)), map[ib.NodePort]*otherPort{}
}

// OtherPorts has the PortInfo of adapters' ports that are not on f, where their adapters tell it before ctx ends.
func (m *Manager) OtherPorts(ctx context.Context, f *fabric.Fabric, ports []fabric.PortID) map[fabric.PortID]mad.PortInfo {
	o := &m.observing.otherPorts
	o.mu.Lock()
	defer o.mu.Unlock()
	// What an earlier question has left unsent goes first, so that the queue cannot grow.
	if o.client.Wait(ctx) != nil {
		return nil
	}
	maps.DeleteFunc(o.known, func(_ ib.NodePort, p *otherPort) bool { return time.Since(p.asked) >= otherPortsKept })
	for _, id := range ports {
		if o.known[f.NameOf(id)] == nil && len(o.known) < maxOtherPorts {
			o.ask(f, id)
		}
	}
	// Those that have not answered by then stay unknown.
	_ = o.client.Wait(ctx)
	infos := map[fabric.PortID]mad.PortInfo{}
	for _, id := range ports {
		if p := o.known[f.NameOf(id)]; p != nil && p.info != nil {
			infos[id] = *p.info
		}
	}
	return infos
}

// ask goes in by a port that is on the fabric, with the M_Key which that has shown.
func (o *otherPorts) ask(f *fabric.Fabric, id fabric.PortID) {
	for way, p := range f.PortsOf(f.Port(id).Node) {
		if p.IsEnd && (p.Peer != fabric.NoPort || way == f.Local) {
			port, info := &otherPort{asked: time.Now()}, new(mad.PortInfo)
			o.known[f.NameOf(id)] = port
			o.client.GetWithKey(f.Route(way), p.Info.MKey, uint32(f.Port(id).Num), info, func(err error) {
				if err == nil {
					port.info = info
				}
			})
			return
		}
	}
}
