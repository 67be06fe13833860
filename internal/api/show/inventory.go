package show

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"weft/internal/api"
)

// unknown is in a cell that could not be read. A dash is in one that the module does not have.
const unknown = "?"

// Inventory has a table of devices, one of cable ends, and why anything is unknown.
func Inventory(w io.Writer, all api.Inventory) {
	devices := table{{"NODE", "MODEL", "FIRMWARE", "PSID", "UPTIME"}}
	cables := table{{"PORT", "PEER", "TYPE", "VENDOR", "PART", "SERIAL", "LENGTH", "TEMP", "RX dBm", "TX dBm", "RAW BER", "EFFECTIVE", "SYMBOL"}}
	for _, d := range all.Devices {
		if f := d.Firmware; f != nil {
			devices.add(d.Name, d.Model, f.Version, orDash(f.PSID), age(time.Now().Add(-time.Duration(f.UptimeSeconds)*time.Second)))
		} else {
			devices.add(d.Name, d.Model, unknown, unknown, unknown)
		}
		for _, c := range d.Cables {
			cables.add(slices.Concat([]any{End(api.End{Name: d.Name, Port: c.Port}), peer(c.Peer)}, moduleCells(c.Module), berCells(c))...)
		}
	}
	devices.write(w)
	if len(cables) > 1 {
		fmt.Fprintln(w)
		cables.write(w)
	}
	unknowns(w, all)
}

func moduleCells(m *api.Module) []any {
	if m == nil {
		return slices.Repeat([]any{unknown}, 8)
	}
	length, temperature := "-", "-"
	if m.Length > 0 {
		length = fmt.Sprintf("%g m", m.Length)
	}
	if m.Temperature != nil {
		temperature = fmt.Sprintf("%.0f °C", m.Temperature.Values[0])
	}
	return []any{m.Type, orDash(m.Vendor), orDash(m.Part), orDash(m.Serial), length, temperature, lanes(m.RxPower), lanes(m.TxPower)}
}

// lanes is the weakest and the strongest.
func lanes(g *api.Gauge) string {
	if g == nil {
		return "-"
	}
	return fmt.Sprintf("%.1f..%.1f", slices.Min(g.Values), slices.Max(g.Values))
}

func berCells(c api.CableEnd) []any {
	rate := func(value float64) any { return cmp.Or(when(value == 0, "0"), fmt.Sprintf("%.0e", value)) }
	switch {
	case c.Peer == nil:
		return []any{"-", "-", "-"}
	case c.BER == nil:
		return []any{unknown, unknown, unknown}
	case c.BER.Symbol == nil:
		return []any{rate(c.BER.Raw), rate(c.BER.Effective), "-"}
	}
	return []any{rate(c.BER.Raw), rate(c.BER.Effective), rate(*c.BER.Symbol)}
}

// Outliers also says how much was looked at, as what is unknown cannot stand out.
func Outliers(w io.Writer, all api.Inventory) {
	rows := table{{"WHERE", "PEER", "PART", "SERIAL", "WHAT"}}
	for _, o := range all.Outliers {
		rows.add(End(o.End), peer(o.Peer), orDash(o.Part), orDash(o.Serial), o.Text)
	}
	if len(all.Outliers) > 0 {
		rows.write(w)
		fmt.Fprintln(w)
	}
	Line(w, "%s in the firmware of %s, %s and the bit error rates of %s.", count(len(all.Outliers), "outlier", "outliers"),
		count(all.Firmware.Known, "device", "devices"), count(all.Modules.Known, "cable end", "cable ends"), count(all.BER.Known, "port", "ports"))
	unknowns(w, all)
}

func unknowns(w io.Writer, all api.Inventory) {
	rows := table{{"UNKNOWN", "OF", "SUCH AS", "BECAUSE"}}
	add := func(what, one string, c api.Coverage) {
		for _, u := range c.Unknown {
			rows.add(what, count(u.Count, one, one+"s"), End(u.Example), u.Reason)
		}
	}
	add("firmware", "device", all.Firmware)
	add("cable", "port", all.Modules)
	add("BER", "port", all.BER)
	if len(rows) > 1 {
		fmt.Fprintln(w)
		rows.write(w)
	}
}
