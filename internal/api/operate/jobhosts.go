package operate

import (
	"slices"
	"strings"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/hostlist"
	"weft/internal/ib"
)

// hosts are the machines that jobs run on.
type hosts struct{ *inspect.Machines }

// find gives the ports of the listed hosts, in their order, and names those that have none on the fabric.
func (h *hosts) find(s *inspect.Subnet, lists []string) (machines [][]ib.GUID, unknown []string, err error) {
	listed, err := expandHosts(lists)
	if err != nil {
		return nil, nil, err
	}
	isListed, isUnknown := map[*inspect.Machine]bool{}, map[string]bool{}
	for _, host := range listed {
		// A scheduler's job goes ahead without the hosts that cannot be told.
		found, _ := h.Find(s, host)
		// A vport does not stand for its host, whose routes a job would move.
		if place, _ := s.Locate(host); place.VPort != 0 {
			found = nil
		}
		switch found = slices.DeleteFunc(found, func(m *inspect.Machine) bool { return m.Rails == nil }); {
		case len(found) != 1 && !isUnknown[host]:
			isUnknown[host], unknown = true, append(unknown, host)
		case len(found) != 1:
		case isListed[found[0]]:
			return nil, nil, api.Errorf(api.Invalid, "host %q is listed twice", host)
		default:
			isListed[found[0]], machines = true, append(machines, found[0].Rails)
		}
	}
	switch example := slices.IndexFunc(h.All, func(m *inspect.Machine) bool { return !m.IsUnnamed }); {
	case len(machines) >= 2:
		return machines, unknown, nil
	case len(unknown) == 0:
		return nil, nil, api.Errorf(api.Invalid, "a job needs two hosts or more, as one alone sends nothing through the fabric")
	case example < 0:
		return nil, nil, api.Errorf(api.NotFound, "no host is known, as no adapter's description starts with a host's name")
	default:
		return nil, nil, api.Errorf(api.NotFound, "fewer than two of the hosts are on the fabric, which has names such as %q; unknown: %s",
			h.All[example].Name, api.Some(unknown))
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
		if m := h.OfPort(guid); m != nil && !m.IsUnnamed {
			return m.Name
		}
	}
	return machine[0].String()
}
