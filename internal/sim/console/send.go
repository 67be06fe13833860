package console

import (
	"math"

	"weft/internal/ib"
	"weft/internal/sim"
)

func sending(send func(*sim.Network, string, ib.PortNum, sim.Datagram) sim.Outcome) func(*Console, *arguments) action {
	return func(c *Console, args *arguments) action {
		from := args.target()
		d := sim.Datagram{DLID: ib.LID(args.number("a LID", math.MaxUint16)), PKey: ib.PKey(args.number("a P_Key", math.MaxUint16))}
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
		c.say("delivered: %v at P_Key index %d", delivery.Place, delivery.PKeyIndex)
	}
	for _, drop := range outcome.Dropped {
		c.say("dropped: %v", drop)
	}
	c.say("sent with P_Key %v: %d delivered, %d dropped", outcome.Sent.PKey, len(outcome.Delivered), len(outcome.Dropped))
	return nil
}
