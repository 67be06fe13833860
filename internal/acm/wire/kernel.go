package wire

import (
	"bytes"
	"encoding/binary"

	"weft/internal/ib"
	"weft/internal/mad"
)

// Netlink's framing, and its local service for RDMA.
const (
	netlinkHeaderSize = 16
	attrHeaderSize    = 4
	flagRequest       = 1
	flagDeclined      = 0x100

	kernelResolve   = 0x1000
	kernelResolveIP = 0x1002
	// kernelBodySize is a device's name, a port, the path's use, and padding.
	kernelBodySize = 68
	useOneWay      = 1

	attrMandatory = 0x2000
	attrPath      = 1
	attrServiceID = 3
	attrDGID      = 4
	attrSGID      = 5
	attrClass     = 6
	attrPKey      = 7
	attrQoSClass  = 8
)

var attrSizes = [...]int{attrServiceID: 8, attrDGID: 16, attrSGID: 16, attrClass: 1, attrPKey: 2, attrQoSClass: 2}

// KernelQuery is a request that the kernel waits on.
type KernelQuery struct {
	// Understood is false for one that can only be declined.
	Understood bool
	Device     string
	Port       ib.PortNum
	Path       mad.PathRecord

	kind     uint16
	sequence uint32
	oneWay   bool
}

// ParseKernel reads one message. It is false for one that wants no reply.
func ParseKernel(b []byte) (q KernelQuery, ok bool) {
	if len(b) < netlinkHeaderSize {
		return q, false
	}
	q.kind, q.sequence = binary.NativeEndian.Uint16(b[4:]), binary.NativeEndian.Uint32(b[8:])
	if binary.NativeEndian.Uint16(b[6:])&flagRequest == 0 || q.kind != kernelResolve && q.kind != kernelResolveIP {
		return q, false
	}
	length := uint64(binary.NativeEndian.Uint32(b))
	if q.kind != kernelResolve || length > uint64(len(b)) || length < netlinkHeaderSize+kernelBodySize {
		return q, true
	}
	body := b[netlinkHeaderSize:length]
	name, _, _ := bytes.Cut(body[:valueSize], []byte{0})
	q.Device, q.Port, q.oneWay = string(name), ib.PortNum(body[valueSize]), body[valueSize+1] == useOneWay
	q.Understood = q.parseAttributes(body[kernelBodySize:])
	return q, true
}

func (q *KernelQuery) parseAttributes(b []byte) bool {
	for len(b) >= attrHeaderSize {
		length, kind := int(binary.NativeEndian.Uint16(b)), binary.NativeEndian.Uint16(b[2:])
		if length < attrHeaderSize || length > len(b) {
			return false
		}
		value, number := b[attrHeaderSize:length], int(kind&(attrMandatory-1))
		b = b[min((length+3)&^3, len(b)):]
		switch known := number < len(attrSizes) && attrSizes[number] != 0; {
		case known && len(value) == attrSizes[number]:
			q.set(number, value)
		case known || kind&attrMandatory != 0:
			return false
		}
	}
	return true
}

func (q *KernelQuery) set(attr int, value []byte) {
	switch p := &q.Path; attr {
	case attrServiceID:
		p.ServiceID = binary.NativeEndian.Uint64(value)
	case attrDGID:
		p.DGID = ib.GID(value)
	case attrSGID:
		p.SGID = ib.GID(value)
	case attrClass:
		p.TrafficClass = value[0]
	case attrPKey:
		p.PKey = ib.PKey(binary.NativeEndian.Uint16(value))
	case attrQoSClass:
		p.QoSClass = binary.NativeEndian.Uint16(value) & 0xfff
	}
}

// Decline makes the kernel ask the SA at once.
func (q *KernelQuery) Decline() []byte { return q.header(netlinkHeaderSize, flagDeclined) }

// Answer is the reply that has a path.
func (q *KernelQuery) Answer(path *mad.PathRecord) []byte {
	const attrSize = attrHeaderSize + 8 + valueSize
	uses := uint32(bothWays)
	if q.oneWay {
		uses = oneWay
	}
	b := binary.NativeEndian.AppendUint16(binary.NativeEndian.AppendUint16(q.header(netlinkHeaderSize+attrSize, 0), attrSize), attrPath)
	b = appendValue(append(binary.NativeEndian.AppendUint32(b, uses), 0, 0, 0, 0), nil)
	encodePath(path, (*[valueSize]byte)(b[len(b)-valueSize:]))
	return b
}

func (q *KernelQuery) header(length uint32, flags uint16) []byte {
	b := make([]byte, netlinkHeaderSize, length)
	binary.NativeEndian.PutUint32(b, length)
	binary.NativeEndian.PutUint16(b[4:], q.kind)
	binary.NativeEndian.PutUint16(b[6:], flags)
	binary.NativeEndian.PutUint32(b[8:], q.sequence)
	return b
}
