// Package api is what a running manager shows and can be told: the types of /api/v1 and of --json, and the Backend behind them.
//
// A GUID is "0x" and 16 digits, a P_Key "0x" and 4, and a time RFC 3339. Lists are never null.
// Names come from devices and files, and are printable but otherwise arbitrary text.
package api

import "time"

// Status answers "is it healthy?".
type Status struct {
	// State is "discovering", "master", "standby", "inactive" or "watching", or with --all-ports "failed".
	State string `json:"state"`
	// Up says that every reachable port is Active and routed. Only a master or a watcher says.
	Up       bool      `json:"up"`
	Started  time.Time `json:"started"`
	Managers []Manager `json:"managers"`
	// Reason says why the master won. It is empty if there is no other manager.
	Reason   string `json:"reason"`
	Engine   string `json:"engine"`
	Switches int    `json:"switches"`
	Hosts    int    `json:"hosts"`
	Links    int    `json:"links"`
	Drains   int    `json:"drains"`
	// VPorts is nil unless some port has, or may have, virtual ports.
	VPorts *VPortCounts `json:"vports,omitempty"`
	// HasView says that the counts above and the questions about the fabric have answers.
	HasView bool `json:"has_view"`
	// StalledSince is set once the manager's loop has stood still for some seconds. The rest is then as it was at that time.
	StalledSince *time.Time `json:"stalled_since,omitempty"`
	// Audit is what a watcher or a standby makes of the master's routes, once it has read them.
	Audit *Audit `json:"audit,omitempty"`
	// Simulator is the name of the one that it is attached to.
	Simulator string `json:"simulator,omitempty"`
	// Roots are the switches that updn ranks the others from.
	Roots []string `json:"roots,omitempty"`
	// LinksWaiting counts the links in service whose next training will change their MTU or VLs.
	LinksWaiting int     `json:"links_waiting"`
	Sweep        *Sweep  `json:"last_sweep"`
	Alarms       []Alarm `json:"alarms"`
	// MKeys is nil unless this manager is the master of a fabric with M_Keys.
	MKeys *KeyProgress `json:"m_keys,omitempty"`
	// Counters is nil where there is no manager.
	Counters *CounterStatus `json:"counters,omitempty"`
	// JoinsWithoutGroup counts the joins to groups that nobody had created.
	JoinsWithoutGroup uint64 `json:"joins_without_group"`
}

// KeyProgress says how far the ports are with their M_Keys, as during a rotation.
type KeyProgress struct {
	// PerPort says that each port has a key of its own.
	PerPort bool `json:"per_port"`
	// Done counts those of the end ports that hold the wanted key, protection level and lease.
	Done  int `json:"done"`
	Ports int `json:"ports"`
	// Unanswered counts the links behind which nothing answers. Their ports are not counted above.
	Unanswered int `json:"unanswered"`
}

// Watching is the state of weft watch.
const Watching = "watching"

// Audit is a verdict on the routes between hosts, as the switches hold them.
type Audit struct {
	// LostPaths counts the pairs of a host and a LID between which packets are lost.
	LostPaths int `json:"lost_paths"`
	// CreditLoop is "none", "found", or "unsure" if there is one unless the master keeps its routes apart on VLs.
	CreditLoop string `json:"credit_loop"`
	// Bandwidth, Load and Hops are as in weft route.
	Bandwidth float64 `json:"bandwidth"`
	Load      int     `json:"load"`
	Hops      int     `json:"hops"`
	// AdaptiveSwitches choose among groups of ports. UnreadSwitches are left out, as their routes are not known.
	AdaptiveSwitches int `json:"adaptive_switches"`
	UnreadSwitches   int `json:"unread_switches"`
	// AssumedSwitches do not say whether they route adaptively, and are audited by their LFTs.
	AssumedSwitches int `json:"assumed_switches"`
}

// Manager is a subnet manager on the fabric.
type Manager struct {
	End
	Priority int `json:"priority"`
	// State is as in Status, or "silent".
	State  string `json:"state"`
	IsSelf bool   `json:"is_self"`
	// Copy is "current", "behind" or "none": how much it has of the master's state. Only the master says, and only of those that may take over.
	Copy string `json:"copy,omitempty"`
	// WouldLose is what a failover to a manager with no copy would lose.
	WouldLose string `json:"would_lose,omitempty"`
}

