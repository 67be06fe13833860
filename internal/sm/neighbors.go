package sm

import (
	"context"
	"encoding/binary"
	"errors"
	"sync/atomic"
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/replica"
	"weft/internal/sm/failover"
	"weft/internal/smp/mkey"
)

// hiddenMasterPatience outlasts a master's light sweep at the default interval, in case its trap is lost.
const hiddenMasterPatience = 15 * time.Second

// neighbors is how managers tell each other which port is where. With a key for each port, none can be asked without that.
type neighbors struct {
	// edition is the ring's, in the section on offer.
	edition uint64
	// asker is the last weft that has shown the key which the secret gives this manager's port.
	asker atomic.Pointer[replica.Peer]
}

// settleLinks has the ring believe the ports that a discovery has taken in at a new place, and reads their keys, which it could not before.
func (l *loop) settleLinks(ctx context.Context, f *fabric.Fabric, scope fabric.Scope) error {
	ring := l.m.keys.ring
	believed := map[ib.GUID]bool{}
	for _, route := range ring.Settle(func(route mad.Route) ib.GUID { guid, _ := f.Destination(route); return guid }) {
		guid, isSwitch := f.Destination(route)
		if believed[guid] = true; isSwitch && len(f.Unanswered) > 0 {
			// They may be behind it, where no key has gone yet.
			l.m.RequestSweep()
		}
	}
	if len(believed) == 0 {
		return nil
	}
	for id, p := range f.PortsIn(scope) {
		if !p.IsEnd || !believed[p.GUID] || ring.Seen(p.GUID) {
			continue
		}
		info := new(mad.PortInfo)
		l.client.Get(f.Route(id), f.PortInfoModifier(id), info, func(err error) {
			if err != nil {
				l.m.RequestSweep()
			} else if p.Info.HidesKey() {
				p.Info.MKey = info.MKey
			}
		})
	}
	return l.client.Wait(ctx)
}

// offerNeighbors is like offerKeys. The copy of the fabric tells as much, so any sm_key will do.
func (l *loop) offerNeighbors(hasStandby bool) (changed bool) {
	ring, n := l.m.keys.ring, &l.m.keys.neighbors
	_, section := l.m.exchange.Offered(replica.Neighbors)
	may := l.isMaster() && hasStandby && ring.PerPort()
	if may == (section != nil) && (!may || n.edition == ring.LinksEdition()) {
		return false
	}
	if n.edition = ring.LinksEdition(); may {
		section = failover.NeighborSection(ring.Links(), section)
	}
	l.offerSection(replica.Neighbors, section, may)
	return may
}

// takeNeighbors reports whether a master's copy had a link that was not known.
func (l *loop) takeNeighbors(master *replica.State) bool {
	links, err := failover.Neighbors(master)
	if !l.accepts(err) || !l.m.keys.ring.AdoptLinks(links) {
		return false
	}
	var faults fault.List
	l.saveKeys(&faults)
	l.faults.Add(faults)
	return true
}

// noteAsker runs on the goroutine that answers SMPs, for a request that has the configured key.
func (m *Manager) noteAsker(p *mad.SMP) {
	if m.latest.Load().Keys.Secret() == 0 || p.Class != mad.ClassDirectedSMP || p.Method != mad.MethodGet || !replica.IsRequest(p.Modifier) || p.HopCount > mad.MaxHops {
		return
	}
	asker := replica.Peer{GUID: ib.GUID(binary.BigEndian.Uint64(p.Data[:]))}
	for hop := p.HopCount; hop > 0; hop-- {
		asker.Route = asker.Route.Then(p.ReturnPath[hop])
	}
	asker.Name, asker.MKey = "port "+asker.GUID.String(), m.latest.Load().Keys.KeyOf(asker.GUID)
	m.keys.neighbors.asker.Store(&asker)
}

// awaitNeighbors holds back a manager that cannot see past its own port, which would take itself for the master of an empty subnet.
// The real master asks it for SMInfo, and so shows the way to the copy of the links.
func (l *loop) awaitNeighbors(ctx context.Context, own *mad.NodeInfo) error {
	const text = "the device at the other end of this manager's link answers to no known M_Key, and neighbors does not say which it is"
	for {
		l.adoptKeys()
		if blind, err := l.isBlind(ctx, own); !blind || err != nil {
			return err
		}
		if l.m.Once {
			return errors.New(text + "; copy that file from the last master")
		}
		if l.askForNeighbors(ctx) {
			continue
		}
		if l.m.keys.neighbors.asker.Load() == nil {
			l.faults.Add(fault.List{{Code: fault.LockedPort, Text: text + "; waiting for a master's copy"}})
		}
		l.announceStart()
		if err := sleep(ctx, watchInterval); err != nil {
			return err
		}
	}
}

// askForNeighbors reports whether a weft that has asked for SMInfo had a link that was not known.
func (l *loop) askForNeighbors(ctx context.Context) bool {
	asker := l.m.keys.neighbors.asker.Load()
	if asker == nil {
		return false
	}
	l.m.exchange.SetPeers([]replica.Peer{*asker})
	l.m.exchange.Await(ctx, 2*watchInterval, func(s *replica.State) bool { return s.Has(replica.Neighbors) })
	master, _ := l.m.exchange.State(asker.GUID)
	return l.takeNeighbors(&master)
}

// seekMaster comes before a manager's first election, and reports whether the fabric has to be discovered again.
// If the switches name a master that is not in sight, stale links may hide it. One that is alive soon asks for SMInfo.
func (l *loop) seekMaster(ctx context.Context, f *fabric.Fabric) bool {
	if l.fabric != nil || l.deferring() || !l.m.keys.ring.PerPort() || !hidesMaster(f) {
		return false
	}
	l.announceStart()
	for start := time.Now(); time.Since(start) < hiddenMasterPatience; {
		if l.askForNeighbors(ctx) {
			return true
		}
		if sleep(ctx, watchInterval) != nil {
			break
		}
	}
	return false
}

func hidesMaster(f *fabric.Fabric) bool {
	if len(f.Unanswered) == 0 || len(f.Switches) == 0 {
		return false
	}
	first := &f.Port(f.Port0(0)).Info
	return first.MKeyProtection >= mkey.LevelSilent && first.MasterSMLID.IsUnicast() &&
		!f.AnyEnd(func(p *fabric.Port) bool { return p.Info.LID == first.MasterSMLID })
}

func (l *loop) isBlind(ctx context.Context, own *mad.NodeInfo) (blind bool, err error) {
	if own.Type == ib.Switch || !l.m.keys.ring.PerPort() {
		return false, nil
	}
	port := new(mad.PortInfo)
	l.client.Get("", uint32(own.LocalPort), port, func(err error) {
		if err == nil && port.IsUp() {
			l.client.Get(mad.Route("").Then(own.LocalPort), 0, new(mad.NodeInfo), func(err error) { blind = err != nil })
		}
	})
	err = l.client.Wait(ctx)
	return blind, err
}
