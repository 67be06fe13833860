package auto

import (
	"weft/internal/ib"
	"weft/internal/route"
)

// turnIndex numbers the pairs of a channel into a switch and one out of it.
//
// A flow is as slow as its busiest channel, so one that it meets on several channels in a row harms it
// only once. A route's cost is therefore the price of its channels, less that of the routes that take the same turns.
type turnIndex struct {
	stride int
	// portIn is the port by which each channel enters its switch.
	portIn []ib.PortNum
}

func newTurnIndex(n *network) (x turnIndex) {
	for _, sw := range n.Switches {
		x.stride = max(x.stride, len(sw.Links))
		for _, link := range sw.Links {
			x.portIn = append(x.portIn, link.PeerPort)
		}
	}
	return x
}

func (x *turnIndex) turnCount() int { return len(x.portIn) * x.stride }

func (x *turnIndex) turn(in, out route.Channel) int { return int(out)*x.stride + int(x.portIn[in]) }
