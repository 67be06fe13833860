// Package simwire is the protocol between ibsim and its clients: the names of
// the sockets, and the messages on them. weft speaks it from both sides.
package simwire

import (
	"fmt"
	"net"
	"strconv"
	"strings"
)

// Network is the kind of every socket, as package net names it.
const Network = "unixgram"

// Slots is the number of clients that a simulator serves at once.
const Slots = 10

// Slot is a client's place in the simulator, below Slots.
type Slot uint32

// ClientID names a client's own sockets. It is positive; the stock library uses its process ID.
type ClientID int32

// Name starts the address of every socket of one simulator. It is what IBSIM_SOCKNAME holds.
type Name string

const (
	defaultName Name = "sim"
	// maxNameLength leaves room in a socket address for the longest ending.
	maxNameLength = 90
)

// ParseName checks a socket name. The empty one stands for ibsim's default.
func ParseName(text string) (Name, error) {
	switch {
	case text == "":
		return defaultName, nil
	case len(text) > maxNameLength:
		return "", fmt.Errorf("the socket name (IBSIM_SOCKNAME) is too long: it has %d bytes, and at most %d fit", len(text), maxNameLength)
	case strings.ContainsRune(text, 0):
		return "", fmt.Errorf("the socket name %q holds a NUL byte", text)
	}
	return Name(text), nil
}

// Control is where the simulator takes control requests.
func (n Name) Control() *net.UnixAddr { return n.address("ctl") }

// Data is the simulator's end of the link to the client in a slot.
func (n Name) Data(slot Slot) *net.UnixAddr { return n.address("out" + strconv.Itoa(int(slot))) }

// ClientControl is where a client takes control replies.
func (n Name) ClientControl(id ClientID) *net.UnixAddr {
	return n.address("ctl" + strconv.Itoa(int(id)))
}

// ClientData is the client's end of its link.
func (n Name) ClientData(id ClientID) *net.UnixAddr { return n.address("in" + strconv.Itoa(int(id))) }

// address is in the abstract namespace. ibsim counts the final NUL as part of it.
func (n Name) address(ending string) *net.UnixAddr {
	return &net.UnixAddr{Net: Network, Name: "@" + string(n) + ":" + ending + "\x00"}
}

// Sender restores the address that a control request came from: package net drops its final NUL.
func Sender(from *net.UnixAddr) *net.UnixAddr {
	return &net.UnixAddr{Net: Network, Name: from.Name + "\x00"}
}
