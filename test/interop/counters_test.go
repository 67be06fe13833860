package interop_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"weft/internal/config"
	"weft/internal/perf"
	"weft/internal/sm"
	"weft/internal/transport"
	"weft/internal/transport/ibsim"
	"weft/test/rig"
)

const countedFabric = `
Hca 1 "a"
[1] "sw"[1]

Switch 4 "sw"
[1] "a"[1]
[2] "b"[1]

Hca 1 "b"
[1] "sw"[2]
`

// countingManager runs in the test's own process, so that its totals are at hand.
func countingManager(t *testing.T, s *rig.Sim) *sm.Manager {
	port, err := ibsim.Open(ibsim.Options{SocketName: s.SocketName, Role: transport.Manager})
	if err != nil {
		t.Fatal(err)
	}
	c, up := config.Default(), make(chan struct{})
	c.Perf.Clears = true
	isUp := sync.OnceFunc(func() { close(up) })
	m := sm.New(sm.Options{Port: port, Config: c, Log: slog.New(slog.NewTextHandler(t.Output(), nil)), OnSweep: func(r sm.Report) {
		if r.Up {
			isUp()
		}
	}})
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = m.Run(ctx) })
	t.Cleanup(func() { stop(); running.Wait() })
	select {
	case <-up:
	case <-time.After(time.Minute):
		t.Fatal("the subnet did not come up")
	}
	return m
}

func TestTotalsAgreeWithPerfquery(t *testing.T) {
	for name, start := range map[string]func(testing.TB, string, ...string) *rig.Sim{"ibsim": rig.Ibsim, "weft sim": rig.WeftSim} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig.Need(t, "perfquery")
			s := start(t, rig.File(t, countedFabric))
			m := countingManager(t, s)
			view := m.View()
			own := view.Port0(0)
			lid := fmt.Sprint(int(view.Port(own).Info.LID))
			// Nothing but requests to b passes port 2, and only the switch is read.
			read := func() *perf.Port {
				scope := perf.Scope{Node: view.NodeOf(own).Info.NodeGUID}
				if err := m.ReadCounters(t.Context(), scope, false); err != nil {
					t.Fatal(err)
				}
				return m.Counters().Find(scope.Node, 2)
			}
			perfquery := func(args ...string) map[string]uint64 {
				values := map[string]uint64{}
				for _, match := range regexp.MustCompile(`(?m)^(\w+):\.+(\d+)$`).FindAllStringSubmatch(s.On("a").Run("perfquery", append(args, lid, "2")...), -1) {
					values[match[1]], _ = strconv.ParseUint(match[2], 10, 64)
				}
				return values
			}
			read()
			// Each has a value of its own, and those of four bits are under half full.
			for c := range perf.NumErrors {
				s.Console(fmt.Sprintf(`PerformanceSet "sw"[2] PortCounters.%v=%d`, c, (c+5)%12+1))
			}
			s.Console(`PerformanceSet "sw"[2] PortCountersExtended.PortXmitData=5000000000000`)
			p, shown, wide := read(), perfquery(), perfquery("-x")
			for c := range perf.NumErrors {
				if want := uint64((c+5)%12 + 1); p.Totals[c] != want || shown[c.String()] != want {
					t.Errorf("%v: weft has %d and perfquery %d, want %d", c, p.Totals[c], shown[c.String()], want)
				}
			}
			// ibsim counts each query as traffic.
			if got, want := p.Totals[perf.SentBytes], 4*wide["PortXmitData"]; got < 2e13 || got > want || want-got > 1e4 {
				t.Errorf("weft has %d bytes, and perfquery %d", got, want)
			}

			perfquery("-R")
			s.Console(`PerformanceSet "sw"[2] PortCounters.SymbolErrorCounter=2`)
			if p = read(); p.Totals[perf.SymbolErrors] != 8 || p.Totals[perf.LinkRecoveries] != 7 {
				t.Errorf("after perfquery -R: %v", p.Totals)
			}

			s.Console(`PerformanceSet "sw"[2] PortCounters.SymbolErrorCounter=65535`)
			s.Console(`PerformanceSet "sw"[2] PortCounters.PortRcvErrors=3`)
			p, shown = read(), perfquery()
			if p.Totals[perf.SymbolErrors] != 6+65535 || shown["SymbolErrorCounter"] != 0 || shown["PortRcvErrors"] != 3 {
				t.Errorf("after saturation weft has %v, and perfquery %v", p.Totals, shown)
			}
		})
	}
}

