package sm

import (
	"path/filepath"
	"slices"

	"weft/internal/config"
	"weft/internal/dump"
	"weft/internal/logging"
)

// dumpView has the dump files show the published view. It never blocks.
func (l *loop) dumpView() {
	view, files := l.m.sa.View(), dumpFiles(l.config)
	if worker := &l.announced.vportsDump; view != nil && l.m.ListLinks && (len(view.Guests) > 0 || worker.HasBegun()) {
		dir, name := filepath.Split(l.config.VPortsDump())
		worker.Offer(dump.Job{Subnet: &dump.Subnet{Snapshot: view.Snapshot, VPortsFile: dump.File(name)}, Dir: dir, Files: []dump.File{dump.File(name)}})
	}
	if view == nil || view.Routes == nil || files == nil && !l.m.ListLinks {
		return
	}
	job := dump.Job{Dir: l.config.DumpDir, Files: files, Unasked: files == nil}
	if l.m.ListLinks && !slices.Contains(files, dump.Links) {
		job.Files = append(job.Files, dump.Links)
	}
	job.Subnet = &dump.Subnet{Snapshot: view.Snapshot, Graph: view.Routes.Graph, HostOrder: view.Routes.HostOrder, Levels: view.Routes.VLs}
	l.announced.dumps.Offer(job)
}

func dumpFiles(c *config.Config) []dump.File {
	switch {
	case c.Process.Log.Flags&logging.Routing != 0:
		return dump.All()
	case c.ListsFatTreeEngine():
		// OpenSM's ftree writes this unasked, and sites' job scripts read it.
		return []dump.File{dump.HostOrder}
	default:
		return nil
	}
}
