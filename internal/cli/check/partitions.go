package check

import (
	"fmt"
	"slices"
	"strings"

	"weft/internal/ib"
	"weft/internal/policy/partition"
)

// standing is how a port belongs to a partition.
type standing uint8

const (
	limited standing = 1 << iota
	full
	both = limited | full
)

var standings = []standing{full, both, limited}

func (s standing) String() string {
	return [...]string{limited: "limited", full: "full", both: "full and limited"}[s]
}

// standingsOf is keyed by partition.
func (r *report) standingsOf(port partition.Port) map[ib.PKey]standing {
	held := map[ib.PKey]standing{}
	for _, key := range r.Config.Policy.Partitions.KeysOf(port) {
		if key.IsFull() {
			held[key.Partition()] |= full
		} else {
			held[key] |= limited
		}
	}
	return held
}

func (r *report) partitions() {
	policy := &r.Config.Policy
	if r.Config.PartitionFile == "" {
		r.heading("Partitions, without a file")
	} else {
		r.heading("Partitions, from %s", r.Config.PartitionFile)
	}
	r.line(1, "%s", enforcement(policy.EnforceInbound, policy.EnforceOutbound))
	r.line(1, "A full member reaches every member. A limited one reaches only the full ones.")
	if (len(policy.Partitions.Partitions) > 1 || r.HasAPIPartitions) && r.Config.Keys.Key == 0 && !r.Config.Keys.PerPort {
		r.line(1, "There is no m_key, so root on any host can reconfigure the fabric, and join any partition.")
	}
	members := r.fabricMembers
	if r.fabric == nil {
		members = r.newFileMembers().write
	}
	for i := range policy.Partitions.Partitions {
		part := &policy.Partitions.Partitions[i]
		r.line(0, "")
		r.line(1, "%s: P_Key %s, paths on SL %d", part.Name, part.Key, part.SL)
		members(part.Key)
		for _, g := range part.Groups {
			r.group(part.Key, &g)
		}
		if !slices.ContainsFunc(part.Groups, func(g partition.Group) bool { return g.Broadcast }) {
			r.line(2, "no IPoIB: it has no broadcast group")
		}
	}
}

func enforcement(inbound, outbound bool) string {
	switch {
	case inbound && outbound:
		return "Switches drop packets of other partitions, from hosts and to them."
	case inbound:
		return "Switches drop packets of other partitions from hosts, but not to them."
	case outbound:
		return "Switches drop packets of other partitions to hosts, but not from them."
	default:
		return "Switches enforce nothing: only the hosts check keys."
	}
}

func (r *report) group(key ib.PKey, g *partition.Group) {
	kind := "group"
	if g.Broadcast {
		kind = "IPoIB broadcast group"
	} else if g.IsIPoIB() {
		kind = "IPoIB group"
	}
	r.line(2, "%s %s", kind, g.MGID)
	details := fmt.Sprintf("mtu=%s, rate=%s, sl=%d, scope=%d%s, Q_Key=0x%08x", mtu(g.MTU), rate(g.Rate), g.SL, g.Scope, scopeNames[g.Scope], uint32(g.QKey))
	if g.TrafficClass != 0 || g.FlowLabel != 0 {
		details += fmt.Sprintf(", TClass=%d, FlowLabel=%d", g.TrafficClass, g.FlowLabel)
	}
	r.line(3, "%s", details)
	if r.fabric != nil {
		r.tooSlow(key, g.Rate)
	}
}

var scopeNames = map[uint8]string{2: " (link-local)", 5: " (site-local)", 8: " (organisation-local)", 14: " (global)"}

// fileMembers is who is in each partition, as far as the file alone says.
type fileMembers struct {
	r       *report
	byType  [ib.Router + 1]map[ib.PKey]standing
	manager map[ib.PKey]standing
	// named has the GUIDs that stand otherwise than any adapter does.
	named map[ib.PKey]map[standing][]ib.GUID
}

func (r *report) newFileMembers() *fileMembers {
	m := &fileMembers{r: r, named: map[ib.PKey]map[standing][]ib.GUID{}}
	for t := ib.Adapter; t <= ib.Router; t++ {
		m.byType[t] = r.standingsOf(partition.Port{Type: t})
	}
	m.manager = r.standingsOf(partition.Port{Type: ib.Adapter, GUID: r.Config.GUID, IsManager: true})
	for guid := range r.Config.Policy.Partitions.Named() {
		for key, s := range r.standingsOf(partition.Port{Type: ib.Adapter, GUID: guid}) {
			if s == m.byType[ib.Adapter][key] {
				continue
			}
			if m.named[key] == nil {
				m.named[key] = map[standing][]ib.GUID{}
			}
			m.named[key][s] = append(m.named[key][s], guid)
		}
	}
	return m
}

func (m *fileMembers) write(key ib.PKey) {
	differs := m.manager[key] != m.byType[ib.Adapter][key]
	other := ""
	if differs || len(m.named[key]) > 0 {
		other = "other "
	}
	empty := !m.r.vportMembers(key)
	for _, s := range standings {
		var who []string
		if differs && m.manager[key] == s {
			who = append(who, "the manager's port")
		}
		for t := ib.Adapter; t <= ib.Router; t++ {
			if m.byType[t][key] == s {
				who = append(who, "all "+other+plural(t.String()))
			}
		}
		if guids := m.named[key][s]; len(guids) > 0 {
			who = append(who, list(m.r, guids, ib.GUID.String))
		}
		if len(who) > 0 {
			m.r.line(2, "%s: %s", s, strings.Join(who, ", "))
			empty = false
		}
	}
	if empty {
		m.r.line(2, "no members")
	}
}
