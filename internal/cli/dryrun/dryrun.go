// Package dryrun says what a takeover would do. It copies the fabric into the simulator, lets the
// real manager take the copy over, and compares the copy with what it was. So it has no plan of its own to go wrong.
package dryrun

import (
	"context"
	"errors"
	"fmt"
	"os"

	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/route/graph"
	"weft/internal/sim"
	"weft/internal/snapshot"
	"weft/internal/store"
	"weft/internal/transport"
)

// Options are those of the real run, and the fabric.
type Options struct {
	Config config.Config
	// Warnings are those from loading Config.
	Warnings fault.List
	// Folders are only read.
	Folders store.Folders
	// IsOneOfAll is for --all-ports, and Once for --once.
	IsOneOfAll, Once bool
	// OpenShared is nil without --store. It is given a copy of the state folder.
	OpenShared func(store.Dir) Shared
	// Alone takes the other managers to have been stopped first.
	Alone bool

	// Snapshot is the fabric, as read from a file. If it is nil the fabric is read through Port, which Run closes, with Gets only.
	Snapshot *snapshot.Snapshot
	Port     transport.Port
	// PortGUID is Port's, if that is known without asking.
	PortGUID ib.GUID
	// Progress, if not nil, is told of each step.
	Progress func(step string)
}

type run struct {
	Options
	report Report
	log    *faultLog
	state  *stateCopy
	// fabric is the snapshot, whichever way it came, and local the manager's port in it.
	fabric *snapshot.Snapshot
	local  snapshot.Place
	// copy is the fabric in the simulator, where the manager's node is localID.
	copy    *sim.Network
	localID string
	// lanes is nil unless weft's routes need VLs of their own.
	lanes *graph.VLs
}

// Run fails where the real run would fail to start. A subnet that weft would not manage is in the report.
func Run(ctx context.Context, o Options) (*Report, error) {
	r := &run{Options: o, log: newFaultLog(o.Warnings)}
	if r.Progress == nil {
		r.Progress = func(string) {}
	}
	defer func() {
		if r.Port != nil {
			// Nothing has been sent through it.
			_ = r.Port.Close()
		}
	}()
	scratch, err := os.MkdirTemp("", "weft-dry-run-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a folder for a copy of the state: %w", err)
	}
	defer os.RemoveAll(scratch)
	err = r.run(ctx, store.Dir(scratch))
	if ctx.Err() != nil {
		return nil, errors.New("interrupted")
	}
	if err != nil {
		return nil, errors.New(r.state.realPaths(err.Error()))
	}
	r.report.Warnings = r.log.warnings(r.state.realPaths)
	return &r.report, nil
}

func (r *run) run(ctx context.Context, scratch store.Dir) (err error) {
	if err := r.findFabric(); err != nil {
		return err
	}
	if err := r.copyState(ctx, scratch); err != nil {
		return err
	}
	defer r.state.Close()
	if r.fabric == nil {
		r.Progress("Reading the fabric")
		if r.fabric, err = r.look(ctx); err != nil {
			return err
		}
		r.local = snapshot.Place{Port: r.fabric.LocalPort}
	}
	if r.copy, err = sim.Restore(r.fabric, sim.Options{}, r.restoring()); err != nil {
		return err
	}
	defer r.copy.Close()
	r.Progress("Taking a copy over")
	before := r.copy.Inspect()
	r.describe(before)
	if err := r.rehearse(ctx); err != nil {
		return err
	}
	after := r.copy.Inspect()
	r.compare(before, after)
	r.noteUnseenVPorts(before, after)
	r.warnOfIgnoredVPorts(before)
	r.noteUnseen(before)
	r.Progress("Scoring the routes")
	r.compareRoutes(before, after)
	return nil
}

// findFabric places the manager in a snapshot: on the port that the options name, or else where it was taken.
func (r *run) findFabric() error {
	if r.fabric = r.Snapshot; r.fabric == nil {
		return nil
	}
	var found bool
	if r.local, found = r.fabric.Find(r.Config.GUID); !found {
		return fmt.Errorf("the snapshot has no port with GUID %v; name another with -g, or with -g 0 the one that it was taken on", r.Config.GUID)
	}
	return nil
}

// localGUID is zero until the fabric has been read.
func (r *run) localGUID() ib.GUID {
	if r.fabric == nil {
		return 0
	}
	info, _ := r.fabric.Devices[r.local.Device].NodeInfo(r.local.Port)
	return info.PortGUID
}
