package apply

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/smp"
)

const fdr10Field = "FDR10"

// FDR10 enables or disables it on the ports that have said that they support it. It holds from a link's next training.
func (r *Round) FDR10(ctx context.Context, policy plan.FDR10Policy) error {
	want := policy == plan.EnableFDR10
	for id, p := range r.ports() {
		if p.FDR10.Supported && p.FDR10.Enabled != want && p.Info.IsUp() && !r.hasDeclined(id, fdr10Field, bit(want)) {
			r.setFDR10(id, want)
		}
	}
	return r.client.Wait(ctx)
}

// setFDR10 reads first, as the attribute has other fields that must go back as they are.
func (r *Round) setFDR10(id fabric.PortID, want bool) {
	p, info := r.fabric.Port(id), new(mad.ExtPortInfo)
	judge := func(err error) {
		switch {
		case err == nil && info.FDR10Enabled == want:
			p.FDR10.Enabled = want
		case err == nil || smp.Refused(err):
			r.decline(id, fdr10Field, bit(want))
		default:
			p.FDR10.Known = false
			r.faults.Add(fault.SetFailed, "cannot set FDR10 on %s: %v", r.fabric.PortName(id), err)
		}
	}
	r.client.Get(r.fabric.Route(id), uint32(p.Num), info, func(err error) {
		if err != nil {
			judge(err)
			return
		}
		info.CommandFDR10(want)
		r.client.Set(r.fabric.Route(id), uint32(p.Num), info, judge)
	})
}
