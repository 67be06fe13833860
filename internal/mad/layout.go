// Package mad holds the wire formats of management datagrams. It does no I/O.
//
// Each format lists its fields once, in wire order, in a layout method. That
// one list encodes, decodes, measures, and numbers the components that an SA
// query's mask selects. Reserved bits are fields too, so that a value that is
// read, changed and written back keeps the bits that weft does not know.
package mad

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unsafe"
)

// Size is the length of one MAD on the wire.
const Size = 256

// ErrShort means that a buffer ends before the format does.
var ErrShort = errors.New("truncated management datagram")

// Format is anything with a wire layout.
type Format interface {
	layout(c cursor) cursor
}

// Attribute is the payload of a MAD.
type Attribute interface {
	Format
	ID() AttrID
}

// Decode fills f from the start of b.
func Decode(f Format, b []byte) error {
	return f.layout(cursor{buf: b, mode: decoding}).err
}

// Encode writes f over the start of b, which must hold SizeOf(f) bytes. A
// value too wide for its field loses its upper bits.
func Encode(f Format, b []byte) {
	f.layout(cursor{buf: b, mode: encoding})
}

// Marshal encodes f into a new buffer.
func Marshal(f Format) []byte {
	b := make([]byte, SizeOf(f))
	Encode(f, b)
	return b
}

// SizeOf is the length of f on the wire, in bytes.
func SizeOf(f Format) int {
	return f.layout(cursor{mode: measuring}).bit / 8
}

// Component is the place of one field in an encoded format.
type Component struct{ Offset, Bits int }

// Components lists the fields of f. Entry i is what bit i of a component mask selects.
func Components(f Format) []Component {
	var list []Component
	f.layout(cursor{mode: measuring, components: &list})
	return list
}

// Equal reports whether two encoded values agree in this component.
func (c Component) Equal(a, b []byte) bool {
	for done := 0; done < c.Bits; done += 64 {
		offset, bits := c.Offset+done, min(c.Bits-done, 64)
		if getBits(a, offset, bits) != getBits(b, offset, bits) {
			return false
		}
	}
	return true
}

type mode uint8

const (
	measuring mode = iota
	decoding
	encoding
)

// cursor walks a layout. It travels by value, so that it stays on the stack.
type cursor struct {
	buf        []byte
	bit        int
	mode       mode
	err        error
	components *[]Component
}

// advance claims the next bits as one component, and reports whether they are to be read or written.
func (c *cursor) advance(bits int) (offset int, ok bool) {
	offset = c.bit
	c.bit += bits
	if c.mode == measuring {
		if c.components != nil {
			*c.components = append(*c.components, Component{offset, bits})
		}
		return offset, false
	}
	if c.bit > 8*len(c.buf) {
		if c.mode == encoding {
			panic(fmt.Sprintf("mad: encoding into a buffer of only %d bytes", len(c.buf)))
		}
		c.err = ErrShort
		return offset, false
	}
	return offset, true
}

// whole claims the next bytes for a format that can move them all at once, if the buffer has them. Measuring has none.
func (c *cursor) whole(size int) ([]byte, bool) {
	at := c.bit >> 3
	if c.bit&7 != 0 || at+size > len(c.buf) {
		return nil, false
	}
	c.bit += 8 * size
	return c.buf[at:], true
}

// merge makes the last n fields one component: later revisions of the
// specification split reserved fields without renumbering the masks.
func (c *cursor) merge(n int) {
	if c.components == nil {
		return
	}
	list := *c.components
	first := len(list) - n
	list[first].Bits = c.bit - list[first].Offset
	*c.components = list[:first+1]
}

type unsigned interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64
}

func field[T unsigned](c *cursor, v *T, bits int) {
	// Most fields lie within one byte. Measuring has no buffer.
	if at, spare := c.bit>>3, 8-c.bit&7-bits; spare >= 0 && uint(at) < uint(len(c.buf)) {
		mask := byte(uint(1)<<(bits&15)-1) << (spare & 7)
		if c.bit += bits; c.mode == decoding {
			*v = T(c.buf[at] & mask >> (spare & 7))
		} else {
			c.buf[at] = c.buf[at]&^mask | byte(*v)<<(spare&7)&mask
		}
		return
	}
	offset, ok := c.advance(bits)
	switch {
	case !ok:
	case c.mode == decoding:
		*v = T(getBits(c.buf, offset, bits))
	default:
		putBits(c.buf, offset, bits, uint64(*v))
	}
}

func flag(c *cursor, v *bool) {
	var bit uint8
	if *v {
		bit = 1
	}
	field(c, &bit, 1)
	if c.mode == decoding {
		*v = bit == 1
	}
}

// octets is a run of whole bytes.
func octets[T ~uint8](c *cursor, v []T) {
	offset, ok := c.advance(8 * len(v))
	if !ok {
		return
	}
	// copy needs both sides to have one type.
	wire, value := c.buf[offset/8:][:len(v)], unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(v))), len(v))
	if c.mode == decoding {
		copy(value, wire)
	} else {
		copy(wire, value)
	}
}

// array is a run of equal fields that counts as one component.
func array[T unsigned](c *cursor, v []T, bits int) {
	for i := range v {
		field(c, &v[i], bits)
	}
	c.merge(len(v))
}

func getBits(b []byte, offset, bits int) uint64 {
	if at, skip := offset>>3, offset&7; at+8 <= len(b) && skip+bits <= 64 {
		return binary.BigEndian.Uint64(b[at:]) << skip >> (64 - bits)
	}
	var v uint64
	for bits > 0 {
		room := 8 - offset&7
		take := min(room, bits)
		v = v<<take | uint64(b[offset>>3]>>(room-take))&(1<<take-1)
		offset, bits = offset+take, bits-take
	}
	return v
}

func putBits(b []byte, offset, bits int, v uint64) {
	if offset&7 == 0 {
		switch at := offset >> 3; bits {
		case 16:
			binary.BigEndian.PutUint16(b[at:], uint16(v))
			return
		case 32:
			binary.BigEndian.PutUint32(b[at:], uint32(v))
			return
		case 64:
			binary.BigEndian.PutUint64(b[at:], v)
			return
		}
	}
	for bits > 0 {
		room := 8 - offset&7
		take := min(room, bits)
		mask := byte(uint(1)<<take-1) << (room - take)
		b[offset>>3] = b[offset>>3]&^mask | byte(v>>(bits-take))<<(room-take)&mask
		offset, bits = offset+take, bits-take
	}
}
