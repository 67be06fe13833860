package bench_test

import (
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"weft/test/rig"
)

var growthFlag = flag.String("growth", "fattree:3x16 fattree:3x24 fattree:3x36 fattree:3x56", "the shapes for BenchmarkGrowth, between spaces")

const growthHeading = `
| Hosts | Switches | Entries: switches × LIDs | MADs | Cold start | weft's processor time | weft's peak memory | Start for an entry | Memory for an entry | The simulator's processor time | Its peak memory |
|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|`

// growthRow is a cold start of weft run on weft sim.
func growthRow(tb testing.TB, spec string) string {
	simulator := rig.WeftSim(tb, spec)
	defer simulator.Kill()
	simCPU, began := simulator.CPU(), time.Now()
	manager := simulator.On("").Weft()
	defer manager.Kill()
	awaitLog(tb, manager, "SUBNET UP")
	took, cpu, memory := time.Since(began), manager.CPU(), float64(manager.PeakMemory())
	logged := func(key string) int {
		match := regexp.MustCompile(`SUBNET UP.* ` + key + `=(\d+)`).FindStringSubmatch(manager.Log())
		if match == nil {
			tb.Fatalf("the log has no %s:\n%s", key, manager.Tail())
		}
		n, _ := strconv.Atoi(match[1]) // They are digits.
		return n
	}
	hosts, switches := logged("endpoints"), logged("switches")
	entries := switches * (hosts + switches)
	return english.Sprintf("| %d | %d | %d | %d | %.2f s | %.2f s | %.0f MB | %.0f ns | %.1f B | %.2f s | %.0f MB |",
		hosts, switches, entries, logged("gets")+logged("sets"), took.Seconds(), cpu.Seconds(), memory/1e6,
		float64(took)/float64(entries), memory/float64(entries), (simulator.CPU() - simCPU).Seconds(), float64(simulator.PeakMemory())/1e6)
}

// BenchmarkGrowth prints the table of sizes in docs/performance.md.
func BenchmarkGrowth(b *testing.B) {
	fmt.Println(growthHeading)
	for spec := range strings.FieldsSeq(*growthFlag) {
		fmt.Println(growthRow(b, spec))
	}
}

func TestTheGrowthBenchmarkCountsTheFabric(t *testing.T) {
	t.Parallel()
	if row := growthRow(t, "fattree:3x4"); !strings.HasPrefix(row, "| 16 | 20 | 720 | ") {
		t.Error(row)
	}
}
