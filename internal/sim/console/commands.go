package console

import (
	"errors"
	"math"
	"time"

	"weft/internal/sim"
)

// action is a command whose arguments have been read.
type action func() error

type command struct {
	name, usage, purpose string
	parse                func(*Console, *arguments) action
}

func commands() []command {
	return []command{
		{"Link", `"node"[port] "node"[port]`, "plug in a new cable", (*Console).link},
		{"Unlink", `"node"[port]`, "pull a cable; without a port, all of the node's", cabling((*sim.Network).Unlink)},
		{"ReLink", `"node"[port]`, "put back what Unlink or Clear pulled", cabling((*sim.Network).Relink)},
		{"Clear", `"node"[port]`, "unlink and reset a port, or the whole node", cabling((*sim.Network).Clear)},
		{"Reboot", `"node"`, "lose every setting and table, and retrain the links", (*Console).reboot},
		{"Guid", `"node"[port] GUID`, "change a port's GUID; without a port, the node's", (*Console).guid},
		{"Baselid", `"node"[port] LID [LMC]`, "change a port's address", (*Console).baseLID},
		{"Error", `"node"[port] PERCENT [ATTRIBUTE]`, "lose packets that enter a port, or the whole node", (*Console).errorRate},
		{"Trap", `"node"[port] NUMBER [COUNT]`, "send trap 128, or 129 to 131 about a port", (*Console).trap},
		{"Degrade", `"node"[port] LANES SPEED`, "run a link narrower or slower until it next trains", (*Console).degrade},
		{"Adaptive", `["node"] drops|keeps|ignores [OPTION...]`, "turn adaptive routing on over the present LFTs; options: garbage, recovery, private, stuck", (*Console).adaptive},
		{"Planes", `"node" COUNT`, "make an XDR adapter or switch with that many planes", (*Console).planes},
		{"VPort", `"node"[port] INDEX GUID [shared]`, "bring up a virtual function, with a LID of its own unless shared", (*Console).vportUp},
		{"VPortDown", `"node"[port] INDEX`, "take a virtual function down", (*Console).vportDown},
		{"Virtualization", `"node"[port] on|off [TRAIT...]`, "write the enable bit as another manager would, and choose how the port behaves", (*Console).virtualization},
		{"NVIDIA", "", "make each node that has no vendor NVIDIA's chip for its speed", plain((*Console).nvidia)},
		{"Firmware", `"node" VERSION [PSID]`, "set what the node says that it runs", (*Console).firmware},
		{"Cable", `"node"[port] NAME=VALUE...`, "set a cable end's vendor, part, serial, type, length, temperature, rx or tx", (*Console).cable},
		{"BER", `"node"[port] RAW [EFFECTIVE [SYMBOL]]`, "set a port's bit error rates", (*Console).bitErrors},
		{"Slow", `"node" TIME`, "make the node's agent take that long over each request, as 50ms", (*Console).slow},
		{"Agents", "[TIME [QUEUE]]", "show or set every agent's service time, and how many requests it holds", (*Console).agents},
		{"Drops", "", "count the requests that found an agent's queue full", plain((*Console).drops)},
		{"Loss", "[PROBABILITY]", "show or set the loss of every message, as 0.05 or 5%", (*Console).loss},
		{"Delay", "[DELAY [JITTER]]", "show or set the delay of every message, as 5ms", (*Console).delay},
		{"PerformanceSet", `"node"[port] ATTRIBUTE.COUNTER=VALUE`, "set a port counter", (*Console).performanceSet},
		{"Traffic", `"node"[port] "node"[port] GBPS`, "keep traffic flowing between two hosts; 0 ends it", (*Console).traffic},
		{"Shuffle", "PERCENT", "have each host send to another, at up to that share of its link; 0 ends all traffic", (*Console).shuffle},
		{"Noise", `"node"[port] RATE`, "count that many symbol errors a second", (*Console).noise},
		{"Dump", `["node"]`, "show every node, or one", (*Console).dump},
		{"Route", "FROM-LID TO-LID", "follow the forwarding tables", (*Console).route},
		{"Send", `"node"[port][/VPORT] LID[/GUID] PKEY [SL [BYTES]]`, "send a data packet with a key of that partition from the port's table", sending((*sim.Network).SendDatagram)},
		{"Inject", `"node"[port][/VPORT] LID[/GUID] PKEY [SL [BYTES]]`, "send a data packet with exactly that key, held or not", sending((*sim.Network).Inject)},
		{"Violations", "", "list what managers did wrong, and what is left undone", plain((*Console).violations)},
		{"Attached", "", "list the attached programs", plain((*Console).attached)},
		{"X", "SLOT", "disconnect a program", (*Console).disconnect},
		{"Wait", "SECONDS", "pause the console", (*Console).wait},
		{"Verbose", "[LEVEL]", "above 0, repeat each command", (*Console).setVerbose},
		{"Start", "[network]", "do nothing: the network runs from the start", (*Console).start},
		{"Help", "", "show this list", plain((*Console).help)},
		{"?", "", "show this list", plain((*Console).help)},
		{"Quit", "", "end the simulator", plain(func(*Console) error { return ErrQuit })},
	}
}

// plain is a command without arguments.
func plain(run func(*Console) error) func(*Console, *arguments) action {
	return func(c *Console, _ *arguments) action {
		return func() error { return run(c) }
	}
}

func (c *Console) help() error {
	for _, command := range commands() {
		c.say("%-52s %s", command.name+" "+command.usage, command.purpose)
	}
	c.say("%-52s %s", "!FILE", "run the commands in a file")
	c.say("%-52s %s", "# TEXT", "a comment")
	return nil
}

func (c *Console) start(args *arguments) action {
	args.rest = ""
	return func() error { return nil }
}

func (c *Console) wait(args *arguments) action {
	const day = 24 * 60 * 60
	seconds := args.number("seconds", day)
	return func() error {
		time.Sleep(time.Duration(seconds) * time.Second)
		return nil
	}
}

func (c *Console) setVerbose(args *arguments) action {
	level := c.verbose
	if args.more() {
		level = args.number("a level", math.MaxInt32)
	}
	return func() error {
		c.verbose = level
		c.say("simulator verbose level is %d", level)
		return nil
	}
}

func (c *Console) attached() error {
	if c.clients != nil {
		for _, line := range c.clients.List() {
			c.say("%s", line)
		}
	}
	return nil
}

func (c *Console) disconnect(args *arguments) action {
	slot := args.number("a slot", math.MaxUint16)
	return func() error {
		if c.clients == nil {
			return errors.New("no program is attached")
		}
		return c.clients.Disconnect(int(slot))
	}
}
