package console

import (
	"maps"
	"math"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

const maxTraps = 100_000

func (c *Console) trap(args *arguments) action {
	t, trap, count := args.port(), mad.TrapNumber(args.number("a trap number", math.MaxUint16)), uint64(1)
	if args.more() {
		count = args.number("a count", maxTraps)
	}
	return func() error {
		for range count {
			if err := c.network.SendTrap(t.node, t.port, trap); err != nil {
				return err
			}
		}
		return nil
	}
}

func (c *Console) degrade(args *arguments) action {
	t, lanes := args.port(), args.number("a number of lanes", math.MaxUint8)
	width, ok := ib.WidthOf(int(lanes))
	if !ok {
		args.fail("a link has 1, 2, 4, 8 or 12 lanes, not %d", lanes)
	}
	name := args.word("a speed")
	speed, ok := ib.ParseSpeed(name)
	if !ok {
		args.fail("expected a speed such as QDR, not %q", name)
	}
	return func() error { return c.network.Degrade(t.node, t.port, width, speed) }
}

func (c *Console) slow(args *arguments) action {
	node, each := args.node(), args.duration("a time")
	return func() error { return c.network.SetServiceTime(node, each) }
}

func (c *Console) agents(args *arguments) action {
	agents, changes := c.network.Agents(), args.more()
	if changes {
		agents.ServiceTime = args.duration("a time")
	}
	if args.more() {
		if agents.Queue = int(args.number("a queue length", math.MaxInt32)); agents.Queue == 0 {
			args.fail("a queue holds at least the request that is being served")
		}
	}
	return func() error {
		if changes {
			if err := c.network.SetAgents(agents); err != nil {
				return err
			}
		}
		c.say("service time %v, queue %d", agents.ServiceTime, agents.Queue)
		return nil
	}
}

func (c *Console) drops() error {
	drops, total := c.network.Drops(), 0
	for _, node := range slices.Sorted(maps.Keys(drops)) {
		c.say("%q dropped %d", node, drops[node])
		total += drops[node]
	}
	c.say("%d requests found a queue full", total)
	return nil
}
