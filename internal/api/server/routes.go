package server

import "net/http"

const (
	v1  = "/api/v1"
	ufm = "/ufmRest"
)

func (h *handler) routes() []route {
	node := parameter{name: "node", kind: text, help: "Keep to this node, or NODE:PORT."}
	ofEvents := []parameter{
		{name: "after", kind: integer, help: "Keep to the events after this ID, and give the first of them instead of the latest."},
		{name: "since", kind: text, help: "Keep to the events since an age, such as 12h or 7d, or a time."},
		{name: "node", kind: text, help: "Keep to the events of this node, or NODE:PORT, even if it has gone."},
		{name: "warnings", kind: boolean, help: "Keep to the warnings."},
		{name: "limit", kind: integer, help: "The most events to give, or for a stream to start with: up to 10000, the default."},
	}
	return []route{
		get(v1+"/status", "State, managers, last sweep and alarms", h.status),
		get(v1+"/doctor", "What is wrong, by what has been read already", h.diagnosis),
		get(v1+"/ports", "This host's ports, with their managers. /ports/GUID before any path chooses one", h.ports),
		get(v1+"/nodes", "Nodes, without their ports", h.nodes,
			parameter{name: "q", kind: text, help: "Text to find in the name, description or GUID."}),
		get(v1+"/nodes/{name}", "One node, with its ports", h.node),
		get(v1+"/search", "The nodes and ports that best fit some text, also those that have gone", h.search,
			parameter{name: "q", kind: text, help: "Any name of a node or port, or a part of one.", required: true}),
		get(v1+"/links", "The links that meet any of the conditions, or all", h.links, node,
			parameter{name: "down", kind: boolean, help: "Links that are not Active."},
			parameter{name: "slow", kind: boolean, help: "Links that run below what both ends enable."},
			parameter{name: "erroring", kind: boolean, help: "Links that are unhealthy, or whose error counters have risen lately."},
			parameter{name: "since", kind: text, help: "Links with losses or errors since an age, such as 7d, or a time; the worst first."},
			parameter{name: "drained", kind: boolean, help: "Links that are drained."}),
		get(v1+"/hosts", "Hosts, with their adapters' ports", h.hosts,
			parameter{name: "names", kind: text, help: "A name, or a Slurm host list."},
			parameter{name: "refused", kind: boolean, help: "Hosts that were refused a join or a path."}),
		get(v1+"/hosts/{name}", "One host", h.host),
		get(v1+"/top", "The links that hosts use, ranked by live waiting, load and errors", h.top,
			parameter{name: "hosts", kind: text, help: "A name, or a Slurm host list."},
			parameter{name: "job", kind: text, help: "A job, in place of hosts."},
			parameter{name: "sort", kind: text, help: "wait (the default), load or errors."},
			parameter{name: "limit", kind: integer, help: "The most links to list."}),
		get(v1+"/path", "The path between two ports, or why there is none", h.path,
			parameter{name: "from", kind: text, help: "A node, or NODE:PORT.", required: true},
			parameter{name: "to", kind: text, help: "A node, or NODE:PORT.", required: true},
			parameter{name: "pkey", kind: text, help: "The partition to use, such as 0x0005."}),
		get(v1+"/partitions", "Partitions, with members that are absent too", h.partitions),
		get(v1+"/export/partitions", "A partitions.conf for OpenSM, with the API's partitions in it", h.exportPartitions),
		get(v1+"/groups", "Multicast groups", h.groups),
		get(v1+"/counters", "Ports' totals and rates", h.counters, node),
		get(v1+"/cabling", "How the cabling differs from the plan of --plan", h.cabling),
		get(v1+"/wiring", "All nodes and links at one moment, to compare with a plan", h.wiring),
		get(v1+"/inventory", "Firmware, cables and bit error rates. Ask again while devices are pending", h.inventory, node,
			parameter{name: "firmware", kind: boolean, help: "Leave the cables unread."},
			parameter{name: "outliers", kind: boolean, help: "List the outliers in place of the devices."}),
		get(v1+"/drains", "Drained switches and links", h.drains),
		get(v1+"/jobs", "The jobs that are routed for, with their scores", h.jobs),
		get(v1+"/copies", "Switch ports whose devices stay out, as they copied a GUID", h.copies),
		get(v1+"/events", "The events that are still kept", h.events,
			append(ofEvents, parameter{name: "before", kind: integer, help: "Keep to the events before this ID."})...),
		get(v1+"/missing", "Nodes that were on the fabric, and have gone", h.missing,
			parameter{name: "q", kind: text, help: "A name, or text to find in the name or GUID."}),
		get(v1+"/log-level", "The least level that is logged", h.logLevel),
		{
			method: http.MethodGet, path: v1 + "/events/stream", media: "text/event-stream", serve: h.stream, query: ofEvents,
			summary: "Server-sent events, each an Event with its ID; Last-Event-ID overrides after",
		},
		{
			method: http.MethodGet, path: v1 + "/topology", summary: "The topology, as text", media: "text/plain", serve: h.topology,
			query: []parameter{{name: "format", kind: text, help: "ibnetdiscover (the default), dot, slurm, slurm-block or slurm-yaml."}},
		},
		{method: http.MethodGet, path: v1 + "/openapi.json", summary: "This file", media: "application/json", serve: h.openAPI},
		{
			method: http.MethodGet, path: "/healthz", summary: "200 while the manager runs", media: "text/plain", serve: h.health,
			query: []parameter{{name: "master", kind: boolean, help: "Answer 503 unless it is the master."}},
		},

		post(v1+"/sweep", "Sweep the whole fabric", h.sweep),
		post(v1+"/look", "Have a watcher or a standby read the whole fabric anew", h.look),
		post(v1+"/doctor", "Read all counters and firmware, and say what is wrong", h.examine),
		post(v1+"/reload", "Reload the configuration, and return its warnings", h.reload),
		post(v1+"/priority", "Set the manager's priority", h.setPriority),
		post(v1+"/settle", "Stop waiting for managers that are gone, and clear the conflicts of merges", h.settle),
		post(v1+"/log-level", "Set the least level that is logged", h.setLogLevel),
		post(v1+"/counters/read", "Read the counters now, and perhaps clear their totals", h.readCounters),
		post(v1+"/drains", "Drain a switch or a link", h.drain),
		post(v1+"/jobs", "Lay the routes of a job", h.addJob),
		post(v1+"/partitions/{pkey}/members", "Add members to a partition, creating it if need be", h.addMembers),
		plain(http.MethodDelete, v1+"/drains/{name}", "End a drain", h.undrain),
		plain(http.MethodDelete, v1+"/missing", "Forget every missing node, and every link that is down", h.forget),
		plain(http.MethodDelete, v1+"/missing/{name}", "Forget a missing node, or the links that are down at a node or NODE:PORT", h.forget),
		plain(http.MethodDelete, v1+"/jobs/{name}", "End a job", h.removeJob),
		plain(http.MethodDelete, v1+"/copies/{name}", "Accept the device behind SWITCH:PORT", h.accept),
		plain(http.MethodDelete, v1+"/partitions/{pkey}", "Remove the API's part of a partition", h.removePartition),
		plain(http.MethodDelete, v1+"/partitions/{pkey}/members/{guid}", "Remove a member, or several with commas between", h.removeMembers),

		get(ufm+"/app/ufm_version", "UFM: a sign of life", h.ufmVersion),
		get(ufm+"/resources/pkeys", "UFM: partitions and their members", h.ufmList),
		get(ufm+"/resources/pkeys/", "UFM: partitions and their members", h.ufmList),
		post(ufm+"/resources/pkeys", "UFM: add members to a partition, creating it if need be", h.ufmAdd),
		post(ufm+"/actions/remove_guids_from_pkey", "UFM: remove members from a partition", h.ufmRemove),
	}
}
