package console

import (
	"fmt"
	"math"
	"strings"

	"weft/internal/ib"
	"weft/internal/sim"
)

func sending(send func(*sim.Network, string, ib.PortNum, sim.Datagram) sim.Outcome) func(*Console, *arguments) action {
	return func(c *Console, args *arguments) action {
		from := args.target()
		var d sim.Datagram
		if rest, hasVPort := strings.CutPrefix(args.rest, "/"); hasVPort {
			args.rest = rest
			d.VPort = args.vportIndex()
		}
		lid, guid, hasGUID := strings.Cut(args.word("a LID"), "/")
		if d.DLID = ib.LID(args.parseNumber(lid, "a LID", math.MaxUint16)); hasGUID {
			// Every port takes the link-local prefix for its own.
			d.DGID = ib.MakeGID(ib.DefaultPrefix, ib.GUID(args.parseNumber(guid, "a GUID", math.MaxUint64)))
		}
		d.PKey = ib.PKey(args.number("a P_Key", math.MaxUint16))
		if args.more() {
			d.SL = ib.SL(args.number("an SL", 15))
		}
		if args.more() {
			d.Size = int(args.number("a size", uint64(ib.MTU4096.Bytes())))
		}
		return func() error { return c.showOutcome(send(c.network, from.node, from.port, d)) }
	}
}

func (c *Console) showOutcome(outcome sim.Outcome) error {
	if outcome.Err != nil {
		return outcome.Err
	}
	for _, delivery := range outcome.Delivered {
		name := delivery.String()
		if delivery.VPort != 0 {
			name += fmt.Sprintf("/%d", delivery.VPort)
		}
		c.say("delivered: %s at P_Key index %d", name, delivery.PKeyIndex)
	}
	for _, drop := range outcome.Dropped {
		c.say("dropped: %v", drop)
	}
	c.say("sent with P_Key %v: %d delivered, %d dropped", outcome.Sent.PKey, len(outcome.Delivered), len(outcome.Dropped))
	return nil
}
