package show

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"weft/internal/api"
)

// Counters has a line for each port, and every total of a single port.
func Counters(w io.Writer, ports []api.Counters) {
	rows := table{{"PORT", "PEER", "SENDING", "RECEIVING", "SENT", "RECEIVED", "ERRORS", "READ"}}
	for _, c := range ports {
		rows.add(End(c.End), peer(c.Peer), size(c.SendRate)+"/s", size(c.ReceiveRate)+"/s",
			size(float64(c.Totals["PortXmitData"])), size(float64(c.Totals["PortRcvData"])), c.Errors, age(c.Read)+" ago")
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
				counters = append(counters, fmt.Sprint(name, "=", c.Totals[name]))
			}
		}
		rows.add(End(c.End), peer(c.Peer), c.Errors, strings.Join(counters, " "))
	}
	rows.writeOr(w, "No port has errors.")
}
