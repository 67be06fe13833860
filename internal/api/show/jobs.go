package show

import (
	"fmt"
	"io"
	"time"

	"weft/internal/api"
)

// Jobs lists them.
func Jobs(w io.Writer, jobs []api.Job) {
	rows := table{{"JOB", "HOSTS", "PORTS", "RING", "ALL-TO-ALL", "HALVING", "FOR", "ENDS", "NOTES"}}
	for _, j := range jobs {
		ring, allToAll, halving := scores(j.Scores)
		notes := join(when(!j.Routed, "not routed: "+j.Reason), when(j.AbsentPorts > 0, count(j.AbsentPorts, "port is", "ports are")+" absent"))
		rows.add(j.Name, len(j.Hosts), j.Ports, ring, allToAll, halving, age(j.Since), j.Until.Local().Format(time.DateTime), notes)
	}
	rows.writeOr(w, "There are no jobs.")
}

func scores(s *api.JobScores) (ring, allToAll, halving string) {
	if s == nil {
		return "-", "-", "-"
	}
	return fmt.Sprintf("%.2f", s.Ring), fmt.Sprintf("%.2f", s.AllToAll), fmt.Sprintf("%.2f", s.Halving)
}

// AddedJob also names the hosts that are left out, and the jobs that have ended for it.
func AddedJob(w io.Writer, j api.JobOutcome) {
	if ring, allToAll, halving := scores(j.Scores); j.Routed {
		Line(w, "Job %s is routed on %d hosts with %d ports: ring %s, all-to-all %s, halving %s.", j.Name, len(j.Hosts), j.Ports, ring, allToAll, halving)
	} else {
		Line(w, "Job %s is not routed: %s.", j.Name, j.Reason)
	}
	if len(j.Replaced) > 0 {
		Line(w, "It replaces %s.", api.Some(j.Replaced))
	}
	if len(j.UnknownHosts) > 0 {
		Line(w, "%s unknown, and left out: %s.", count(len(j.UnknownHosts), "host is", "hosts are"), api.Some(j.UnknownHosts))
	}
}

// RemovedJob names the job that has ended.
func RemovedJob(w io.Writer, j api.Job) { Line(w, "Job %s is removed.", j.Name) }
