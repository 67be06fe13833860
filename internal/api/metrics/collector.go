package metrics

import (
	"cmp"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"weft/internal/api"
	"weft/internal/mad"
	"weft/internal/perf"
	"weft/internal/sa"
	"weft/internal/sm"
)

// collector has the series that are read off the manager at each scrape, but for those of ports.
type collector struct {
	manager *sm.Manager
	backend api.Backend
}

// Describe sends nothing, since which series there are depends on the manager's state.
func (*collector) Describe(chan<- *prometheus.Desc) {}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	s := sink(out)
	s.status(new(c.backend.Status()))
	if c.manager.Observing != nil {
		s.counter("weft_watch_requests_total", "Gets that were sent to observe the fabric.", c.manager.Observed())
	}
	if !c.manager.Watching {
		s.administrator(c.manager.SA())
	}
	if last := c.manager.Status(); last.Routes.Engine != "" {
		s.gauge("weft_routing_info", "The engine that made the routes.", 1, "engine", last.Routes.Engine)
		s.gauge("weft_routing_credit_loop", creditLoopHelp, truth(last.Routes.Loop != nil))
	}
	if links, err := c.backend.Links(api.LinkFilter{Down: true, Slow: true, Erroring: true, Drained: true}); err == nil && shownView(c.manager) != nil {
		s.links(links)
	}
	if counters := c.manager.Counters(); counters != nil {
		s.performance(&counters.Stats, c.manager.Settings().Perf.LongestInterval())
	}
}

// shownView is nil for a standby, whose links and ports would count twice beside its master's.
func shownView(manager *sm.Manager) *sa.View {
	if manager.Watching {
		return manager.Seen()
	}
	return manager.View()
}

// sink takes series. Their labels are names and values in turn.
type sink chan<- prometheus.Metric

func (s sink) add(kind prometheus.ValueType, name, help string, value float64, labels []string) {
	var names, values []string
	for i := 0; i < len(labels); i += 2 {
		names, values = append(names, labels[i]), append(values, text(labels[i+1]))
	}
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, names, nil), kind, value, values...)
}

func (s sink) gauge(name, help string, value float64, labels ...string) {
	s.add(prometheus.GaugeValue, name, help, value, labels)
}

func (s sink) counter(name, help string, value uint64, labels ...string) {
	s.add(prometheus.CounterValue, name, help, float64(value), labels)
}

const creditLoopHelp = "Whether the routes have a credit loop."

