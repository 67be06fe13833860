package offline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
)

// row is one line of the table of scores.
type row struct {
	*Routing
	label string
}

func (p page) rows() (rows []row) {
	for i := range p.Routings {
		r := &p.Routings[i]
		if r.AfterLoss == nil {
			rows = append(rows, row{r, r.Engine})
		} else {
			rows = append(rows, row{r, r.Engine + ", before"}, row{r.AfterLoss, r.AfterLoss.Engine + ", after"})
		}
	}
	return rows
}

func (p page) table(rows []row) {
	columns := new(strings.Builder)
	fmt.Fprintln(columns, "Engine\tHost routes\tAll routes\tRing\tAll-to-all\tHalving\tBandwidth\tLoad\tWorst shift\tHops\tVLs\tTime")
	for _, r := range rows {
		if r.Verdict == nil {
			fmt.Fprintf(columns, "%s\tgives up\t\t\t\t\t\t\t\t\t\t\n", r.label)
			continue
		}
		shift := Number(r.WorstShift.Flows)
		if r.WorstShift.HostOrder == byCabling {
			shift += " *"
		}
		fmt.Fprintf(columns, "%s\t%s\t%s\t%.2f\t%.2f\t%.2f\t%.3f\t%s\t%s\t%d\t%d\t%s\n", r.label, cmp.Or(r.HostRoutes.Problem, "sound"), cmp.Or(r.AllRoutes.Problem, "sound"),
			r.Ring, r.AllToAll, r.Halving, r.Bandwidth, Number(r.Load), shift, r.Hops, r.VLs, duration(r.Seconds))
	}
	p.aligned(columns.String())
	scored := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.Verdict == nil })
	p.legend(scored)
	p.jobTable(scored)
}

// aligned prints lines whose cells are between tabs.
func (p page) aligned(cells string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(columns, cells)
	// A strings.Builder does not fail.
	_ = columns.Flush()
	p.line("")
	for line := range strings.Lines(text.String()) {
		p.line("%s", strings.TrimSuffix(line, "\n"))
	}
}

func (p page) jobTable(scored []row) {
	var cells strings.Builder
	for _, r := range scored {
		for _, job := range r.Jobs {
			fmt.Fprintf(&cells, "%s\t%s\t%s\t%.2f\t%.2f\t%.2f\n", r.label, job.Name, Number(job.Machines), job.Ring, job.AllToAll, job.Halving)
		}
	}
	if cells.Len() > 0 {
		p.aligned("Engine\tJob\tMachines\tRing\tAll-to-all\tHalving\n" + cells.String())
	}
}

func (p page) legend(scored []row) {
	if len(scored) == 0 {
		return
	}
	p.heading("Sound        hosts reach each other, and nothing loops or can deadlock; all routes include the switches' own")
	p.line("Ring         the pace of jobs in which rank i sends to i+1, as in a large all-reduce; 1 is no contention")
	p.line("All-to-all   the same with i+k, and Halving with i xor a power of two")
	p.line("             %s", p.Jobs.basis())
	p.line("Bandwidth    the mean share of a link that a host gets in random pairings; more is better")
	p.line("Load         the most routes between hosts on one channel; less is better")
	p.line("Worst shift  the most flows on one channel when every rank i sends to i+k; 1 is no contention")
	if i := slices.IndexFunc(scored, func(r row) bool { return r.WorstShift.Tried < r.WorstShift.All }); i >= 0 {
		p.line("             from a sample: %s of the %s", Number(scored[i].WorstShift.Tried), Count(scored[i].WorstShift.All, "shift"))
	}
	if slices.ContainsFunc(scored, func(r row) bool { return r.WorstShift.HostOrder == byCabling }) {
		p.line("             * with ranks in the order of switches and ports, as these routes name no order")
	}
}