// Sweep is one look at the fabric, and what it wrote.
type Sweep struct {
	Ended   time.Time `json:"ended"`
	Seconds float64   `json:"seconds"`
	// RepairSeconds is how long broken routes took to work again, or 0.
	RepairSeconds float64 `json:"mend_seconds"`
	// Routes is "new", "mended", "kept" or "none".
	Routes string `json:"routes"`
	Gets   int    `json:"gets"`
	Sets   int    `json:"sets"`
}

// Alarm is a fault that lasts. docs/messages.md has the codes.
type Alarm struct {
	Code  string    `json:"code"`
	Text  string    `json:"text"`
	Since time.Time `json:"since"`
	// Blocks says that it keeps the subnet from being up.
	Blocks bool `json:"blocks"`
}

// End is one port of a node.
type End struct {
	// Node is the node's GUID, and Name its name in the node name map, or else its description, or else that GUID.
	Node string `json:"node"`
	Name string `json:"name"`
	Port int    `json:"port"`
}

// Node is a switch, an adapter or a router.
type Node struct {
	GUID        string `json:"guid"`
	Name        string `json:"name"`
	Description string `json:"description"`
	// Type is "switch", "adapter", "router" or "aggregation", the adapter inside a switch.
	Type string `json:"type"`
	// LID is a switch's, or that of the first port that has one.
	LID       int  `json:"lid"`
	PortCount int  `json:"port_count"`
	LinksUp   int  `json:"links_up"`
	Drained   bool `json:"drained"`
	// LinksDisabled counts those that weft keeps down.
	LinksDisabled int `json:"links_disabled,omitempty"`
	// Ports is left out of a list of nodes, and so is NamedPorts: those that the name in the request stands for.
	Ports      []Port `json:"ports,omitempty"`
	NamedPorts []int  `json:"named_ports,omitempty"`
	// NamedVPort takes the place of NamedPorts where the name is a virtual port's GUID or LID.
	NamedVPort *VPortName `json:"named_vport,omitempty"`
}

// Port is one of a Node's.
type Port struct {
	Number int `json:"number"`
	// GUID, LID and PKeys are those of a port that has an address.
	GUID  string   `json:"guid,omitempty"`
	LID   int      `json:"lid,omitempty"`
	PKeys []string `json:"pkeys,omitempty"`
	// State is "down", "init", "armed" or "active". An adapter's port off this fabric is "unknown" unless it could be asked.
	State string `json:"state"`
	// Subnet is set for one whose link is to another subnet: "unmanaged" if that has no manager, or else "other".
	Subnet string `json:"subnet,omitempty"`
	// Speed is such as "4x HDR". It, Gbps and MTU are those of a port with a link.
	Speed string  `json:"speed,omitempty"`
	Gbps  float64 `json:"gbps,omitempty"`
	MTU   int     `json:"mtu,omitempty"`
	Peer  *End    `json:"peer,omitempty"`
	// Disabled is set at both ends of a link that weft keeps down.
	Disabled *Disabled `json:"disabled,omitempty"`
	Virtual
}

// UnknownState is the state of a port that has not been read.
const UnknownState = "unknown"

