package congestion

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/subnet"
)

// round is one pass over the devices that lack something.
type round struct {
	*Manager
	view  *subnet.View
	rules *Rules
	// waiting are the visits that have not begun.
	waiting []*visit
	// programmed counts the devices that got all that they lacked, and troubled lists those to report, by cause.
	programmed int
	troubled   map[string][]fabric.PortID
	// again says that a silent device is to be tried once more.
	again bool
}

func (r *round) plan() {
	maps.DeleteFunc(r.devices, func(guid ib.GUID, d *device) bool { return d.reported == "" && r.view.ByGUID(guid) == fabric.NoPort })
	settings := r.rules.settings()
	for _, end := range r.view.Ends {
		p := r.view.Port(end)
		if !r.view.InUse(end) {
			continue
		}
		d := r.deviceAt(p)
		lacking := d.lacks(settings[r.view.NodeOf(end).Info.Type])
		if d.givenUp || len(lacking) == 0 {
			continue
		}
		v := &visit{device: d, round: r, end: end, name: p.GUID.String(), lacking: lacking}
		var err error
		if v.to, err = r.view.AgentOf(end); err != nil {
			v.note(err.Error())
			v.conclude()
			// Partitions also change without a reload, and looking again costs no request.
			d.givenUp = false
			continue
		}
		r.waiting = append(r.waiting, v)
	}
}

// deviceAt forgets what a device said before it may have been reset, or been another manager's.
func (r *round) deviceAt(p *fabric.Port) *device {
	d := r.devices[p.GUID]
	if d == nil {
		d = &device{confirmed: map[slot]string{}}
		r.devices[p.GUID] = d
	}
	if d.generation != p.Generation {
		*d = device{generation: p.Generation, confirmed: map[slot]string{}, reported: d.reported}
	}
	return d
}

func (r *round) run(ctx context.Context) error {
	for range min(max(r.rules.InFlight, 1), MaxInFlight) {
		r.nextVisit()
	}
	defer r.Requester.ForgetSlowAgents()
	return r.Requester.Wait(ctx)
}

// nextVisit uses the room that a visit has left.
func (r *round) nextVisit() {
	if len(r.waiting) > 0 && !r.deposed() {
		v := r.waiting[0]
		r.waiting = r.waiting[1:]
		v.start()
	}
}

func (r *round) deposed() bool { return r.View() == nil }

// report gives one warning for each cause, however many devices share it.
func (r *round) report() {
	if r.programmed > 0 {
		r.Log.Info("set up congestion control", "ports", r.programmed)
	}
	for _, cause := range slices.Sorted(maps.Keys(r.troubled)) {
		ends := r.troubled[cause]
		where := r.view.PortName(slices.Min(ends))
		if len(ends) > 1 {
			where += fmt.Sprintf(" and %d more", len(ends)-1)
		}
		r.Warn(fault.Fault{Code: fault.CongestionNotSet, Text: fmt.Sprintf("cannot set up congestion control on %s: %s", where, cause)})
	}
}
