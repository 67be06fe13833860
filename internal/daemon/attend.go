package daemon

import (
	"context"
	"fmt"
	"os"
	"syscall"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/proc"
	"weft/internal/sm"
)

// attend obeys signals, and keeps systemd's status line true, until ctx ends.
func (d *daemon) attend(ctx context.Context, manager *sm.Manager) {
	for shown := ""; ; {
		status := manager.Status()
		if line := statusLine(manager.State(), status); line != shown {
			proc.NotifyStatus(line)
			shown = line
		}
		select {
		case <-ctx.Done():
			return
		case <-status.Superseded():
		case received := <-d.signals:
			d.obey(received, manager)
		}
	}
}

func (d *daemon) obey(received os.Signal, manager *sm.Manager) {
	switch received {
	case syscall.SIGHUP:
		proc.NotifyReload(func() { manager.Reload(d.Load) })
	case syscall.SIGCONT:
		// Traps may have been lost while the process stood still.
		manager.RequestSweep()
	default:
		if err := d.out.Reopen(); err != nil {
			d.log.Error("cannot reopen the log: "+err.Error(), fault.LogFile.Attr())
		}
	}
}

func statusLine(state ib.SMState, status *sm.Status) string {
	if status.Up {
		switches := len(status.View.Switches)
		return fmt.Sprintf("%v; the subnet is up, with %d switches and %d endpoints", state, switches, len(status.View.Ends)-switches)
	}
	for _, alarm := range status.Alarms {
		if alarm.Code.Blocks() {
			return fmt.Sprintf("%v; %.300s", state, alarm.Text)
		}
	}
	return state.String()
}
