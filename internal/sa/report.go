package sa

import (
	"context"
	"fmt"
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
	"weft/internal/transport"
)

const (
	// maxSuspectReports is the share of the window for subscribers that have failed to answer.
	maxSuspectReports = transport.MaxInFlight / 4
	// maxReportsPerPort keeps one port's queue pairs from filling the window.
	maxReportsPerPort = 4
	// reportPause is how long those wait, together, for another turn.
	reportPause = 2 * time.Second
)

// reporter sends each subscriber its notices in order, one at a time, until
// they are acknowledged. Subscribers take turns. One goroutine owns it.
type reporter struct {
	state *state
	// busy has the endpoints that are in one of the lists, or have a report on its way.
	busy map[registry.Endpoint]bool
	// thisRound and nextRound have answered so far. suspects and resting have not.
	thisRound, nextRound, suspects, resting []registry.Endpoint
	restUntil                               time.Time
	inFlight, suspectsInFlight              int
	inFlightTo                              map[ib.GUID]int
	// posted is the number of events when all subscribers were last given a turn.
	posted uint64
}

func newReporter(s *state) *reporter {
	return &reporter{state: s, busy: map[registry.Endpoint]bool{}, inFlightTo: map[ib.GUID]int{}}
}

func (r *reporter) run(ctx context.Context) { r.state.reports.Run(ctx, r.state.posted, r.feed) }

func (r *reporter) feed() {
	if len(r.resting) > 0 && !time.Now().Before(r.restUntil) {
		r.suspects, r.resting = append(r.suspects, r.resting...), nil
	}
	for len(r.suspects) > 0 && r.suspectsInFlight < maxSuspectReports {
		r.send(r.suspects[0], true)
		r.suspects = r.suspects[1:]
	}
	for r.inFlight < transport.MaxInFlight-maxSuspectReports && (len(r.thisRound) > 0 || r.startRound()) {
		r.send(r.thisRound[0], false)
		r.thisRound = r.thisRound[1:]
	}
}

// startRound lines up those who may be owed a notice, and reports whether there are any.
func (r *reporter) startRound() bool {
	r.thisRound, r.nextRound = r.nextRound, nil
	r.state.mu.RLock()
	defer r.state.mu.RUnlock()
	if posted := r.state.subscriptions.Posted(); posted != r.posted {
		r.posted = posted
		for s := range r.state.subscriptions.All() {
			if !r.busy[s.Endpoint] {
				r.busy[s.Endpoint] = true
				r.thisRound = append(r.thisRound, s.Endpoint)
			}
		}
	}
	return len(r.thisRound) > 0
}

func (r *reporter) send(to registry.Endpoint, suspect bool) {
	var owed *registry.Report
	r.state.change(func() { owed = r.state.nextReport(to) })
	if owed == nil {
		delete(r.busy, to)
		return
	}
	if r.inFlightTo[to.Port] == maxReportsPerPort {
		r.rest(to)
		return
	}
	r.inFlightTo[to.Port]++
	request := &report{Report: owed, reporter: r, counted: &r.inFlight}
	if suspect {
		request.counted = &r.suspectsInFlight
	}
	*request.counted++
	r.state.reports.Submit(request)
}

// nextReport is what an endpoint is owed, or nil. One that cannot be reached is owed nothing.
func (s *state) nextReport(to registry.Endpoint) *registry.Report {
	if s.current == nil || s.current.EndpointByGUID(to.Port) == fabric.NoEndpoint {
		s.subscriptions.Spare(to)
		return nil
	}
	owed, overtaken := s.subscriptions.Next(to, s.ports[to.Port].keys)
	if overtaken {
		s.warn(fault.SALimit, "reports "+to.Port.String(),
			"port %v has fallen %d notices behind in acknowledging reports, and misses the oldest%s", to.Port, registry.MaxNotices, s.whereIs(to.Port))
	}
	if owed != nil && owed.Address.PKeyIndex == registry.UnknownPKeyIndex {
		s.subscriptions.Spare(to)
		return nil
	}
	return owed
}

// rest puts off an endpoint that did not answer.
func (r *reporter) rest(to registry.Endpoint) {
	if r.resting = append(r.resting, to); len(r.resting) == 1 {
		r.restUntil = time.Now().Add(reportPause)
		time.AfterFunc(reportPause, func() { signal(r.state.posted) })
	}
}

// report is one Report on its way. It implements transport.Request.
type report struct {
	*registry.Report
	reporter *reporter
	counted  *int
}

func (p *report) Device() string { return fmt.Sprint(p.To) }

func (p *report) Encode(buf []byte, tid uint32) transport.Address {
	clear(buf)
	mad.Encode(&mad.SAHeader{Header: mad.Header{
		BaseVersion: mad.BaseVersion, Class: mad.ClassSA, ClassVersion: mad.SAVersion,
		Method: mad.MethodReport, Attr: mad.AttrNotice, TID: mad.TID(tid),
	}}, buf)
	mad.Encode(&p.Notice, buf[mad.SAHeaderSize:])
	return p.Address
}

// Accept takes a response with any status: the subscriber has had the notice.
func (p *report) Accept(response []byte) bool {
	var header mad.Header
	return mad.Decode(&header, response) == nil && header.Class == mad.ClassSA && header.Method == mad.MethodReport.Response()
}

func (p *report) Finish(err error) {
	r := p.reporter
	*p.counted--
	if r.inFlightTo[p.To.Port]--; r.inFlightTo[p.To.Port] == 0 {
		delete(r.inFlightTo, p.To.Port)
	}
	if err != nil {
		r.rest(p.To)
	} else {
		r.state.change(func() { r.state.subscriptions.Acknowledge(p.Report) })
		r.nextRound = append(r.nextRound, p.To)
	}
	signal(r.state.posted)
}