func truth(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

func timestamp(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

func (s sink) status(status *api.Status) {
	for _, state := range []string{"discovering", "master", "standby", "inactive", api.Watching} {
		s.gauge("weft_manager_state", "This manager's part in the election.", truth(status.State == state), "state", state)
	}
	s.gauge("weft_managers", "Subnet managers on the fabric, this one included.", float64(len(status.Managers)))
	if a := status.Audit; a != nil && status.State == api.Watching {
		s.gauge("weft_routing_credit_loop", creditLoopHelp, truth(a.CreditLoop == "found"))
		s.gauge("weft_routing_lost_paths", "Pairs of a host and a LID between which the master's routes lose packets.", float64(a.LostPaths))
		s.gauge("weft_routing_bandwidth_ratio", "What the master's routes give random permutations, where 1 is no contention.", a.Bandwidth)
	}
	if status.State == "master" || status.State == api.Watching && status.HasView && status.Sweep != nil {
		s.gauge("weft_subnet_up", "Whether every reachable port is Active and routed.", truth(status.Up))
		s.gauge("weft_switches", "Switches on the fabric.", float64(status.Switches))
		s.gauge("weft_hosts", "Ports of hosts on the fabric.", float64(status.Hosts))
		s.gauge("weft_links", "Links on the fabric.", float64(status.Links))
		s.gauge("weft_drains", "Links and switches that are drained.", float64(status.Drains))
		s.vports(cmp.Or(status.VPorts, new(api.VPortCounts)))
	}
	alarms := map[string]float64{}
	for _, alarm := range status.Alarms {
		alarms[alarm.Code]++
	}
	for code, count := range alarms {
		s.gauge("weft_alarms", "Faults that last, by their code.", count, "code", code)
	}
	if status.Sweep != nil {
		s.gauge("weft_last_sweep_timestamp_seconds", "When the last sweep ended.", timestamp(status.Sweep.Ended))
	}
}

// vports has no label that a host chooses.
func (s sink) vports(n *api.VPortCounts) {
	for state, count := range map[string]int{"active": n.Active, "refused": n.Refused, "waiting": n.Waiting} {
		s.gauge("weft_vports", "Virtual ports that are not Down.", float64(count), "state", state)
	}
	for state, count := range map[string]int{api.VirtualizationOn: n.PortsOn, api.VirtualizationOff: n.PortsOff, api.UnknownState: n.PortsUnknown} {
		s.gauge("weft_virtualization_ports", "Ports of hosts that can have virtual ports, by whether that is on.", float64(count), "state", state)
	}
}

func (s sink) links(links []api.Link) {
	for _, condition := range []struct {
		name  string
		holds func(*api.Link) bool
	}{
		{"down", func(l *api.Link) bool { return l.State != "active" && l.Disabled == nil }},
		{"slow", func(l *api.Link) bool { return l.Slow }},
		{"unhealthy", func(l *api.Link) bool { return l.Unhealthy }},
		{"erroring", func(l *api.Link) bool { return l.Erroring }},
		{"drained", func(l *api.Link) bool { return l.Drained }},
	} {
		// One series too many would fail the whole scrape.
		told := map[api.End]bool{}
		for i := range links {
			if l := &links[i]; condition.holds(l) && !told[l.A] {
				told[l.A] = true
				s.gauge("weft_link_condition", "A link that is in a condition. Others have no series.", 1, "condition", condition.name,
					"guid", l.A.Node, "port", strconv.Itoa(l.A.Port), "name", l.A.Name,
					"peer_guid", l.B.Node, "peer_port", strconv.Itoa(l.B.Port), "peer_name", l.B.Name)
			}
		}
		s.gauge("weft_links_in_condition", "Links that are in a condition.", float64(len(told)), "condition", condition.name)
	}
}

func (s sink) performance(stats *perf.Stats, interval time.Duration) {
	s.gauge("weft_perf_interval_seconds", "The time between readings of the counters.", interval.Seconds())
	s.counter("weft_perf_sweeps_total", "Readings of the whole fabric's counters.", stats.Sweeps)
	s.counter("weft_perf_requests_total", "Requests to performance agents.", stats.Requests)
	s.counter("weft_perf_failures_total", "Requests to performance agents that were refused or not answered.", stats.Failures)
	s.counter("weft_perf_saturations_total", "Counters that were found full, and so had lost counts.", stats.Saturations)
	if stats.Sweeps > 0 {
		s.gauge("weft_perf_last_sweep_timestamp_seconds", "When the last reading of the counters ended.", timestamp(stats.Ended))
		s.gauge("weft_perf_last_sweep_duration_seconds", "How long the last reading of the counters took.", stats.Took.Seconds())
		s.gauge("weft_perf_unread_ports", "Ports that the last reading could not read.", float64(stats.Unread))
	}
}

const otherAttribute = "other"

var (
	outcomeNames = [sa.NumOutcomes]string{sa.Answered: "ok", sa.NoRecords: "no_records", sa.Busy: "busy", sa.Refused: "refused"}
	// attributeNames keeps hosts from making up series.
	attributeNames = map[mad.AttrID]string{
		mad.AttrClassPortInfo: "ClassPortInfo", mad.AttrInformInfo: "InformInfo", mad.AttrInformInfoRecord: "InformInfoRecord",
		mad.AttrNodeRecord: "NodeRecord", mad.AttrPortInfoRecord: "PortInfoRecord", mad.AttrSwitchInfoRecord: "SwitchInfoRecord",
		mad.AttrSMInfoRecord: "SMInfoRecord", mad.AttrLinkRecord: "LinkRecord", mad.AttrGUIDInfoRecord: "GUIDInfoRecord",
		mad.AttrPathRecord: "PathRecord", mad.AttrMultiPathRecord: "MultiPathRecord", mad.AttrMCMemberRecord: "MCMemberRecord",
		mad.AttrServiceRecord: "ServiceRecord", mad.AttrPKeyTableRecord: "PKeyTableRecord", mad.AttrSLToVLRecord: "SLtoVLRecord",
		mad.AttrVLArbRecord: "VLArbRecord", mad.AttrLinearTableRecord: "LFTRecord", mad.AttrMulticastTableRecord: "MFTRecord",
	}
)

func (s sink) administrator(server *sa.Server) {
	// Every series is there from the start, so that its first rise shows.
	totals := map[string]*[sa.NumOutcomes]uint64{otherAttribute: {}}
	for _, name := range attributeNames {
		totals[name] = new([sa.NumOutcomes]uint64)
	}
	for attr, counts := range server.Responses() {
		name, known := attributeNames[attr]
		if !known {
			name = otherAttribute
		}
		for outcome, count := range counts {
			totals[name][outcome] += count
		}
	}
	for name, counts := range totals {
		for outcome, count := range counts {
			s.counter("weft_sa_responses_total", "Responses of the subnet administrator.", count, "attribute", name, "outcome", outcomeNames[outcome])
		}
	}
	s.counter("weft_sa_dropped_total", "Requests that got no response, for a wrong key or for lack of room.", server.Dropped())
	s.counter("weft_sa_joins_without_group_total", "Joins to groups that nobody had created.", server.JoinsWithoutGroup())
	groups, members := server.Groups(), 0
	for _, group := range groups {
		members += len(group.Members)
	}
	s.gauge("weft_sa_groups", "Multicast groups.", float64(len(groups)))
	s.gauge("weft_sa_group_members", "Memberships of multicast groups.", float64(members))
}
