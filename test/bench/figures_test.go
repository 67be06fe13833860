package bench_test

import (
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var english = message.NewPrinter(language.English)

// figures gathers the runs of both managers, for a table of medians.
type figures struct{ rows []*figure }

type figure struct {
	title        string
	format       func(float64) string
	weft, opensm []float64
}

func (f *figures) add(title string, isWeft bool, value float64, format func(float64) string) {
	i := slices.IndexFunc(f.rows, func(row *figure) bool { return row.title == title })
	if i < 0 {
		i, f.rows = len(f.rows), append(f.rows, &figure{title: title, format: format})
	}
	if row := f.rows[i]; isWeft {
		row.weft = append(row.weft, value)
	} else {
		row.opensm = append(row.opensm, value)
	}
}

func (f *figures) addTime(title string, isWeft bool, d time.Duration) {
	f.add(title, isWeft, float64(d), func(ns float64) string {
		switch d := time.Duration(ns); {
		case d >= time.Second:
			return english.Sprintf("%.2f s", d.Seconds())
		case d >= time.Millisecond:
			return english.Sprintf("%.1f ms", ns/1e6)
		default:
			return english.Sprintf("%.1f µs", ns/1e3)
		}
	})
}

func (f *figures) addCount(title string, isWeft bool, n int64) {
	f.add(title, isWeft, float64(n), func(n float64) string { return english.Sprintf("%.0f", n) })
}

func (f *figures) addBytes(title string, isWeft bool, n int64) {
	f.add(title, isWeft, float64(n), func(n float64) string { return english.Sprintf("%.0f MB", n/1e6) })
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func (f *figures) String() string {
	var table strings.Builder
	table.WriteString("\n| Median | weft | OpenSM | OpenSM / weft |\n|---|--:|--:|--:|\n")
	for _, row := range f.rows {
		cells := []string{row.title, "", "", ""}
		for i, values := range [][]float64{row.weft, row.opensm} {
			if values != nil {
				cells[1+i] = row.format(median(values))
			}
		}
		if row.weft != nil && row.opensm != nil && median(row.weft) > 0 {
			cells[3] = english.Sprintf("%.2f", median(row.opensm)/median(row.weft))
		}
		table.WriteString("| " + strings.Join(cells, " | ") + " |\n")
	}
	return table.String()
}
