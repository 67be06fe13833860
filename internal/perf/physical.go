package perf

import (
	"errors"
	"math/bits"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

var (
	extendedSpeeds = &mad.CounterSets[2]
	// physical is PortExtendedSpeedsCounters with the lanes added up, which no device sends.
	physical = attribute{
		&mad.CounterSet{Counters: []mad.Counter{
			{Name: "SyncHeaderErrorCounter", Bits: 64}, {Name: "UnknownBlockCounter", Bits: 64}, {Name: "ErrorDetectionCounter", Bits: 64},
			{Name: "FECCorrectableBlockCtr", Bits: 64}, {Name: "FECUncorrectableBlockCtr", Bits: 64}, {Name: "FECCorrectedSymbolCtr", Bits: 64},
		}},
		[]Counter{SyncHeaderErrors, UnknownBlocks, DetectedErrors, CorrectedBlocks, UncorrectedBlocks, CorrectedSymbols},
	}
)

// fields is a run of PortExtendedSpeedsCounters' counters.
type fields struct{ first, count int }

// The fields that feed each of physical's counters, in the attribute's two forms.
var (
	perLaneForm = [...]fields{
		{0, 1}, {1, 1}, {mad.FirstErrorDetection, mad.SpeedsLanes}, {mad.FirstCorrectableLane, mad.SpeedsLanes}, {mad.FirstUncorrectableLane, mad.SpeedsLanes}, {},
	}
	rsFECForm = [...]fields{{0, 1}, {1, 1}, {}, {mad.FirstRSFECTotal, 1}, {mad.FirstRSFECTotal + 1, 1}, {mad.FirstRSFECTotal + 2, 1}}
)

// readPhysical never clears, as which bit selects which of these counters is not published. A port is read without them if need be.
func (v *visit) readPhysical(port fabric.PortID, a *account, done func(error)) {
	view := v.round.view
	if !v.asked || v.noPhysical || v.round.order.asked || view.Port(port).Peer == fabric.NoPort || view.Speed(port) < ib.FDR || !v.round.mayAskPhysical(v.end) {
		done(nil)
		return
	}
	values := &mad.CounterValues{Set: extendedSpeeds, Port: a.Port.Port}
	redirect := a.redirect
	v.ask(mad.MethodGet, values, &redirect, func(err error) {
		if errors.Is(err, transport.ErrNoAnswer) {
			v.round.physicalSilences++
		} else {
			v.round.knowsPhysical = true
		}
		switch {
		case err == nil:
			v.round.stats.Saturations += uint64(a.takePhysical(values, formOf(v.caps, view.Speed(port), values)))
		case a.Kept>>FirstPhysical != 0 && !isRefusal(err):
			// It has answered this before.
			done(err)
			return
		case errors.Is(err, mad.StatusUnsupportedAttribute) || errors.Is(err, transport.ErrNoAnswer):
			v.noPhysical = true
		}
		done(nil)
	})
}

// maxSilences is how many agents may drop the attribute in one reading, while none has ever answered it.
const maxSilences = 16

// mayAskPhysical spares the timeouts of a fabric that does not know the attribute.
// It also spares its managers: ibsim hands them what it does not know, and that ends OpenSM.
func (r *round) mayAskPhysical(end fabric.PortID) bool {
	return r.knowsPhysical || r.physicalSilences < maxSilences && !r.view.HasOtherManager(end)
}

// formOf goes by the answer, where perfquery sends an SMP that needs the M_Key. From HDR on a link
// always has RS-FEC. Below, the port's totals are reserved without it, and while they are zero both forms agree.
func formOf(caps capabilities, speed ib.Speed, values *mad.CounterValues) *[len(rsFECForm)]fields {
	if caps&capRSFEC != 0 && (speed >= ib.HDR || [3]uint64(values.Values[mad.FirstRSFECTotal:]) != [3]uint64{}) {
		return &rsFECForm
	}
	return &perLaneForm
}

// takePhysical returns how many counters have stopped since the last reading.
func (a *account) takePhysical(values *mad.CounterValues, form *[len(rsFECForm)]fields) (stopped int) {
	var sums mad.CounterValues
	var use, full Set
	for i, from := range form {
		for at := from.first; at < from.first+from.count; at++ {
			sums.Values[i] += values.Values[at]
			if use |= 1 << physical.feeds[i]; values.Values[at] == extendedSpeeds.Counters[at].Max() {
				full |= 1 << physical.feeds[i]
			}
		}
	}
	stopped = bits.OnesCount32(uint32(full &^ a.Full))
	a.take(&physical, use, &sums)
	a.Full |= full
	return stopped
}
