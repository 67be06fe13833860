package simwire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"weft/internal/ib"
)

// ErrGarbled is wrapped by the error for a datagram that is not a message.
var ErrGarbled = errors.New("not an ibsim message")

// Control messages are in the host's byte order, apart from the attributes that they carry.
var host = binary.NativeEndian

const (
	// ControlSize is the length of every control message.
	ControlSize  = 16 + payloadSize
	payloadSize  = 64
	controlMagic = 0xdeadbeef
)

// Op is what a control message asks for.
type Op uint32

// The operations. A reply repeats its request's, or says OpRefused.
const (
	OpRefused Op = iota
	OpConnect
	OpDisconnect
	OpPort
	OpVendor
	OpGID
	OpGUID
	OpNodeInfo
	OpPortInfo
	OpSetIsSM
	OpPKeys
)

// Payload is the data of a control message.
type Payload [payloadSize]byte

// Control is a request to the simulator, or its reply.
type Control struct {
	Slot    Slot
	Op      Op
	Payload Payload
}

// Marshal encodes c.
func (c *Control) Marshal() []byte {
	b := make([]byte, 0, ControlSize)
	for _, word := range [...]uint32{controlMagic, uint32(c.Slot), uint32(c.Op), payloadSize} {
		b = host.AppendUint32(b, word)
	}
	return append(b, c.Payload[:]...)
}

// ParseControl decodes one datagram. It does not check the slot, which means nothing in OpConnect.
func ParseControl(b []byte) (Control, error) {
	if len(b) != ControlSize || host.Uint32(b) != controlMagic {
		return Control{}, fmt.Errorf("%w: wrong size or magic number for a control message", ErrGarbled)
	}
	return Control{Slot: Slot(host.Uint32(b[4:])), Op: Op(host.Uint32(b[8:])), Payload: Payload(b[16:])}, nil
}

// MaxNodeName is the length of the longest node name that OpConnect carries.
const MaxNodeName = 31

// Connect is the payload of OpConnect.
type Connect struct {
	// ID is the client's in a request, and its slot in the reply.
	ID   ClientID
	QP   ib.QP
	IsSM bool
	// Node is an id or a description in a request, where empty means the first node. The reply has the id.
	Node string
	// Extension is zero from a stock client.
	Extension Extension
}

// Payload encodes c, with its node's name cut to fit.
func (c Connect) Payload() Payload {
	var p Payload
	host.PutUint32(p[0:], uint32(c.ID))
	host.PutUint32(p[4:], uint32(c.QP))
	host.PutUint32(p[8:], word(c.IsSM))
	copy(p[12:12+MaxNodeName], c.Node)
	host.PutUint64(p[56:], uint64(c.Extension))
	return p
}

// Connect decodes the payload of OpConnect.
func (p *Payload) Connect() Connect {
	node, _, _ := bytes.Cut(p[12:12+MaxNodeName], []byte{0})
	return Connect{
		ID: ClientID(host.Uint32(p[0:])), QP: ib.QP(host.Uint32(p[4:])), IsSM: host.Uint32(p[8:]) != 0, Node: string(node),
		Extension: Extension(host.Uint64(p[56:])),
	}
}

// IsSMPayload is the payload of OpSetIsSM.
func IsSMPayload(on bool) Payload {
	var p Payload
	host.PutUint32(p[:], word(on))
	return p
}

// IsSM decodes the payload of OpSetIsSM.
func (p *Payload) IsSM() bool { return host.Uint32(p[:]) != 0 }

// PortPayload is the reply to OpPort.
func PortPayload(lid ib.LID, state ib.PortState) Payload {
	var p Payload
	host.PutUint16(p[:], uint16(lid))
	p[2] = byte(state)
	return p
}

// GUIDPayload is the reply to OpGUID.
func GUIDPayload(guid ib.GUID) Payload {
	var p Payload
	host.PutUint64(p[:], uint64(guid))
	return p
}

// GIDPayload is the reply to OpGID. As in ibsim, its halves differ in byte order.
func GIDPayload(prefix ib.Prefix, guid ib.GUID) Payload {
	var p Payload
	wire.PutUint64(p[0:], uint64(prefix))
	host.PutUint64(p[8:], uint64(guid))
	return p
}

// VendorPayload is the reply to OpVendor.
func VendorPayload(vendor uint32, device uint16, revision uint32) Payload {
	const firmwareVersion = 1
	var p Payload
	host.PutUint32(p[0:], vendor)
	host.PutUint32(p[4:], uint32(device))
	host.PutUint32(p[8:], revision)
	host.PutUint64(p[16:], firmwareVersion)
	return p
}

func word(on bool) uint32 {
	if on {
		return 1
	}
	return 0
}
