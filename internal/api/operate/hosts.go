package operate

import (
	"slices"
	"strings"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/fabric"
	"weft/internal/hostlist"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/route/jobs"
)

// hosts are the fabric's machines, by the names that weft topology gives Slurm.
type hosts struct {
	machines []jobs.Machine
	// ports is what the machines' rails are indexes of.
	ports []ib.GUID
	// names has each port's machine. A port whose description names none has "".
	names map[ib.GUID]string
}

func findHosts(f *fabric.Fabric, names inspect.Names) *hosts {
	h := &hosts{names: map[ib.GUID]string{}}
	var adapters []jobs.Host
	for id, p := range f.AllPorts() {
		if node := f.NodeOf(id); p.IsEnd && p.GUID != 0 && !f.OnSwitch(id) && !plan.IsAggregationNode(node.Description.String()) {
			adapters = append(adapters, jobs.Host{End: len(h.ports), Description: names.Of(node)})
			h.ports, h.names[p.GUID] = append(h.ports, p.GUID), ""
		}
	}
	h.machines = jobs.Machines(adapters)
	for _, m := range h.machines {
		for _, rail := range m.Rails {
			h.names[h.ports[rail]] = m.Name
		}
	}
	return h
}

// find gives the ports of the listed hosts, in their order, and names those that are no machine.
func (h *hosts) find(lists []string) (machines [][]ib.GUID, unknown []string, err error) {
	listed, err := expandHosts(lists)
	if err != nil {
		return nil, nil, err
	}
	index, isListed, isUnknown := jobs.NewIndex(h.machines), map[*jobs.Machine]bool{}, map[string]bool{}
	for _, host := range listed {
		switch m := index.Find(host); {
		case m == nil && !isUnknown[host]:
			isUnknown[host], unknown = true, append(unknown, host)
		case m == nil:
		case isListed[m]:
			return nil, nil, api.Errorf(api.Invalid, "host %q is listed twice", host)
		default:
			guids := make([]ib.GUID, len(m.Rails))
			for rail, port := range m.Rails {
				guids[rail] = h.ports[port]
			}
			isListed[m], machines = true, append(machines, guids)
		}
	}
	switch {
	case len(machines) >= 2:
		return machines, unknown, nil
	case len(unknown) == 0:
		return nil, nil, api.Errorf(api.Invalid, "a job needs two hosts or more, as one alone sends nothing through the fabric")
	case len(h.machines) == 0:
		return nil, nil, api.Errorf(api.NotFound, "no host is known, as no adapter's description starts with a host's name")
	default:
		return nil, nil, api.Errorf(api.NotFound, "fewer than two of the hosts are on the fabric, which has names such as %q; unknown: %s",
			h.machines[0].Name, api.Some(unknown))
	}
}

func expandHosts(lists []string) (listed []string, err error) {
	for _, list := range lists {
		more, err := hostlist.Expand(list)
		if err != nil {
			return nil, api.Errorf(api.Invalid, "cannot read the hosts: %v", err)
		}
		if listed = append(listed, more...); len(listed) > hostlist.MaxHosts {
			return nil, api.Errorf(api.Invalid, "cannot read the hosts: more than %d hosts", hostlist.MaxHosts)
		}
	}
	if i := slices.IndexFunc(listed, func(host string) bool { return strings.Contains(host, " ") || ib.Printable(host) != host }); i >= 0 {
		return nil, api.Errorf(api.Invalid, "%q is no host's name: expected one printable word", listed[i])
	}
	return listed, nil
}

// name is that of a job's machine, or else the GUID of its first port.
func (h *hosts) name(machine []ib.GUID) string {
	for _, guid := range machine {
		if h.names[guid] != "" {
			return h.names[guid]
		}
	}
	return machine[0].String()
}