// Link is a cable. One that has gone down is remembered until one of its ports has a link again, or it is forgotten.
type Link struct {
	// A is a switch's end, if either is.
	A     End     `json:"a"`
	B     End     `json:"b"`
	State string  `json:"state"`
	Speed string  `json:"speed,omitempty"`
	Gbps  float64 `json:"gbps,omitempty"`
	// Slow says that both ends enable more, which Expected names.
	Slow      bool   `json:"slow,omitempty"`
	Expected  string `json:"expected,omitempty"`
	Unhealthy bool   `json:"unhealthy,omitempty"`
	Drained   bool   `json:"drained,omitempty"`
	// Disabled says that it is down on request, which is no fault.
	Disabled *Disabled `json:"disabled,omitempty"`
	// Erroring says that it is unhealthy, or that a counter which points to the cable has risen lately at either end, or has stopped.
	Erroring bool `json:"erroring,omitempty"`
	// Errors is the total of both ends' error counters, and Load the busier direction's share of Gbps. They need the performance manager.
	Errors uint64  `json:"errors,omitempty"`
	Load   float64 `json:"load,omitempty"`
	// CableErrors is the part of Errors that points to the cable.
	CableErrors uint64 `json:"cable_errors,omitempty"`
	// Unmeasured says that the counters of an end are not being read, so that the link may have errors that are not shown.
	Unmeasured bool `json:"unmeasured,omitempty"`
	// Stopped names the counters that are at their maximum at either end, and so count no more.
	Stopped []string `json:"stopped,omitempty"`
	// Group is for a hop of a path: the other ports that its switch may choose, by adaptive routing.
	Group     []int      `json:"group,omitempty"`
	DownSince *time.Time `json:"down_since,omitempty"`
	// Record is only in the answer to a question with a time, for a link that has had losses or errors since.
	Record *LinkRecord `json:"record,omitempty"`
}

// Path answers "why can't A reach B?".
type Path struct {
	From      End  `json:"from"`
	To        End  `json:"to"`
	Reachable bool `json:"reachable"`
	// FromVPort and ToVPort are set for an end that is a virtual port of From or To.
	FromVPort *VPortName `json:"from_vport,omitempty"`
	ToVPort   *VPortName `json:"to_vport,omitempty"`
	// Reason says why not.
	Reason string `json:"reason,omitempty"`
	SLID   int    `json:"slid"`
	DLID   int    `json:"dlid"`
	// Terms is nil unless it is reachable.
	Terms *Terms `json:"terms"`
	// Hops go as far as the packet does.
	Hops []Link `json:"hops"`
	// DroppedAt is the port that drops it, or cannot send it. It is nil if the packet arrives, even where no reply would.
	DroppedAt *End `json:"dropped_at,omitempty"`
}

// Terms are what the SA tells the hosts, each with the rule that chose it.
type Terms struct {
	PKey     string  `json:"pkey"`
	PKeyRule string  `json:"pkey_rule"`
	SL       int     `json:"sl"`
	SLRule   string  `json:"sl_rule"`
	MTU      int     `json:"mtu"`
	MTURule  string  `json:"mtu_rule"`
	Gbps     float64 `json:"gbps"`
	RateRule string  `json:"rate_rule"`
}

// Partition is one that the file or the API defines.
type Partition struct {
	// PKey has no membership bit.
	PKey  string `json:"pkey"`
	Name  string `json:"name"`
	IPoIB bool   `json:"ipoib"`
	// Flags are those in force. A watcher or a standby has none.
	Flags *PartitionFlags `json:"flags,omitempty"`
	// Source is "file", "api" or "both". Without a partition file, "kept" is what the manager keeps in its place.
	// A watcher or a standby says "ports", as it shows the keys that they hold.
	Source  string   `json:"source"`
	Members []Member `json:"members"`
}

// Member is a port in a partition.
type Member struct {
	// GUID is the port's, a virtual port's, or an alias.
	GUID string `json:"guid"`
	// Membership is "full" or "limited". In an answer it may be "both".
	Membership string `json:"membership"`
	// The rest are ignored in a request. Node is the GUID of a present member's node, and Port its number there.
	Node    string `json:"node,omitempty"`
	Name    string `json:"name,omitempty"`
	Port    int    `json:"port,omitempty"`
	Present bool   `json:"present"`
	Source  string `json:"source,omitempty"`
	// VPort is set for a virtual port of that port.
	VPort *VPortName `json:"vport,omitempty"`
	// Unserved says why the membership has no effect: the vport is refused, or in the answer to a change, no function with the GUID could come up on some ports.
	Unserved string `json:"unserved,omitempty"`
	// Isolated says that this membership makes the port a limited member of the default partition.
	Isolated bool `json:"isolated,omitempty"`
}

