package metrics

import (
	"bufio"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"weft/internal/api/inspect"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/perf"
)

// text is a label's value. Printable also replaces what is not UTF-8, which Prometheus would refuse.
func text(value string) string { return ib.Printable(value) }

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

var trafficFamilies = [...]struct {
	counter    perf.Counter
	name, help string
}{
	{perf.SentBytes, "weft_port_transmit_bytes_total", "Bytes sent."},
	{perf.ReceivedBytes, "weft_port_receive_bytes_total", "Bytes received."},
	{perf.SentPackets, "weft_port_transmit_packets_total", "Packets sent."},
	{perf.ReceivedPackets, "weft_port_receive_packets_total", "Packets received."},
	{perf.SendWait, "weft_port_transmit_wait_ticks_total", "Ticks in which there was data to send and none was sent."},
	{perf.QP1Dropped, "weft_port_qp1_dropped_total", "Management datagrams that QP1 has dropped."},
}

// family writes one metric's lines. The ports' series are not left to the
// client library, which would build and sort half a million objects for each scrape.
type family struct {
	out              *bufio.Writer
	name, kind, help string
	begun            bool
}

func (f *family) line(labels, more string, value uint64) {
	if !f.begun {
		f.begun = true
		fmt.Fprintf(f.out, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", f.name, f.help, f.kind)
	}
	b := append(append(f.out.AvailableBuffer(), f.name...), '{')
	b = append(append(append(b, labels...), more...), "} "...)
	// The writer keeps its first error.
	_, _ = f.out.Write(append(strconv.AppendUint(b, value, 10), '\n'))
}

func portLabels(prefix, guid string, num ib.PortNum) string {
	return prefix + `guid="` + guid + `",` + prefix + `port="` + strconv.Itoa(int(num)) + `"`
}

// writePorts takes nil for counters while the performance manager is off.
func writePorts(out *bufio.Writer, view *fabric.Snapshot, names inspect.Names, counters *perf.Snapshot) {
	writeCabling(out, view, names, counters)
	if counters != nil {
		writeCounters(out, counters)
	}
}

func writeCabling(out *bufio.Writer, view *fabric.Snapshot, names inspect.Names, counters *perf.Snapshot) {
	guids, called := make([]string, view.NodeIDs()), make([]string, view.NodeIDs())
	for i := range view.AllNodes() {
		guids[i], called[i] = view.Node(i).Info.NodeGUID.String(), escaper.Replace(text(names.Of(view.Node(i))))
	}
	labels := make([]string, view.PortIDs())
	info := family{out: out, name: "weft_port_info", kind: "gauge", help: "A port's node, and the other end of its cable."}
	for id, p := range view.AllPorts() {
		if p.Peer == fabric.NoPort && counters.Find(view.NodeOf(id).Info.NodeGUID, p.Num) == nil {
			continue
		}
		labels[id] = portLabels("", guids[p.Node], p.Num)
		more := `,name="` + called[p.Node] + `"`
		if p.Peer != fabric.NoPort {
			peer := view.Port(p.Peer)
			more += "," + portLabels("peer_", guids[peer.Node], peer.Num) + `,peer_name="` + called[peer.Node] + `"`
		}
		info.line(labels[id], more, 1)
	}
	speed := family{out: out, name: "weft_port_speed_bytes", kind: "gauge", help: "Bytes a second that a port's link is rated for, if it is Active."}
	for id := range view.AllPorts() {
		if view.LinkState(id) == ib.StateActive {
			speed.line(labels[id], "", uint64(view.Rate(id).Mbps())*1_000_000/8)
		}
	}
}

// portRow is what is written of a port's counters, which are unpacked once.
type portRow struct {
	labels     string
	kept, full perf.Set
	traffic    [len(trafficFamilies)]uint64
	errors     uint64
	// totals is nil unless an error counter, or one of the physical layer, is above zero.
	totals []uint64
}

func rowOf(p *perf.Port) portRow {
	row := portRow{labels: portLabels("", p.Node.String(), p.Port), kept: p.Kept, full: p.Full, errors: p.Errors()}
	if row.errors > 0 || slices.Max(p.Totals[perf.FirstPhysical:]) > 0 {
		row.totals = slices.Clone(p.Totals[:])
	}
	for i, traffic := range trafficFamilies {
		row.traffic[i] = p.Totals[traffic.counter]
	}
	return row
}

func writeCounters(out *bufio.Writer, counters *perf.Snapshot) {
	rows := make([]portRow, counters.Len())
	for i, p := range counters.All() {
		rows[i] = rowOf(&p)
	}
	for at, traffic := range trafficFamilies {
		f := family{out: out, name: traffic.name, kind: "counter", help: traffic.help}
		for i := range rows {
			if rows[i].kept.Has(traffic.counter) {
				f.line(rows[i].labels, "", rows[i].traffic[at])
			}
		}
	}
	sum := family{out: out, name: "weft_port_errors_total", kind: "counter", help: "The sum of a port's error counters."}
	for i := range rows {
		sum.line(rows[i].labels, "", rows[i].errors)
	}
	writeDetails(family{
		out: out, name: "weft_port_error_details_total", kind: "counter", help: "An error counter, by perfquery's name. One that is zero has no series.",
	}, rows, 0, perf.NumErrors)
	writeDetails(family{
		out: out, name: "weft_port_physical_details_total", kind: "counter", help: "A counter of PortExtendedSpeedsCounters, over all lanes. One that is zero has no series.",
	}, rows, perf.FirstPhysical, perf.NumCounters)
	full := family{out: out, name: "weft_port_counter_full", kind: "gauge", help: "A counter that has stopped at its largest value."}
	for i := range rows {
		for counter := range rows[i].full.All() {
			full.line(rows[i].labels, `,counter="`+counter.String()+`"`, 1)
		}
	}
}

func writeDetails(each family, rows []portRow, first, end perf.Counter) {
	for counter := first; counter < end; counter++ {
		more := `,counter="` + counter.String() + `"`
		for i := range rows {
			if totals := rows[i].totals; totals != nil && totals[counter] > 0 {
				each.line(rows[i].labels, more, totals[counter])
			}
		}
	}
}
