package sa

import (
	"time"

	"weft/internal/ib"
	"weft/internal/subnet"
)

// View is what queries are answered from. Nothing in it changes once it is published.
type View struct {
	subnet.View
	Rules *Rules
}

// Rules are the administrator's choices that concern only the SA. Each is named after its option.
type Rules struct {
	// Key (sa_key) makes a requester trusted.
	Key ib.SMKey
	// MaxRate (max_rate_enum) is the fastest rate that an answer may give, or 0 for no limit.
	MaxRate ib.Rate
	// PrefixRoutes (prefix_routes_file) lead to other subnets. The first that matches counts.
	PrefixRoutes []PrefixRoute
	// AssignedGUIDByte (sm_assigned_guid) goes into each alias GUID that the manager makes up.
	AssignedGUIDByte uint8
	// ConsolidateIPv6 (consolidate_ipv6_snm_req) gives solicited-node groups one MLID.
	ConsolidateIPv6 bool
	// DisableMulticast (disable_multicast) refuses every group.
	DisableMulticast bool
	// ValidateIPoIBGroups (ipoib_mcgroup_creation_validation) holds a new IP group to its broadcast group's parameters.
	ValidateIPoIBGroups bool
	// ValidateJoins (mcgroup_join_validation) holds a join to the parameters of the group.
	ValidateJoins bool
	// DropSubscriptions (drop_event_subscriptions) ends the subscriptions of a port that has gone.
	DropSubscriptions bool
	// Quirks (enable_quirks) gives paths what some old adapters are better off with.
	Quirks bool
	// MaxWait (max_msg_fifo_timeout) is how long a request may wait for its turn, or 0 for no limit.
	MaxWait time.Duration
	// VPortHopLimit (virt_default_hop_limit) is that of a path to or from a vport. Above 1 it makes hosts add a GRH.
	VPortHopLimit uint8
	// VPortRecords (enable_virt_rec_ext) gives each vport with a LID of its own a NodeRecord and a PortInfoRecord.
	VPortRecords bool
	// CheckSGID (sa_check_sgid_spoofing) drops a request whose GRH has a source that is not of its LID.
	CheckSGID bool
	// MaxRequests (sa_rate_threshold) is how many an endpoint may send in 100 ms, or 0 for no limit.
	MaxRequests uint32
	Trust       TrustModel
}

// DefaultRules has OpenSM's defaults, and NVIDIA's for what only that manager has.
func DefaultRules() Rules {
	return Rules{
		Key: defaultKey, ValidateIPoIBGroups: true, ValidateJoins: true, MaxWait: 10 * time.Second,
		VPortHopLimit: 2, VPortRecords: true, CheckSGID: true, Trust: TrustModel{AllowProxies: true, AllowAliases: true, AllowAliasesByVF: true},
	}
}

// PrefixRoute sends a subnet prefix to a router. A zero Prefix matches any, and a zero Router is the first one.
type PrefixRoute struct {
	Prefix ib.Prefix
	Router ib.GUID
}

// defaultKey is OpenSM's. Its old versions, and some tools, reverse the bytes.
const defaultKey, reversedDefaultKey ib.SMKey = 1, 1 << 56

// HasSecretKey reports whether sa_key is the site's own.
func (r *Rules) HasSecretKey() bool { return r.Key != defaultKey && r.Key != reversedDefaultKey }

// hasTenants reports whether there is any partition but the default one.
func (v *View) hasTenants() bool {
	return v.Policy.Partitions != nil && len(v.Policy.Partitions.Partitions) > 1
}

// trustedKey is 0 for none: a key that everybody knows confers nothing where there are tenants.
func (v *View) trustedKey() ib.SMKey {
	if v.hasTenants() && !v.Rules.HasSecretKey() {
		return 0
	}
	return v.Rules.Key
}