// PartitionChange adds to the API's part of a partition, which it creates if need be, or is the whole of that part.
type PartitionChange struct {
	Name  string `json:"name,omitempty"`
	IPoIB bool   `json:"ipoib,omitempty"`
	// MTU, in bytes, and Gbps are the IPoIB broadcast group's. SL is also that of paths. To add leaves as they are those that are not given.
	MTU  int     `json:"mtu,omitempty"`
	Gbps float64 `json:"gbps,omitempty"`
	SL   *int    `json:"sl,omitempty"`
	// Index0 asks for the key to be the members' first, as a virtual function needs.
	Index0 bool `json:"index0,omitempty"`
	// Isolate makes the members limited in the default partition, for as long as they are in this one.
	Isolate bool     `json:"isolate,omitempty"`
	Members []Member `json:"members"`
}

// PartitionOutcome is what a change of a partition did.
type PartitionOutcome struct {
	PKey string `json:"pkey"`
	Name string `json:"name"`
	// Created and Deleted say that the partition was not there before, or is not there now.
	Created bool `json:"created"`
	Deleted bool `json:"deleted"`
	// Changed are the members that were added, given new terms or removed. The others that were named are Unchanged.
	// Each has the membership that it has now, which is "none" for one that is not a member.
	Changed   []Member `json:"changed"`
	Unchanged []Member `json:"unchanged"`
	// Notes say, in sentences, what else changed, and what is not as the request may suggest.
	Notes []string `json:"notes"`
}

// Group is a multicast group. A watcher or a standby has those of the MFTs, and but for a broadcast group knows only the MLID and the members.
type Group struct {
	MGID    string        `json:"mgid"`
	MLID    int           `json:"mlid"`
	PKey    string        `json:"pkey"`
	SL      int           `json:"sl"`
	MTU     int           `json:"mtu"`
	Gbps    float64       `json:"gbps"`
	Members []GroupMember `json:"members"`
}

// GroupMember is a port that has joined.
type GroupMember struct {
	End
	SendOnly bool `json:"send_only"`
	// VPort is set for a virtual port of that port.
	VPort *VPortName `json:"vport,omitempty"`
}

// Counters are one port's totals, from what the device held when it was first read, or since they were cleared.
type Counters struct {
	End
	Peer *End      `json:"peer,omitempty"`
	Read time.Time `json:"read"`
	// Totals are by the names that perfquery shows, but for data, which is in bytes.
	Totals map[string]uint64 `json:"totals"`
	// Full names the counters that have stopped at their largest value, so that their totals no longer rise.
	Full []string `json:"full,omitempty"`
	// The rates are in bytes a second.
	SendRate    float64 `json:"send_rate"`
	ReceiveRate float64 `json:"receive_rate"`
	Errors      uint64  `json:"errors"`
	// Stopped names the counters that are at their maximum.
	Stopped []string `json:"stopped,omitempty"`
}

// Drain keeps routes off a switch, or with a Port off its link, wherever there is another way.
type Drain struct {
	End
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since"`
	// Carrying says that it still has routes, as some hosts have no other way.
	Carrying bool `json:"carrying"`
	// Absent says that no node with this GUID is on the fabric. Name is then the one that it had.
	Absent bool `json:"absent,omitempty"`
}

// Copy is a GUID that the device behind a switch port was seen to copy. A device that claims it there is left out.
type Copy struct {
	End
	// GUID is "any" for a port that has copied too many to list.
	GUID string `json:"guid"`
	// LeftOut says that a device is being left out there now.
	LeftOut bool `json:"left_out"`
}

// Event answers "what changed?".
type Event struct {
	// ID rises with each event, also over restarts and failovers, where it may skip.
	ID   uint64    `json:"id"`
	Time time.Time `json:"time"`
	// Kind is link-down, link-up, node-gone, node-new, vport, routes, state, alarm, cleared, errors, refused, drain, undrain, port, accept, forget, partition, job or reload.
	Kind    string `json:"kind"`
	Warning bool   `json:"warning"`
	Text    string `json:"text"`
	// Code is an alarm's, also on the event of a loss that raises one.
	Code string `json:"code,omitempty"`
	// Ends are the ports concerned. Port 0 stands for a whole node.
	Ends []End `json:"ends,omitempty"`
	// Manager names the master that recorded it, if this manager has it from that one's copy.
	Manager string `json:"manager,omitempty"`
}
