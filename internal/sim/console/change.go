package console

import (
	"math"
	"strconv"
	"strings"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

func (c *Console) link(args *arguments) action {
	a, b := args.port(), args.port()
	return func() error { return c.network.Link(a.node, a.port, b.node, b.port) }
}

func cabling(change func(*sim.Network, string, ib.PortNum) error) func(*Console, *arguments) action {
	return func(c *Console, args *arguments) action {
		t := args.connectors()
		return func() error { return change(c.network, t.node, t.port) }
	}
}

func (c *Console) reboot(args *arguments) action {
	node := args.node()
	return func() error { return c.network.Reboot(node) }
}

func (c *Console) guid(args *arguments) action {
	t, guid := args.target(), ib.GUID(args.number("a GUID", math.MaxUint64))
	return func() error {
		if t.hasPort {
			return c.network.SetPortGUID(t.node, t.port, guid)
		}
		return c.network.SetNodeGUID(t.node, guid)
	}
}

func (c *Console) baseLID(args *arguments) action {
	t, lid := args.port(), ib.LID(args.number("a LID", math.MaxUint16))
	var lmc ib.LMC
	hasLMC := args.more()
	if hasLMC {
		lmc = ib.LMC(args.number("an LMC", uint64(ib.MaxLMC)))
	}
	return func() error {
		node, err := c.network.InspectNode(t.node)
		if err != nil {
			return err
		}
		if !hasLMC && int(t.port) < len(node.Ports) {
			lmc = node.Ports[t.port].Info.LMC
		}
		return c.network.SetLID(t.node, t.port, lid, lmc)
	}
}

func (c *Console) errorRate(args *arguments) action {
	t, loss := args.target(), float64(args.number("a percentage", 100))/100
	var attr mad.AttrID
	if args.more() {
		attr = mad.AttrID(args.number("an attribute ID", math.MaxUint16))
	}
	return func() error {
		if t.hasPort {
			return c.network.SetErrorRate(t.node, t.port, loss, attr)
		}
		node, err := c.network.InspectNode(t.node)
		for number := firstPort(&node); number < len(node.Ports) && err == nil; number++ {
			err = c.network.SetErrorRate(t.node, ib.PortNum(number), loss, attr)
		}
		return err
	}
}

func firstPort(node *sim.NodeState) int {
	if node.NodeInfo.Type == ib.Switch {
		return 0
	}
	return 1
}

func (c *Console) loss(args *arguments) action {
	faults := c.network.Faults()
	if args.more() {
		word := args.word("a probability")
		number, isPercent := strings.CutSuffix(word, "%")
		var err error
		if faults.Loss, err = strconv.ParseFloat(number, 64); err != nil {
			args.fail("expected a probability such as 0.05 or 5%%, not %q", word)
		}
		if isPercent {
			faults.Loss /= 100
		}
	}
	return func() error { return c.setFaults(faults) }
}

func (c *Console) delay(args *arguments) action {
	faults := c.network.Faults()
	if args.more() {
		faults.Delay, faults.Jitter = args.duration("a delay"), 0
	}
	if args.more() {
		faults.Jitter = args.duration("a jitter")
	}
	return func() error { return c.setFaults(faults) }
}

func (c *Console) setFaults(faults sim.Faults) error {
	if err := faults.Check(); err != nil {
		return err
	}
	c.network.SetFaults(faults)
	c.say("loss %v, delay %v, jitter %v", faults.Loss, faults.Delay, faults.Jitter)
	return nil
}

func (c *Console) performanceSet(args *arguments) action {
	t := args.port()
	name, rest, hasValue := strings.Cut(args.rest, "=")
	attribute, counter, hasCounter := strings.Cut(strings.TrimSpace(name), ".")
	if !hasValue || !hasCounter {
		args.fail("expected a setting such as PortCounters.SymbolErrorCounter=1")
	}
	args.rest = rest
	value := args.number("a value", math.MaxUint64)
	return func() error {
		stored, err := c.network.SetCounter(t.node, t.port, attribute, counter, value)
		if err == nil {
			c.say("%s[%d] %s.%s has been set to %d", t.node, t.port, attribute, counter, stored)
		}
		return err
	}
}
