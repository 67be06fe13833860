package dryrun

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"weft/internal/cli/offline"
	"weft/internal/ib"
)

// listed bounds the lines under each kind of change.
const listed = 5

type page struct {
	*Report
	out *bufio.Writer
}

var resultWords = map[Result]string{
	Leads: "be master at once", Wins: "become master", StandsBy: "stand by", AfterStop: "not start yet",
}

// WriteText writes the report for people.
func (r *Report) WriteText(w io.Writer) error {
	p := page{r, bufio.NewWriter(w)}
	p.line("Dry run on %v: %s and %s. Nothing was written.", r.Port, offline.Count(r.Switches, "switch"), offline.Count(r.Endpoints, "other port"))
	if r.Outcome != Refuses || r.Sets > 0 {
		p.election()
		p.changes()
		p.routes()
	}
	if len(r.Warnings) > 0 {
		p.heading("Warnings")
	}
	for _, warning := range r.Warnings {
		p.line("  %s: %s", warning.Code, warning.Text)
	}
	p.heading("Not seen")
	for _, text := range r.Unseen {
		p.line("  %s", text)
	}
	switch r.Outcome {
	case Up:
		p.heading("As master, weft would bring the subnet up.")
	case Incomplete:
		p.heading("As master, weft would not bring all of the subnet up: %s", r.Reason)
	default:
		p.heading("weft would refuse: %s", r.Reason)
	}
	return p.out.Flush()
}

// line makes all printable, as names come from devices.
func (p page) line(format string, args ...any) {
	fmt.Fprintln(p.out, strings.TrimRight(ib.Printable(fmt.Sprintf(format, args...)), " "))
}

func (p page) heading(format string, args ...any) {
	p.line("")
	p.line(format, args...)
}

func (p page) election() {
	e := &p.Election
	p.heading("With priority %d, weft would %s: %s.", e.Priority, resultWords[e.Result], e.Reason)
	for _, m := range e.Managers {
		if m.State == "silent" {
			p.line("  %v: silent", m.Port)
		} else {
			p.line("  %v: %s, priority %d", m.Port, m.State, m.Priority)
		}
	}
}

func (p page) changes() {
	p.heading("As master, it would change")
	for _, c := range comparisons {
		switch changes := p.Changes[c.kind]; {
		case len(changes) > 0:
			p.line("  %s: %s", c.title, offline.Count(len(changes), c.unit))
			if c.kind != Reregister {
				p.groups(changes)
			}
		case c.alwaysShown:
			p.line("  %s: none", c.title)
		}
	}
	for _, c := range vportComparisons {
		if changes := p.Changes[c.kind]; len(changes) > 0 {
			p.line("  %s: %s", c.title, offline.Count(len(changes), "vport"))
			p.groups(changes)
		}
	}
	if p.WaitingLinks > 0 {
		p.line("  MTU or VLs, when they next train: %s", offline.Count(p.WaitingLinks, "link"))
	}
	if m := p.Multicast; m.Groups > 0 {
		p.line("  Multicast: %s, with %s, rebuilt as hosts join again", offline.Count(m.Groups, "group"), offline.Count(m.Receivers, "receiver"))
		if m.Untold > 0 {
			p.line("    %s would not be told to", offline.Count(m.Untold, "receiver"))
		}
	}
	r := &p.Routes
	p.line("  Routes: %s of %s, on %s", offline.Number(r.Moved), offline.Count(r.Entries, "entry"), offline.Count(r.Switches, "switch"))
}

// groups has a line for each change that is alike on some ports, the commonest first.
func (p page) groups(changes []Change) {
	type group struct {
		Change
		count int
	}
	var groups []*group
	byText := map[[2]string]*group{}
	for _, change := range changes {
		g := byText[[2]string{change.From, change.To}]
		if g == nil || change.To == "" {
			g = &group{Change: change}
			groups, byText[[2]string{change.From, change.To}] = append(groups, g), g
		}
		g.count++
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return b.count - a.count })
	left := len(changes)
	for _, g := range groups[:min(len(groups), listed)] {
		text := g.String()
		if g.VPort != nil {
			text = fmt.Sprintf("vport %d of %s", g.VPort.Index, text)
		}
		if left -= g.count; g.count > 1 {
			text += " and " + offline.Number(g.count-1) + " more"
		}
		if g.To != "" {
			text += ": " + shorten(g.From) + " → " + shorten(g.To)
		}
		p.line("    %s", text)
	}
	if left > 0 {
		p.line("    and %s more, which --json lists", offline.Number(left))
	}
}

func (p page) routes() {
	r := &p.Routes
	if r.Before == nil && r.After == nil {
		return
	}
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "Routes\tBetween hosts\tRing\tAll-to-all\tHalving\tBandwidth\tLoad\tWorst shift\tHops")
	names := [...]string{"now", cmp.Or(r.Engine, "after")}
	for i, v := range [...]*offline.Verdict{r.Before, r.After} {
		if v == nil {
			fmt.Fprintf(columns, "%s\tnone\t\t\t\t\t\t\t\n", names[i])
			continue
		}
		fmt.Fprintf(columns, "%s\t%s\t%.2f\t%.2f\t%.2f\t%.3f\t%s\t%s\t%d\n", names[i], cmp.Or(v.HostRoutes.Problem, "sound"),
			v.Ring, v.AllToAll, v.Halving, v.Bandwidth, offline.Number(v.Load), offline.Number(v.WorstShift.Flows), v.Hops)
	}
	// A strings.Builder does not fail.
	_ = columns.Flush()
	p.line("")
	for line := range strings.Lines(text.String()) {
		p.line("%s", strings.TrimSuffix(line, "\n"))
	}
	p.line("More is better up to Bandwidth, and less from Load on; 'weft route' explains the scores.")
	if r.Before != nil && r.Before.HostRoutes.Problem == offline.CreditLoop {
		p.line("The present routes are judged on one VL. A manager that gives paths SLs of their own may keep that loop apart.")
	}
}

// emptyIndexes is a long gap in a P_Key table, such as that between a host's keys and its guests'.
var emptyIndexes = regexp.MustCompile(`(- ){8,}`)

func shorten(text string) string {
	return emptyIndexes.ReplaceAllStringFunc(text, func(gap string) string { return fmt.Sprintf("(%d empty) ", len(gap)/2) })
}
