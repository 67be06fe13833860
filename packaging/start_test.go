package packaging_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"weft/test/rig"
)

// service does for a unit the little of systemd's work that weft can see, with a temporary folder for /var.
type service struct {
	t       *testing.T
	text    string
	root    string
	notices net.PacketConn
	cmd     *exec.Cmd
}

func newService(t *testing.T, name string) *service {
	root := t.TempDir()
	notices, err := net.ListenPacket("unixgram", "@"+name+strconv.Itoa(os.Getpid()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = notices.Close() })
	return &service{t: t, root: root, notices: notices, text: strings.NewReplacer("%i", port, "/var/", root+"/").Replace(unit(t, name))}
}

func (s *service) setting(key string) (values []string) {
	for line := range strings.Lines(s.text) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), key+"="); ok {
			values = append(values, value)
		}
	}
	return values
}

// usualFolders are those in which commands look.
func (s *service) usualFolders() []string {
	return []string{"WEFT_STATE_DIR=" + s.root + "/lib/weft", "WEFT_MIRROR_DIR=" + s.root + "/cache/opensm"}
}

func (s *service) start(simulator, options string) {
	for _, folder := range s.setting("LogsDirectory") {
		if err := os.MkdirAll(filepath.Join(s.root, "log", folder), 0o755); err != nil {
			s.t.Fatal(err)
		}
	}
	argv := strings.Fields(strings.Replace(s.setting("ExecStart")[0], "$WEFT_OPTIONS", "--ibsim "+options, 1))
	s.cmd = exec.CommandContext(s.t.Context(), argv[0], argv[1:]...)
	s.cmd.Env = slices.Concat([]string{
		"IBSIM_SOCKNAME=" + simulator, "NOTIFY_SOCKET=" + s.notices.LocalAddr().String(), "WATCHDOG_USEC=1000000",
		"OSM_TMP_DIR=" + s.root,
	}, s.usualFolders(), s.setting("Environment"))
	s.cmd.Stderr, s.cmd.SysProcAttr = s.t.Output(), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := s.cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = s.cmd.Wait() })
	s.await("READY=1")
	if len(s.setting("WatchdogSec")) > 0 {
		s.await("WATCHDOG=1")
	}
}

func (s *service) await(notice string) {
	_ = s.notices.SetReadDeadline(time.Now().Add(time.Minute))
	for buffer := make([]byte, 4096); ; {
		n, _, err := s.notices.ReadFrom(buffer)
		if err != nil {
			s.t.Fatalf("no %s: %v", notice, err)
		}
		if slices.Contains(strings.Fields(string(buffer[:n])), notice) {
			return
		}
	}
}

func (s *service) run(env []string, argv ...string) {
	cmd := exec.CommandContext(s.t.Context(), argv[0], argv[1:]...)
	cmd.Env = env
	if output, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%v: %v\n%s", argv, err, output)
	}
}

func (s *service) reload() {
	s.run([]string{"MAINPID=" + strconv.Itoa(s.cmd.Process.Pid)}, "sh", "-c", s.setting("ExecReload")[0])
}

func (s *service) stop() {
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	if err := s.cmd.Wait(); err != nil {
		s.t.Error(err)
	}
}

func TestManagersStartAsTheirUnitsSay(t *testing.T) {
	for name, sharesTheLog := range map[string]bool{"weft.service": true, "weft@.service": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newService(t, name)
			log := filepath.Join(s.root, "opensm.log")
			s.start(rig.WeftSim(t, "fattree:2x4").SocketName, "-F "+rig.File(t, "daemon TRUE\nlog_file "+log+"\n"))
			s.run(s.usualFolders(), rig.Weft(t), "log-level")
			// One that had gone into the background would miss the signal.
			s.reload()
			s.await("RELOADING=1")
			s.await("READY=1")
			s.stop()
			if _, err := os.Stat(log); (err == nil) != sharesTheLog {
				t.Errorf("the log of opensm.conf should be used: %v, but: %v", sharesTheLog, err)
			}
			for _, folder := range []string{"/lib/weft", "/cache/opensm"} {
				if _, err := os.Stat(s.root + folder + "/port-" + port); (err == nil) == sharesTheLog {
					t.Errorf("only an instance should have a folder of its own, but: %v", err)
				}
			}
		})
	}
}

func TestAllPortsStartAsTheirUnitSays(t *testing.T) {
	const other = "0x0002c90300000081"
	s := newService(t, "weft-all-ports.service")
	first, second := rig.WeftSim(t, "fattree:2x4"), rig.WeftSim(t, "fattree:2x4")
	s.start(first.SocketName, "-F "+rig.File(t, "daemon TRUE\n")+" --ibsim-port H0 --ibsim-port "+second.SocketName+":H1")
	// Once it is ready, each port has its manager.
	for _, guid := range []string{port, other} {
		s.run(s.usualFolders(), rig.Weft(t), "priority", "-g", guid, "3")
	}
	s.reload()
	s.await("RELOADING=1")
	s.await("READY=1")
	second.Kill()
	s.await("failed;")
	s.await("WATCHDOG=1")
	s.stop()
	for _, folder := range []string{"/lib/weft/port-" + port, "/cache/opensm/port-" + port, "/log/weft/" + port, "/lib/weft/port-" + other} {
		if _, err := os.Stat(s.root + folder); err != nil {
			t.Error(err)
		}
	}
}

func TestTheCacheStartsAsItsUnitSays(t *testing.T) {
	s := newService(t, "weft-acm.service")
	s.start(rig.WeftSim(t, "fattree:2x4").SocketName, "-O /dev/null -A /dev/null --socket "+s.root+"/s")
	s.reload()
	s.stop()
}

func TestAWatcherStartsAsItsUnitSays(t *testing.T) {
	s, network := newService(t, "weft-watch.service"), rig.WeftSim(t, "fattree:2x4")
	s.start(network.SocketName, "-F "+rig.File(t, "daemon TRUE\n"))
	s.run(s.usualFolders(), rig.Weft(t), "sweep")
	s.run(s.usualFolders(), rig.Weft(t), "nodes", "L0")
	s.reload()
	s.await("READY=1")
	s.stop()
}
