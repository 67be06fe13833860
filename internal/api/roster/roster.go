// Package roster lists the ports that one process manages, and chooses among them for a request.
package roster

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"weft/internal/api"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sm"
)

// Running is a manager, and what answers for it.
type Running struct {
	Manager *sm.Manager
	Backend api.Backend
	Metrics http.Handler
	Log     *slog.Logger
	// Life ends with the manager, and ends the requests to it.
	Life context.Context
}

type port struct {
	guid ib.GUID
	name string
	// running is nil while the port has failed.
	running *Running
	// trouble is why the port is out of service, or empty.
	trouble string
	since   time.Time
	// managers are those that it last saw, itself included. They outlast a failure, so that it still counts to its subnet.
	managers []ib.NodePort
}

// Roster is for any goroutine. Its zero value is empty.
type Roster struct {
	// OnReload, if set, is called as a request reloads all ports.
	OnReload func()

	// mu guards what follows. It is never held during a call of a manager.
	mu sync.Mutex
	// ports are in the order of their GUIDs.
	ports []port
	// vacancy says why there is no port.
	vacancy string
	since   time.Time
}

// Run lists a manager that is about to run.
func (r *Roster) Run(guid ib.GUID, name string, running Running) {
	r.change(guid, func(p *port) { p.name, p.running, p.trouble = name, &running, "" })
	running.Manager.Watch(func(status *sm.Status) { r.change(guid, func(p *port) { p.note(status) }) })
}

// Fail lists a port as having no manager.
func (r *Roster) Fail(guid ib.GUID, name string, cause error) {
	r.change(guid, func(p *port) {
		p.name, p.running = name, nil
		p.setTrouble(ib.Printable(cause.Error()))
	})
}

// Forget is for a port whose manager has ended.
func (r *Roster) Forget(guid ib.GUID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ports = slices.DeleteFunc(r.ports, func(p port) bool { return p.guid == guid })
}

// SetVacancy gives the reason to tell while no port is listed.
func (r *Roster) SetVacancy(reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if reason = ib.Printable(reason); reason != r.vacancy {
		r.vacancy, r.since = reason, time.Now()
	}
}

func (r *Roster) change(guid ib.GUID, apply func(*port)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	at, found := slices.BinarySearchFunc(r.ports, guid, func(p port, guid ib.GUID) int { return cmp.Compare(p.guid, guid) })
	if !found {
		r.ports = slices.Insert(r.ports, at, port{guid: guid})
	}
	apply(&r.ports[at])
}

func (r *Roster) snapshot() []port {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.ports)
}

func (p *port) setTrouble(text string) {
	if p.trouble == "" {
		p.since = time.Now()
	}
	p.trouble = text
}

func (p *port) note(status *sm.Status) {
	if slices.ContainsFunc(status.Alarms, func(alarm fault.Standing) bool { return alarm.Code == fault.LinkDown }) {
		p.setTrouble("it has no link")
		return
	}
	if p.trouble = ""; len(status.Managers) == 0 {
		return
	}
	p.managers = make([]ib.NodePort, len(status.Managers))
	for i := range status.Managers {
		p.managers[i] = ib.NodePort{Node: status.Managers[i].Node.Info.NodeGUID, Port: status.Managers[i].Port}
	}
}

// List is in the order of the GUIDs.
func (r *Roster) List() []api.LocalPort {
	ports := r.snapshot()
	subnets, chosen := subnetsOf(ports), choose(ports)
	list := make([]api.LocalPort, len(ports))
	for i, p := range ports {
		list[i] = api.LocalPort{GUID: p.guid.String(), Name: p.name, State: api.Failed, Default: i == chosen}
		if p.running != nil {
			status := p.running.Backend.Status()
			list[i].State, list[i].Up = status.State, status.Up
		}
		if p.managers != nil {
			list[i].Subnet = ports[subnets[i]].guid.String()
		}
		if p.trouble != "" {
			list[i].Error, list[i].Since = p.trouble, p.since
		}
	}
	return list
}
