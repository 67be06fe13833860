package roster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"weft/internal/api"
	"weft/internal/fault"
	"weft/internal/ib"
)

func (p *port) alarm() api.Alarm {
	return api.Alarm{Code: string(fault.PortFailed), Text: fmt.Sprintf("%s (%s) is out of service: %s", p.name, p.guid, p.trouble), Since: p.since}
}

// idle has a status, and nothing else.
type idle struct {
	api.Backend
	status api.Status
}

func (i idle) Status() api.Status { return i.status }

func idleChoice(state string, alarm api.Alarm) Choice {
	status := api.Status{State: state, Started: alarm.Since, Managers: []api.Manager{}, Alarms: []api.Alarm{alarm}}
	return Choice{Running: Running{Backend: idle{status: status}}, Refusal: api.Errorf(api.Unavailable, "%s", alarm.Text), HasStatus: true}
}

func (r *Roster) vacant() Choice {
	r.mu.Lock()
	defer r.mu.Unlock()
	return idleChoice("inactive", api.Alarm{Code: string(fault.NoPort), Text: cmp.Or(r.vacancy, "the ports are being opened"), Since: r.since})
}

// WithAlarms adds to the status of a port's manager the other ports that are out of service.
func (r *Roster) WithAlarms(guid ib.GUID, backend api.Backend) api.Backend {
	return withAlarms{backend, r, guid}
}

type withAlarms struct {
	api.Backend
	roster *Roster
	guid   ib.GUID
}

func (b withAlarms) Status() api.Status {
	status := b.Backend.Status()
	for _, p := range b.roster.snapshot() {
		if p.guid != b.guid && p.trouble != "" {
			status.Alarms = append(status.Alarms, p.alarm())
		}
	}
	return status
}

// everyPort reloads all managers, as SIGHUP does: a standby that kept the old files would bring them back at a takeover.
type everyPort struct {
	api.Backend
	roster *Roster
}

func (b everyPort) Reload(ctx context.Context) ([]api.Alarm, error) {
	if b.roster.OnReload != nil {
		b.roster.OnReload()
	}
	ports := slices.DeleteFunc(b.roster.snapshot(), func(p port) bool { return p.running == nil })
	switch len(ports) {
	case 0:
		return nil, api.Errorf(api.Unavailable, "no port has a manager to reload; each reads the files as it starts")
	case 1:
		return ports[0].running.Backend.Reload(ctx)
	}
	warnings, refusals := make([][]api.Alarm, len(ports)), make([]error, len(ports))
	var reloads sync.WaitGroup
	for i, p := range ports {
		reloads.Go(func() {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(p.running.Life, cancel)()
			warnings[i], refusals[i] = p.running.Backend.Reload(ctx)
		})
	}
	reloads.Wait()
	all := []api.Alarm{}
	for _, warning := range slices.Concat(warnings...) {
		if !slices.ContainsFunc(all, func(a api.Alarm) bool { return a.Text == warning.Text }) {
			all = append(all, warning)
		}
	}
	return all, joinRefusals(ports, refusals)
}

// joinRefusals says what became of each port, unless all were reloaded.
func joinRefusals(ports []port, refusals []error) error {
	first := cmp.Or(refusals...)
	if first == nil {
		return nil
	}
	texts := make([]string, len(ports))
	for i, p := range ports {
		texts[i] = fmt.Sprintf("port %s: %v", p.guid, cmp.Or(refusals[i], errors.New("reloaded")))
	}
	kind := api.Unavailable
	if refusal, ok := errors.AsType[*api.Error](first); ok {
		kind = refusal.Kind
	}
	return api.Errorf(kind, "%s", strings.Join(texts, "; "))
}
