package bench_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"weft/internal/transport/simwire"
	"weft/test/rig"
)

// measureDoctor runs weft doctor and the stock tools in turn, on a fabric that OpenSM has routed with its defaults. It returns what doctor printed.
func measureDoctor(tb testing.TB, f *figures, fabric string, runs int) (printed string) {
	sim := rig.Ibsim(tb, rig.Shape(tb, fabric))
	opensm := sim.On("").OpenSM("-s", "0", "-n", "32")
	opensm.WaitLog("SUBNET UP")
	opensm.WaitIdle()
	measure := func(isWeft bool, commands ...string) {
		var took, used time.Duration
		simCPU, read := sim.CPU(), sim.BytesRead()
		for _, command := range commands {
			argv := strings.Fields(command)
			run := sim.On("").Measure(argv[0], argv[1:]...)
			// ibqueryerrors exits 1 if it has found errors.
			if isWeft && run.Status == 1 || run.Status < 0 || run.Status > 2 {
				tb.Fatalf("%s: status %d\n%s", command, run.Status, run.Tail())
			}
			if took, used = took+run.Took, used+run.Used; isWeft {
				printed = run.Output()
			} else {
				f.addTime("Of that, "+command, false, run.Took)
			}
		}
		f.addTime("Time", isWeft, took)
		f.addTime("Processor time", isWeft, used)
		f.addTime("ibsim's processor time", isWeft, sim.CPU()-simCPU)
		f.addCount("MADs", isWeft, (sim.BytesRead()-read)/simwire.DataSize)
	}
	for range runs {
		measure(true, "weft doctor --ibsim")
		measure(false, "ibnetdiscover", "ibqueryerrors", "dump_fts")
	}
	return printed
}

// BenchmarkDoctor prints doctor's table in docs/performance.md, and fails unless doctor finds OpenSM's credit loop on Selene.
func BenchmarkDoctor(b *testing.B) {
	selene := realFabrics[2][0]
	if _, err := os.Stat(selene); err != nil {
		b.Skip(err)
	}
	var f figures
	printed := measureDoctor(b, &f, selene, *runsFlag)
	fmt.Println(printed, strings.ReplaceAll(f.String(), "OpenSM", "Stock tools"))
	if !strings.Contains(printed, "CRITICAL credit-loop") {
		b.Error("doctor has not found the credit loop")
	}
}

func TestTheDoctorBenchmarkMeasuresBothSides(t *testing.T) {
	t.Parallel()
	var f figures
	if printed := measureDoctor(t, &f, "fattree:2x4", 1); !strings.Contains(printed, "in 6 switches") {
		t.Error(printed)
	}
	if mads := f.rows[3]; mads.title != "MADs" || mads.weft[0]*mads.opensm[0] <= 0 {
		t.Error(&f)
	}
}
