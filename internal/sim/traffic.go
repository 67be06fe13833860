package sim

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"weft/internal/ib"
)

const (
	// rerouteInterval is how soon flows follow a change of the tables or the links.
	rerouteInterval = 200 * time.Millisecond
	// flowPacket is the bytes in each packet of a flow.
	flowPacket = 4096
	// waitTicks is what PortXmitWait gains in a second of waiting.
	waitTicks = 1e6
	// maxSteadyRate is far above any link, and keeps the sums finite.
	maxSteadyRate = 1e15
)

// Flow is steady traffic between two hosts. It is no packets: it moves the counters of the
// ports that the switches' tables lead it through, as far as it gets, whatever the partitions.
type Flow struct {
	// From and To are named as for Attach.
	From, To Place
	// Rate is in bytes a second. Flows that overfill a link are slowed, and the port that sends into it counts PortXmitWait.
	Rate float64
}

// steady is what moves counters as time passes.
type steady struct {
	flows []flow
	// noise is each port's symbol errors a second.
	noise map[*port]float64
	// loads are those of the ports that have ever had one.
	loads map[*port]*load
	// running says that a reroute is on the clock.
	running bool
}

type flow struct {
	from, to *port
	rate     float64
}

// The entries of a load.
const (
	loadOut = iota
	loadIn
	loadWait
	loadNoise
	loadKinds
)

// load is what a port gains in a second, and what it has gained up to since that is not yet in its counters.
type load struct {
	rates, owed [loadKinds]float64
	since       time.Time
}

func checkSteadyRate(rate float64) error {
	if rate >= 0 && rate <= maxSteadyRate {
		return nil
	}
	return fmt.Errorf("a rate is from 0 to %g a second, not %g", maxSteadyRate, rate)
}

// SetFlows starts flows, each in place of any between the same ports. A Rate of zero ends one.
func (n *Network) SetFlows(flows ...Flow) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	var added []flow
	named := map[[2]*port]bool{}
	for _, f := range slices.Backward(flows) {
		from, err := n.findAttachable(f.From.Node, f.From.Port)
		if err != nil {
			return err
		}
		to, err := n.findAttachable(f.To.Node, f.To.Port)
		if err != nil {
			return err
		}
		if err := checkSteadyRate(f.Rate); err != nil {
			return err
		}
		if f.Rate > 0 && !named[[2]*port{from, to}] {
			added = append(added, flow{from, to, f.Rate})
		}
		named[[2]*port{from, to}] = true
	}
	kept := slices.DeleteFunc(n.steady.flows, func(f flow) bool { return named[[2]*port{f.from, f.to}] })
	n.steady.flows = slices.Concat(kept, added)
	n.reroute()
	return nil
}

// ShuffleFlows replaces all flows: each host with a link sends to another, at a random share of that link's rate, up to most.
// With zero it ends them all.
func (n *Network) ShuffleFlows(most float64) error {
	if !(most >= 0 && most <= 1) {
		return fmt.Errorf("a share is from 0 to 1, not %g", most)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	var hosts []*port
	for p := range n.eachPort {
		if most > 0 && p.node.Type == ib.Adapter && p.info.IsUp() {
			hosts = append(hosts, p)
		}
	}
	n.random.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	n.steady.flows = nil
	for i, from := range hosts {
		n.steady.flows = append(n.steady.flows, flow{from, hosts[(i+1)%len(hosts)], from.capacity() * most * n.random.Float64()})
	}
	n.reroute()
	return nil
}

// SetNoise makes a port count that many symbol errors a second while it has a link. It loses no packets.
func (n *Network) SetNoise(node string, number ib.PortNum, rate float64) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	p, err := n.findPort(node, number)
	if err != nil {
		return err
	}
	if err := checkSteadyRate(rate); err != nil {
		return err
	}
	if n.steady.noise == nil {
		n.steady.noise = map[*port]float64{}
	}
	n.steady.noise[p] = rate
	maps.DeleteFunc(n.steady.noise, func(_ *port, rate float64) bool { return rate == 0 })
	n.reroute()
	return nil
}

// capacity is in bytes a second.
func (p *port) capacity() float64 {
	return float64(ib.RateOf(p.info.WidthActive, p.activeSpeed()).Mbps()) * 1e6 / 8
}

// reroute works out each port's load from the fabric as it is, and does so again for as long as there is any.
func (n *Network) reroute() {
	s, now := &n.steady, time.Now()
	for _, l := range s.loads {
		l.advance(now)
		l.rates = [loadKinds]float64{}
	}
	paths, offered := make([][]*port, len(s.flows)), map[*port]float64{}
	for i, f := range s.flows {
		n.walk(f.from, &packet{Datagram: Datagram{DLID: f.to.info.LID}, qp: ib.QP1, isProbe: true}, func(out *port, _ *packet) bool {
			paths[i] = append(paths[i], out)
			offered[out] += f.rate
			return true
		})
	}
	for i, f := range s.flows {
		share := 1.0
		for _, out := range paths[i] {
			if room := out.capacity(); offered[out] > room {
				share = min(share, room/offered[out])
				s.loadOf(out, now).rates[loadWait] = waitTicks * (1 - room/offered[out])
			}
		}
		for _, out := range paths[i] {
			s.loadOf(out, now).rates[loadOut] += f.rate * share
			s.loadOf(out.peer, now).rates[loadIn] += f.rate * share
		}
	}
	for p, rate := range s.noise {
		if p.info.IsUp() {
			s.loadOf(p, now).rates[loadNoise] = rate
		}
	}
	if !s.running && len(s.flows)+len(s.noise) > 0 {
		s.running = true
		n.after(rerouteInterval, func() {
			s.running = false
			n.reroute()
		})
	}
}

func (s *steady) loadOf(p *port, now time.Time) *load {
	if s.loads == nil {
		s.loads = map[*port]*load{}
	}
	if s.loads[p] == nil {
		s.loads[p] = &load{since: now}
		p.load = s.loads[p]
	}
	return p.load
}

func (l *load) advance(now time.Time) {
	for kind, rate := range l.rates {
		l.owed[kind] += rate * now.Sub(l.since).Seconds()
	}
	l.since = now
}

// collect takes the whole units out of what is owed.
func (l *load) collect(kind int, unit float64) uint64 {
	whole := math.Floor(l.owed[kind] / unit)
	l.owed[kind] -= whole * unit
	return uint64(min(whole, 1<<52))
}

// settleLoad turns the time that has passed into packets and errors.
func (p *port) settleLoad() {
	if p.load == nil {
		return
	}
	p.load.advance(time.Now())
	for kind, t := range [...]*traffic{loadOut: &p.sent, loadIn: &p.received} {
		packets := p.load.collect(kind, flowPacket)
		t.words, t.unicast = t.words+packets*(flowPacket/4), t.unicast+packets
	}
	p.countMany(symbolErrors, p.load.collect(loadNoise, 1))
	p.countMany(sendWait, p.load.collect(loadWait, 1))
}
