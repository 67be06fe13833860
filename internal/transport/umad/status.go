package umad

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"weft/internal/ib"
	"weft/internal/transport"
)

// tableGap is how many empty entries in a row end a quick look at a table. Managers fill tables from the start.
const tableGap = 2

// Monitor reads the state of the host's InfiniBand ports. Each file that it reads is a
// request to the adapter's firmware, so it reads few. One goroutine owns it.
type Monitor struct {
	// SysRoot stands in for /sys, if set.
	SysRoot string
	layout  []string
	known   []transport.PortStatus
}

// Ports reads all that there is if thorough, or if ports have come or gone. Otherwise it reads only what changes.
func (m *Monitor) Ports(thorough bool) ([]transport.PortStatus, error) {
	s := sysfs(cmp.Or(m.SysRoot, "/sys"))
	if layout := s.layout(); thorough || !slices.Equal(layout, m.layout) {
		all, err := s.ports()
		if err != nil {
			return nil, err
		}
		thorough, m.layout, m.known = true, layout, s.identify(where(all, func(p localPort) bool { return p.linkLayer == infiniBand }))
	}
	for i := range m.known {
		s.update(&m.known[i], thorough)
	}
	return slices.Clone(m.known), nil
}

// layout has a line for each port, as a new device shows before its ports do. None of it comes from the firmware.
func (s sysfs) layout() (lines []string) {
	for _, device := range s.list("class/infiniband") {
		for _, port := range s.list("class/infiniband", device, "ports") {
			lines = append(lines, device+"/"+port+" "+s.read("class/infiniband", device, "ports", port, "link_layer"))
		}
	}
	return lines
}

// identify leaves out the smiN devices of an XDR adapter, which have no QP1.
func (s sysfs) identify(ports []localPort) (statuses []transport.PortStatus) {
	paired := pairUp(ports)
	for _, p := range ports {
		if slices.ContainsFunc(paired, func(o localPort) bool { return o.device == p.device && o.general != nil }) {
			continue
		}
		guid, _ := strconv.ParseUint(strings.ReplaceAll(s.read("class/infiniband", p.device, "node_guid"), ":", ""), 16, 64)
		statuses = append(statuses, transport.PortStatus{
			PortName: p.name(), NodeGUID: ib.GUID(guid), Ports: ib.PortNum(len(s.list("class/infiniband", p.device, "ports"))),
		})
	}
	return statuses
}

func (p localPort) name() transport.PortName {
	return transport.PortName{Device: p.device, Number: ib.PortNum(number(p.port))}
}

func (s sysfs) update(p *transport.PortStatus, thorough bool) {
	read := func(file string) string {
		return s.read("class/infiniband", p.Device, "ports", strconv.Itoa(int(p.Number)), file)
	}
	state, _, _ := strings.Cut(read("state"), ":")
	wasActive := p.Active
	if p.Active = ib.PortState(number(state)) >= ib.StateActive; !p.Active {
		return
	}
	lid, manager := ib.LID(number(read("lid"))), ib.LID(number(read("sm_lid")))
	if thorough = thorough || !wasActive || lid != p.LIDs.Base || manager != p.ManagerLID; thorough {
		p.LIDs, p.ManagerLID = ib.LIDRange{Base: lid, LMC: ib.LMC(number(read("lid_mask_count")))}, manager
		p.ManagerSL = ib.SL(number(read("sm_sl")))
		p.GIDs = readTable(read, "gids/", 0, true, func(text string) (ib.GID, bool) {
			address, err := netip.ParseAddr(text)
			gid := ib.GID(address.As16())
			return gid, err == nil && gid.GUID() != 0
		})
	}
	p.PKeys = readTable(read, "pkeys/", len(p.PKeys), thorough, func(text string) (ib.PKey, bool) {
		key := ib.PKey(number(text))
		return key, key.IsValid()
	})
}

// readTable ends at the last entry that is in use. It reads at least as many as were known.
func readTable[T comparable](read func(string) string, dir string, known int, whole bool, parse func(string) (T, bool)) (table []T) {
	for i := 0; whole || i < max(known, len(table))+tableGap; i++ {
		text := read(dir + strconv.Itoa(i))
		if text == "" {
			break
		}
		if entry, inUse := parse(text); inUse {
			table = append(append(table, make([]T, i-len(table))...), entry)
		}
	}
	return table
}
