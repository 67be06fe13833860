package offline

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"weft/internal/ib"
)

type page struct {
	*Result
	out *bufio.Writer
}

// WriteText writes the report for people.
func (r *Result) WriteText(w io.Writer) error {
	p := page{Result: r, out: bufio.NewWriter(w)}
	p.topology()
	p.loss()
	if rows := p.rows(); len(rows) > 0 {
		p.table(rows)
		p.roots(rows)
		p.changes()
		p.problems(rows)
	}
	p.warnings()
	if len(p.Files) > 0 {
		p.heading("Wrote")
		p.lines(p.Files)
	}
	return p.out.Flush()
}

// line makes all printable, as names come from files.
func (p page) line(format string, args ...any) {
	fmt.Fprintln(p.out, strings.TrimRight(ib.Printable(fmt.Sprintf(format, args...)), " "))
}

func (p page) heading(format string, args ...any) {
	p.line("")
	p.line(format, args...)
}

func (p page) lines(texts []string) {
	for _, text := range texts {
		p.line("  %s", text)
	}
}

func (p page) topology() {
	t := &p.Topology
	others := ""
	if t.AggregationNodes > 0 {
		others = ", " + Count(t.AggregationNodes, "aggregation node")
	}
	p.line("%s: %s%s, %s, %s between switches", t.Name, Count(t.Hosts, "host"), others, Count(t.Switches, "switch"), Count(t.Cables, "cable"))
	why := "not connected to the rest"
	if p.Routings[0].Engine == dumped {
		why = "not connected to the rest, or with no LID in the dump"
	}
	p.devices("Left out, as "+why, t.LeftOut)
	if len(t.SlowCables) > 0 {
		p.heading("Slower than most links, which the scores count: %s", Count(len(t.SlowCables), "cable"))
		p.lines(shorten(t.SlowCables, p.all))
	}
	if unknown := p.Jobs.UnknownHosts; len(unknown) > 0 {
		p.heading("Left out of their jobs, as no adapter's description starts with the name: %s", Count(len(unknown), "host"))
		p.lines(shorten(unknown, p.all))
	}
}

func (p page) roots(rows []row) {
	for _, r := range rows {
		if len(r.Roots) > 0 {
			p.heading("%s: %s", r.label, Count(len(r.Roots), "root"))
			p.lines(shorten(r.Roots, p.all))
		}
	}
}

func (p page) devices(title string, d Devices) (some bool) {
	if some = len(d.Hosts)+len(d.Switches) > 0; some {
		p.heading("%s: %s and %s", title, Count(len(d.Hosts), "host"), Count(len(d.Switches), "switch"))
		p.lines(shorten(d.Switches, p.all))
		p.lines(shorten(d.Hosts, p.all))
	}
	return some
}

func (p page) loss() {
	if p.Loss == nil {
		return
	}
	p.heading("Lost")
	for _, node := range p.Loss.Nodes {
		p.line("  %v", node)
	}
	for _, ends := range p.Loss.Cables {
		p.line("  the cable from %v to %v", ends[0], ends[1])
	}
	if !p.devices("Cut off", p.Loss.CutOff) {
		p.heading("Nobody else is cut off.")
	}
}

func (p page) changes() {
	for _, routing := range p.Routings {
		if routing.AfterLoss == nil || routing.AfterLoss.Change == nil {
			continue
		}
		c, how := routing.AfterLoss.Change, "Routing afresh"
		if c.Repaired {
			how = "The repair"
		}
		p.heading("With %s, the loss breaks %s from a leaf to a host, which carry %s between hosts.",
			routing.Engine, Count(c.BrokenRoutes, "route"), Count(c.BrokenPaths, "path"))
		p.line("%s changes %s on %s.", how, Count(c.Entries, "table entry"), Count(c.Switches, "switch"))
	}
}

func (p page) problems(rows []row) {
	for _, r := range rows {
		switch {
		case r.Verdict == nil:
			p.heading("%s gives up: %s", r.label, r.GaveUp)
		case !r.HostRoutes.Sound:
			p.heading("%s: routes between hosts are not sound.", r.label)
			if r.LostPaths > 0 {
				p.line("  Packets are lost on %s between hosts.", Count(r.LostPaths, "path"))
			}
			p.detail(r.HostRoutes)
		case !r.AllRoutes.Sound:
			p.heading("%s: routes between hosts are sound, but not together with those to and from switches and aggregation nodes.", r.label)
			p.detail(r.AllRoutes)
		}
	}
}

// detail puts each hop of a loop on a line of its own.
func (p page) detail(s Soundness) {
	what, cycle, _ := strings.Cut(s.Detail, ": ")
	if !strings.HasSuffix(s.Problem, "loop") {
		p.line("  %s", s.Detail)
		return
	}
	p.line("  %s:", what)
	for _, hop := range shorten(strings.Split(cycle, " -> "), p.all) {
		p.line("    %s", hop)
	}
}

func (p page) warnings() {
	var texts []string
	add := func(warnings []Warning) {
		for _, w := range warnings {
			if text := fmt.Sprintf("[%s] %s", w.Code, w.Text); !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
	}
	add(p.Warnings)
	for _, r := range p.rows() {
		add(r.Warnings)
	}
	if len(texts) > 0 {
		p.heading("Warnings")
		p.lines(texts)
	}
}
