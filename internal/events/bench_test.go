package events_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"weft/internal/api"
)

// BenchmarkAMillionEvents searches for what is rare or absent, which takes reading them all.
func BenchmarkAMillionEvents(b *testing.B) {
	const count, hosts = 1_000_000, 10_000
	d := open(b, b.TempDir())
	for i := range count {
		host, leaf := i%hosts, i%hosts/32
		a := api.End{Node: fmt.Sprintf("0x0002c9030100%04x", leaf), Name: fmt.Sprint("leaf", leaf), Port: 1 + host%32}
		z := api.End{Node: fmt.Sprintf("0x0002c9030200%04x", host), Name: fmt.Sprintf("node%04d mlx5_0", host), Port: 1}
		text := fmt.Sprintf("the link between %s port %d and %s port 1 is down", a.Name, a.Port, z.Name)
		if d.Log.Post(api.Event{Kind: "link-down", Warning: i%1000 == 0, Text: text, Ends: []api.End{a, z}}); i%4000 == 0 {
			must(b, d.Flush(roomy))
		}
	}
	shut(b, d)
	for name, dir := range map[string]string{"start/empty": b.TempDir(), "start/full": d.Dir} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				started := open(b, dir)
				b.StopTimer()
				started.Close()
				b.StartTimer()
			}
		})
	}
	d = open(b, d.Dir)
	defer d.Close()
	for _, query := range []struct {
		name   string
		filter api.EventFilter
		found  int
	}{
		{"latest", api.EventFilter{}, api.MaxEvents},
		{"first", api.EventFilter{After: 1}, api.MaxEvents},
		{"warnings", api.EventFilter{Warnings: true}, count / 1000},
		{"node", api.EventFilter{Node: "node0007", Since: time.Now().Add(-time.Hour)}, count / hosts},
	} {
		b.Run(query.name, func(b *testing.B) {
			var isAt func(api.End) bool
			if query.filter.Node != "" {
				isAt = func(e api.End) bool { return strings.HasPrefix(e.Name, query.filter.Node) }
			}
			for b.Loop() {
				if page, err := d.Log.Find(query.filter, isAt); err != nil || len(page.Events) != query.found {
					b.Fatal(len(page.Events), err)
				}
			}
		})
	}
}
