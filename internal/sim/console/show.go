package console

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"weft/internal/ib"
	"weft/internal/sim"
)

// keywords are the names that topology files give each kind of node.
var keywords = map[ib.NodeType]string{ib.Adapter: "Ca", ib.Switch: "Switch", ib.Router: "Rt"}

func (c *Console) dump(args *arguments) action {
	if !args.more() {
		return func() error {
			c.dumpNodes(c.network.Inspect())
			return nil
		}
	}
	name := args.node()
	return func() error {
		node, err := c.network.InspectNode(name)
		if err == nil {
			c.dumpNodes([]sim.NodeState{node})
		}
		return err
	}
}

func (c *Console) dumpNodes(nodes []sim.NodeState) {
	for i := range nodes {
		node := &nodes[i]
		info := node.NodeInfo
		c.say("")
		c.say("%s %d %q\tnodeguid %x\tsysimgguid %x", keywords[info.Type], info.NumPorts, node.ID, uint64(info.NodeGUID), uint64(info.SystemImageGUID))
		if info.Type == ib.Switch {
			c.dumpTable(node)
		}
		for number := firstPort(node); number < len(node.Ports); number++ {
			c.say("%s", describePort(&node.Ports[number], number, info.Type != ib.Switch || number == 0))
			c.dumpVPorts(node.Ports[number].Virtual)
		}
	}
	c.say("#  dumped %d nodes", len(nodes))
}

func (c *Console) dumpTable(node *sim.NodeState) {
	change := 0
	if node.SwitchInfo.PortStateChange {
		change = 1
	}
	c.say("#\tlinearcap %d FDBtop %d portchange %d", node.SwitchInfo.LinearFDBCap, node.SwitchInfo.LinearFDBTop, change)
	if node.Adaptive {
		c.say("#\tadaptive routing is on, and these are the static ports")
	}
	first := 0
	for row := range slices.Chunk(node.LFT, 16) {
		entries := make([]string, len(row))
		for i, out := range row {
			entries[i] = fmt.Sprintf("[%d]%X", first+i, out)
		}
		c.say("#\tForwarding table %d-%d: %s", first, first+len(row)-1, strings.Join(entries, " "))
		first += len(row)
	}
	for _, mlid := range slices.Sorted(maps.Keys(node.MFT)) {
		c.say("#\tMulticast %#x: ports %d", uint16(mlid), node.MFT[mlid])
	}
}

func describePort(p *sim.PortState, number int, hasAddress bool) string {
	text := fmt.Sprintf("%x\t[%d]\t", uint64(p.GUID), number)
	if p.Peer.Port != 0 {
		text += p.Peer.String()
	}
	text += "\t"
	if hasAddress {
		text += fmt.Sprintf(" lid %d lmc %d smlid %d", p.Info.LID, p.Info.LMC, p.Info.MasterSMLID)
	}
	if p.Info.IsUp() {
		text += fmt.Sprintf(" %v %v", p.Info.WidthActive, p.Speed)
	}
	text += fmt.Sprintf(" %v/%v", p.Info.State, p.Info.PhysState)
	if p.ErrorRate > 0 {
		text += fmt.Sprintf("\t# err_rate %.0f", 100*p.ErrorRate)
	}
	if p.ErrorAttr != 0 {
		text += fmt.Sprintf("\t# err_attr %d", p.ErrorAttr)
	}
	return text
}

func (c *Console) route(args *arguments) action {
	from := ib.LID(args.number("a LID", uint64(ib.MaxUnicastLID)))
	to := ib.LID(args.number("a LID", uint64(ib.MaxUnicastLID)))
	return func() error {
		hops, err := c.network.Trace(from, to)
		for _, hop := range hops {
			c.say("%v -> %v", hop.From, hop.To)
		}
		if err == nil {
			c.say("LID %d reaches LID %d over %d links", from, to, len(hops))
		}
		return err
	}
}

func (c *Console) violations() error {
	for _, violation := range c.network.Violations() {
		c.say("violation: %v", violation)
	}
	unfinished := c.network.Unfinished()
	for _, duty := range unfinished {
		c.say("unfinished: %v", duty)
	}
	c.say("%d violations, %d unfinished duties listed", c.network.Stats().Violations, len(unfinished))
	return nil
}
