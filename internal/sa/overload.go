package sa

import (
	"context"
	"fmt"
	"math"
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/mad"
	"weft/internal/transport"
)

var (
	// lookupLimits leave room for one host to ask for a path to every other at once, and for every host to ask several things.
	lookupLimits = backlogLimits{perRequester: 65536, total: 262144}
	searchLimits = backlogLimits{perRequester: 1024, total: 131072}
)

const (
	// maxRequestSize holds the longest MultiPathRecord, which has 510 GIDs. What lies beyond has no meaning.
	maxRequestSize = 33 * mad.Size
	// maxViewWait is how long a request waits for a new master's first view. Its sender has given up by then.
	maxViewWait = 10 * time.Second
)

// isLookup reports whether a request is likely to cost little, whatever the size of the subnet.
func isLookup(h *mad.SAHeader) bool {
	switch {
	case h.Method == mad.MethodSet || h.Method == mad.MethodDelete || h.Attr == mad.AttrClassPortInfo:
		return true
	case h.Attr == mad.AttrPathRecord:
		return namesBothEnds(h.Mask)
	case h.Attr == mad.AttrNodeRecord:
		return h.Mask&(mad.NodeRecordLID|mad.NodeRecordPortGUID) != 0
	default:
		// The first component of a record is the LID, MGID or ID that it is kept by.
		return h.Method == mad.MethodGet && h.Mask.Has(1)
	}
}

func namesBothEnds(mask mad.ComponentMask) bool {
	return mask&(mad.PathSGID|mad.PathSLID) != 0 && mask&(mad.PathDGID|mad.PathDLID) != 0
}

// turnOf gives a port one turn, however many LIDs it has, and each vport another. Requests with a false GID cost their host nothing.
func (v *View) turnOf(from *transport.Address) turn {
	if v == nil {
		return turn{lid: from.LID}
	}
	switch e, _, err := v.sender(from); {
	case e == fabric.NoEndpoint:
		return turn{}
	case err != nil:
		return turn{v.LIDsOf(e).Base, math.MaxUint16}
	default:
		return turn{v.LIDsOf(e).Base, e.Index}
	}
}

// enqueue leaves a request to be answered, or else drops it. Linux repeats a
// request that gets no answer, but fails the connection on any status, even "busy".
func (s *Server) enqueue(queue *backlog, p transport.Packet) {
	if !queue.push(s.view.Load().turnOf(&p.Peer), p) {
		s.dropForLoad(p, false)
	}
}

// shedRequest is one that was dropped for want of room, or as it was over sa_rate_threshold.
type shedRequest struct {
	from     transport.Address
	overRate bool
}

func (s *Server) dropForLoad(p transport.Packet, overRate bool) {
	s.tally.countBusy(p.MAD)
	select {
	case s.shed <- shedRequest{p.Peer, overRate}:
	default:
	}
}

// awaitView reports whether there is a view to answer r from, while its sender may still be waiting.
func (s *Server) awaitView(ctx context.Context, queue *backlog, r *request) bool {
	for s.view.Load() == nil {
		select {
		case <-queue.wake:
		case <-time.After(maxViewWait - time.Since(r.queued)):
			return false
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// dropStale reports whether a request has waited so long that its sender has given up, or asked again.
func (s *Server) dropStale(r *request) bool {
	view := s.view.Load()
	if view == nil || view.Rules.MaxWait == 0 || time.Since(r.queued) <= view.Rules.MaxWait {
		return false
	}
	s.tally.dropped.Add(1)
	s.overload.log(s.options.Log, fault.SALimit, func() string {
		return fmt.Sprintf("dropped a request of LID %d that had waited over %v (max_msg_fifo_timeout)", r.Peer.LID, view.Rules.MaxWait)
	})
	return true
}

// warnOfShed logs for the receiving goroutine, which must not wait for the log, until ctx ends.
func (s *Server) warnOfShed(ctx context.Context) {
	for {
		select {
		case r := <-s.shed:
			w, why := &s.overload, "too many requests are waiting"
			if r.overRate {
				w, why = &s.overRate, "more requests have come in 100 ms than sa_rate_threshold allows"
			}
			w.log(s.options.Log, fault.SALimit, func() string {
				text := fmt.Sprintf("%s: dropped one of LID %d, which will ask again", why, r.from.LID)
				if view := s.view.Load(); view != nil && view.EndpointByLID(r.from.LID) != fabric.NoEndpoint {
					text += "; the port is " + view.senderName(&r.from)
				}
				return text
			})
		case <-ctx.Done():
			return
		}
	}
}
