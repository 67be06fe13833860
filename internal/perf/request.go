package perf

import (
	"errors"

	"weft/internal/mad"
	"weft/internal/transport"
)

const (
	// statusRedirect says that the payload is a ClassPortInfo, which names where to ask instead.
	statusRedirect mad.Status = 0x0002
	// maxRedirects ends a request that is sent round in circles.
	maxRedirects = 3
)

var (
	errRedirectOff  = errors.New("it redirects requests, and perfmgr_redir is off")
	errRedirectLoop = errors.New("it redirects requests in a circle")
)

// request is one exchange with a performance agent. It implements transport.Request.
type request struct {
	visit  *visit
	method mad.Method
	// payload is sent, and replaced by the answer.
	payload mad.Attribute
	// redirect is the memory of where such requests go, which the request keeps up to date.
	redirect **mad.Destination
	done     func(error)

	to        transport.Address
	status    mad.Status
	named     *mad.Destination
	redirects int
}

func (r *request) submit() {
	round := r.visit.round
	var err error
	if *r.redirect != nil && round.rules.Redirect {
		r.to, err = redirectedTo(round.view, *r.redirect)
	} else {
		r.to, err = round.view.AgentOf(r.visit.end)
	}
	if err != nil {
		r.fail(err)
		return
	}
	round.stats.Requests++
	round.Requester.Submit(r)
}

// fail forgets any redirection, so that the next reading asks the port itself.
func (r *request) fail(err error) {
	*r.redirect = nil
	r.done(err)
}

func (r *request) Device() string { return r.visit.device }

func (r *request) Encode(buf []byte, tid uint32) transport.Address {
	clear(buf)
	mad.Encode(&mad.Header{
		BaseVersion: mad.BaseVersion, Class: mad.ClassPerformance, ClassVersion: mad.PerformanceVersion,
		Method: r.method, Attr: r.payload.ID(), TID: mad.TID(tid),
	}, buf)
	mad.Encode(r.payload, buf[mad.PerformanceHeaderSize:])
	return r.to
}

func (r *request) Accept(response []byte) bool {
	// A sender may leave off the unused end of a packet.
	var padded [mad.Size]byte
	copy(padded[:], response)
	data := padded[mad.PerformanceHeaderSize:]
	var h mad.Header
	if mad.Decode(&h, response) != nil || h.Class != mad.ClassPerformance || h.Method != mad.MethodGetResp || h.Status&mad.StatusBusy != 0 {
		return false
	}
	switch r.status = h.Status; {
	case h.Status&statusRedirect != 0:
		var info mad.ClassPortInfo
		r.named = &info.Redirect
		return mad.Decode(&info, data) == nil
	case h.Status != mad.StatusOK:
		return true
	default:
		// Missing counters would read as zeros, and so as a reset.
		return h.Attr == r.payload.ID() && len(response) >= mad.PerformanceHeaderSize+mad.SizeOf(r.payload) && mad.Decode(r.payload, data) == nil
	}
}

func (r *request) Finish(err error) {
	switch redirected := r.status&statusRedirect != 0; {
	case err != nil:
	case r.status == mad.StatusOK:
		r.done(nil)
		return
	case !redirected:
		err = r.status
	case !r.visit.round.rules.Redirect:
		err = errRedirectOff
	case r.redirects == maxRedirects:
		err = errRedirectLoop
	default:
		r.redirects++
		*r.redirect = r.named
		r.submit()
		return
	}
	r.visit.round.stats.Failures++
	r.fail(err)
}
