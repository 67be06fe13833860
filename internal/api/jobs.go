package api

import (
	"fmt"
	"strings"
	"time"
)

// These bound how long a job lasts that nobody removes.
const (
	DefaultTimeLimit = 24 * time.Hour
	MaxTimeLimit     = 365 * 24 * time.Hour
)

// JobRequest asks for routes that suit a job. Repeated with the same hosts, it only starts the time limit again.
type JobRequest struct {
	Name string `json:"name"`
	// Hosts are in order of rank. Each is a name, or a Slurm host list.
	Hosts []string `json:"hosts"`
	// TimeLimitSeconds is DefaultTimeLimit if it is 0.
	TimeLimitSeconds int64 `json:"time_limit_seconds,omitempty"`
	// Replace ends the jobs that have the name or any of the hosts.
	Replace bool `json:"replace,omitempty"`
}

// Job is hosts that run collectives together.
type Job struct {
	Name string `json:"name"`
	// Hosts are in order of rank. One that is not on the fabric is given by a port's GUID.
	Hosts []string `json:"hosts"`
	// Ports counts the hosts' ports, and AbsentPorts those that are not on the fabric now.
	Ports       int       `json:"ports"`
	AbsentPorts int       `json:"absent_ports"`
	Since       time.Time `json:"since"`
	Until       time.Time `json:"until"`
	// Routed says that the switches hold its routes. Otherwise Reason says why not.
	Routed bool   `json:"routed"`
	Reason string `json:"reason,omitempty"`
	// Scores is nil while there are no routes to score, or fewer than two of its hosts.
	Scores *JobScores `json:"scores"`
}

// JobScores are a job's pace in each pattern while all jobs run it, on the tables that the switches hold. 1 is no contention.
type JobScores struct {
	Ring     float64 `json:"ring"`
	AllToAll float64 `json:"all_to_all"`
	Halving  float64 `json:"halving"`
}

// JobOutcome is a job that has been added.
type JobOutcome struct {
	Job
	// UnknownHosts are left out of it.
	UnknownHosts []string `json:"unknown_hosts"`
	// Replaced are the jobs that it has ended.
	Replaced []string `json:"replaced"`
}

// Some lists the first few names, and counts the rest.
func Some(names []string) string {
	const most = 20
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
