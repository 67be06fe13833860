package console

import (
	"math"
	"strings"

	"weft/internal/sim"
)

var lftWrites = map[string]sim.LFTWrite{"drops": sim.DropsAR, "keeps": sim.KeepsAR, "ignores": sim.IgnoresLFT}

func (c *Console) adaptive(args *arguments) action {
	var nodes []string
	if args.more() && args.rest[0] == '"' {
		nodes = append(nodes, args.node())
	}
	const expected = "drops, keeps or ignores"
	word := args.word(expected)
	atWrite, known := lftWrites[strings.ToLower(word)]
	if !known {
		args.fail("expected %s, not %q", expected, word)
	}
	how := sim.Adaptive{AtLFTWrite: atWrite}
	options := map[string]*bool{"garbage": &how.GarbageLFT, "recovery": &how.FastRecoveryOnly, "private": &how.PrivateLFTs, "stuck": &how.IgnoresARInfo}
	for args.more() {
		word = args.word("an option")
		if option := options[strings.ToLower(word)]; option != nil {
			*option = true
		} else {
			args.fail("expected garbage, recovery, private or stuck, not %q", word)
		}
	}
	return func() error {
		count, err := c.network.TurnAdaptiveOn(how, nodes...)
		if err == nil {
			c.say("adaptive routing is on in %d of the switches", count)
		}
		return err
	}
}

func (c *Console) planes(args *arguments) action {
	node, count := args.node(), uint8(args.number("a number of planes", math.MaxUint8))
	return func() error {
		err := c.network.SetPlanes(node, count)
		if err == nil {
			c.say("planes of %q: %d", node, count)
		}
		return err
	}
}
