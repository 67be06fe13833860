package sm

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"weft/internal/config"
	"weft/internal/dump"
	"weft/internal/fault"
	"weft/internal/logging"
	"weft/internal/plan"
)

const (
	// dumpGap is the least pause between dumps, in which a burst of changes becomes one.
	dumpGap = time.Second
	// dumpRetry is long, as a full disk would be filled again each time.
	dumpRetry = time.Minute
)

// dumpJob is the files to keep in a folder, and what they are to say.
type dumpJob struct {
	subnet *dump.Subnet
	dir    string
	files  []dump.File
	// unasked jobs fail in silence, as a manager that is not root need not have the folder.
	unasked bool
}

// dumper writes the dump files on a goroutine of its own, so that no disk delays the fabric. Its fields are the loop's.
type dumper struct {
	// routes are the last that the loop told of. They have no Fabric.
	routes  dump.Subnet
	offered dumpJob
	// jobs holds the newest job that has not begun. It is nil until there has been one.
	jobs chan dumpJob
	// The loop closes last when no job will follow. The goroutine closes done.
	last, done chan struct{}
	abandon    context.CancelFunc
}

// dumpRoutes has the files show the published view, which holds these routes. It never blocks.
func (l *loop) dumpRoutes(routes *plan.Routes) {
	if routes.Graph != nil {
		l.dumps.routes, l.dumps.offered = dump.Subnet{Graph: routes.Graph, HostOrder: routes.HostOrder, Levels: routes.VLs}, dumpJob{}
	}
	l.dumpView()
}

// dumpView is dumpRoutes with the same routes, for what joins and leaves have changed since.
func (l *loop) dumpView() {
	d, view, files := &l.dumps, l.m.sa.View(), dumpFiles(l.config)
	if view == nil || d.routes.Graph == nil || files == nil && !l.m.ListLinks || d.offered.subnet != nil && d.offered.subnet.Fabric == view.Fabric {
		return
	}
	unasked := files == nil
	if l.m.ListLinks && !slices.Contains(files, dump.Links) {
		files = append(files, dump.Links)
	}
	if d.jobs == nil {
		d.start(l.m.Log)
	}
	select {
	case <-d.jobs:
	default:
	}
	subnet := d.routes
	subnet.Fabric = view.Fabric
	d.offered = dumpJob{subnet: &subnet, dir: l.config.DumpDir, files: files, unasked: unasked}
	d.jobs <- d.offered
}

func dumpFiles(c *config.Config) []dump.File {
	switch {
	case c.Process.Log.Flags&logging.Routing != 0:
		return dump.All()
	case slices.ContainsFunc(c.Policy.Routing.Engines, func(name string) bool { return strings.HasSuffix(name, "ftree") }):
		// OpenSM's ftree writes this unasked, and sites' job scripts read it.
		return []dump.File{dump.HostOrder}
	default:
		return nil
	}
}

func (d *dumper) start(log *slog.Logger) {
	ctx, abandon := context.WithCancel(context.Background())
	d.jobs, d.last, d.done, d.abandon = make(chan dumpJob, 1), make(chan struct{}), make(chan struct{}), abandon
	go func() {
		defer close(d.done)
		keepDumps(ctx, d.jobs, d.last, fault.NewLog(log))
	}()
}

// stop waits for the newest job, unless ctx ends first. Then the old files stay.
func (d *dumper) stop(ctx context.Context) {
	if d.jobs == nil {
		return
	}
	close(d.last)
	select {
	case <-d.done:
	case <-ctx.Done():
	}
	d.abandon()
	<-d.done
}

func keepDumps(ctx context.Context, jobs <-chan dumpJob, last <-chan struct{}, log *fault.Log) {
	var job, written dumpJob
	var retry <-chan time.Time
	for ctx.Err() == nil {
		select {
		case job = <-jobs:
		case <-retry:
		case <-last:
			if len(jobs) == 0 {
				return
			}
			job = <-jobs
		}
		var faults fault.List
		if err := job.write(ctx, written); err == nil {
			written, retry = job, nil
		} else if ctx.Err() == nil {
			if !job.unasked {
				faults.Add(fault.StateFile, "cannot write the dump files: %v", err)
			}
			written, retry = dumpJob{}, time.After(dumpRetry)
		}
		log.Update(faults)
		select {
		case <-time.After(dumpGap):
		case <-last:
		}
	}
}

// write leaves alone the files that the job before has left right.
func (j dumpJob) write(ctx context.Context, before dumpJob) error {
	if j.dir != before.dir || !slices.Equal(j.files, before.files) {
		before.subnet = nil
	}
	due := slices.DeleteFunc(j.subnet.Changed(before.subnet), func(file dump.File) bool { return !slices.Contains(j.files, file) })
	if len(due) == 0 {
		return nil
	}
	_, err := j.subnet.Write(ctx, j.dir, due)
	return err
}
