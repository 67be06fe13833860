package operate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"weft/internal/api"
	"weft/internal/doctor"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/perf"
	"weft/internal/sa"
	"weft/internal/sm"
	"weft/internal/subnet"
)

// diagnosisLife bounds how long a diagnosis is given again, since groups and flaps change without a new view.
const diagnosisLife = 5 * time.Second

// clinic is what lasts from one examination to the next. Readers share one diagnosis, and wait for each other.
type clinic struct {
	mu sync.Mutex
	// earlier is from one to two doctor.Settled old, once weft has read for that long. next will replace it.
	earlier, next *doctor.Baseline
	firmware      map[ib.GUID]doctor.Firmware
	firmwareRead  time.Time
	// noCounters and noFirmware are why the last readings failed.
	noCounters, noFirmware string

	last   api.Diagnosis
	lastOf sources
	made   time.Time
}

// sources never change, so they are compared by address.
type sources struct {
	view     *sa.View
	status   *sm.Status
	counters *perf.Snapshot
}

// Examine implements api.Backend.
func (b *Backend) Examine(ctx context.Context) (api.Diagnosis, error) {
	if b.Manager.Seen() == nil {
		return b.Diagnosis()
	}
	c := &b.clinic
	c.mu.Lock()
	c.follow(b.Manager.LastCounters())
	c.mu.Unlock()

	var counters sync.WaitGroup
	var noCounters error
	counters.Go(func() { _, noCounters = b.Manager.ProbeCounters(ctx) })
	firmware, noFirmware := b.readFirmware(ctx)
	if counters.Wait(); ctx.Err() != nil {
		return api.Diagnosis{}, api.Errorf(api.Unavailable, "the devices have not all been read yet: %v", context.Cause(ctx))
	}

	c.mu.Lock()
	c.firmware, c.firmwareRead, c.noFirmware, c.noCounters, c.made = firmware, time.Now(), noFirmware, "no port is Active, or none answers", time.Time{}
	if noCounters != nil && !errors.Is(noCounters, perf.ErrUnread) {
		c.noCounters = noCounters.Error()
	}
	c.mu.Unlock()
	return b.Diagnosis()
}

// readFirmware also has one reason for what is not known.
func (b *Backend) readFirmware(ctx context.Context) (firmware map[ib.GUID]doctor.Firmware, unknown string) {
	devices, err := b.Manager.Firmware(ctx)
	if err != nil {
		unknown = err.Error()
	}
	firmware = map[ib.GUID]doctor.Firmware{}
	for _, d := range devices {
		if d.Firmware != nil {
			firmware[d.Node.Info.NodeGUID] = doctor.Firmware{PSID: d.Firmware.PSID, Version: d.Firmware.Version.String()}
		} else if unknown == "" && d.Unknown != nil {
			unknown = "no device has said what it runs; of " + b.names().Of(d.Node) + ": " + d.Unknown.Error()
		}
	}
	return firmware, unknown
}

// follow keeps the baselines.
func (c *clinic) follow(counters *perf.Snapshot) {
	switch {
	case counters.Len() == 0:
	case c.next == nil:
		c.next = doctor.NewBaseline(counters)
		c.earlier = c.next
	case counters.Ended.Sub(c.next.Read) >= doctor.Settled:
		c.earlier, c.next = c.next, doctor.NewBaseline(counters)
	}
}

// Diagnosis implements api.Backend.
func (b *Backend) Diagnosis() (api.Diagnosis, error) {
	c := &b.clinic
	c.mu.Lock()
	defer c.mu.Unlock()
	now := sources{b.Manager.Seen(), b.Manager.Status(), b.Manager.LastCounters()}
	if now == c.lastOf && time.Since(c.made) < diagnosisLife {
		return c.last, nil
	}
	s, err := b.inspect()
	// A lost link is a finding. Any other blindness must not pass for health.
	if err != nil && !slices.ContainsFunc(now.status.Alarms, func(alarm fault.Standing) bool { return alarm.Code == fault.LinkDown }) {
		return api.Diagnosis{}, err
	}
	c.follow(now.counters)
	const unasked = "nothing has been read yet; weft doctor does that"
	evidence := doctor.Evidence{
		Subnet: s, Alarms: slices.Concat(now.status.Alarms, b.currentPlanAlarms(), b.history.archive.standing()), HasHistory: b.Manager.Observing == nil || !b.Manager.Observing.Once,
		Counters: now.counters, Earlier: c.earlier, NoCounters: cmp.Or(c.noCounters, unasked), Firmware: c.firmware, NoFirmware: cmp.Or(c.noFirmware, unasked),
	}
	if s != nil {
		evidence.Gone, evidence.Flapping = b.history.troubles(s.View)
	}
	if s != nil && s.Observed == nil {
		for _, group := range b.Manager.SA().Groups() {
			evidence.Groups = append(evidence.Groups, group.Record)
		}
	}
	c.last, c.lastOf, c.made = doctor.Examine(evidence), now, time.Now()
	if now.counters.Len() > 0 {
		c.last.CountersRead = new(now.counters.Ended)
	}
	if len(c.firmware) > 0 {
		c.last.FirmwareRead = new(c.firmwareRead)
	}
	return c.last, nil
}

// troubles are the links that are down, and the ports that have lost theirs again and again.
func (h *history) troubles(v *sa.View) (gone []doctor.DownLink, flapping []ib.NodePort) {
	for _, link := range h.ledger.Down(&v.View) {
		gone = append(gone, doctor.DownLink{LinkDown: subnet.LinkDown{A: link.A, B: link.B}, Since: link.Since})
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.flaps.Expire(time.Now())
	for _, mark := range h.flaps.Unhealthy() {
		flapping = append(flapping, mark.NodePort)
	}
	return gone, flapping
}
