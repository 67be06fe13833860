package dryrun

import (
	"fmt"
	"time"

	"weft/internal/cli/offline"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

// Report is what a takeover would do. Its JSON is a promise: docs/watch.md describes it.
type Report struct {
	// Port is the one that weft would run on.
	Port     offline.Device `json:"port"`
	Taken    time.Time      `json:"taken"`
	Switches int            `json:"switches"`
	// Endpoints are the ports of adapters and routers.
	Endpoints int      `json:"endpoints"`
	Election  Election `json:"election"`
	Outcome   Outcome  `json:"outcome"`
	// Reason is why the outcome is not Up.
	Reason string `json:"reason,omitempty"`
	Sets   int    `json:"sets"`
	// Changes has an entry for every Kind.
	Changes map[Kind][]Change `json:"changes"`
	// WaitingLinks are in service, and keep their MTU and VLs until they next train.
	WaitingLinks int               `json:"waiting_links"`
	Routes       Routes            `json:"routes"`
	Multicast    Multicast         `json:"multicast"`
	Warnings     []offline.Warning `json:"warnings"`
	Unseen       []string          `json:"unseen"`
}

// Outcome is how a takeover would end.
type Outcome string

// The outcomes. Only with Refuses is the exit status not 0.
const (
	Up         Outcome = "up"
	Incomplete Outcome = "incomplete"
	Refuses    Outcome = "refuses"
)

// Election is what would happen if weft were started now. The rest of the report is about when it has become master.
type Election struct {
	Result   Result    `json:"result"`
	Reason   string    `json:"reason"`
	Priority uint8     `json:"priority"`
	Managers []Manager `json:"managers"`
}

// Result is weft's part in an election.
type Result string

// The results.
const (
	Leads     Result = "leads"
	Wins      Result = "wins"
	StandsBy  Result = "stands-by"
	AfterStop Result = "after-stop"
)

// Manager is another one.
type Manager struct {
	Port     offline.Device `json:"port"`
	State    string         `json:"state"`
	Priority uint8          `json:"priority"`
	SamePort bool           `json:"same_port"`
}

// Change is one of a port, of one of its vports, or of a whole switch.
type Change struct {
	offline.Device
	VPort *VPort `json:"vport,omitempty"`
	From  string `json:"from,omitempty"`
	To    string `json:"to,omitempty"`
}

// Routes compares the unicast routes.
type Routes struct {
	// Engine is empty if there would be no routes.
	Engine string `json:"engine"`
	// Entries counts each switch's way to each LID of a port that is routed before and after, under whatever number.
	Entries  int `json:"entries"`
	Moved    int `json:"moved"`
	Switches int `json:"switches_changed"`
	// Before and After are nil if there are no routes to score.
	Before *offline.Verdict `json:"before"`
	After  *offline.Verdict `json:"after"`
}

// Multicast is about the groups that the switches forward now.
type Multicast struct {
	Groups int `json:"groups"`
	// Receivers are the ports that get packets of some group. Untold are those that would not be told to join again.
	Receivers int `json:"receivers"`
	Untold    int `json:"untold"`
}

func (r *run) portOf(node *mad.NodeInfo, description string, port ib.PortNum) offline.Device {
	if name := r.Config.NodeNames[node.NodeGUID]; name != "" {
		description = name
	}
	return offline.Device{Description: ib.Printable(description), NodeGUID: node.NodeGUID.String(), Port: port}
}

func (r *run) place(node *sim.NodeState, port int) offline.Device {
	description := mad.Describe(node.Description)
	return r.portOf(&node.NodeInfo, description.String(), ib.PortNum(port))
}

func (r *run) describe(nodes []sim.NodeState) {
	r.report.Port, r.report.Taken = r.place(&nodes[r.local.Device], int(r.local.Port)), r.fabric.Taken
	r.localID = nodes[r.local.Device].ID
	for i := range r.fabric.Devices {
		if d := &r.fabric.Devices[i]; d.IsSwitch() {
			r.report.Switches++
		} else {
			r.report.Endpoints += len(d.Agents())
		}
	}
}

func (r *run) unseen(format string, args ...any) {
	r.report.Unseen = append(r.report.Unseen, fmt.Sprintf(format, args...))
}
