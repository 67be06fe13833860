package transport

import (
	"errors"
	"time"
)

// ErrNoAnswer ends a request that was tried in vain. A device that is gone,
// one that is busy and one that wants another M_Key all look like this.
var ErrNoAnswer = errors.New("no answer")

// Limits shape a Window.
type Limits struct {
	// InFlight is the most requests on the wire at once. Zero means MaxInFlight.
	InFlight int
	// Timeout is the wait for each try.
	Timeout time.Duration
	Retries int
}

// Request is one exchange with a device.
type Request interface {
	// Device is equal for requests that one agent serves.
	Device() string
	// Encode writes one try into buf, which holds one MAD, and says where it goes.
	Encode(buf []byte, tid uint32) Address
	// Accept takes a response that carries the request's TID. False means that it
	// is not the answer, and the request goes on waiting. The response is good until Finish returns.
	Accept(response []byte) bool
	// Finish is called once: with nil after Accept took a response. It may submit more requests.
	Finish(err error)
}

// Try is one transmission of a request.
type Try struct {
	Request Request
	// Token tells the window which try a response belongs to. It uses the low 28 bits.
	Token uint32
	// Patience is how long the request may yet last: a late answer to an early try is still good.
	Patience time.Duration
}
