package main

import (
	"encoding/binary"
	"fmt"

	"weft/internal/ib"
	"weft/internal/mad"
)

// These mirror ../module/protocol.h.

type kind uint8

const (
	kindAdapter kind = iota + 1
	kindPort
	kindRegister
	kindPacket
	kindCapabilities
)

const maxPorts = 8

var order = binary.NativeEndian

type adapterMessage struct {
	Kind        kind
	Ports       ib.PortNum
	DeviceID    uint16
	VendorID    uint32
	NodeGUID    ib.GUID
	SystemGUID  ib.GUID
	Description mad.NodeDescription
	NeedsGRH    bool
}

type portMessage struct {
	Kind              kind
	Port              ib.PortNum
	State             ib.PortState
	PhysState         ib.PhysState
	LID, SMLID        ib.LID
	LMC               ib.LMC
	SMSL              ib.SL
	SubnetTimeout     uint8
	MaxMTU, ActiveMTU ib.MTU
	MaxVLs            ib.VLs
	Width             ib.Width
	Speed             uint8
	Capabilities      mad.CapMask
	Reregisters       uint32
	Prefix            ib.Prefix
	GUIDs             [32]ib.GUID
	PKeys             [128]ib.PKey
}

// kernelSpeed is Linux's code for a speed. That of 6.1 has none above NDR.
func kernelSpeed(speed ib.Speed) uint8 { return 1 << (min(max(speed, ib.SDR), ib.NDR) - ib.SDR) }

type capabilitiesMessage struct {
	Kind       kind
	Port       ib.PortNum
	Set, Clear mad.CapMask
}

// encode is for the messages above, which have a fixed size.
func encode[M adapterMessage | portMessage | kind](message M) []byte {
	b, err := binary.Append(nil, order, message)
	if err != nil {
		panic(fmt.Sprintf("%T: %v", message, err))
	}
	return b
}

// packet is a packet message, read and changed in place: reflection is slow on an emulated processor.
type packet []byte

const (
	packetHeaderSize = 68
	maxPacketSize    = packetHeaderSize + 4096
)

func (p packet) port() ib.PortNum        { return ib.PortNum(p[1]) }
func (p packet) sl() ib.SL               { return ib.SL(p[2]) }
func (p packet) hasGRH() bool            { return p[3]&1 != 0 }
func (p packet) slid() ib.LID            { return ib.LID(order.Uint16(p[4:])) }
func (p packet) dlid() ib.LID            { return ib.LID(order.Uint16(p[6:])) }
func (p packet) pkey() ib.PKey           { return ib.PKey(order.Uint16(p[8:])) }
func (p packet) pkeyIndex() ib.PKeyIndex { return ib.PKeyIndex(order.Uint16(p[10:])) }
func (p packet) sourceQP() ib.QP         { return ib.QP(order.Uint32(p[12:])) }
func (p packet) destQP() ib.QP           { return ib.QP(order.Uint32(p[16:])) }
func (p packet) sgid() ib.GID            { return ib.GID(p[36:]) }
func (p packet) dgid() ib.GID            { return ib.GID(p[52:]) }
func (p packet) payload() []byte         { return p[packetHeaderSize:] }

// arriveAt readdresses a packet to the port that receives it.
func (p packet) arriveAt(port ib.PortNum, index ib.PKeyIndex) {
	p[1] = byte(port)
	order.PutUint16(p[10:], uint16(index))
}

// managementPacket carries a MAD between two management queue pairs of the same number.
func managementPacket(from, to ib.LID, qp ib.QP, message []byte) packet {
	p := make(packet, packetHeaderSize+mad.Size)
	p[0] = byte(kindPacket)
	order.PutUint16(p[4:], uint16(from))
	order.PutUint16(p[6:], uint16(to))
	order.PutUint32(p[12:], uint32(qp))
	order.PutUint32(p[16:], uint32(qp))
	order.PutUint32(p[20:], uint32(ib.ManagementQKey))
	copy(p.payload(), message)
	return p
}
