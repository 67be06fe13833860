package show

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"weft/internal/api"
	"weft/internal/ib"
)

var inventoryColumns = []string{
	"node", "guid", "type", "model", "firmware", "psid", "uptime_s", "firmware_unknown",
	"port", "peer", "peer_guid", "peer_port",
	"cable_type", "vendor", "part", "revision", "serial", "length_m", "temperature_c", "voltage_v",
	"rx_min_dbm", "rx_max_dbm", "tx_min_dbm", "tx_max_dbm", "cable_unknown",
	"raw_ber", "effective_ber", "symbol_ber", "ber_seconds", "ber_unknown",
}

// record is a row of CSV by its columns' names. What it lacks is empty.
type record map[string]string

// text keeps a spreadsheet from taking what a device said for a formula.
func (r record) text(column, value string) {
	value = ib.Printable(value)
	if strings.IndexAny(strings.TrimSpace(value), "=+-@") == 0 {
		value = "'" + value
	}
	r[column] = value
}

func (r record) number(column string, value float64) {
	r[column] = strconv.FormatFloat(value, 'g', 12, 64)
}

func (r record) peer(end *api.End) {
	if end != nil {
		r.text("peer", end.Name)
		r["peer_guid"], r["peer_port"] = end.Node, strconv.Itoa(end.Port)
	}
}

func writeCSV(w io.Writer, columns []string, records []record) error {
	rows := [][]string{columns}
	for _, r := range records {
		row := make([]string, len(columns))
		for i, column := range columns {
			row[i] = r[column]
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// InventoryCSV has a row for each cable end, and one for each device that has none.
func InventoryCSV(w io.Writer, all api.Inventory) error {
	var records []record
	for _, d := range all.Devices {
		if len(d.Cables) == 0 {
			records = append(records, deviceRecord(d))
		}
		for _, c := range d.Cables {
			r := deviceRecord(d)
			r.cable(c)
			records = append(records, r)
		}
	}
	return writeCSV(w, inventoryColumns, records)
}

func deviceRecord(d api.Device) record {
	r := record{"guid": d.GUID, "type": d.Type, "model": d.Model}
	r.text("node", d.Name)
	r.text("firmware_unknown", d.FirmwareUnknown)
	if f := d.Firmware; f != nil {
		r["firmware"], r["uptime_s"] = f.Version, strconv.FormatInt(f.UptimeSeconds, 10)
		r.text("psid", f.PSID)
	}
	return r
}

func (r record) cable(c api.CableEnd) {
	r["port"] = strconv.Itoa(c.Port)
	r.peer(c.Peer)
	r.text("cable_unknown", c.ModuleUnknown)
	r.text("ber_unknown", c.BERUnknown)
	if m := c.Module; m != nil {
		for column, value := range map[string]string{"cable_type": m.Type, "vendor": m.Vendor, "part": m.Part, "revision": m.Revision, "serial": m.Serial} {
			r.text(column, value)
		}
		if m.Length > 0 {
			r.number("length_m", m.Length)
		}
		r.gauge(m.Temperature, "temperature_c", "temperature_c")
		r.gauge(m.Voltage, "voltage_v", "voltage_v")
		r.gauge(m.RxPower, "rx_min_dbm", "rx_max_dbm")
		r.gauge(m.TxPower, "tx_min_dbm", "tx_max_dbm")
	}
	if b := c.BER; b != nil {
		r.number("raw_ber", b.Raw)
		r.number("effective_ber", b.Effective)
		if r["ber_seconds"] = strconv.FormatInt(b.Seconds, 10); b.Symbol != nil {
			r.number("symbol_ber", *b.Symbol)
		}
	}
}

func (r record) gauge(g *api.Gauge, lowest, highest string) {
	if g != nil {
		r.number(lowest, slices.Min(g.Values))
		r.number(highest, slices.Max(g.Values))
	}
}

// OutliersCSV has a row for each.
func OutliersCSV(w io.Writer, all api.Inventory) error {
	var records []record
	for _, o := range all.Outliers {
		r := record{"guid": o.Node, "port": strconv.Itoa(o.Port), "kind": o.Kind, "over_limit": strconv.FormatBool(o.OverLimit)}
		for column, value := range map[string]string{"node": o.Name, "part": o.Part, "serial": o.Serial, "text": o.Text} {
			r.text(column, value)
		}
		r.peer(o.Peer)
		records = append(records, r)
	}
	return writeCSV(w, []string{"node", "guid", "port", "peer", "peer_guid", "peer_port", "part", "serial", "kind", "over_limit", "text"}, records)
}
