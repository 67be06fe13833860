package show

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"weft/internal/api"
)

// Counters has a line for each port, and every total of a single port.
func Counters(w io.Writer, ports []api.Counters) {
	rows := table{{"PORT", "PEER", "SENDING", "RECEIVING", "SENT", "RECEIVED", "ERRORS", "READ", "NOTES"}}
	for _, c := range ports {
		rows.add(End(c.End), peer(c.Peer), size(c.SendRate)+"/s", size(c.ReceiveRate)+"/s",
			size(float64(c.Totals["PortXmitData"])), size(float64(c.Totals["PortRcvData"])), c.Errors, age(c.Read)+" ago", stoppedNote(c.Stopped))
	}
	rows.writeOr(w, "No counters have been read yet.")
	if len(ports) == 1 {
		totals := table{{"COUNTER", "TOTAL"}}
		for _, name := range slices.Sorted(maps.Keys(ports[0].Totals)) {
			totals.add(name, fmt.Sprint(ports[0].Totals[name], when(slices.Contains(ports[0].Full, name), " (full, and has stopped)")))
		}
		fmt.Fprintln(w)
		totals.write(w)
	}
}

// Errors names the counters that are not zero, other than those of traffic and of what FEC has corrected.
func Errors(w io.Writer, ports []api.Counters) {
	rows := table{{"PORT", "PEER", "ERRORS", "COUNTERS"}}
	for _, c := range ports {
		var counters []string
		for _, name := range slices.Sorted(maps.Keys(c.Totals)) {
			isTraffic := strings.HasSuffix(name, "Data") || strings.HasSuffix(name, "Pkts") || name == "PortXmitWait"
			if c.Totals[name] > 0 && !isTraffic && !strings.HasPrefix(name, "FECCorrect") {
				counters = append(counters, fmt.Sprint(name, "=", c.Totals[name], when(slices.Contains(c.Stopped, name), "(stopped)")))
			}
		}
		rows.add(End(c.End), peer(c.Peer), c.Errors, strings.Join(counters, " "))
	}
	rows.writeOr(w, "No port has errors.")
}

// CounterCaveat says what a list of erroring links cannot show.
func CounterCaveat(w io.Writer, s *api.CounterStatus) {
	const stale = 10 * time.Second
	switch {
	case s == nil:
	case s.State == "off":
		Line(w, "Counters are not read, as perfmgr is FALSE, so other links may have errors.")
	case s.Read == nil:
		Line(w, "The counters have not been read twice yet, so other links may have errors.")
	case s.UnreadPorts > 0:
		Line(w, "The counters of %s could not be read, so other links may have errors.", count(s.UnreadPorts, "port", "ports"))
	case time.Since(*s.Read) > stale:
		Line(w, "The counters were read %s ago.", age(*s.Read))
	}
}
