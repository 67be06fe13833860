package record

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"weft/internal/discover"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/snapshot"
	"weft/internal/topofile"
)

// device is one of the snapshot's, and the ways to it.
type device struct {
	snapshot.Device
	index int
	guid  ib.GUID
	// routes is indexed by the port of an agent.
	routes map[ib.PortNum]mad.Route
	// sees has the NodeInfo from behind each port that was probed. It is nil until the device has been read.
	sees map[ib.PortNum]*mad.NodeInfo
	// facesSwitch is indexed by port number.
	facesSwitch [256]bool
	// isTwin marks a switch with the GUID of an earlier one.
	isTwin bool
}

// sighting is an answer from behind a port.
type sighting struct {
	from *device
	port ib.PortNum
}

// explorer goes outward in rounds, and sorts each round's answers out in order of port. So the
// same fabric always gives the same snapshot. Unlike a manager's discovery, it leaves nothing out.
type explorer struct {
	*reading
	byGUID map[ib.GUID][]*device
	// unread has the agents that have been met since the last round.
	unread []snapshot.Place
	twins  bool
}

// explore finds the devices and their links, and reports whether two switches have one GUID.
func (rd *reading) explore(ctx context.Context) (twins bool, err error) {
	rd.devices = nil
	e := &explorer{reading: rd, byGUID: map[ib.GUID][]*device{}}
	var own mad.NodeInfo
	answered := false
	rd.get("", mad.AttrNodeInfo, 0, func(answer snapshot.Answer) { answered = answer.Decode(&own) })
	if err := rd.client.Wait(ctx); err != nil {
		return false, err
	}
	if !answered {
		return false, fmt.Errorf("%w: it does not answer, as when it is locked with an M_Key that is not known", discover.ErrLocalPort)
	}
	local, port := e.meet(&own, "")
	rd.local = local.Agent(port)
	for open := []sighting(nil); len(e.unread) > 0; {
		if len(rd.devices) > topofile.MaxNodes {
			return false, errors.New("the fabric shows more devices than a subnet can have")
		}
		seen, err := e.readRound(ctx)
		if err != nil {
			return false, err
		}
		open = slices.DeleteFunc(append(open, seen...), e.settle)
	}
	return e.twins, nil
}

// readRound reads the agents that are new, and asks what is behind their ports.
func (e *explorer) readRound(ctx context.Context) (seen []sighting, err error) {
	round := e.unread
	e.unread = nil
	for _, at := range round {
		d := e.devices[at.Device]
		if d.sees == nil {
			d.sees = map[ib.PortNum]*mad.NodeInfo{}
		}
		e.readPorts(d, at.Port)
	}
	if err := e.client.Wait(ctx); err != nil {
		return nil, err
	}
	for _, at := range round {
		for port := range e.devices[at.Device].Peers {
			if d := e.devices[at.Device]; d.sees[ib.PortNum(port)] != nil && d.Agent(ib.PortNum(port)) == at.Port {
				seen = append(seen, sighting{d, ib.PortNum(port)})
			}
		}
	}
	return seen, nil
}

func (e *explorer) readPorts(d *device, agent ib.PortNum) {
	e.ask(d, agent, mad.AttrNodeDescription, 0, nil)
	if d.IsSwitch() {
		e.ask(d, 0, mad.AttrSwitchInfo, 0, nil)
	}
	onward := func() {
		if !d.IsSwitch() {
			e.probe(d, agent)
			return
		}
		own, _ := d.PortInfo(0)
		for number := 1; number < len(d.Peers); number++ {
			port := ib.PortNum(number)
			e.ask(d, 0, mad.AttrPortInfo, mad.PortInfoModifier(port, own.CapMask), func(snapshot.Answer) { e.probe(d, port) })
		}
	}
	// An old device refuses the bit that asks for extended speeds.
	e.ask(d, agent, mad.AttrPortInfo, mad.PortInfoModifier(agent, mad.CapExtendedSpeeds), func(answer snapshot.Answer) {
		if answer.IsGood() {
			onward()
		} else if !answer.Silent {
			e.ask(d, agent, mad.AttrPortInfo, uint32(agent), func(snapshot.Answer) { onward() })
		}
	})
}

