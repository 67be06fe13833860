package wire

import (
	"encoding/binary"
	"math"
	"net/netip"

	"weft/internal/ib"
	"weft/internal/mad"
)

// The uses that a path is good for.
const (
	useGMP     = 0x01
	usePrimary = 0x02
	useOut     = 0x08
	useReverse = 0x20

	bothWays = useGMP | usePrimary | useOut | useReverse
	oneWay   = usePrimary | useOut
)

// provider is what ib_acme shows as an endpoint's provider.
const provider = "weft"

// Each of these methods builds a whole reply in the room of buffer.

// Refuse is the reply that has a status and nothing else.
func (h *Header) Refuse(buffer []byte, status Status) []byte { return h.seal(h.begin(buffer, status)) }

// Path is the reply to Resolve. source is valid if the server has chosen it.
func (h *Header) Path(buffer []byte, path *mad.PathRecord, source netip.Addr) []byte {
	b := appendEntry(h.begin(buffer, OK), bothWays, typePath, nil)
	encodePath(path, (*[valueSize]byte)(b[len(b)-valueSize:]))
	switch {
	case source.Is4():
		b = appendEntry(b, flagSource, typeIPv4, source.AsSlice())
	case source.Is6():
		b = appendEntry(b, flagSource, typeIPv6, source.AsSlice())
	}
	return h.seal(b)
}

// Counters is the reply of that name.
func (h *Header) Counters(buffer []byte, values []uint64) []byte {
	b := h.begin(buffer, OK)
	b[3] = uint8(len(values))
	for _, value := range values {
		b = binary.BigEndian.AppendUint64(b, value)
	}
	return h.seal(b)
}

// Endpoint is one port's part in one partition.
type Endpoint struct {
	NodeGUID    ib.GUID
	Port, Ports ib.PortNum
	PKey        ib.PKey
	Addresses   []Address
}

// Endpoint is the reply to Endpoints. It has as many addresses as its length field allows.
func (h *Header) Endpoint(buffer []byte, e *Endpoint) []byte {
	const fixed = 16 + valueSize
	addresses := e.Addresses[:min(len(e.Addresses), (math.MaxUint16-HeaderSize-fixed)/valueSize)]
	b := binary.BigEndian.AppendUint64(h.begin(buffer, OK), uint64(e.NodeGUID))
	b = binary.BigEndian.AppendUint16(append(b, uint8(e.Port), uint8(e.Ports), 0, 0), uint16(e.PKey))
	b = appendValue(binary.BigEndian.AppendUint16(b, uint16(len(addresses))), []byte(provider))
	for _, address := range addresses {
		// Clients print it as a C string.
		text := ib.Printable(address.String())
		b = appendValue(b, []byte(text[:min(len(text), valueSize-1)]))
	}
	return h.seal(b)
}

func (h *Header) begin(buffer []byte, status Status) []byte {
	return append(append(buffer[:0], version, uint8(h.Op)|replyBit, uint8(status), 0, 0, 0, 0, 0), h.TID[:]...)
}

func (h *Header) seal(b []byte) []byte {
	h.Op.order().PutUint16(b[6:], uint16(len(b)))
	return b
}

func appendEntry(b []byte, flags uint32, kind uint16, value []byte) []byte {
	b = binary.NativeEndian.AppendUint16(binary.NativeEndian.AppendUint32(b, flags), kind)
	return appendValue(append(b, 0, 0), value)
}

func appendValue(b, value []byte) []byte {
	var padded [valueSize]byte
	copy(padded[:], value)
	return append(b, padded[:]...)
}
