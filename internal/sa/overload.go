package sa

import (
	"context"
	"fmt"
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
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
	// maxRefusals is how many shed requests may wait for their error status. The rest get no answer.
	maxRefusals = 4096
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

// turnOf names the requester that a LID belongs to: a port has one turn, however many LIDs it has.
func (s *Server) turnOf(lid ib.LID) ib.LID {
	if view := s.View(); view != nil {
		if id := view.ByLID(lid); id != fabric.NoPort {
			return view.Ports[id].Info.LID
		}
	}
	return 0
}

// enqueue leaves a request to be answered, or else refused, or else dropped.
func (s *Server) enqueue(queue *backlog, p transport.Packet) {
	if queue.push(s.turnOf(p.Peer.LID), p) {
		return
	}
	select {
	case s.refusals <- refusal{p.Peer, mad.PeekSAHeader(p.MAD)}:
	default:
		s.tally.dropped.Add(1)
	}
}

// dropStale reports whether a request has waited so long that its sender has given up, or asked again.
func (s *Server) dropStale(r *request) bool {
	view := s.View()
	if view == nil || view.Rules.MaxWait == 0 || time.Since(r.queued) <= view.Rules.MaxWait {
		return false
	}
	s.tally.dropped.Add(1)
	s.overload.log(s.options.Log, fault.SALimit, func() string {
		return fmt.Sprintf("dropped a request of LID %d that had waited over %v (max_msg_fifo_timeout)", r.Peer.LID, view.Rules.MaxWait)
	})
	return true
}

// refusal is as much of a shed request as its error status needs.
type refusal struct {
	peer   transport.Address
	header mad.SAHeader
}

// refuse tells the senders of shed requests to ask again, until ctx ends.
func (s *Server) refuse(ctx context.Context) {
	var r refusal
	var answer table
	for {
		select {
		case r = <-s.refusals:
		case <-ctx.Done():
			return
		}
		s.overload.log(s.options.Log, fault.SALimit, func() string {
			text := fmt.Sprintf("too many requests are waiting: told LID %d that the SA is busy", r.peer.LID)
			if view := s.View(); view != nil && view.ByLID(r.peer.LID) != fabric.NoPort {
				text += "; the port is " + view.PortName(view.ByLID(r.peer.LID))
			}
			return text
		})
		answer.reset(r.header.Method, 0)
		s.reply(r.peer, answer.response(&r.header, mad.StatusBusy, nil))
	}
}