func (e *explorer) probe(d *device, port ib.PortNum) {
	route := d.routes[d.Agent(port)]
	if info, _ := d.PortInfo(port); !info.IsUp() || d.Peers[port].Port != 0 || route.Hops() == mad.MaxHops {
		return
	}
	e.get(route.Then(port), mad.AttrNodeInfo, 0, func(answer snapshot.Answer) {
		if info := new(mad.NodeInfo); answer.Decode(info) {
			d.sees[port] = info
		}
	})
}

// settle finds the far end of a sighting. It reports false if that takes the next round's answers.
func (e *explorer) settle(s sighting) (done bool) {
	if s.from.Peers[s.port].Port != 0 {
		return true
	}
	info := s.from.sees[s.port]
	route := s.from.routes[s.from.Agent(s.port)].Then(s.port)
	isKnown := false
	for _, known := range e.byGUID[info.NodeGUID] {
		if !isSane(info, route) || known.Type != info.Type || len(known.Peers) != int(info.NumPorts)+1 {
			continue
		}
		isKnown = known.IsSwitch()
		_, isReached := known.routes[info.LocalPort]
		switch {
		case !known.IsSwitch() && !isReached:
			e.reach(known, info.LocalPort, info, route)
		case known.IsSwitch() && known.sees == nil:
			return false
		case !known.leadsTo(info.LocalPort, s):
			continue
		}
		link(s.from, s.port, known, info.LocalPort)
		return true
	}
	// A switch that only seems a twin would otherwise be followed by a twin of the whole fabric.
	if isKnown && s.from.isTwin {
		return true
	}
	d, port := e.meet(info, route)
	d.isTwin, e.twins = isKnown, e.twins || isKnown
	link(s.from, s.port, d, port)
	return true
}

// leadsTo reports whether a free port of d is the far end of a sighting. One that is up and sees nothing is taken to be.
func (d *device) leadsTo(port ib.PortNum, s sighting) bool {
	if d.Peers[port].Port != 0 || d == s.from && port == s.port {
		return false
	}
	if back := d.sees[port]; back != nil {
		return back.NodeGUID == s.from.guid && back.LocalPort == s.port
	}
	info, known := d.PortInfo(port)
	return !known || info.IsUp()
}

func link(a *device, portA ib.PortNum, b *device, portB ib.PortNum) {
	a.facesSwitch[portA], b.facesSwitch[portB] = b.IsSwitch(), a.IsSwitch()
	a.Peers[portA], b.Peers[portB] = snapshot.Place{Device: b.index, Port: portB}, snapshot.Place{Device: a.index, Port: portA}
}

func isSane(info *mad.NodeInfo, route mad.Route) bool {
	return info.Type.IsValid() && info.NumPorts != 0 && info.NumPorts <= ib.MaxPortNum && info.LocalPort <= info.NumPorts &&
		(info.LocalPort != 0 || info.Type == ib.Switch && route.Hops() == 0)
}

// meet adds a device, and says by which port it was reached. One whose NodeInfo cannot be true stands as an adapter with one port.
func (e *explorer) meet(info *mad.NodeInfo, route mad.Route) (*device, ib.PortNum) {
	d := &device{Device: snapshot.NewDevice(ib.Adapter, 1), index: len(e.devices), guid: info.NodeGUID, routes: map[ib.PortNum]mad.Route{}}
	port := ib.PortNum(1)
	if isSane(info, route) {
		d.Device, port = snapshot.NewDevice(info.Type, info.NumPorts), info.LocalPort
		e.byGUID[d.guid] = append(e.byGUID[d.guid], d)
	}
	e.devices = append(e.devices, d)
	e.reach(d, d.Agent(port), info, route)
	return d, port
}

func (e *explorer) reach(d *device, agent ib.PortNum, info *mad.NodeInfo, route mad.Route) {
	d.routes[agent], d.Answers[snapshot.SMP(agent, mad.AttrNodeInfo, 0)] = route, snapshot.NewAnswer(mad.Marshal(info))
	e.unread = append(e.unread, snapshot.Place{Device: d.index, Port: agent})
}
