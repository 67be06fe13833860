package discover

import (
	"context"
	"errors"
	"fmt"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

var errTooFar = errors.New("beyond the reach of a directed route")

// explorer spreads out from the local port. Each answer leads to the next
// questions at once, in whatever order answers come.
type explorer struct {
	client   *smp.Client
	local    *device
	switches map[ib.GUID]*device
	// Links that are not Active wait in later while activeOnly is set. So if a
	// newcomer has the GUID of a switch in service, that switch is met first, and stays.
	activeOnly bool
	later      []*port
}

func newExplorer(client *smp.Client) *explorer {
	return &explorer{client: client, switches: map[ib.GUID]*device{}, activeOnly: true}
}

func (e *explorer) explore(ctx context.Context) error {
	e.identify("", func(info *mad.NodeInfo, err error) {
		if err != nil {
			e.local = &device{err: err}
			return
		}
		e.local = e.meet(info, "")
	})
	if err := e.client.Wait(ctx); err != nil {
		return err
	}
	e.activeOnly = false
	for _, p := range e.later {
		e.probe(p)
	}
	return e.client.Wait(ctx)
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
	route := from.device.route.Then(from.num)
	e.identify(route, func(info *mad.NodeInfo, err error) {
		if from.trouble = err; err != nil {
			return
		}
		d := e.known(info)
		if d == nil {
			d = e.meet(info, route)
			// The way by which a device is first met needs no confirming.
			d.port(info.LocalPort).sees = from
		}
		// A twin with more ports may name one that the known switch lacks. It stands for the twin all the same.
		if from.sees = d.port(info.LocalPort); from.sees == nil {
			from.sees = d.end()
		}
	})
}

// known is the device that info claims to be, if it is explored already.
func (e *explorer) known(info *mad.NodeInfo) *device {
	if info.Type == ib.Switch {
		return e.switches[info.NodeGUID]
	}
	if own := &e.local.node.Info; info.NodeGUID == own.NodeGUID && info.LocalPort == own.LocalPort && info.Type == own.Type {
		return e.local
	}
	return nil
}

// meet starts to read a new device.
func (e *explorer) meet(info *mad.NodeInfo, route mad.Route) *device {
	d := newDevice(info, route)
	ask(e.client, route, 0, &d.node.Description, func(err error) { d.nameless = err != nil && !smp.Refused(err) })
	if !d.isSwitch() {
		e.readEndPort(d, func() {
			if d == e.local {
				e.probe(d.end())
			}
		})
		return d
	}
	e.switches[info.NodeGUID] = d
	readSwitchInfo(e.client, route, &d.switchInfo, func(err error) {
		if err != nil {
			d.err = fmt.Errorf("SwitchInfo: %w", err)
			return
		}
		if d.switchInfo.MaxLID() == 0 {
			d.err = badDeviceError(fmt.Sprintf("switch %v has no linear forwarding table", info.NodeGUID))
			return
		}
		e.readEndPort(d, func() { e.readSwitchPorts(d) })
	})
	return d
}

// readEndPort reads the port that declares a device's capabilities. Whether it
// has extended speeds is not known before that, so it is asked for them first,
// and then plainly if it is too old to understand.
func (e *explorer) readEndPort(d *device, then func()) {
	p := d.end()
	done := func(err error) {
		if p.took(err) {
			then()
		}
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
			if p.took(err) {
				e.probe(p)
			}
		})
	}
}

// took finishes the reading of a port's PortInfo, and reports whether there is one.
func (p *port) took(err error) bool {
	switch {
	case err == nil:
		p.info = p.info.Believable(p.num)
	case p != p.device.end():
		// One bad port does not cost the switch.
		p.trouble = unreadablePortError{err}
	default:
		p.device.err = fmt.Errorf("PortInfo: %w", err)
	}
	return err == nil
}

type unreadablePortError struct{ error }
