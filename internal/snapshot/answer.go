package snapshot

import (
	"bytes"

	"weft/internal/ib"
	"weft/internal/mad"
)

// Question is a Get, less its address and keys.
type Question struct {
	// Agent is the port that was asked: see Device.Agent.
	Agent ib.PortNum
	// Class is mad.ClassSMP for a directed route too.
	Class    mad.Class
	Attr     mad.AttrID
	Modifier uint32
	// Data is the part of the request that selects the answer, without trailing zeros.
	Data string
}

// Answer is what came back.
type Answer struct {
	// Silent says that nothing did.
	Silent bool
	Status mad.Status
	// Data is the MAD from DataOffset on, without trailing zeros. A refusal has none.
	Data string
}

// SMP is a question in the subnet management class.
func SMP(agent ib.PortNum, attr mad.AttrID, modifier uint32) Question {
	return Question{Agent: agent, Class: mad.ClassSMP, Attr: attr, Modifier: modifier}
}

// Counters is the question for one port's counters.
func Counters(agent ib.PortNum, attr mad.AttrID, port ib.PortNum) Question {
	return Question{Agent: agent, Class: mad.ClassPerformance, Attr: attr, Data: trim([]byte{byte(port)})}
}

// Where the SA's header goes on after its key, and where its component mask starts.
const afterSAKey, saMask = 44, 48

// DataOffset is where the part of a MAD begins that is kept. Every class has its key before that.
func DataOffset(class mad.Class) int {
	switch {
	case class.IsSMP():
		return mad.SMPDataOffset
	case class == mad.ClassPerformance:
		return mad.PerformanceHeaderSize
	case class == mad.ClassSA:
		return afterSAKey
	default:
		return mad.HeaderSize + 8
	}
}

// DataSize is the most that is kept of a MAD.
func DataSize(class mad.Class) int {
	if class.IsSMP() {
		return mad.SMPDataSize
	}
	return mad.Size - DataOffset(class)
}

// QuestionOf reads a request, whose header is h. It leaves the Agent to the caller.
func QuestionOf(h *mad.Header, request []byte) Question {
	q := Question{Class: h.Class, Attr: h.Attr, Modifier: h.Modifier}
	const portSelect = mad.PerformanceHeaderSize + 1
	switch {
	case h.Class.IsSMP():
		q.Class = mad.ClassSMP
	case h.Attr == mad.AttrClassPortInfo:
	case h.Class == mad.ClassPerformance:
		q.Data = trim(part(request, portSelect, 1))
	case h.Class == mad.ClassSA:
		q.Data = trim(part(request, saMask, mad.Size-saMask))
	default:
		q.Data = trim(part(request, DataOffset(h.Class), DataSize(h.Class)))
	}
	return q
}

// AnswerOf reads a response, whose header is h.
func AnswerOf(h *mad.Header, response []byte) Answer {
	if h.Status != mad.StatusOK {
		return Answer{Status: h.Status}
	}
	return NewAnswer(part(response, DataOffset(h.Class), DataSize(h.Class)))
}

// NewAnswer is a good one with that data.
func NewAnswer(data []byte) Answer { return Answer{Data: trim(data)} }

// IsGood is false for silence and for a refusal.
func (a Answer) IsGood() bool { return !a.Silent && a.Status == mad.StatusOK }

// Bytes is a copy of the data, with room for any attribute.
func (a Answer) Bytes() []byte {
	data := make([]byte, mad.Size)
	copy(data, a.Data)
	return data
}

// Decode fills f, and reports whether the answer was good.
func (a Answer) Decode(f mad.Format) bool { return a.IsGood() && mad.Decode(f, a.Bytes()) == nil }

// Edit is the answer with the attribute in it changed. It keeps the bytes behind that.
func Edit[T any, P interface {
	*T
	mad.Format
}](a Answer, change func(P)) Answer {
	value, data := P(new(T)), a.Bytes()
	if !a.Decode(value) {
		return a
	}
	change(value)
	mad.Encode(value, data)
	return NewAnswer(data)
}

func part(b []byte, offset, size int) []byte { return b[min(offset, len(b)):min(offset+size, len(b))] }

func trim(b []byte) string { return string(bytes.TrimRight(b, "\x00")) }
