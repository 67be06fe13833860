package bench_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/control"
	"weft/test/rig"
)

// measureWatch has a watcher beside a manager, and pulls cables at different moments between its polls.
func measureWatch(tb testing.TB, f *figures, title string, sim *rig.Sim, leaves ...string) {
	t := newTrialOn(tb, sim, true)
	defer t.end()
	t.start()
	host := sim.On("H1")
	watcher := host.Watch("--perfmgr_sweep_time_s", "3600", "--web.listen-address", "127.0.0.1:0")
	defer watcher.Kill()
	f.addTime(title+": the first look, with tables and audit", true, t.until("first look", func() bool { return strings.Contains(watcher.Log(), "the subnet is up") }))
	asked := client.Client{Socket: control.List([]string{host.CacheDir})[0].Path}
	_, err := client.Post[api.Done](tb.Context(), asked, "counters/read", api.CountersRequest{})
	t.must(err)
	address := regexp.MustCompile(`127\.0\.0\.1:[1-9]\d*`).FindString(watcher.Log())
	sent := func() float64 {
		response, err := http.Get("http://" + address + "/metrics")
		t.must(err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		t.must(err)
		count, err := strconv.ParseFloat(string(regexp.MustCompile(`\nweft_watch_requests_total (\S+)`).FindSubmatch(text)[1]), 64)
		t.must(err)
		return count
	}
	before, began := sent(), time.Now()
	time.Sleep(time.Duration(len(leaves)) * 2 * time.Second)
	f.addCount(title+": Gets a second while nothing happens", true, int64((sent()-before)/time.Since(began).Seconds()))
	var longest time.Duration
	for i, leaf := range leaves {
		events, err := client.Get[[]api.Event](tb.Context(), asked, "events", nil)
		t.must(err)
		time.Sleep(time.Duration(i) * 730 * time.Millisecond)
		// A host's cable is seen from one switch only.
		sim.Type(fmt.Sprintf("Unlink %q[%d]", leaf, []int{3, 19}[i%2]))
		longest = max(longest, t.until("event", func() bool {
			time.Sleep(10 * time.Millisecond)
			news, err := client.Get[[]api.Event](tb.Context(), asked, "events", url.Values{"after": {fmt.Sprint(events[len(events)-1].ID)}})
			return err == nil && slices.ContainsFunc(news, func(e api.Event) bool { return e.Kind == "link-down" || e.Kind == "node-gone" })
		}))
	}
	f.addTime(fmt.Sprintf("%s: a pulled cable until its event, the longest of %d", title, len(leaves)), true, longest)
	f.addBytes(title+": peak memory", true, watcher.PeakMemory())
}

// BenchmarkWatch prints the table of watching in docs/performance.md. ibsim's switches have no SwitchPortStateTable.
func BenchmarkWatch(b *testing.B) {
	measure := func(title string, sim *rig.Sim) {
		var f figures
		measureWatch(b, &f, title, sim, "P0L5", "P0L0", "P11L3", "P16L14", "P22L7", "P28L0", "P33L11", "P35L17")
		fmt.Println(&f)
	}
	measure("weft sim, with silent loss", rig.WeftSim(b, "fattree:3x36", "--silent-loss"))
	measure("ibsim", rig.Ibsim(b, rig.Shape(b, "fattree:3x36")))
}
