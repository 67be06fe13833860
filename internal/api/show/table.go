// Package show writes a manager's answers for a terminal. No text that passes through it can control one.
package show

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"weft/internal/api"
	"weft/internal/ib"
)

// JSON writes a value, indented or on one line. What is not printable is escaped, which encoding/json does only in part.
func JSON[Value any](w io.Writer, value Value, indent string) error {
	var plain, safe bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range plain.String() {
		if unicode.IsPrint(r) || r == '\n' {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, err := safe.WriteTo(w)
	return err
}

// Line writes one line, in the manner of fmt.Printf.
func Line(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, ib.Printable(fmt.Sprintf(format, args...)))
}

// table lines up its rows' cells.
type table [][]any

func (t *table) add(cells ...any) { *t = append(*t, cells) }

func (t table) write(w io.Writer) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range t {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = ib.Printable(fmt.Sprint(cell))
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush()
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(w, strings.TrimRight(line, " \n"))
	}
}

// writeOr writes a sentence in place of a heading with nothing under it.
func (t table) writeOr(w io.Writer, none string) {
	if len(t) == 1 {
		Line(w, "%s", none)
	} else {
		t.write(w)
	}
}

// End is a port in the form that commands take.
func End(end api.End) string {
	if end.Port == 0 {
		return end.Name
	}
	return fmt.Sprintf("%s:%d", end.Name, end.Port)
}

func peer(end *api.End) string {
	if end == nil {
		return "-"
	}
	return End(*end)
}

func orDash[T comparable](value T) string {
	var zero T
	if value == zero {
		return "-"
	}
	return fmt.Sprint(value)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// join leaves out the parts that are empty.
func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// age is the time since then, in at most two units.
func age(then time.Time) string {
	seconds := max(int(time.Since(then).Seconds()), 0)
	switch minutes, hours := seconds/60, seconds/3600; {
	case minutes == 0:
		return fmt.Sprintf("%ds", seconds)
	case hours == 0:
		return fmt.Sprintf("%dm%02ds", minutes, seconds%60)
	case hours < 24:
		return fmt.Sprintf("%dh%02dm", hours, minutes%60)
	default:
		return fmt.Sprintf("%dd%02dh", hours/24, hours%24)
	}
}

func duration(seconds float64) string {
	if seconds < 1 {
		return fmt.Sprintf("%.1f ms", seconds*1000)
	}
	return fmt.Sprintf("%.1f s", seconds)
}

func size(bytes float64) string {
	units := []string{"B", "kB", "MB", "GB", "TB", "PB", "EB"}
	for bytes >= 999.5 && len(units) > 1 {
		bytes, units = bytes/1000, units[1:]
	}
	return fmt.Sprintf("%.3g %s", bytes, units[0])
}

func speed(name string, gbps float64) string {
	if name == "" {
		return "-"
	}
	return fmt.Sprintf("%s %g Gb/s", name, gbps)
}
