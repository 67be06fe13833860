package discover

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

// Planes remembers from one discovery to the next which XDR devices have planes. Its zero value is ready.
type Planes struct {
	// Refusal is why the last discovery found that this manager must not become master, or empty.
	Refusal string
	// InService says that it met a device with planes which another manager has brought up.
	InService bool

	// answers are by node GUID.
	answers map[ib.GUID]*planesAnswer
}

type planesAnswer struct {
	several bool
	err     error
}

// surveyPlanes decides what becomes of devices with planes. A manager that is master leaves them out, and so
// does any on a subnet that works without them, as a restart must not cost that its manager. Any other refuses.
func (e *explorer) surveyPlanes(ctx context.Context) (faults fault.List, err error) {
	p := cmp.Or(e.Planes, new(Planes))
	asked, err := e.askPlanes(ctx, p)
	if err != nil {
		return nil, err
	}
	var planar []*device
	for _, d := range asked {
		switch answer := p.answers[d.node.Info.NodeGUID]; {
		case answer.several:
			planar = append(planar, d)
		case IsSilence(answer.err) && !d.inService():
			d.err = fmt.Errorf("whether it has planes: %w", answer.err)
		case answer.err != nil && !IsSilence(answer.err):
			faults.Add(fault.BadDevice, "%s does not say whether it has planes, and is taken to have one", d.node.Name())
		}
	}
	p.Refusal, p.InService = "", slices.ContainsFunc(planar, (*device).inService)
	if len(planar) == 0 {
		return slices.Compact(faults), nil
	}
	isOwn := func(d *device) bool { return d == e.local || d.route.Hops() == 1 && !e.local.isSwitch() }
	if slices.Contains(planar, e.local) ||
		e.Unsure && (p.InService || slices.ContainsFunc(planar, isOwn) || !slices.ContainsFunc(e.all, (*device).inService)) {
		p.Refusal = refusal(planar, e.local)
		return nil, nil
	}
	for _, d := range planar {
		d.err = badDeviceError(fmt.Sprintf("%s has several planes, which weft cannot route", d.node.Name()))
	}
	return slices.Compact(faults), nil
}

func refusal(planar []*device, local *device) string {
	which := planar[0].node.Name()
	if slices.Contains(planar, local) {
		which = "the manager's own device, " + local.node.Name() + ","
	}
	return fmt.Sprintf("this fabric has planes: %s has several. weft cannot route them, so it does not become master; use NVIDIA's manager", which)
}

// askPlanes returns the devices that may have planes, in order of GUID. p then has an answer for each, and for no other.
func (e *explorer) askPlanes(ctx context.Context, p *Planes) (asked []*device, err error) {
	earlier := p.answers
	p.answers = map[ib.GUID]*planesAnswer{}
	for _, d := range e.all {
		info := &d.node.Info
		if d.err != nil || !isXDRGeneration(info) && (info.VendorID != mellanox || !d.end().info.HasCap2(mad.Cap2XDR)) {
			continue
		}
		if asked = append(asked, d); p.answers[info.NodeGUID] != nil {
			continue
		}
		answer := earlier[info.NodeGUID]
		if answer == nil || IsSilence(answer.err) || d.mayHaveRebooted() {
			answer = new(planesAnswer)
			askWhetherPlanar(e.client, d, answer)
		}
		p.answers[info.NodeGUID] = answer
	}
	slices.SortStableFunc(asked, func(a, b *device) int { return cmp.Compare(a.node.Info.NodeGUID, b.node.Info.NodeGUID) })
	if err = e.client.Wait(ctx); err != nil {
		p.answers = earlier
	}
	return asked, err
}

// mayHaveRebooted is true of a device out of service, behind a switch that has flagged a change of link.
func (d *device) mayHaveRebooted() bool {
	entry := d.port(d.node.Info.LocalPort)
	return !d.inService() && (entry.sees == nil || entry.sees.device.switchInfo.PortStateChange)
}

func askWhetherPlanar(client *smp.Client, d *device, answer *planesAnswer) {
	caps, info := new(mad.VendorCaps), new(mad.ExtNodeInfo)
	askCaps(client, d.route, caps, func(err error) {
		if answer.err = err; err != nil || !caps.Has(mad.VendorExtNodeInfo) {
			return
		}
		askVendor(client, d.route, 0, info, func(err error) {
			// An adapter's MaxPlanes is what its chip could do. Its kind says what it does.
			answer.several, answer.err = info.Kind == mad.MultiPlaneAdapter || d.isSwitch() && info.MaxPlanes > 1, err
			if err == nil && !answer.several && d.isSwitch() && caps.Has(mad.VendorExtPortInfo) {
				askForRing(client, d, answer)
			}
		})
	})
}

// askForRing finds out a chip that is one plane of a switch, by a link to the other chips.
func askForRing(client *smp.Client, d *device, answer *planesAnswer) {
	var up []ib.PortNum
	for i := 1; i < len(d.ports); i++ {
		if d.ports[i].info.IsUp() {
			up = append(up, d.ports[i].num)
		}
	}
	smp.Stream(up, func(num ib.PortNum, next func()) {
		info := new(mad.ExtPortInfo)
		askVendor(client, d.route, uint32(num), info, func(err error) {
			if answer.several = answer.several || info.FNM; err != nil {
				answer.err = err
			} else if !answer.several {
				next()
			}
		})
	})
}
