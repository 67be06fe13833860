package transport

import (
	"time"
)

// Next is the try to send now, if there is one.
func (w *Window) Next(now time.Time) (Try, bool) {
	if w.onWire >= w.limits.InFlight || !w.backoff.whole.hasRoom(now) {
		return Try{}, false
	}
	mayProbe := w.backoff.probes.hasRoom(now)
	if f := w.nextRepeat(mayProbe); f != nil {
		return w.start(f, now), true
	}
	for d := w.nextDevice(mayProbe); d != nil; d = w.nextDevice(mayProbe) {
		if !w.canTake(d) {
			continue
		}
		probe, ok := d.waiting.first().(Probe)
		isProbe := ok && probe.IsProbe()
		if isProbe && !mayProbe && !w.slowAgents.skips(d.name) {
			w.probers.push(d)
			continue
		}
		r := d.waiting.pop()
		if w.slowAgents.skips(d.name) {
			w.slowAgents.skipped++
			w.offerTurn(d)
			r.Finish(ErrSkipped)
			continue
		}
		if w.isCutOff(d) {
			w.offerTurn(d)
			r.Finish(ErrLinkDown)
			continue
		}
		if d.failures >= giveUpAfter {
			w.offerTurn(d)
			r.Finish(ErrNoAnswer)
			continue
		}
		w.serial = (w.serial + 1) % (1 << serialBits)
		f := &flight{request: r, device: d, serial: w.serial, began: now, isProbe: isProbe}
		w.flights[f.serial] = f
		d.inFlight++
		w.offerTurn(d)
		return w.start(f, now), true
	}
	return Try{}, false
}

func (w *Window) nextRepeat(mayProbe bool) *flight {
	for w.repeats < w.limits.InFlight-w.limits.InFlight/reservedPart {
		from := &w.again
		if mayProbe && w.probesAgain.len() > 0 {
			from = &w.probesAgain
		}
		if from.len() == 0 {
			break
		}
		switch f := from.pop(); {
		case f.finished:
		case f.device.onWire >= w.backoff.depthOf(f.device):
			f.device.again = append(f.device.again, f)
		case f.isProbe && !mayProbe:
			w.probesAgain.push(f)
		default:
			return f
		}
	}
	return nil
}

func (w *Window) nextDevice(mayProbe bool) *device {
	switch {
	case w.streaks.len() > 0:
		return w.streaks.pop()
	case mayProbe && w.probers.len() > 0:
		return w.probers.pop()
	case w.turn.len() == 0:
		return nil
	}
	d := w.turn.pop()
	d.hasTurn, d.streak = false, 0
	return d
}

func (w *Window) canTake(d *device) bool {
	return d.waiting.len() > 0 && d.inFlight < w.backoff.depthOf(d)
}

func (w *Window) offerTurn(d *device) {
	if !d.hasTurn && w.canTake(d) {
		d.hasTurn = true
		w.turn.push(d)
	}
}
