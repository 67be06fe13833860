package dump

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
)

const (
	// gap is the least pause between dumps, in which a burst of changes becomes one.
	gap = time.Second
	// retry is long, as a full disk would be filled again each time.
	retry = time.Minute
	// A dump costs far more than a host's reboot does. So while the routes stay, it waits this long for each port, up to retry.
	delayForEachPort = 500 * time.Microsecond
)

// Job is the files to keep in a folder, and what they are to say.
type Job struct {
	Subnet *Subnet
	Dir    string
	Files  []File
	// Unasked jobs fail in silence, as a manager that is not root need not have the folder.
	Unasked bool
}

// Worker writes the files on a goroutine of its own, so that no disk delays the fabric. One goroutine calls its methods.
type Worker struct {
	Log *slog.Logger

	offered *fabric.Snapshot
	// jobs holds the newest job that has not begun. It is nil until there has been one.
	jobs chan Job
	// Stop closes last when no job will follow. The goroutine closes done.
	last, done chan struct{}
	abandon    context.CancelFunc
}

// Offer replaces the job that is waiting, if any. It never blocks.
func (w *Worker) Offer(job Job) {
	if job.Subnet.Snapshot == w.offered {
		return
	}
	if w.offered = job.Subnet.Snapshot; w.jobs == nil {
		ctx, abandon := context.WithCancel(context.Background())
		w.jobs, w.last, w.done, w.abandon = make(chan Job, 1), make(chan struct{}), make(chan struct{}), abandon
		go func() {
			defer close(w.done)
			keep(ctx, w.jobs, w.last, fault.NewLog(w.Log))
		}()
	}
	select {
	case <-w.jobs:
	default:
	}
	w.jobs <- job
}

// HasBegun reports whether there has been a job.
func (w *Worker) HasBegun() bool { return w.jobs != nil }

// Stop waits for the newest job, unless ctx ends first. Then the old files stay.
func (w *Worker) Stop(ctx context.Context) {
	if w.jobs == nil {
		return
	}
	close(w.last)
	select {
	case <-w.done:
	case <-ctx.Done():
	}
	w.abandon()
	<-w.done
}

func keep(ctx context.Context, jobs <-chan Job, last <-chan struct{}, log *fault.Log) {
	var job, written Job
	// due is nil while job needs no writing.
	var due <-chan time.Time
	for ctx.Err() == nil {
		select {
		case job = <-jobs:
			if written.Subnet != nil && job.Subnet.Graph == written.Subnet.Graph && job.Subnet.VPortsFile == "" {
				due = cmp.Or(due, time.After(min(time.Duration(job.Subnet.PortIDs())*delayForEachPort, retry)))
				continue
			}
		case <-due:
		case <-last:
			if len(jobs) > 0 {
				job = <-jobs
			} else if due == nil || written.Subnet == nil {
				return
			}
		}
		var faults fault.List
		if err := job.write(ctx, written); err == nil {
			written, due = job, nil
		} else if ctx.Err() == nil {
			if !job.Unasked {
				faults.Add(fault.StateFile, "cannot write the dump files: %v", err)
			}
			written, due = Job{}, time.After(retry)
		}
		log.Update(faults)
		select {
		case <-time.After(gap):
		case <-last:
		}
	}
}

// write leaves alone the files that the job before has left right.
func (j Job) write(ctx context.Context, before Job) error {
	if j.Dir != before.Dir || !slices.Equal(j.Files, before.Files) {
		before.Subnet = nil
	}
	due := slices.DeleteFunc(j.Subnet.Changed(before.Subnet), func(file File) bool { return !slices.Contains(j.Files, file) })
	if len(due) == 0 {
		return nil
	}
	_, err := j.Subnet.Write(ctx, j.Dir, due)
	return err
}
