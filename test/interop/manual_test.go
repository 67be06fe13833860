package interop_test

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"weft/test/rig"
)

// step is a command at a prompt of the manual, and the lines that it is shown to print.
type step struct {
	host, command string
	answer        []*regexp.Regexp
}

type block []step

// readPage finds the console blocks under each heading. In an answer, an ellipsis stands for any text.
func readPage(t *testing.T, path string) map[string][]block {
	page, prompt := map[string][]block{}, regexp.MustCompile(`^(\w+)# (.*)`)
	for _, section := range strings.Split(mustRead(t, path), "\n## ") {
		heading, _, _ := strings.Cut(section, "\n")
		for _, match := range regexp.MustCompile("(?s)```console\n(.*?)\n```").FindAllStringSubmatch(section, -1) {
			var steps block
			for line := range strings.SplitSeq(match[1], "\n") {
				if parts := prompt.FindStringSubmatch(line); parts != nil {
					steps = append(steps, step{host: parts[1], command: parts[2]})
					continue
				}
				last := &steps[len(steps)-1]
				last.answer = append(last.answer, regexp.MustCompile("(?m)^"+strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*")+"$"))
			}
			page[heading] = append(page[heading], steps)
		}
	}
	return page
}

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
	// running has the managers, by the names of their units.
	running map[string]*rig.Process
	peers   map[string]*machine
}

func newMachine(t *testing.T, sim *rig.Sim, node string) *machine {
	m := &machine{Host: sim.On(node), t: t, sim: sim, node: node, root: t.TempDir(), running: map[string]*rig.Process{}}
	m.CacheDir, m.StateDir = m.local("/var/cache/opensm"), m.local("/var/lib/weft")
	for _, folder := range []string{"/var/cache/opensm", "/etc/opensm", "/etc/default"} {
		m.check(os.MkdirAll(m.local(folder), 0o755))
	}
	m.write("/etc/default/weft", "")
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
		if output, err := m.shell(s.command); err != nil {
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
		if err == nil && !slices.ContainsFunc(s.answer, func(line *regexp.Regexp) bool { return !line.MatchString(output) }) {
			return true
		}
		last = output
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
		host, folder, _ := strings.Cut(args[1], ":")
		return "", os.CopyFS(m.local(filepath.Join(args[2], filepath.Base(folder))), os.DirFS(m.peers[host].local(folder)))
	case "systemctl":
		return "", m.systemctl(args)
	case "ibnetdiscover", "sminfo":
		output, err := m.sim.On(m.node).Try(program, args...)
		return stockNoise.ReplaceAllString(output, ""), err
	case "weft":
		return m.weft(args)
	default:
		return "", errors.ErrUnsupported
	}
}

const optionsFile = "/etc/opensm/opensm.conf"

func (m *machine) weft(args []string) (string, error) {
	if args[0] == "check" {
		args = append(args, "-F", optionsFile) // its default
	}
	for i, arg := range args {
		if filepath.IsAbs(arg) {
			args[i] = m.local(arg)
		}
	}
	cmd := exec.Command(rig.Weft(m.t), args...)
	cmd.Dir, cmd.Env = m.root, append(os.Environ(), "OSM_CACHE_DIR=", "WEFT_STATE_DIR="+m.StateDir, "WEFT_MIRROR_DIR="+m.CacheDir)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (m *machine) systemctl(args []string) error {
	unit := strings.TrimSuffix(args[len(args)-1], "@*")
	switch strings.Join(args[:len(args)-1], " ") {
	case "enable":
	case "start", "enable --now":
		m.start(unit)
	case "restart":
		m.stop(unit)
		m.start(unit)
	case "disable --now":
		m.stop(unit)
	case "kill -s HUP":
		m.running[unit].Signal(syscall.SIGHUP)
	default:
		return errors.ErrUnsupported
	}
	return nil
}

// start gives weft the arguments of the unit that is shipped.
func (m *machine) start(unit string) {
	args := []string{"-F", m.local(optionsFile)}
	if unit == "opensm" {
		m.running[unit] = m.OpenSM(args...)
		return
	}
	service := regexp.MustCompile(`(?m)^EnvironmentFile=-(.*)\nExecStart=\S+ run (.*)$`).FindStringSubmatch(mustRead(m.t, "../../packaging/systemd/"+unit+".service"))
	if service == nil {
		m.t.Fatalf("%s.service does not start weft run with a file of options", unit)
	}
	variable, value, _ := strings.Cut(strings.TrimSpace(m.read(service[1])), "=")
	line := os.Expand(service[2], func(name string) string { return map[string]string{variable: strings.Trim(value, `"`)}[name] })
	m.running[unit] = m.Weft(append(args, strings.Fields(line)...)...)
}

func (m *machine) stop(unit string) {
	m.check(m.running[unit].Stop())
	delete(m.running, unit)
}
