package console

import (
	"math"
	"strconv"

	"weft/internal/sim"
)

func (a *arguments) amount(what string) float64 {
	text := a.word(what)
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || value < 0 || math.IsNaN(value) {
		a.fail("expected %s, not %q", what, text)
	}
	return value
}

func (c *Console) traffic(args *arguments) action {
	from, to, gbps := args.target(), args.target(), args.amount("a rate in Gb/s")
	return func() error {
		return c.network.SetFlows(sim.Flow{
			From: sim.Place{Node: from.node, Port: from.port}, To: sim.Place{Node: to.node, Port: to.port}, Rate: gbps * 1e9 / 8,
		})
	}
}

func (c *Console) shuffle(args *arguments) action {
	percent := args.number("a percentage", 100)
	return func() error { return c.network.ShuffleFlows(float64(percent) / 100) }
}

func (c *Console) noise(args *arguments) action {
	t, rate := args.port(), args.amount("a number of errors a second")
	return func() error { return c.network.SetNoise(t.node, t.port, rate) }
}
