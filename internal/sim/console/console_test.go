package console_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/sim"
	"weft/internal/sim/console"
	"weft/internal/topofile"
)

const fabric = `
Ca 1 "A"
[1] "S"[1] # lid 0 4xEDR

Switch 3 "S"
[1] "A"[1] # lid 0 4xEDR
[2] "B b"[1] # lid 0 4xEDR

Ca 1 "B b"
[1] "S"[2] # lid 0 4xEDR
`

type oneClient struct{}

func (oneClient) List() []string            { return []string{"client 0 \x1b[2J"} }
func (oneClient) Disconnect(slot int) error { return fmt.Errorf("slot %d is free", slot) }

func open(t *testing.T) (*console.Console, *strings.Builder) {
	t.Helper()
	topology, err := topofile.Parse("test", strings.NewReader(fabric))
	if err != nil {
		t.Fatal(err)
	}
	network, err := sim.New(topology, sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(network.Close)
	out := &strings.Builder{}
	return console.New(network, out, oneClient{}), out
}

// transcripts pairs commands, split at semicolons, with text that their output or error must hold.
var transcripts = [][2]string{
	{`dump "A"`, "\"S\"[1]\t lid 0 lmc 0 smlid 0 4x EDR Init/LinkUp"},
	{`Dump`, "dumped 3 nodes"},
	{`Adaptive keeps Garbage private; Dump "S"`, "adaptive routing is on"},
	{`Adaptive "S" drops`, "adaptive routing is on in 1 of the switches"},
	{`Adaptive "A" drops`, "is no switch"},
	{`Adaptive garbage`, "expected drops, keeps or ignores"},
	{`Adaptive keeps fast`, "expected garbage, recovery, private or stuck"},
	{`Firmware "A" 16.35.0008 MT_1; NVIDIA`, "2 nodes are now NVIDIA's"},
	{`Firmware "A" 16.35`, "expected a version such as"},
	{`Firmware "A" 0.1.2`, "major version is at least 1"},
	{`Firmware "A" 1.2.3 MT_00000000000000001`, "at most 16 bytes"},
	{`Cable "A"[1] length=3`, "has no registers"},
	{`NVIDIA; Cable "S"[3] length=3`, "has no cable"},
	{`NVIDIA; Cable "S"[1] colour=red`, "expected vendor, part, serial"},
	{`NVIDIA; Cable "S"[1] type=optical rx=1,2`, "expected one power or 4"},
	{`NVIDIA; Cable "S"[1] tx=-inf`, "from -40 to 18 dBm"},
	{`NVIDIA; BER "S"[1] 1e-6 2`, "from 0 to 0.5"},
	{`VPort "A"[1] 3 0xf1; Dump "A"`, "vport 3 guid f1 lid 0 Down"},
	{`VPort "A"[1] 3 0xf1; Dump "A"`, "virtualization off, capacity 64 top 3"},
	{`Virtualization "A"[1] on; VPort "A"[1] 300 0xf1 Shared; Dump "A"`, "vport 300 guid f1 shared lid 0 Init"},
	{`Virtualization "A"[1] on through-armed low-index; Virtualization "A"[1] off; Dump "A"`, "virtualization off low-index through-armed,"},
	{`Virtualization "A"[1] on low-index; Virtualization "A"[1] on plain; Dump "A"`, "virtualization on,"},
	{`Virtualization "A"[1] on fast`, "expected one of activate-vport0,"},
	{`Virtualization "A"[1] yes`, "expected on or off"},
	{`VPort "A"[1] 1 2; VPortDown "A"[1] 1; VPortDown "A"[1] 1`, "has no function up at index 1"},
	{`VPort "A"[1] 0 2`, "index starts at 1"},
	{`VPort "A"[1] 65536 2`, "from 0 to 65535"},
	{`VPort "A"[1] 1 2 own`, "expected shared or nothing"},
	{`VPort "S"[1] 1 2`, "only an adapter has virtual ports"},
	{`VPort "A"[1] 1 2; Send "A"[1]/1 4/0xf1 0xffff`, "has no key of its partition"},
	{`Inject "A"[1]/2 4 0xffff`, "has no vport 2"},
	{`Send "A"[1] 4/x 0xffff`, "expected a GUID"},
	{`Planes "A" 3`, "1, 2 or 4 planes"},
	{`Planes "A" 4`, "planes of \"A\": 4"},
	{`UNLINK "S"[2]; Dump "B b"`, "[1]\t\t lid 0 lmc 0 smlid 0 Down/Polling"},
	{`Unlink "S"; ReLink "S"; Dump "B b"`, "Init/LinkUp"},
	{`Unlink "B b"; Link "S"[0x3] "B b"[1] # moved; Dump "B b"`, `"S"[3]`},
	{`Baselid "A"[1] 8 2; Baselid "A"[1] 12; Dump "A"`, "lid 12 lmc 2"},
	{`Baselid "A"[1] 8; Reboot "A"; Dump "A"`, "lid 0 lmc 0 smlid 0 4x EDR Init"},
	{`Baselid "S"[0] 8; Clear "S"; Dump "S"`, "lid 0"},
	{`Clear "A"[1]; Relink "A"[1]; Dump "A"`, "Init/LinkUp"},
	{`Guid "A" 0xabc; Dump "A"`, "nodeguid abc"},
	{`Guid "A"[1] 0xdef; Dump "A"`, "def\t[1]"},
	{`Error "S" 30 17; Dump "S"`, "Down/Polling\t# err_rate 30\t# err_attr 17"},
	{`PerformanceSet "A"[1] PortCounters.LinkDownedCounter = 999`, "LinkDownedCounter has been set to 255"},
	{`PerformanceSet "S"[1] PortVLOpData.PortVLOpData15=7`, "has been set to 7"},
	{`Loss 5%; Delay 2ms 1ms; Loss`, "loss 0.05, delay 2ms, jitter 1ms"},
	{`Baselid "S"[0] 8; Route 8 8`, "LID 8 reaches LID 8 over 0 links"},
	{`Send "A" 0xc000 0x7fff`, "dropped: \"A\"[1] is not Active\nsent with P_Key 0xffff: 0 delivered, 1 dropped"},
	{`Baselid "S"[0] 8; Inject "S" 8 0x7fff 3 2048`, `delivered: "S"[0] at P_Key index 0`},
	{`Send "A" 1 0xffff 16`, "an SL from 0 to 15"},
	{`Inject "Z" 1 1`, `no node has the ID or description "Z"`},
	{`Violations`, `unfinished: "A"[1]: not-active`},
	{`Verbose 1; Start network`, "# Start network"},
	{`Attached`, "client 0 \ufffd[2J"},
	{`X 3`, "slot 3 is free"},
	{`?`, "PerformanceSet"},
	{`# note`, "# note"},

	{`Frob`, `unknown command "Frob"`},
	{`Unlink S`, "double quotes"},
	{`Unlink "Z"`, `no node has the ID or description "Z"`},
	{`Unlink "S"[0]`, "port 0 has no cable"},
	{`Unlink "S"[3]`, `"S"[3] has no cable`},
	{`Unlink "S"[4]`, "has no port 4"},
	{`Unlink "S"[1`, "expected ]"},
	{`Unlink "S" 2`, `unexpected "2"`},
	{`Unlink "S" 2; Dump "A"`, "Init/LinkUp"},
	{`ReLink "S"[1]`, "no pulled cable"},
	{`Link "S"[3] "A"[1]`, `"A"[1] is already cabled to "S"[1]`},
	{`Link "S"[3] "S"[3]`, "to itself"},
	{`Link "S"[3] "A"`, "expected [port]"},
	{`Trap "S"[1] 144`, "not one of 128 to 131"},
	{`Trap "S"[1] 129 10`, "knows no manager"},
	{`Slow "S" 2h`, "from 0 to 1h"},
	{`Agents 1ms 2; Agents 50us; Agents`, "service time 50µs, queue 2"},
	{`Agents 2h`, "from 0 to 1h"},
	{`Agents 1ms 0`, "at least the request"},
	{`Agents 1ms 70000`, "from 1 to 65536"},
	{`Drops`, "0 requests found a queue full"},
	{`Degrade "S"[1] 3 SDR`, "not 3"},
	{`Degrade "S"[1] 1 fast`, "such as QDR"},
	{`Degrade "S"[1] 12 XDR`, "can run at up to"},
	{`Error "S" 101`, "from 0 to 100"},
	{`Loss 5`, "not a probability"},
	{`Loss NaN`, "not a probability"},
	{`Delay 5`, "such as 5ms"},
	{`Route 1 2`, "no port has LID 1"},
	{`Baselid "A"[1] 8; Route 8 9`, `"A"[1] is not Active`},
	{`PerformanceSet "A"[1] PortCounters.Nope=1`, `no counter "Nope"`},
	{`PerformanceSet "A"[1] PortCounters`, "expected a setting"},
	{`Traffic "A" "Z" 10`, `no node has the ID or description "Z"`},
	{`Traffic "A" "B b"[1] fast`, "a rate in Gb/s"},
	{`Traffic "A" "B b" 1e300`, "a rate is from 0"},
	{`Shuffle 101`, "from 0 to 100"},
	{`Noise "S" 1`, "expected [port]"},
	{`Noise "S"[1] NaN`, "errors a second"},
	{`!`, "expected a file name"},
}

func TestCommands(t *testing.T) {
	for _, transcript := range transcripts {
		c, out := open(t)
		for line := range strings.SplitSeq(transcript[0], ";") {
			if err := c.Run(line); err != nil {
				fmt.Fprintln(out, err)
			}
		}
		if !strings.Contains(out.String(), transcript[1]) {
			t.Errorf("%s gave\n%swant %q", transcript[0], out, transcript[1])
		}
	}
}

func TestScripts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "script")
	run := func(script string) (string, error) {
		if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
			t.Fatal(err)
		}
		c, out := open(t)
		err := c.Run("! " + path)
		return out.String(), err
	}
	out, err := run("\ufeff# one\r\nFrob\r\n# two\r\nquit\r\n# three")
	if out != "# one\n# two\n" || !errors.Is(err, console.ErrQuit) || !strings.Contains(err.Error(), "script:2: unknown") {
		t.Errorf("the script gave %q and %v", out, err)
	}
	if _, err = run(strings.Repeat("!"+path+"\n", 50)); err == nil || !strings.Contains(err.Error(), "nested") {
		t.Errorf("a script that includes itself gave %v", err)
	}
}

func TestWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := open(t)
		start := time.Now()
		if err := c.Run("Wait 3"); err != nil || time.Since(start) != 3*time.Second {
			t.Errorf("Wait took %v and gave %v", time.Since(start), err)
		}
	})
}

func FuzzRun(f *testing.F) {
	for _, transcript := range transcripts {
		f.Add(transcript[0])
	}
	f.Fuzz(func(t *testing.T, script string) {
		if strings.Contains(script, "!") {
			t.Skip("it would read some file")
		}
		synctest.Test(t, func(t *testing.T) {
			c, out := open(t)
			for line := range strings.SplitSeq(script, ";") {
				if err := c.Run(line); err != nil {
					fmt.Fprintln(out, err)
				}
			}
			if strings.ContainsAny(out.String(), "\x1b\r\x00") {
				t.Errorf("a control character reached the terminal: %q", out)
			}
		})
	})
}
