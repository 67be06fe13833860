package operate_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/policy/intent"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/store"
	"weft/internal/topofile"
	"weft/internal/topofile/shape"
	"weft/internal/transport"
)

// site is a simulated fabric on a fake clock, and its files. In those, <H1> is that host's port GUID, and {H1} a node's GUID.
type site struct {
	*sim.Network
	t   *testing.T
	dir string
	// files are by the option that names them, or "" for further options.
	files map[string]string
	// prepare, if set, changes the options of the next managers. stop ends the last one.
	prepare func(*sm.Options)
	stop    func()
	// history is the folder for that of the next managers, or empty.
	history string
	// wait lets the managers come to rest.
	wait func()
}

func onSite(t *testing.T, spec string, files map[string]string, test func(*site, *operate.Backend)) {
	t.Helper()
	onBareSite(t, spec, nil, files, func(s *site) { test(s, s.manageOn("")) })
}

// onBareSite starts no manager. described has the descriptions that are not the nodes' IDs.
func onBareSite(t *testing.T, spec string, described, files map[string]string, test func(*site)) {
	t.Helper()
	onCustomSite(t, spec, described, files, nil, test)
}

func onCustomSite(t *testing.T, spec string, described, files map[string]string, customize func(*sim.Profile), test func(*site)) {
	t.Helper()
	topology, err := shape.Load(spec)
	if strings.Contains(spec, "\n") {
		topology, err = topofile.Parse("test", strings.NewReader(spec))
	}
	if err != nil {
		t.Fatal(err)
	}
	for i := range topology.Nodes {
		node := &topology.Nodes[i]
		node.Description = cmp.Or(described[node.ID], node.Description)
	}
	synctest.Test(t, func(t *testing.T) {
		network, err := sim.New(topology, sim.Options{Faults: sim.Faults{Delay: 20 * time.Microsecond}, Customize: customize})
		s := &site{Network: network, t: t, dir: t.TempDir(), files: files, wait: rest}
		s.must(err)
		t.Cleanup(network.Close)
		test(s)
	})
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func rest() {
	time.Sleep(3 * time.Second)
	synctest.Wait()
}

func (s *site) node(id string) sim.NodeState {
	state, err := s.InspectNode(id)
	s.must(err)
	return state
}

func (s *site) load() (config.Config, fault.List, error) {
	options := s.files[""] + "\n"
	for option, text := range s.files {
		text = regexp.MustCompile(`<\w+>|\{\w+\}`).ReplaceAllStringFunc(text, func(name string) string {
			node := s.node(name[1 : len(name)-1])
			if name[0] == '{' {
				return node.NodeInfo.NodeGUID.String()
			}
			return node.Ports[1].GUID.String()
		})
		if path := filepath.Join(s.dir, option); option != "" {
			s.must(os.WriteFile(path, []byte(text), 0o600))
			options += option + " " + path + "\n"
		}
	}
	path := filepath.Join(s.dir, "opensm.conf")
	s.must(os.WriteFile(path, []byte(options), 0o600))
	return config.Load(path, nil)
}

func (s *site) manageOn(node string) *operate.Backend {
	cfg, _, err := s.load()
	s.must(err)
	port, err := s.Attach(node, 0, transport.Manager)
	s.must(err)
	options := sm.Options{Port: port, Config: cfg, Intents: store.Dir(s.dir), Log: slog.New(slog.DiscardHandler)}
	if s.prepare != nil {
		s.prepare(&options)
	}
	manager := sm.New(options)
	backend := operate.New(operate.Options{Manager: manager, Load: s.load, History: s.history})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = manager.Run(ctx) })
	s.stop = func() { cancel(); running.Wait() }
	s.t.Cleanup(s.stop)
	s.wait()
	return backend
}

func errOf[Answer any](_ Answer, err error) error { return err }

func (s *site) stored() intent.State {
	state, err := store.Dir(s.dir).LoadIntent(s.t.Context())
	s.must(err)
	return state
}

// withFolder gives the next managers a folder for their LIDs and kept partitions.
func (s *site) withFolder() {
	s.prepare = func(o *sm.Options) { o.Store = store.Dir(s.dir) }
}

func (s *site) restart() *operate.Backend {
	s.stop()
	return s.manageOn("")
}

func alarms(b *operate.Backend) string { return fmt.Sprint(b.Status().Alarms) }

func (s *site) wantRefusal(err error, kind api.Kind, text string) {
	s.t.Helper()
	if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Kind != kind || !strings.Contains(refusal.Text, text) {
		s.t.Errorf("got %v, want %s with %q", err, kind, text)
	}
}

func (s *site) wantText(got string, wanted ...string) {
	s.t.Helper()
	for _, text := range wanted {
		if !strings.Contains(got, text) {
			s.t.Errorf("%q is not in:\n%s", text, got)
		}
	}
}

// news gives the kind and text of the events since it was last called.
func news(b *operate.Backend) func() string {
	var last uint64
	next := func() string {
		var text strings.Builder
		page, _ := b.Events(api.EventFilter{After: last})
		for _, e := range page.Events {
			last = e.ID
			text.WriteString(e.Kind + ": " + e.Text + "\n")
		}
		return text.String()
	}
	next()
	return next
}
