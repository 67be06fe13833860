package daemon

import (
	"fmt"
	"strings"

	"weft/internal/api"
	"weft/internal/sm"
)

// statusLine is what systemctl shows. It names the ports if there are several.
func (d *daemon) statusLine() string {
	var named []string
	line := "waiting for a port"
	for _, p := range d.ports {
		switch {
		case p.isUnfit:
			continue
		case p.manager != nil:
			line = describe(p.manager)
		case p.failure != "":
			line = fmt.Sprintf("%s; %.300s", api.Failed, p.failure)
		default:
			line = "starting"
		}
		named = append(named, p.Name+": "+line)
	}
	if len(named) > 1 {
		return strings.Join(named, " | ")
	}
	return line
}

func describe(manager *sm.Manager) string {
	state, status := manager.State().String(), manager.Status()
	if manager.Watching {
		state = api.Watching
	}
	if status.Up {
		switches := len(status.Seen.Switches)
		return fmt.Sprintf("%v; the subnet is up, with %d switches and %d endpoints", state, switches, len(status.Seen.Ends)-switches)
	}
	for _, alarm := range status.Alarms {
		if alarm.Code.Blocks() || manager.Watching {
			return fmt.Sprintf("%v; %.300s", state, alarm.Text)
		}
	}
	return state
}
