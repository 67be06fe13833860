package cabling

import (
	"cmp"
	"slices"
	"strings"

	"weft/internal/ib"
	"weft/internal/nodename"
)

// match is what one of the plan's nodes is on the fabric.
type match struct {
	// devices is sorted. It has several for a machine's name, and none for a node that is absent or ambiguous.
	devices []int
	// port is set if the plan gave a port's GUID.
	port ib.PortNum
	// candidates are the devices that have the node's name, while it is not known which is meant.
	candidates []int
	// anyAdapter says that the plan names a machine, so that a port which its adapters lack is one of the machine's own numbers.
	anyAdapter bool
	// replaced is for a device with the node's name and another GUID, and standsIn for a switch with only its cables.
	replaced, standsIn bool
	// renamedAdapter says that the plan's name for the adapter is of another kind than the machine's.
	renamedAdapter bool
}

// matcher goes by GUID, then by name, and then by where a device is.
type matcher struct {
	*index
	plan    *Plan
	matches []match
	// planned marks the devices that a node stands for.
	planned []bool
	// plugsOf has each node's cables.
	plugsOf [][]cableEnd
}

// cableEnd is Plan.cables[cable].ends[side].
type cableEnd struct{ cable, side int }

func (e cableEnd) other() cableEnd { return cableEnd{e.cable, 1 - e.side} }

func (m *matcher) plugAt(e cableEnd) plug { return m.plan.cables[e.cable].ends[e.side] }

func newMatcher(p *Plan, f *Fabric) *matcher {
	m := &matcher{index: newIndex(f), plan: p, matches: make([]match, len(p.nodes)), planned: make([]bool, len(f.Devices)), plugsOf: make([][]cableEnd, len(p.nodes))}
	for i := range p.cables {
		for side, end := range p.cables[i].ends {
			m.plugsOf[end.node] = append(m.plugsOf[end.node], cableEnd{i, side})
		}
	}
	uses := map[string]int{}
	for i := range p.nodes {
		if p.nodes[i].isOneDevice() {
			uses[nodename.Key(p.nodes[i].name)]++
		}
		m.matchByGUID(i)
	}
	byGUID := slices.Clone(m.planned)
	for i := range p.nodes {
		if m.matches[i].devices == nil && m.plugsOf[i] != nil {
			m.matchByName(i, byGUID, uses[nodename.Key(p.nodes[i].name)] > 1)
		}
	}
	for range maxRounds {
		if !m.matchByPlace() {
			break
		}
	}
	return m
}

func (m *matcher) bind(node int, devices ...int) {
	m.matches[node].devices, m.matches[node].candidates = devices, nil
	for _, device := range devices {
		m.planned[device] = true
	}
}

func (m *matcher) matchByGUID(i int) {
	n := &m.plan.nodes[i]
	for _, guid := range n.guids {
		at, found := m.byGUID[guid]
		if found && (!n.madeUp || nodename.Key(n.name) == nodename.Key(m.Devices[at.Device].Description)) {
			m.matches[i].port = at.Num
			m.bind(i, at.Device)
			return
		}
	}
}

// called is the devices that are present and have a name, by the rules that commands go by.
func (m *matcher) called(name string) (devices []int) {
	for _, guid := range m.directory.Called(name) {
		if at, present := m.byGUID[guid]; present && m.Devices[at.Device].GUID == guid {
			devices = append(devices, at.Device)
		}
	}
	slices.Sort(devices)
	return devices
}

// matchByName leaves a name that several of the plan's devices share, as the factory's, to matchByPlace.
func (m *matcher) matchByName(i int, byGUID []bool, isShared bool) {
	n, found := &m.plan.nodes[i], &m.matches[i]
	if isShared {
		return
	}
	devices := m.calledLoosely(n.name, found)
	if n.isOneDevice() {
		devices = slices.DeleteFunc(devices, func(d int) bool { return byGUID[d] || n.kind != 0 && (n.kind == ib.Switch) != m.isSwitch(d) })
	}
	if len(devices) > 1 && (n.isOneDevice() || slices.ContainsFunc(devices, m.isSwitch)) {
		found.candidates = devices
	} else if len(devices) > 0 {
		found.replaced = n.hasRealGUID()
		found.anyAdapter = !n.isOneDevice() && !m.isSwitch(devices[0]) && nodename.Key(n.name) != nodename.Key(m.name(devices[0])) &&
			(found.renamedAdapter || !strings.Contains(n.name, " "))
		m.bind(i, devices...)
	}
}

// calledLoosely also tries the name without what a plan may have and the fabric lack: a model, a domain, or an adapter such as ib0.
func (m *matcher) calledLoosely(name string, found *match) []int {
	host, adapter, hasAdapter := strings.Cut(name, " ")
	short := strings.TrimSpace(nodename.WithoutDomain(host) + " " + adapter)
	for _, spelling := range slices.Compact([]string{name, nodename.Short(name), short}) {
		if devices := m.called(spelling); devices != nil {
			return devices
		}
	}
	if !hasAdapter || !adapterCell.MatchString(adapter) || nodename.Host(name) == "" {
		return nil
	}
	devices := m.called(nodename.WithoutDomain(host))
	for _, d := range devices {
		// If the machine names its adapters as the plan does, this one is missing.
		if _, own, _ := strings.Cut(nodename.Key(m.name(d)), " "); m.isSwitch(d) || stem(own) == stem(nodename.Key(adapter)) {
			return nil
		}
	}
	found.renamedAdapter = devices != nil
	return devices
}

// stem is mlx for mlx5_0.
func stem(adapter string) string {
	return adapter[:strings.IndexAny(adapter+"0", "0123456789")]
}

// exactPort is the one port that a plug means, if it means only one.
func (m *matcher) exactPort(p plug) (Port, bool) {
	found := &m.matches[p.node]
	if len(found.devices) != 1 {
		return Port{}, false
	}
	at := Port{found.devices[0], cmp.Or(p.port, found.port)}
	return at, at.Num != 0 && (!found.anyAdapter || at.Num <= m.Devices[at.Device].NumPorts && len(m.plugsOf[p.node]) <= int(m.Devices[at.Device].NumPorts))
}

// fits reports whether a port is one that a plug may mean.
func (m *matcher) fits(p plug, at Port) bool {
	found := &m.matches[p.node]
	_, isOwn := slices.BinarySearch(found.devices, at.Device)
	want := cmp.Or(p.port, found.port)
	return isOwn && (want == 0 || want == at.Num || found.anyAdapter && want > m.Devices[at.Device].NumPorts)
}
