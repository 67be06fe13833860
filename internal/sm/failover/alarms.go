package failover

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/replica"
	"weft/internal/state"
)

const (
	// startPatience lets a manager that has just started discover a large fabric before it is missed.
	startPatience = 15 * time.Second
	// maxListed bounds the conflicts that get an alarm each.
	maxListed = 20
)

// Progress says in a word how far a standby's copy has come.
type Progress string

// The degrees of progress.
const (
	Current Progress = "current"
	Behind  Progress = "behind"
	// None is for a manager that takes no copy.
	None Progress = "none"
)

// ProgressOf goes by the intent, and by whether the peer has ever had all the rest.
func ProgressOf(s *replica.State) Progress {
	switch {
	case s.Contact == replica.Foreign:
		return None
	case s.Contact == replica.Reached && s.Behind.IsZero() && s.Summary.Has[replica.Fabric] != replica.Ref{}:
		return Current
	default:
		return Behind
	}
}

// Differences names the things in which a peer's policy is not this manager's. One that only one of them knows is none.
func Differences(own, theirs map[string]string) (texts []string) {
	for _, name := range slices.Sorted(maps.Keys(own)) {
		switch other, known := theirs[name]; {
		case !known || other == own[name]:
		case config.IsChecksum(own[name]) && config.IsChecksum(other):
			texts = append(texts, name)
		default:
			texts = append(texts, fmt.Sprintf("%s (%s here, %.60s there)", name, shown(own[name]), shown(other)))
		}
	}
	return texts
}

// shown has no checksum, as a weak key can be guessed from it.
func shown(value string) string {
	if config.IsChecksum(value) {
		return "set"
	}
	return ib.Printable(value)
}

// IsAlarm reports whether a fault is one that Alarms finds.
func IsAlarm(f fault.Fault) bool {
	return slices.Contains([]fault.Code{fault.StandbyBehind, fault.NoCopy, fault.PolicyDiffers, fault.StateUnsure, fault.StateMerged}, f.Code)
}

// Alarms are what a failover would be the worse for. name says where a manager's port is.
func Alarms(own *replica.Summary, peers []replica.State, kept *state.Kept, name func(ib.GUID) string, self ib.GUID) (faults fault.List) {
	gone := intent.Without(kept.History.Managers, append(slices.Clone(kept.History.Awaited), self)...)
	for i := range peers {
		s := &peers[i]
		if texts := Differences(own.Policy, s.Summary.Policy); len(texts) > 0 {
			faults.Add(fault.PolicyDiffers, "the manager on %s differs from this one in %s, so a failover would change the fabric; give both the same files, and reload",
				s.Name, strings.Join(texts, ", "))
		}
		if gone = intent.Without(gone, s.GUID); own.Master {
			judgeStandby(&faults, s, kept.State, own.Shared)
		}
	}
	if !own.Master {
		return faults
	}
	for _, guid := range gone {
		faults.AddAbout(guid.String(), fault.StandbyBehind, "the manager on %s is gone or has no part in the election, and gets no copy of changes; bring it back, or forget it with: weft settle", name(guid))
	}
	for _, guid := range kept.History.Awaited {
		if guid == intent.Lost {
			faults.Add(fault.StateUnsure, "a manager that may have made changes has come back without its state, so ports in service keep the keys that they hold, "+
				"and changes are refused; choose with: weft settle ports, or: weft settle stored")
			continue
		}
		faults.AddAbout(guid.String(), fault.StateUnsure, "the manager on %s may have made changes that this one lacks, so ports in service keep the keys that they hold, "+
			"and changes are refused; start that manager, or choose with: weft settle ports, or: weft settle stored", name(guid))
	}
	conflicts := kept.History.Conflicts
	for _, text := range conflicts[:min(len(conflicts), maxListed)] {
		faults.Add(fault.StateMerged, "two masters made changes apart: %s; check it, and clear this with: weft settle", ib.Printable(text))
	}
	if more := len(conflicts) - maxListed; more > 0 {
		faults.Add(fault.StateMerged, "two masters made changes apart, with %d more conflicts; weft partitions shows the result", more)
	}
	return faults
}

func judgeStandby(faults *fault.List, s *replica.State, stored intent.State, shared bool) {
	problem, lasted := "", time.Since(s.Since)
	switch {
	case s.Contact == replica.Foreign:
		if loss := Loss(stored); loss != "" {
			unless := ""
			if shared {
				unless = ", unless it is an older weft with the same etcd"
			}
			faults.Add(fault.NoCopy, "the manager on %s takes no copy, so a failover to it would lose %s%s; weft partitions export writes a partitions.conf for OpenSM", s.Name, loss, unless)
		}
	case s.Contact == replica.Silent && lasted > state.CopyPatience:
		problem = "does not answer"
	case s.Contact == replica.Refusing && lasted > startPatience:
		problem = "does not trust this one, or cannot reach it"
	case s.Contact == replica.Reached && !s.Behind.IsZero() && min(lasted, time.Since(s.Behind)) > state.CopyPatience:
		problem = "has not stored the latest state"
	}
	if problem != "" {
		faults.AddAbout(s.GUID.String(), fault.StandbyBehind, "the manager on %s %s, so changes go on without it, and a failover to it may lose them", s.Name, problem)
	}
}

// Loss is what a manager without a state lacks, or "" for nothing.
func Loss(stored intent.State) string {
	var parts []string
	for _, part := range []struct {
		count int
		what  string
	}{{len(stored.Partitions), "partitions made by command"}, {len(stored.Drains), "drains"}, {len(stored.Disabled), "disabled ports"}, {len(stored.Jobs), "jobs"}, {len(stored.Copies), "ports left out for a copied GUID"}} {
		if part.count > 0 {
			parts = append(parts, fmt.Sprintf("the %s (%d)", part.what, part.count))
		}
	}
	return strings.Join(parts, ", ")
}
