package operate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/api/ledger"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/policy/intent"
	"weft/internal/subnet"
)

const (
	// maxNamed is how many switches a sentence names.
	maxNamed = 3
	// maxLossAlarms is how many losses have an alarm of their own. One more of each code stands for the rest.
	maxLossAlarms = 50
	// resetPatience is how long a link that was reset or enabled may stay down without an alarm.
	resetPatience = time.Minute
)

// narrator puts causes into words.
type narrator struct {
	view  *subnet.View
	names inspect.Names
	asked intent.State
}

func (n narrator) end(e *subnet.End) api.End { return n.names.End(&e.Node, e.Port) }

func (n narrator) link(l *ledger.Link, what string) string {
	return "the link between " + inspect.EndName(n.end(&l.A)) + " and " + inspect.EndName(n.end(&l.B)) + " " + what
}

// ends has the nodes that came or went, and then the ports of the others that lead to them. One host or link has both its ports.
func (n narrator) ends(c *ledger.Cause) (ends []api.End) {
	moved := map[ib.GUID]bool{}
	for _, node := range slices.Concat(c.Switches, c.Hosts) {
		moved[node.Info.NodeGUID], ends = true, append(ends, n.names.End(node, 0))
	}
	for _, link := range c.Links {
		for _, end := range [...]*subnet.End{&link.A, &link.B} {
			if len(c.Switches) == 0 || !moved[end.Node.Info.NodeGUID] {
				ends = append(ends, n.end(end))
			}
		}
	}
	return ends
}

// switches is a sentence such as "L3 lost, with 4 hosts".
func (n narrator) switches(c *ledger.Cause, oneDid, severalDid string) string {
	var names []string
	for _, node := range c.Switches[:min(len(c.Switches), maxNamed)] {
		names = append(names, n.names.Of(node))
	}
	if more := len(c.Switches) - maxNamed; more > 0 {
		names = append(names, fmt.Sprint("and ", more, " more"))
	}
	text := names[0] + " " + oneDid
	if len(names) > 1 {
		text = fmt.Sprintf("%d switches (%s) %s", len(c.Switches), strings.Join(names, ", "), severalDid)
	}
	switch hosts := len(slices.DeleteFunc(slices.Clone(c.Hosts), func(h *fabric.Node) bool { return plan.IsAggregationNode(h.Description.String()) })); hosts {
	case 0:
		return text
	case 1:
		return text + ", with 1 host"
	default:
		return fmt.Sprintf("%s, with %d hosts", text, hosts)
	}
}

func (n narrator) isDrained(node *fabric.Node, port ib.PortNum) bool {
	_, is := n.asked.Drains[intent.Place{Node: node.Info.NodeGUID, Port: port}]
	return is
}

// wasAsked reports whether a link is disabled, or has been reset or enabled a moment ago.
func (n narrator) wasAsked(l *ledger.Link) bool {
	_, isDisabled := n.asked.DisabledLink(intent.Place(l.A.Name()), intent.Place(l.B.Name()))
	return isDisabled || l.Asked && time.Since(l.Since) < resetPatience || time.Since(l.Enabled) < resetPatience
}

func (n narrator) isGone(node *fabric.Node) bool {
	_, present := n.view.FindNode(node.Info.NodeGUID)
	return !present
}

// isExpected reports whether the administrator has taken it out of use.
func (n narrator) isExpected(c *ledger.Cause) bool {
	if len(c.Switches) > 0 {
		isOtherWay := func(l *ledger.Link) bool { return !n.wasAsked(l) && (!n.isGone(&l.A.Node) || !n.isGone(&l.B.Node)) }
		return !slices.ContainsFunc(c.Links, isOtherWay) || !slices.ContainsFunc(c.Switches, func(node *fabric.Node) bool { return !n.isDrained(node, 0) })
	}
	a, b := &c.Links[0].A, &c.Links[0].B
	return n.wasAsked(c.Links[0]) || n.isDrained(&a.Node, a.Port) || n.isDrained(&b.Node, b.Port) || n.isDrained(&a.Node, 0) || n.isDrained(&b.Node, 0)
}

// loss has a code if it is an alarm.
func (n narrator) loss(c *ledger.Cause) api.Event {
	e := api.Event{Kind: "node-gone", Warning: !n.isExpected(c), Ends: n.ends(c)}
	var code fault.Code
	switch {
	case len(c.Switches) > 0:
		e.Text, code = n.switches(c, "lost", "lost"), fault.MissingSwitch
	case len(c.Hosts) > 0:
		e.Text = n.names.Of(c.Hosts[0]) + " has left the fabric: " + n.link(c.Links[0], "is down")
	default:
		if e.Kind, e.Text = "link-down", n.link(c.Links[0], "is down"); c.IsBetweenSwitches() {
			code = fault.MissingCable
		}
	}
	if e.Warning {
		e.Code = string(code)
	} else if n.wasAsked(c.Links[0]) {
		e.Text += ", as was asked"
	}
	return e
}

func (n narrator) arrival(c *ledger.Cause, news *ledger.News) api.Event {
	e := api.Event{Kind: "node-new", Ends: n.ends(c)}
	if len(c.Switches) == 0 {
		id := n.view.FindPort(c.Links[0].A.Node.Info.NodeGUID, c.Links[0].A.Port)
		e.Text = n.link(c.Links[0], "is up, at "+fabric.WidthAndSpeed{Width: n.view.Port(id).Info.WidthActive, Speed: n.view.Speed(id)}.String())
		if len(c.Hosts) > 0 {
			e.Text = n.names.Of(c.Hosts[0]) + " has joined the fabric: " + e.Text
		} else {
			e.Kind = "link-up"
		}
		return e
	}
	if slices.ContainsFunc(c.Switches, func(node *fabric.Node) bool { return !news.Back[node.Info.NodeGUID] }) {
		e.Text = n.switches(c, "has joined the fabric", "have joined the fabric")
	} else {
		e.Text = n.switches(c, "is back", "are back")
	}
	for _, node := range c.Switches {
		if old := news.Replaced[node.Info.NodeGUID]; old != nil {
			if e.Ends = append(e.Ends, n.names.End(old, 0)); len(c.Switches) == 1 {
				e.Text += fmt.Sprintf(", in place of %s (%v)", n.names.Of(old), old.Info.NodeGUID)
			}
		}
	}
	return e
}

// alarms has one for each cause among the links that are down, the switches first.
func (n narrator) alarms(down []*ledger.Link) (alarms []fault.Standing) {
	down = slices.DeleteFunc(down, func(l *ledger.Link) bool { return l.B.Node.Info.Type != ib.Switch && !n.isGone(&l.A.Node) })
	counts := map[fault.Code]int{}
	for _, c := range ledger.Group(down, n.isGone) {
		e := n.loss(&c)
		last := slices.MaxFunc(c.Links, func(a, b *ledger.Link) int { return a.Since.Compare(b.Since) })
		alarm := fault.Standing{Fault: fault.Fault{Code: fault.Code(e.Code), Text: e.Text, Subject: fmt.Sprint(e.Ends[0].Node, ":", e.Ends[0].Port)}, Since: last.Since}
		if counts[alarm.Code]++; counts[alarm.Code] == maxLossAlarms+1 {
			alarm.Text, alarm.Subject = "more are lost; weft nodes --missing and weft links --down list them", "more"
		}
		if alarm.Code != "" && counts[alarm.Code] <= maxLossAlarms+1 {
			alarms = append(alarms, alarm)
		}
	}
	slices.SortStableFunc(alarms, func(a, b fault.Standing) int { return cmp.Compare(b.Code, a.Code) })
	return alarms
}
