package sa

import (
	"encoding/binary"
	"sync/atomic"

	"weft/internal/mad"
)

// Outcome is how a request was answered.
type Outcome uint8

// The outcomes.
const (
	Answered Outcome = iota
	NoRecords
	// Busy requests got no response, as there was no room for them or no view to answer from.
	Busy
	Refused
	// NumOutcomes is how many there are.
	NumOutcomes
)

// tally counts responses by attribute. Entry 0 has those whose ID is beyond it, which the SA does not serve.
type tally struct {
	responses [256][NumOutcomes]atomic.Uint64
	dropped   atomic.Uint64
}

func (t *tally) count(response []byte) {
	const statusOffset = 4
	outcome := Refused
	switch mad.Status(binary.BigEndian.Uint16(response[statusOffset:])) {
	case mad.StatusOK:
		outcome = Answered
	case mad.StatusNoRecords:
		outcome = NoRecords
	default:
	}
	t.add(response, outcome)
}

func (t *tally) countBusy(request []byte) {
	t.add(request, Busy)
	t.dropped.Add(1)
}

func (t *tally) add(message []byte, outcome Outcome) {
	const attrOffset = 16
	attr := int(binary.BigEndian.Uint16(message[attrOffset:]))
	if attr >= len(t.responses) {
		attr = 0
	}
	t.responses[attr][outcome].Add(1)
}

// Responses counts those sent since the start, by attribute. An ID above 255 counts as 0.
func (s *Server) Responses() map[mad.AttrID][NumOutcomes]uint64 {
	all := map[mad.AttrID][NumOutcomes]uint64{}
	for attr := range s.tally.responses {
		var counts [NumOutcomes]uint64
		for outcome := range counts {
			counts[outcome] = s.tally.responses[attr][outcome].Load()
		}
		if counts != [NumOutcomes]uint64{} {
			all[mad.AttrID(attr)] = counts
		}
	}
	return all
}

// Dropped counts the requests that got no response, for whatever reason.
func (s *Server) Dropped() uint64 { return s.tally.dropped.Load() }
