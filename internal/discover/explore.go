package discover

import (
	"context"
	"errors"
	"fmt"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

var errTooFar = errors.New("beyond the reach of a directed route")

// explorer spreads out from the local port. Each answer leads to the next
// questions at once, in whatever order answers come.
type explorer struct {
	Options
	client   *smp.Client
	local    *device
	all      []*device
	switches map[ib.GUID]*device
	// Links that are not Active wait in later while activeOnly is set. So if a
	// newcomer has the GUID of a switch in service, that switch is met first, and stays.
	activeOnly bool
	later      []*port
	// base is nil, or the fabric of a partial sweep. Its switches are not in all, and met has their ports that a probe has come to.
	base *fabric.Fabric
	met  []*port
}

func (e *explorer) explore(ctx context.Context) error {
	e.switches, e.activeOnly = map[ib.GUID]*device{}, true
	e.identify("", func(info *mad.NodeInfo, err error) {
		if err != nil {
			e.local = &device{err: err}
			return
		}
		e.local = e.add(info, "")
		e.read(e.local)
	})
	if err := e.client.Wait(ctx); err != nil {
		return err
	}
	e.activeOnly = false
	for _, p := range e.later {
		e.probe(p)
	}
	for {
		if err := e.client.Wait(ctx); err != nil || !e.readByOtherWays() {
			return err
		}
	}
}

func (e *explorer) identify(route mad.Route, done func(*mad.NodeInfo, error)) {
	info := new(mad.NodeInfo)
	ask(e.client, route, 0, info, func(err error) {
		if err == nil {
			err = checkNodeInfo(info, route)
		}
		done(info, err)
	})
}

// probe asks what lies behind a port.
func (e *explorer) probe(from *port) {
	switch {
	case from.num == 0 || !from.info.IsUp() || from.sees != nil:
		return
	case e.activeOnly && from.info.State != ib.StateActive:
		e.later = append(e.later, from)
		return
	case from.device.route.Hops() == mad.MaxHops:
		from.trouble = errTooFar
		return
	}
	e.identify(from.device.route.Then(from.num), func(info *mad.NodeInfo, err error) {
		if err != nil {
			if info, from.cached = peerIn(e.Previous, from); !from.cached {
				from.trouble = err
				return
			}
		}
		e.arrive(from, info)
	})
}

// arrive records the node that was found behind a port.
func (e *explorer) arrive(from *port, info *mad.NodeInfo) {
	if e.Identities.staysOut(from, info) {
		from.trouble = copyError{newDevice(info, "")}
		return
	}
	if d := e.known(info); d != nil {
		// A twin with more ports may name one that the known switch lacks. It stands for the twin all the same.
		if from.sees = d.port(info.LocalPort); from.sees == nil {
			from.sees = d.end()
		} else if !from.cached && from.sees.sees == nil {
			d.noteOtherWay(from)
		}
		if d.placed {
			e.met = append(e.met, from.sees)
		}
		return
	}
	d := e.add(info, from.device.route.Then(from.num))
	// The way by which a device is first met needs no confirming.
	from.sees, d.port(info.LocalPort).sees = d.port(info.LocalPort), from
	if from.cached {
		e.useCached(d)
	} else {
		e.read(d)
	}
}

// known is the device that info claims to be, if it is explored already.
func (e *explorer) known(info *mad.NodeInfo) *device {
	if info.Type == ib.Switch {
		if e.switches[info.NodeGUID] == nil && e.base != nil {
			return e.fromBase(info.NodeGUID)
		}
		return e.switches[info.NodeGUID]
	}
	if own := &e.local.node.Info; info.NodeGUID == own.NodeGUID && info.LocalPort == own.LocalPort && info.Type == own.Type {
		return e.local
	}
	return nil
}

func (e *explorer) add(info *mad.NodeInfo, route mad.Route) *device {
	d := newDevice(info, route)
	d.node.MappedName = e.Names[info.NodeGUID]
	e.all = append(e.all, d)
	if d.isSwitch() {
		e.switches[info.NodeGUID] = d
	}
	return d
}

// read asks a new device about itself, and explores onward from it.
func (e *explorer) read(d *device) {
	ask(e.client, d.route, 0, &d.node.Description, func(err error) {
		if err != nil && e.before(d.end()) != fabric.NoPort {
			d.node.Description = e.Previous.NodeOf(e.before(d.end())).Description
		}
	})
	if !d.isSwitch() {
		// Only the manager's own port has no known peer yet.
		e.readEndPort(d, func() { e.probe(d.end()) })
		return
	}
	readSwitchInfo(e.client, d.route, &d.node.Info, &d.switchInfo, &e.Options, func(err error) {
		switch {
		case err != nil:
			e.fail(d, fmt.Errorf("SwitchInfo: %w", err))
		case d.switchInfo.MaxLID() == 0:
			d.err = badDeviceError(fmt.Sprintf("switch %v has no linear forwarding table", d.node.Info.NodeGUID))
		default:
			e.readEndPort(d, func() { e.readSwitchPorts(d) })
		}
	})
}

func (e *explorer) fail(d *device, err error) {
	if e.mayUseCached(d, err) {
		e.useCached(d)
	} else {
		d.err = err
	}
}

// readEndPort reads the port that declares a device's capabilities. Whether it
// has extended speeds is not known before that, so it is asked for them first,
// and then plainly if it is too old to understand.
func (e *explorer) readEndPort(d *device, then func()) {
	p := d.end()
	done := func(err error) {
		if err != nil {
			e.fail(d, fmt.Errorf("PortInfo: %w", err))
			return
		}
		p.info = p.info.Meaningful(p.num)
		then()
	}
	ask(e.client, d.route, mad.PortInfoModifier(p.num, mad.CapExtendedSpeeds), &p.info, func(err error) {
		if smp.Refused(err) {
			ask(e.client, d.route, mad.PortInfoModifier(p.num, 0), &p.info, done)
			return
		}
		done(err)
	})
}

func (e *explorer) readSwitchPorts(d *device) {
	for i := 1; i < len(d.ports); i++ {
		p := &d.ports[i]
		ask(e.client, d.route, mad.PortInfoModifier(p.num, d.end().info.CapMask), &p.info, func(err error) {
			switch {
			case err == nil:
				p.info = p.info.Meaningful(p.num)
			case e.mayUseCached(d, err):
				p.info, d.cached = e.Previous.Port(e.before(p)).Info, true
			default:
				// One bad port does not cost the switch.
				p.trouble = unreadablePortError{err}
			}
			e.probe(p)
		})
	}
}

func (e *explorer) excludeLeftOut() {
	for guid, why := range e.LeftOut {
		if d := e.switches[guid]; d != nil && d != e.local && d.switchInfo.TopLID() != 0 && !d.inService() {
			d.err = badDeviceError(why)
		}
	}
}

// excludeSmallSwitches leaves out each new switch whose table has no room for
// the LIDs in use, since fitting it in would renumber running hosts.
func (e *explorer) excludeSmallSwitches() {
	var top ib.LID
	for _, d := range e.all {
		if r := (ib.LIDRange{Base: d.end().info.LID, LMC: d.end().info.LMC}); d.inService() && r.IsValid() {
			top = max(top, r.Last())
		}
	}
	for _, d := range e.switches {
		if room := d.switchInfo.MaxLID(); d.err == nil && d != e.local && room < top && !d.inService() {
			d.err = badDeviceError(fmt.Sprintf("switch %v forwards LIDs up to %d only, and higher ones are in use; -r would renumber all ports to fit",
				d.node.Info.NodeGUID, room))
		}
	}
}
