package demo

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/sm"
	"weft/internal/topofile"
)

// narrator turns sweeps into prose. The manager's loop owns it.
type narrator struct {
	out        io.Writer
	manager    *sm.Manager
	invitation string
	// onUp, if set, runs beside the loop when the subnet is first up. What it changes, while isBusy, is no news.
	onUp   func()
	isBusy atomic.Bool
	told   fault.List
	// first is when the first sweep began, and sent how many requests there were until the subnet was up.
	first time.Time
	sent  int
	wasUp bool
}

func (n *narrator) tell(report sm.Report) {
	for _, f := range report.Faults {
		if !slices.Contains(n.told, f) {
			fmt.Fprintf(n.out, "Warning: %s [%s]\n", f.Text, f.Code)
		}
	}
	n.told = report.Faults
	if n.first.IsZero() {
		n.first = time.Now().Add(-report.Took)
	}
	n.sent += report.Requests.Gets + report.Requests.Sets
	switch {
	case !report.Up:
	case !n.wasUp:
		n.wasUp = true
		fmt.Fprintf(n.out, "\nSUBNET UP in %v, after %d requests.\n\n", time.Since(n.first).Round(time.Millisecond), n.sent)
		n.summarise(&report)
		fmt.Fprint(n.out, n.invitation)
		if n.onUp != nil {
			n.isBusy.Store(true)
			go func() {
				defer n.isBusy.Store(false)
				n.onUp()
			}()
		}
	case report.Requests.Sets > 0 && !n.isBusy.Load():
		fmt.Fprintf(n.out, "\nThe fabric changed. SUBNET UP again in %v, after %d writes.\n\n", report.Took.Round(time.Millisecond), report.Requests.Sets)
		n.summarise(&report)
	}
}

func (n *narrator) summarise(report *sm.Report) {
	s := n.manager.View().Snapshot
	table := tabwriter.NewWriter(n.out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "  Manager\t%s, LID %d\n", s.PortName(s.Local), s.Port(s.Local).Info.LID)
	fmt.Fprintf(table, "  Switches\t%d\n", len(s.Switches))
	fmt.Fprintf(table, "  Host ports\t%d\n", len(s.Ends)-len(s.Switches))
	fmt.Fprintf(table, "  Active links\t%s\n", describeLinks(s))
	if g := report.Routes.Graph; g != nil {
		quality := audit.Score(g, report.Routes.Tables)
		fmt.Fprintf(table, "  Routes\taudited: every pair connected, no credit loop; at most %d hops between switches\n", quality.Hops)
		fmt.Fprintf(table, "  Bandwidth\t%.1f%% of line rate, when each host sends to a random other\n", 100*quality.Bandwidth)
	}
	_ = table.Flush() // There is nowhere to report that the output is gone.
}

func describeLinks(s *fabric.Snapshot) string {
	kinds := map[string]int{}
	for id, p := range s.AllPorts() {
		if p.Peer > id && s.LinkState(id) == ib.StateActive {
			kinds[fmt.Sprintf("%v %v (%v)", p.Info.WidthActive, s.Speed(id), s.Rate(id))]++
		}
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		parts = append(parts, fmt.Sprintf("%d at %s", kinds[kind], kind))
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ", ")
}

// invitation suggests what to try, with a cable that this topology has.
func invitation(t *topofile.Topology, socketName string) string {
	text := "\nType simulator commands here: Help lists them, and Quit ends the demo.\n"
	if node, port, ok := firstInterSwitchLink(t); ok {
		text += fmt.Sprintf("  Pull a cable:    Unlink \"%[1]s\"[%[2]d]\n  Put it back:     ReLink \"%[1]s\"[%[2]d]\n", ib.Printable(node), port)
	}
	return text + fmt.Sprintf("  Stock tools too: IBSIM_SOCKNAME=%s ibsim-run iblinkinfo\n", socketName)
}

func firstInterSwitchLink(t *topofile.Topology) (node string, port int, ok bool) {
	for i := range t.Nodes {
		for num, p := range t.Nodes[i].Ports {
			if t.Nodes[i].Type == ib.Switch && p.IsCabled() && t.Nodes[p.Peer.Node].Type == ib.Switch {
				return t.Nodes[i].ID, num, true
			}
		}
	}
	return "", 0, false
}
