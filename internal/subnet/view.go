// Package subnet is what the manager publishes: a View of the subnet, which never changes, and the
// events that lead from one View to the next. The SA, the counters and the API read nothing else.
package subnet

import (
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/policy/intent"
	"weft/internal/policy/partition"
)

// View is what is in force, and what was wanted when it was put in force.
type View struct {
	*fabric.Snapshot
	Policy *plan.Policy
	// Routes is nil if there are none. Paths is nil unless they need certain service levels.
	Routes *plan.Routes
	Paths  *plan.Paths
	// Avoid is what the routes keep off.
	Avoid plan.Avoid
	// LIDMap has every port that was ever given a LID, absent ones too. No alias may take the GUID of one.
	LIDMap plan.LIDMap
	// Aliases are the GUID tables that the P_Keys were planned with, by port GUID.
	Aliases map[ib.GUID][]ib.GUID
	// Guests is the plan for the vports. It is nil in an observer's view.
	Guests plan.Guests
	// OtherManagers are as the last sweep found them.
	OtherManagers []Manager

	// File is the partitions without the API's. KeptIn is the path of their copy, if they stand in for a partition file that is missing.
	File   *partition.Policy
	KeptIn string
	// Intent is what was asked for at run time. Guessed says that it is only the last copy of a store that could not be read.
	Intent  intent.State
	Guessed bool
	// Copies has the switch ports behind which a device is left out for its GUID.
	Copies map[intent.Place]bool
	// Observed is nil in a master's view. In an observer's, the policy is the default and there are no Routes.
	Observed *Observed
}

// Manager is a subnet manager, and the port that it runs on.
type Manager struct {
	Port fabric.PortID
	Info mad.SMInfo
	// Distrusted says that it takes no part in the election.
	Distrusted bool
}
