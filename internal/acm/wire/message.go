// Package wire has the messages of ibacm's clients, and the kernel's path queries. It does no I/O.
package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"

	"weft/internal/mad"
)

// The sizes of a client's message.
const (
	HeaderSize = 16
	entrySize  = 72
	valueSize  = 64
	// MaxRequest has room for eight entries.
	MaxRequest = HeaderSize + 8*entrySize
	// MaxName is the longest name that an entry holds.
	MaxName = valueSize
)

const version = 1

// Op is what a request asks for.
type Op uint8

// The operations.
const (
	Resolve   Op = 1
	Counters  Op = 2
	Endpoints Op = 3

	replyBit = 0x80
)

// order is that of the length field, which differs by operation.
func (op Op) order() binary.ByteOrder {
	if op == Resolve {
		return binary.NativeEndian
	}
	return binary.BigEndian
}

// Status is the outcome of a request. All but OK are errors.
type Status uint8

// The statuses.
const (
	OK                 Status = 0
	NoMemory           Status = 1
	Invalid            Status = 2
	NoData             Status = 3
	NotConnected       Status = 5
	TimedOut           Status = 6
	BadSource          Status = 7
	BadSourceType      Status = 8
	BadDestination     Status = 9
	BadDestinationType Status = 10
)

func (s Status) String() string {
	names := [...]string{
		OK: "success", NoMemory: "too busy", Invalid: "invalid request", NoData: "no data", NotConnected: "not connected", TimedOut: "timed out",
		BadSource: "unknown source", BadSourceType: "bad type of source", BadDestination: "bad destination", BadDestinationType: "bad type of destination",
	}
	if int(s) < len(names) && names[s] != "" {
		return names[s]
	}
	return fmt.Sprint("status ", uint8(s))
}

// Header starts every message.
type Header struct {
	Op Op
	// Data is what the operation makes of it.
	Data [3]uint8
	TID  [8]byte
}

// ParseHeader also gives the length of the whole message. If it fails, nothing says where the next one starts.
func ParseHeader(b *[HeaderSize]byte) (h Header, length int, ok bool) {
	h = Header{Op: Op(b[1]), Data: [3]uint8(b[3:6]), TID: [8]byte(b[8:])}
	length = int(h.Op.order().Uint16(b[6:]))
	return h, length, b[0] == version && h.Op >= Resolve && h.Op <= Endpoints && length >= HeaderSize && length <= MaxRequest
}

// Address is an IP address, or else a name. The zero Address is none.
type Address struct {
	IP   netip.Addr
	Name string
}

// ParseAddress takes whatever is no IP address as a name.
func ParseAddress(text string) Address {
	if ip, err := netip.ParseAddr(text); err == nil {
		return Address{IP: ip.WithZone("").Unmap()}
	}
	return Address{Name: text}
}

func (a Address) String() string {
	if a.IP.IsValid() {
		return a.IP.String()
	}
	return a.Name
}

// The types of an entry.
const (
	typeName = 1
	typeIPv4 = 2
	typeIPv6 = 3
	typePath = 0x10
)

// The flags of an entry.
const (
	flagSource      = 1
	flagDestination = 2
	flagNoWait      = 1 << 30
	flagAskSA       = 1 << 31
)

// Query is the body of a request. It has a path, or else addresses.
type Query struct {
	Source, Destination Address
	// Path is the whole question if IsPath, and otherwise a hint.
	Path   mad.PathRecord
	IsPath bool
	// NoWait answers a miss at once, and AskSA passes the cache by.
	NoWait, AskSA bool
}

// ParseQuery reads the entries after a header. It does not insist on a source or a destination.
func ParseQuery(body []byte) (q Query, status Status) {
	if len(body)%entrySize != 0 {
		return q, Invalid
	}
	for at := 0; at < len(body); at += entrySize {
		flags, kind := binary.NativeEndian.Uint32(body[at:]), binary.NativeEndian.Uint16(body[at+4:])
		value := body[at+entrySize-valueSize : at+entrySize]
		q.NoWait = q.NoWait || flags&flagNoWait != 0
		if kind == typePath && (at == 0 || flags&(flagSource|flagDestination) == 0) {
			q.Path = decodePath((*[valueSize]byte)(value))
			if at == 0 {
				q.IsPath, q.AskSA = true, flags&flagAskSA != 0
				return q, OK
			}
			continue
		}
		address := parseValue(kind, value)
		if flags&flagSource != 0 && !q.Source.set(address) {
			return q, refusal(address, BadSourceType, BadSource)
		}
		if flags&flagDestination != 0 && !q.Destination.set(address) {
			return q, refusal(address, BadDestinationType, BadDestination)
		}
	}
	return q, OK
}

func (a *Address) set(to Address) bool {
	ok := *a == Address{} && to != Address{}
	*a = to
	return ok
}

func refusal(address Address, unreadable, repeated Status) Status {
	if address == (Address{}) {
		return unreadable
	}
	return repeated
}

func parseValue(kind uint16, value []byte) Address {
	switch kind {
	case typeName:
		name, _, _ := bytes.Cut(value, []byte{0})
		return Address{Name: string(name)}
	case typeIPv4:
		return Address{IP: netip.AddrFrom4([4]byte(value))}
	case typeIPv6:
		return Address{IP: netip.AddrFrom16([16]byte(value)).Unmap()}
	default:
		return Address{}
	}
}
