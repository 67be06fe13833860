package wire

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"weft/internal/mad"
)

func FuzzRequest(f *testing.F) {
	h := Header{Op: Resolve}
	for _, source := range []netip.Addr{{}, netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("fd00::1")} {
		seed := h.Path(nil, &mad.PathRecord{DLID: 3}, source)
		seed[1] = byte(Resolve)
		f.Add(seed)
	}
	f.Add(slices.Concat(make([]byte, HeaderSize), appendEntry(nil, flagSource, typeName, []byte("a")), appendEntry(nil, flagDestination, typeIPv4, nil)))
	f.Fuzz(func(t *testing.T, b []byte) {
		if len(b) < HeaderSize {
			return
		}
		h, length, ok := ParseHeader((*[HeaderSize]byte)(b))
		if ok && (length < HeaderSize || length > MaxRequest) {
			t.Fatalf("length %d is accepted", length)
		}
		q, status := ParseQuery(b[HeaderSize:])
		if len(q.Source.Name) > MaxName || strings.Contains(q.Destination.Name, "\x00") || q.AskSA && !q.IsPath {
			t.Fatalf("%+v", q)
		}
		for _, reply := range [][]byte{h.Refuse(nil, status), h.Path(nil, &q.Path, q.Source.IP), h.Endpoint(nil, &Endpoint{Addresses: []Address{q.Source}})} {
			if int(h.Op.order().Uint16(reply[6:])) != len(reply) || [8]byte(reply[8:]) != [8]byte(b[8:]) {
				t.Fatalf("the reply is %x", reply)
			}
		}
	})
}

func FuzzKernel(f *testing.F) {
	seed := (&KernelQuery{kind: kernelResolve}).header(netlinkHeaderSize+kernelBodySize+20, flagRequest)
	seed = binary.NativeEndian.AppendUint16(append(seed, make([]byte, kernelBodySize)...), 20)
	f.Add(append(binary.NativeEndian.AppendUint16(seed, attrMandatory|attrDGID), make([]byte, 16)...))
	f.Fuzz(func(t *testing.T, b []byte) {
		q, ok := ParseKernel(b)
		if !ok {
			return
		}
		for _, reply := range [][]byte{q.Decline(), q.Answer(&q.Path)} {
			if _, wantsReply := ParseKernel(reply); wantsReply || int(binary.NativeEndian.Uint32(reply)) != len(reply) || [4]byte(reply[8:]) != [4]byte(b[8:]) {
				t.Fatalf("the reply is %x", reply)
			}
		}
	})
}

func TestAnEndpointsAddressesFitTheLengthFieldAndStayText(t *testing.T) {
	h := Header{Op: Endpoints}
	reply := h.Endpoint(nil, &Endpoint{Addresses: slices.Repeat([]Address{{Name: "\x1b[2J" + strings.Repeat("n", 60)}}, 2000)})
	count := int(binary.BigEndian.Uint16(reply[30:]))
	if int(binary.BigEndian.Uint16(reply[6:])) != len(reply) || len(reply) != 96+64*count || reply[len(reply)-1] != 0 || slices.Contains(reply[96:], 0x1b) {
		t.Errorf("%d addresses in %d bytes, the last %q", count, len(reply), reply[len(reply)-64:])
	}
}
