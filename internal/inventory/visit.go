package inventory

import (
	"errors"
	"slices"
	"time"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/subnet"
	"weft/internal/transport"
)

// patience is how many requests in a row for one register a device may leave unanswered.
const patience = 2

// visit reads one node. It has one request out at a time, so that an SMP never finds more than one of ours ahead of it.
type visit struct {
	Device
	requester *transport.Requester
	name      string
	to        transport.Address
	done      func()

	pddr, ppcnt register
}

// register is what a visit has learnt about asking for one.
type register struct {
	silences int
	// givenUp is why the remaining ports are not asked.
	givenUp error
}

// blank is a node before it is asked.
func blank(view *subnet.View, id fabric.NodeID, cables bool) Device {
	node := view.Node(id)
	d := Device{Node: node, Model: modelOf(&node.Info)}
	for portID, p := range view.PortsOf(id) {
		if !cables || p.Num == 0 || p.Peer == fabric.NoPort && !p.IsEnd && !view.OnSwitch(portID) {
			continue
		}
		end := End{Port: p.Num, lanes: 4}
		if p.Peer != fabric.NoPort {
			peer := view.Port(p.Peer)
			end.Peer, end.PeerPort, end.Speed = view.NodeOf(p.Peer), peer.Num, view.Speed(portID)
			if discover.IsAggregationNode(&end.Peer.Info) {
				continue
			}
			_, best, _ := view.Throttled(portID)
			active := p.Info.WidthActive.Lanes()
			end.lanes = min(max(best.Width.Lanes(), active, 1), len(mad.ModuleInfo{}.RxPower))
			end.isNarrow = active < end.lanes
		}
		d.Ends = append(d.Ends, end)
	}
	return d
}

// giveUp makes the cables unknown.
func (d *Device) giveUp(why error) {
	for i := range d.Ends {
		if d.Ends[i].ModuleUnknown = why; d.Ends[i].Peer != nil {
			d.Ends[i].BERUnknown = why
		}
	}
	d.dropEmptyPorts()
}

func (d *Device) dropEmptyPorts() {
	d.Ends = slices.DeleteFunc(d.Ends, func(e End) bool { return e.Peer == nil && (e.Module == nil || e.Module.Part == "") })
}

// agentOf is the way to a node, by the first of its ports that has one.
func agentOf(view *subnet.View, id fabric.NodeID) (to transport.Address, err error) {
	if !discover.HasVendorClass(&view.Node(id).Info) {
		return to, ErrOtherVendor
	}
	err = ErrNotActive
	for end, p := range view.PortsOf(id) {
		if err != nil && view.IsReadyEnd(end) && p.Info.State == ib.StateActive {
			to, err = view.AgentOf(end)
		}
	}
	return to, err
}

func (v *visit) ask(payload mad.Attribute, done func(error)) {
	v.requester.Submit(&request{visit: v, payload: payload, done: done})
}

func (v *visit) start() {
	info := new(mad.GeneralInfo)
	v.ask(info, func(err error) {
		if v.Read = time.Now(); err == nil {
			v.Firmware, err = firmwareOf(info)
		}
		if v.Unknown = err; err == nil && info.CapMask&mad.GeneralAccessRegister == 0 {
			err = ErrNoRegisters
		}
		if err != nil {
			v.giveUp(err)
			v.done()
			return
		}
		v.readEnd(0)
	})
}

func (v *visit) readEnd(i int) {
	if i == len(v.Ends) {
		v.dropEmptyPorts()
		v.done()
		return
	}
	end := &v.Ends[i]
	index := mad.PortIndex{Port: end.Port, Numbering: mad.IBNumbering}
	// An adapter's local numbers are its own, and are what mlxlink uses.
	if v.Node.Info.Type != ib.Switch {
		index.Numbering = mad.LocalNumbering
	}
	module := &mad.ModuleInfo{PortIndex: index, Page: mad.ModulePage, Microwatts: true}
	statistics := &mad.PhyStatistics{PortIndex: index, Group: mad.PhysicalStatistics}
	v.readRegister(&v.pddr, module, func(err error) {
		if err == nil && (module.Port != index.Port || module.Numbering != index.Numbering || module.Page != mad.ModulePage) {
			err = implausible("it is about another port or page")
		}
		if end.ModuleUnknown = err; err == nil {
			end.Module, end.ModuleUnknown = moduleOf(module, end)
		}
		if end.Peer == nil {
			v.readEnd(i + 1)
			return
		}
		v.readRegister(&v.ppcnt, statistics, func(err error) {
			if err == nil && (statistics.Port != index.Port || statistics.Numbering != index.Numbering || statistics.Group != mad.PhysicalStatistics) {
				err = implausible("it is about another port or group")
			}
			if end.BERUnknown = err; err == nil {
				end.BER, end.BERUnknown = berOf(statistics)
			}
			v.readEnd(i + 1)
		})
	})
}

// readRegister stops asking for a register that the device lacks, or keeps silent about.
func (v *visit) readRegister(r *register, payload mad.Register, done func(error)) {
	if r.givenUp != nil {
		done(r.givenUp)
		return
	}
	v.ask(payload, func(err error) {
		if r.silences++; !errors.Is(err, errSilent) && !errors.Is(err, errBusy) {
			r.silences = 0
		}
		if r.silences == patience || errors.Is(err, mad.StatusUnknownRegister) || errors.Is(err, mad.StatusUnsupportedAttribute) {
			r.givenUp = err
		}
		done(err)
	})
}
