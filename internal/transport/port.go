// Package transport moves management datagrams. Port is the way to one
// InfiniBand port, real or simulated; Window keeps requests in flight on it.
package transport

import (
	"errors"
	"time"

	"weft/internal/ib"
)

// Port sends and receives the MADs of one local port, on both QP0 and QP1.
type Port interface {
	// Send may be called from any goroutine, and does not keep p.MAD.
	Send(p Packet) error
	// Receive waits for the next packet. One goroutine calls it, and owns the
	// packet's MAD until its next call. Any error is final; after Close it is ErrClosed.
	Receive() (Packet, error)
	// Close gives the port up, with its IsSM bit, and wakes Receive.
	Close() error
}

// Role says what a Port is opened for.
type Role uint8

const (
	// Client sends requests and receives only their responses.
	Client Role = iota
	// Manager also sets IsSM, and receives SMInfo requests, traps and SA requests.
	Manager
	// Subscriber is a Client that also receives the SA's Reports. One program on a port can.
	Subscriber
)

// ErrClosed is what a Port returns after Close.
var ErrClosed = errors.New("port closed")

// ErrManagerRunning is wrapped by the error for opening a port as Manager when it has one.
var ErrManagerRunning = errors.New("another subnet manager is running on this port")

// Packet is one message with its remote address.
type Packet struct {
	Peer Address
	// MAD is a single packet, or a whole RMPP transfer: its headers once, then all of its data.
	MAD []byte
	// ReplyWithin is how long a request's response is wanted. It is zero on a response.
	ReplyWithin time.Duration
	// Undelivered marks a message of our own that came back, with at least its
	// common header: it had no way there, or no answer in time.
	Undelivered bool
}

// Address is the other end of a packet. A response is sent to the Address of its request, unchanged.
type Address struct {
	// LID is the permissive one for a directed route.
	LID ib.LID
	QP  ib.QP
	SL  ib.SL
	// PathBits picks among the local port's own LIDs.
	PathBits uint8
	// PKeyIndex points into the local port's table.
	PKeyIndex ib.PKeyIndex
	// Global is the global route header, if HasGlobal.
	HasGlobal bool
	Global    GlobalRoute
}

// Directed is the address of every directed-route SMP.
func Directed() Address { return Address{LID: ib.PermissiveLID, QP: ib.QP0} }

// GlobalRoute is the part of an address that crosses subnets.
type GlobalRoute struct {
	GID           ib.GID
	LocalGIDIndex uint8
	HopLimit      uint8
	TrafficClass  uint8
	FlowLabel     uint32
}
