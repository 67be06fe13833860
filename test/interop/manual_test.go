package interop_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"weft/internal/config"
	"weft/test/rig"
)

func mustRead(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// machine is a simulated host with a file system and services of its own, on which a page's commands can be run.
type machine struct {
	*rig.Host
	t          *testing.T
	sim        *rig.Sim
	node, root string
	// etc is the distribution's folder of OpenSM's files.
	etc string
	// running has the managers, by the names of their units.
	running map[string]*rig.Process
	peers   map[string]*machine
}

const (
	debianEtc = "/etc/opensm"
	redHatEtc = "/etc/rdma"
	sysconfig = "/etc/sysconfig/opensm"
)

func newMachine(t *testing.T, sim *rig.Sim, node, etc string) *machine {
	m := &machine{Host: sim.On(node), t: t, sim: sim, node: node, root: t.TempDir(), etc: etc, running: map[string]*rig.Process{}}
	m.CacheDir, m.StateDir = m.local("/var/cache/opensm"), m.local("/var/lib/weft")
	m.Env = []string{config.RootVariable + "=" + m.root}
	for _, folder := range []string{"/var/cache/opensm", etc, "/etc/default", "/etc/sysconfig"} {
		m.check(os.MkdirAll(m.local(folder), 0o755))
	}
	return m
}

func (m *machine) local(path string) string { return filepath.Join(m.root, path) }

func (m *machine) read(path string) string { return mustRead(m.t, m.local(path)) }

func (m *machine) write(path, text string) { m.check(os.WriteFile(m.local(path), []byte(text), 0o600)) }

func (m *machine) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

// do runs a step. One with an answer is repeated until it gives that, as a person would.
func (m *machine) do(s step) {
	m.t.Helper()
	if s.answer == nil {
		if output, err := m.shell(s.command); !s.endedAsShown(err) {
			m.t.Fatalf("%s: %v\n%s", s.command, err, output)
		}
		return
	}
	last := ""
	defer func() {
		if m.t.Failed() {
			m.t.Logf("%s printed:\n%s", s.command, last)
		}
	}()
	m.sim.WaitUntil("the page's answer to "+s.command, func() bool {
		output, err := m.shell(s.command)
		if s.endedAsShown(err) && !slices.ContainsFunc(s.answer, func(line *regexp.Regexp) bool { return !line.MatchString(output) }) {
			return true
		}
		last = fmt.Sprintf("%s(%v)", output, err)
		return false
	})
}

var shellWord = regexp.MustCompile(`'([^']*)'|(\S+)`)

func (m *machine) shell(command string) (string, error) {
	var words []string
	for _, match := range shellWord.FindAllStringSubmatch(command, -1) {
		words = append(words, cmp.Or(match[1], match[2]))
	}
	at := slices.IndexFunc(words, func(word string) bool { return word == ">" || word == ">>" })
	if at < 0 {
		return m.run(words[0], words[1:])
	}
	output, err := m.run(words[0], words[1:at])
	if words[at] == ">>" {
		output = m.read(words[at+1]) + output
	}
	m.write(words[at+1], output)
	return output, err
}

// stockNoise is what ibsim-run adds to a tool's standard error.
var stockNoise = regexp.MustCompile(`(?m)^ibwarn: .*\n`)

func (m *machine) run(program string, args []string) (string, error) {
	switch program {
	case "echo":
		return strings.Join(args, " ") + "\n", nil
	case "scp":
		host, path, _ := strings.Cut(args[1], ":")
		if args[0] == "-p" {
			m.write(filepath.Join(args[2], filepath.Base(path)), m.peers[host].read(path))
			return "", nil
		}
		return "", os.CopyFS(m.local(filepath.Join(args[2], filepath.Base(path))), os.DirFS(m.peers[host].local(path)))
	case "systemctl":
		return "", m.systemctl(args)
	case "ibnetdiscover", "sminfo":
		output, err := m.sim.On(m.node).Try(program, args...)
		return stockNoise.ReplaceAllString(output, ""), err
	case "weft":
		return m.weft(args)
	case "tar", "rm", "cp":
		output, err := m.command(program, args).CombinedOutput()
		return string(output), err
	case "join":
		return "", m.joinBroadcastGroup()
	default:
		return "", errors.ErrUnsupported
	}
}

// command runs in the machine's root, and has its full paths moved there.
func (m *machine) command(program string, args []string) *exec.Cmd {
	for i, arg := range args {
		if filepath.IsAbs(arg) {
			args[i] = m.local(arg)
		}
	}
	cmd := exec.Command(program, args...)
	cmd.Dir = m.root
	return cmd
}

// opensPort reports whether a command of weft's looks at the fabric by itself.
func (m *machine) opensPort(args []string) bool {
	if slices.Contains(args, "--snapshot") || slices.Contains(args, "--from") {
		return false
	}
	isAlone := m.running["weft"] == nil && m.running["weft-watch"] == nil
	return args[0] == "snapshot" || args[0] == "run" || isAlone && slices.Contains([]string{"doctor", "verify", "inventory"}, args[0])
}

func (m *machine) weft(args []string) (string, error) {
	if m.opensPort(args) {
		args = append(args, "--ibsim")
	}
	cmd := m.command(rig.Weft(m.t), args)
	cmd.Env = slices.Concat(os.Environ(), m.Env, []string{"OSM_CACHE_DIR=", "WEFT_STATE_DIR=" + m.StateDir, "WEFT_MIRROR_DIR=" + m.CacheDir})
	cmd.Env = append(cmd.Env, "IBSIM_SOCKNAME="+m.sim.SocketName, "SIM_HOST="+m.node)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (m *machine) systemctl(args []string) error {
	unit, isInstance := strings.CutSuffix(args[len(args)-1], "@*")
	if isInstance && m.etc == redHatEtc {
		return errors.ErrUnsupported
	}
	switch strings.Join(args[:len(args)-1], " ") {
	case "enable":
	case "start", "enable --now":
		m.start(unit)
	case "restart":
		m.stop(unit)
		m.start(unit)
	case "stop", "disable --now":
		m.stop(unit)
	case "kill -s KILL":
		m.running[unit].Kill()
		delete(m.running, unit)
	case "kill -s HUP":
		m.running[unit].Signal(syscall.SIGHUP)
	default:
		return errors.ErrUnsupported
	}
	return nil
}

// variables reads files of NAME=VALUE, of which the last wins. Any may be missing.
func (m *machine) variables(paths ...string) map[string]string {
	values := map[string]string{}
	for _, path := range paths {
		text, _ := os.ReadFile(m.local(path))
		for line := range strings.Lines(string(text)) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			values[name] = strings.Trim(value, `"`)
		}
	}
	return values
}

// start gives weft the arguments of the unit that is shipped, and leaves it to find its files.
func (m *machine) start(unit string) {
	if unit == "opensm" {
		args := []string{"-F", m.local(m.etc + "/opensm.conf")}
		if priority := m.variables(sysconfig)["PRIORITY"]; priority != "" {
			args = append(args, "-p", priority)
		}
		m.running[unit] = m.OpenSM(args...)
		return
	}
	var files []string
	var command string
	launch := m.Weft
	for line := range strings.Lines(mustRead(m.t, "../../packaging/systemd/"+unit+".service")) {
		if path, ok := strings.CutPrefix(line, "EnvironmentFile=-"); ok {
			files = append(files, strings.TrimSpace(path))
		} else if args, ok := strings.CutPrefix(line, "ExecStart=/usr/bin/weft run "); ok {
			command = args
		} else if args, ok := strings.CutPrefix(line, "ExecStart=/usr/bin/weft watch "); ok {
			command, launch = args, m.Watch
		}
	}
	if files == nil || command == "" {
		m.t.Fatalf("%s.service does not start weft with a file of options", unit)
	}
	values := m.variables(files...)
	m.running[unit] = launch(append([]string{"-F", ""}, strings.Fields(os.Expand(command, func(name string) string { return values[name] }))...)...)
}

func (m *machine) stop(unit string) {
	m.check(m.running[unit].Stop())
	delete(m.running, unit)
}
