// Package record makes a snapshot of a fabric, with Gets only, and anonymises one.
package record

import (
	"sync"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/snapshot"
	"weft/internal/transport"
)

// Recorder is a port that remembers the answers to its Gets, so that a snapshot
// has all that the commands ask, and nothing need be asked twice.
type Recorder struct {
	transport.Port

	// mu guards the rest.
	mu sync.Mutex
	// byRoute has the SMPs' answers, and byLID those of the other classes. No question has its Agent yet.
	byRoute map[mad.Route]answers
	byLID   map[ib.LID]answers
	// pending has the requests of those other classes, by the part of the TID that comes back.
	pending map[uint32]request
}

type answers = map[snapshot.Question]snapshot.Answer

type request struct {
	to ib.LID
	snapshot.Question
}

// NewRecorder wraps port.
func NewRecorder(port transport.Port) *Recorder {
	return &Recorder{Port: port, byRoute: map[mad.Route]answers{}, byLID: map[ib.LID]answers{}, pending: map[uint32]request{}}
}

// Send implements transport.Port.
func (r *Recorder) Send(p transport.Packet) error {
	var h mad.Header
	if mad.Decode(&h, p.MAD) == nil && h.Method == mad.MethodGet && !h.Class.IsSMP() {
		asked := request{p.Peer.LID, snapshot.QuestionOf(&h, p.MAD)}
		r.mu.Lock()
		r.pending[uint32(h.TID)] = asked
		if _, known := r.byLID[asked.to][asked.Question]; !known {
			put(r.byLID, asked.to, asked.Question, snapshot.Answer{Silent: true})
		}
		r.mu.Unlock()
	}
	return r.Port.Send(p)
}

// Receive implements transport.Port.
func (r *Recorder) Receive() (transport.Packet, error) {
	p, err := r.Port.Receive()
	var h mad.Header
	if err != nil || p.Undelivered || mad.Decode(&h, p.MAD) != nil || h.Method != mad.MethodGetResp || h.Status&mad.StatusBusy != 0 {
		return p, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var smp mad.SMP
	if asked, found := r.pending[uint32(h.TID)]; found && asked.Class == h.Class && asked.Attr == h.Attr {
		delete(r.pending, uint32(h.TID))
		put(r.byLID, asked.to, asked.Question, snapshot.AnswerOf(&h, p.MAD))
	} else if h.Class == mad.ClassDirectedSMP && h.HopCount <= mad.MaxHops && mad.Decode(&smp, p.MAD) == nil {
		route := make([]byte, h.HopCount)
		for hop := range route {
			route[hop] = byte(smp.Path[hop+1])
		}
		put(r.byRoute, mad.Route(route), snapshot.QuestionOf(&h, p.MAD), snapshot.AnswerOf(&h, p.MAD))
	}
	return p, nil
}

func put[K comparable](all map[K]answers, to K, q snapshot.Question, a snapshot.Answer) {
	if all[to] == nil {
		all[to] = answers{}
	}
	all[to][q] = a
}

// takeHeard is the last answer to an SMP, which is then forgotten.
func (r *Recorder) takeHeard(route mad.Route, attr mad.AttrID, modifier uint32) (snapshot.Answer, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := snapshot.SMP(0, attr, modifier)
	answer, found := r.byRoute[route][q]
	delete(r.byRoute[route], q)
	return answer, found
}

// takeAll gives up what has been heard so far.
func (r *Recorder) takeAll() (byRoute map[mad.Route]answers, byLID map[ib.LID]answers) {
	r.mu.Lock()
	defer r.mu.Unlock()
	byRoute, byLID = r.byRoute, r.byLID
	r.byRoute, r.byLID = map[mad.Route]answers{}, map[ib.LID]answers{}
	return byRoute, byLID
}
