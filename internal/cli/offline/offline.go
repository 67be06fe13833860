// Package offline is weft route: it routes a topology with no fabric at hand, or
// audits dumped tables, and says how sound and how good the routes are.
package offline

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"weft/internal/config"
	"weft/internal/dump"
	"weft/internal/dump/lft"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/route/jobs"
	"weft/internal/topofile"
)

// Options say what to route, and how.
type Options struct {
	// Name is the topology as the user gave it.
	Name     string
	Topology *topofile.Topology
	Config   *config.Config
	// Warnings are those from loading Config.
	Warnings fault.List
	// Compare runs each of Config's engines, instead of the first that can route.
	Compare bool
	// Tables, if not nil, are audited. Then no engine runs, but with Compare.
	Tables *lft.Tables
	// Lose names nodes and cables. It does not go with Tables.
	Lose []string
	// Jobs, if not nil, are scored in place of seeded placements.
	Jobs *jobs.File
	// All turns off the shortening of lists.
	All bool
	// Progress, if not nil, is told of each step. Total is zero for one of unknown length.
	Progress func(step string, done, total int)
}

type run struct {
	Options
	report Report
}

// Result is a report, and the last routes that were made for it.
type Result struct {
	Report
	all  bool
	last *outcome
}

// Run fails only for bad input. Routes that are unsound, or that no engine would make, are in the report.
func Run(o Options) (*Result, error) {
	r := &run{Options: o, report: Report{Warnings: warningsOf(o.Warnings), Files: []string{}}}
	if r.Progress == nil {
		r.Progress = func(string, int, int) {}
	}
	before, err := r.prepare()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.Name, err)
	}
	var after *subnet
	if len(o.Lose) > 0 {
		if after, err = r.lose(before); err != nil {
			return nil, err
		}
	}
	var last *outcome
	if o.Tables != nil {
		last = r.audit(before)
		r.report.Routings = append(r.report.Routings, last.Routing)
	}
	for _, engines := range r.contenders() {
		first := r.route(before, engines)
		if last = first; after != nil && first.Verdict != nil {
			last = r.reroute(first, after, engines)
			first.AfterLoss = &last.Routing
		}
		r.report.Routings = append(r.report.Routings, first.Routing)
	}
	return &Result{Report: r.report, all: o.All, last: last}, nil
}

func (r *run) prepare() (*subnet, error) {
	f, err := r.firstFabric()
	if err != nil {
		return nil, err
	}
	if r.Tables != nil {
		err = r.takeLIDs(f, r.Tables)
	} else {
		err = r.planLIDs(f)
	}
	if err != nil {
		return nil, err
	}
	s, err := newSubnet(f)
	if err != nil {
		return nil, err
	}
	r.report.Topology = s.summary()
	r.report.Topology.Name, r.report.Topology.LeftOut = r.Name, s.lacking(r.Topology, endsOf(r.Topology))
	if r.Tables != nil {
		r.excuseOmitted(r.Tables.Omitted)
	}
	r.report.Jobs, err = r.describeJobs(s)
	return s, err
}

func (r *run) warn(code fault.Code, format string, args ...any) {
	r.report.Warnings = append(r.report.Warnings, Warning{Code: code, Text: fmt.Sprintf(format, args...)})
}

func warningsOf(faults fault.List) []Warning {
	warnings := make([]Warning, len(faults))
	for i, f := range faults {
		warnings[i] = Warning{Code: f.Code, Text: f.Text}
	}
	return warnings
}

// Dump writes the dump files of the last routes, sound or not, and adds them to the report. With no routes it does nothing.
func (r *Result) Dump(ctx context.Context, dir string) error {
	last := r.last
	if last.Verdict == nil {
		return nil
	}
	files, err := (&dump.Subnet{
		Snapshot: fabric.NewSnapshot(holding(last.subnet.fabric, last.subnet.Switches, last.routes.Tables)),
		Graph:    last.subnet.Graph, HostOrder: last.routes.HostOrder, Levels: last.routes.VLs,
	}).Write(ctx, dir, dump.All())
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted; no dump file was written")
	}
	if err != nil {
		return fmt.Errorf("cannot write the dump files: %w", err)
	}
	for _, file := range files {
		r.Files = append(r.Files, filepath.Join(dir, string(file)))
	}
	return nil
}
