package bench_test

import (
	"fmt"
	"testing"
	"time"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/control"
	"weft/test/judge"
	"weft/test/rig"
)

// measureChanges times what should cost the same on a fabric of any size. Each of the hosts reboots once.
func measureChanges(tb testing.TB, f *figures, tree string, hosts int) {
	t, title := newTrial(tb, rig.Shape(tb, tree), true), fabricTitle(tree)
	defer t.end()
	t.start()
	all := hostsOf(t.read())
	var some []*judge.Port
	for i := range hosts {
		some = append(some, all[(i+1)*len(all)/(hosts+1)])
	}
	await := func(command, host string) {
		ups := t.timesUp()
		t.sim.Type(fmt.Sprintf("%s %q", command, host))
		t.until("sweep", func() bool { return t.timesUp() > ups })
	}
	cpu := t.manager.CPU()
	for _, host := range some {
		await("Clear", host.Node.Description)
		await("ReLink", host.Node.Description)
	}
	f.addTime(title+": processor time for a host's bounce", true, (t.manager.CPU()-cpu)/time.Duration(hosts))
	for _, host := range some[:min(hosts, 5)] {
		f.addTime(title+": a rebooted host, until it is Active", true, t.reboot(host.Node.Description))
	}
	manager, change := client.Client{Socket: control.List([]string{t.host.CacheDir})[0].Path}, api.PartitionChange{}
	for _, host := range some[:min(hosts, 16)] {
		change.Members = append(change.Members, api.Member{GUID: host.GUID.String(), Membership: "full"})
	}
	for key := range min(hosts, 5) {
		t.manager.WaitIdle()
		began := time.Now()
		_, err := client.Post[api.PartitionOutcome](tb.Context(), manager, fmt.Sprintf("partitions/0x%x/members", key+1), change)
		t.must(err)
		f.addTime(title+": a partition made by API, until it is in force", true, time.Since(began))
	}
	f.addBytes(title+": peak memory after these", true, t.manager.PeakMemory())
}

// BenchmarkChanges prints the table of small changes in docs/performance.md.
func BenchmarkChanges(b *testing.B) {
	var f figures
	for _, tree := range []string{"fattree:3x16", *largeFlag} {
		measureChanges(b, &f, tree, 100)
	}
	for _, count := range []int{1, 10} {
		measureLosses(b, &f, *largeFlag, count, 5)
	}
	fmt.Println(&f)
}

func TestTheBenchmarkOfChangesMeasuresEach(t *testing.T) {
	t.Parallel()
	var f figures
	if measureChanges(t, &f, "fattree:3x6", 1); len(f.rows) != 4 || f.rows[1].weft[0] <= 0 || f.rows[2].weft[0] <= 0 {
		t.Errorf("something is not measured:%v", &f)
	}
}