func TestTsharkReadsACaptureThatHasNoKeys(t *testing.T) {
	t.Parallel()
	rig.Need(t, "tshark", "saquery")
	const mKey, smKey, saKey = 0x1122334455667788, 0x2233445566778899, 0x33445566778899aa
	options := rig.File(t, fmt.Sprintf("m_key %#x\nsm_key %#x\nsa_key %#x\n", mKey, smKey, saKey))
	for _, showKeys := range []bool{false, true} {
		s, path := rig.WeftSim(t, rig.File(t, countedFabric)), filepath.Join(t.TempDir(), "mads.pcap")
		weft := s.On("a").Weft("-F", options, "--perfmgr", "--capture", path, fmt.Sprint("--capture-keys=", showKeys))
		weft.WaitLog("SUBNET UP")
		s.On("b").Run("saquery", "--smkey", fmt.Sprintf("%#x", saKey), "PIR")
		s.On("b").Run("saquery", "--smkey", fmt.Sprintf("%#x", saKey), "SMIR")
		if err := weft.Stop(); err != nil {
			t.Fatal(err)
		}
		file, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, key := range []uint64{mKey, saKey} {
			if bytes.Contains(file, binary.BigEndian.AppendUint64(nil, key)) != showKeys {
				t.Errorf("with --capture-keys=%v, the key %#x is wrongly there or missing", showKeys, key)
			}
		}
		if showKeys {
			continue
		}
		if bytes.Contains(file, binary.BigEndian.AppendUint64(nil, smKey)) {
			t.Error("the SM_Key is in the capture")
		}
		decoded, err := exec.Command("tshark", "-r", path).Output()
		for _, want := range []string{"SubnGet(NodeInfo)", "SubnGetResp(PortInfo)", "SubnSet(LinearForwardingTable)", "SubnAdmGetTableResp(PortInfoRecord)", "PortCountersExtended"} {
			if err != nil || !strings.Contains(string(decoded), want) || strings.Contains(string(decoded), "Malformed") {
				t.Fatalf("tshark: %v; want %s and nothing malformed in:\n%s", err, want, decoded)
			}
		}
	}
}

func TestErrorsOnIbsimReachTheLogAndMetrics(t *testing.T) {
	t.Parallel()
	s := rig.Ibsim(t, rig.File(t, countedFabric))
	host := s.On("a")
	weft := host.Weft("--perfmgr", "--perfmgr_sweep_time_s", "1", "--web.listen-address", "127.0.0.1:0", "--capture", filepath.Join(t.TempDir(), "mads"))
	weft.WaitLog("SUBNET UP")
	address := regexp.MustCompile(`127\.0\.0\.1:[1-9]\d*`).FindString(weft.Log())
	if address == "" {
		t.Fatalf("the log has no address:\n%s", weft.Log())
	}
	scrape := func() string {
		response, err := http.Get("http://" + address + "/metrics")
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	weft.WaitUntil("the first reading", func() bool { return strings.Contains(scrape(), "weft_port_errors_total") })
	s.Console(`PerformanceSet "sw"[2] PortCounters.PortRcvErrors=77`)
	weft.WaitLog("PortRcvErrors +77")
	if text := scrape(); !strings.Contains(text, `port="2",counter="PortRcvErrors"} 77`) || !strings.Contains(weft.Log(), "port 2, cabled to b") {
		t.Errorf("the log:\n%s\nthe metrics:\n%s", weft.Log(), text)
	}
	if sockets, _ := filepath.Glob(filepath.Join(host.CacheDir, "weft-*.sock")); len(sockets) != 1 || strings.Contains(sockets[0], "0000000000000000") {
		t.Errorf("with a capture, the control socket is not named after the port: %q", sockets)
	}
}
