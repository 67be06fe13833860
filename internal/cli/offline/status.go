package offline

// Status is the command's exit status. 1 is for an error, and 2 is Go's own for a crash.
type Status int

// The statuses. Of those that are not zero, the lowest that applies is given.
const (
	Sound             Status = 0
	HostRoutesUnsound Status = 3
	HostsLeftOut      Status = 4
	OthersUnsound     Status = 5
)

// Status judges the routes after the loss, if there is one. In a comparison it
// judges the dump if there is one, and else the engine that did best.
func (r *Report) Status() Status {
	var hosts, all bool
	for _, routing := range r.Routings {
		if last := routing.last(); last.Verdict != nil {
			hosts, all = hosts || last.HostRoutes.Sound, all || last.AllRoutes.Sound
		}
		if routing.Engine == dumped {
			break
		}
	}
	switch {
	case !hosts:
		return HostRoutesUnsound
	case len(r.Topology.LeftOut.Hosts) > 0 || r.Loss != nil && len(r.Loss.CutOff.Hosts) > 0:
		return HostsLeftOut
	case !all:
		return OthersUnsound
	default:
		return Sound
	}
}

func (r *Routing) last() *Routing {
	if r.AfterLoss != nil {
		return r.AfterLoss
	}
	return r
}
