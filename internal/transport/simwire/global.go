package simwire

import "weft/internal/transport"

// ibsim's protocol has no GRH. Between a client and a simulator that have agreed on it in OpConnect, a data message may end with one.
const globalSize = 24

// Extension is a word in the part of OpConnect's payload that ibsim neither reads nor writes.
type Extension uint64

// They differ because ibsim's reply repeats the request.
const (
	OffersGRH  Extension = 0x776566742d67723f
	AcceptsGRH Extension = 0x776566742d677221
)

func appendGlobal(b []byte, g *transport.GlobalRoute) []byte {
	b = append(append(b, g.GID[:]...), g.LocalGIDIndex, g.HopLimit, g.TrafficClass, 0)
	return wire.AppendUint32(b, g.FlowLabel)
}

func parseGlobal(b []byte) transport.GlobalRoute {
	return transport.GlobalRoute{GID: [16]byte(b), LocalGIDIndex: b[16], HopLimit: b[17], TrafficClass: b[18], FlowLabel: wire.Uint32(b[20:])}
}
