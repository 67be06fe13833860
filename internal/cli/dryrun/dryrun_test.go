package dryrun_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"weft/internal/cli/dryrun"
	"weft/internal/config"
	"weft/internal/daemon"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/record"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/smp/mkey"
	"weft/internal/snapshot"
	"weft/internal/store"
	"weft/internal/topofile/shape"
	"weft/internal/transport"
	"weft/test/expect"
	"weft/test/rig"
)

// site is a simulated fabric, and the folders that its managers share.
type site struct {
	*sim.Network
	t       *testing.T
	folders store.Folders
}

func newSite(t *testing.T, spec string, options sim.Options) *site {
	topology, err := shape.Generate(spec)
	expect.NoError(t, err)
	network, err := sim.New(topology, options)
	expect.NoError(t, err)
	t.Cleanup(network.Close)
	return &site{network, t, store.Folders{State: store.Dir(t.TempDir()), Mirror: store.Dir(t.TempDir())}}
}

// load takes a line "partitions TEXT" for a partition file.
func (s *site) load(options string) config.Config {
	options, partitions, found := strings.Cut(options, "partitions ")
	if !found {
		partitions = "Default=0x7fff,ipoib:ALL=full;"
	}
	options += "\npartition_config_file " + rig.File(s.t, partitions) + "\ndump_files_dir " + string(s.folders.State)
	cfg, _, err := config.Load(rig.File(s.t, options), nil)
	expect.NoError(s.t, err)
	return cfg
}

// start runs a manager until it has nothing more to do.
func (s *site) start(node string, cfg config.Config, folders store.Folders) (_ *sm.Manager, stop func()) {
	port, err := s.Attach(node, 0, transport.Manager)
	expect.NoError(s.t, err)
	options := sm.Options{Port: port, Config: cfg, Log: slog.New(slog.DiscardHandler)}
	state, err := daemon.OpenState(folders, 0, false, &options)
	expect.NoError(s.t, err)
	options.Intents = state.Dir()
	manager, ended := sm.New(options), make(chan error)
	ctx, cancel := context.WithCancel(s.t.Context())
	go func() { ended <- manager.Run(ctx) }()
	time.Sleep(5 * time.Second)
	return manager, func() {
		cancel()
		expect.NoError(s.t, <-ended)
		state.Close()
	}
}

func (s *site) client() transport.Port {
	port, err := s.Attach("", 0, transport.Client)
	expect.NoError(s.t, err)
	port.ReportUndelivered(true)
	return port
}

// file is a snapshot that has been written and read.
func (s *site) file(key ib.MKey) *snapshot.Snapshot {
	taken, err := record.Through(s.t.Context(), s.client(), config.Default().Limits, mkey.NewRing(func() mkey.Options { return mkey.Options{Settings: mkey.Settings{Key: key}} }, nil, nil))
	expect.NoError(s.t, err)
	var file bytes.Buffer
	expect.NoError(s.t, taken.Write(&file))
	read, err := snapshot.Read("test", &file)
	expect.NoError(s.t, err)
	return read
}

func (s *site) files() map[string]string {
	files := map[string]string{}
	for _, folder := range []store.Dir{s.folders.State, s.folders.Mirror} {
		expect.NoError(s.t, filepath.Walk(string(folder), func(path string, info fs.FileInfo, err error) error {
			text, _ := os.ReadFile(path)
			files[path] = fmt.Sprint(info.ModTime(), string(text))
			return err
		}))
	}
	return files
}

// dryRun fails if that writes to the fabric or to the folders.
func (s *site) dryRun(o dryrun.Options) *dryrun.Report {
	if o.Folders = s.folders; o.Snapshot == nil {
		o.Port = s.client()
	}
	sets, files := s.Stats().Sets, s.files()
	report, err := dryrun.Run(s.t.Context(), o)
	expect.NoError(s.t, err)
	if diff := gocmp.Diff(files, s.files()); diff != "" || s.Stats().Sets != sets {
		s.t.Errorf("a dry run has sent %d Sets, and changed these files:\n%s", s.Stats().Sets-sets, diff)
	}
	return report
}

const (
	tenants = "partitions Default=0x7fff,ipoib:ALL=limited,SELF=full;\nstorage=0x30:ALL_CAS=full;"
	guests  = "partitions Default=0x7fff:ALL=limited,SELF=full;\nred=0x10:ALL_VCAS=full;"
	qos     = "qos TRUE\nqos_sl2vl 0,1,3,2,4,5,6,7,0,1,2,3,4,5,6,7\nqos_vlarb_low 1:16,2:64\n"
	locked  = "m_key 0x5ec2e7\nm_key_protection_level 2\n"
)

type scenario struct {
	// old are the options of the manager before, on H1. With stays it is still running.
	old, next string
	stays     bool
	then      func(*site)
	// want are the kinds that the takeover has to change, for the scenario to test anything.
	want []dryrun.Kind
}

var scenarios = map[string]scenario{
	"never managed":  {next: "max_op_vls 2", want: []dryrun.Kind{dryrun.Retrained, dryrun.Activated, dryrun.LID, dryrun.VLs}},
	"another engine": {old: "routing_engine updn", next: "routing_engine minhop"},
	"partitions":     {old: "partitions Default=0x7fff:ALL=full;\nold=0x10:ALL_CAS=full;", next: tenants, want: []dryrun.Kind{dryrun.PKeys, dryrun.SwitchPKeys}},
	"-r":             {old: "lmc 0", next: "reassign_lids TRUE", then: moveALID, want: []dryrun.Kind{dryrun.LID}},
	"LMC":            {old: "lmc 0", next: "lmc 2", want: []dryrun.Kind{dryrun.LID}},
	"QoS":            {old: "lmc 1", next: qos + "subnet_timeout 17", want: []dryrun.Kind{dryrun.SLToVL, dryrun.VLArb, dryrun.Timeouts}},
	"locking":        {old: "lmc 0", next: locked, want: []dryrun.Kind{dryrun.MKey}},
	"the same key":   {old: locked, next: locked},
	"another key":    {old: locked, next: "m_key 0x77\nm_key_protection_level 1", want: []dryrun.Kind{dryrun.MKey}},
	"a handover":     {old: "sm_priority 3", next: "sm_priority 9\nreassign_lids TRUE\n" + tenants, stays: true, want: []dryrun.Kind{dryrun.PKeys}},
	"a host in Init": {old: "lmc 0", next: "max_op_vls 2", want: []dryrun.Kind{dryrun.Retrained}, then: func(s *site) { expect.NoError(s.t, s.Reboot("H6")) }},
	"adaptive routing": {old: "routing_engine minhop", want: []dryrun.Kind{dryrun.Adaptive}, then: func(s *site) {
		_, err := s.TurnAdaptiveOn(sim.Adaptive{AtLFTWrite: sim.KeepsAR, GarbageLFT: true})
		expect.NoError(s.t, err)
	}},
	"vports": {old: guests, then: func(s *site) {
		s.virtualize("H2", sim.VPort{Index: 1, GUID: 0xf1, State: ib.StateActive, LID: 300, PKeys: []ib.PKey{0x7fff, 0x8077}}, sim.VPort{Index: 5, GUID: 0xf5})
		s.virtualize("H3", sim.VPort{Index: 2, GUID: 0xf2, Shared: true})
	}, next: guests, want: []dryrun.Kind{dryrun.VPortState, dryrun.VPortLID, dryrun.VPortPKeys}},
	"vports off": {old: "lmc 0", next: "virt_enabled 1\nvirt_max_ports_in_process 1", then: func(s *site) {
		for i := range 8 {
			s.virtualize(fmt.Sprint("H", i), sim.VPort{Index: 1, GUID: ib.GUID(0xf0 + i), State: ib.StateActive, LID: ib.LID(300 + i), PKeys: []ib.PKey{0xffff}})
		}
	}, want: []dryrun.Kind{dryrun.Virtualization, dryrun.VPortState}},
	"vports on": {old: "lmc 0", next: "virt_enabled 2\nvirt_max_ports_in_process 1", then: func(s *site) {
		for i := range 8 {
			expect.NoError(s.t, s.Virtualize(fmt.Sprint("H", i), 1, sim.Virtualization{}))
		}
	}, want: []dryrun.Kind{dryrun.Virtualization}},
	"a twin": {old: "lmc 0", next: "lmc 1", want: []dryrun.Kind{dryrun.LID}, then: func(s *site) {
		h2, _ := s.InspectNode("H2")
		expect.NoError(s.t, s.Reboot("H7"))
		expect.NoError(s.t, s.SetPortGUID("H7", 1, h2.Ports[1].GUID))
	}},
}

func (s *site) virtualize(host string, vports ...sim.VPort) {
	expect.NoError(s.t, s.Virtualize(host, 1, sim.Virtualization{Enabled: true, VPorts: vports}))
}

func moveALID(s *site) {
	expect.NoError(s.t, s.SetLID("H3", 1, 200, 0))
	_, stop := s.start("H1", s.load(""), store.Folders{State: store.Dir(s.t.TempDir()), Mirror: store.Dir(s.t.TempDir())})
	stop()
}

func TestPredictionsComeTrue(t *testing.T) {
	shapes := []string{"fattree:2x6,shuffle", "fattree:3x4,cut=8,shuffle", "random:7x3,hosts=2"}
	for i, name := range slices.Sorted(maps.Keys(scenarios)) {
		c, spec := scenarios[name], fmt.Sprintf("%s,seed=%d", shapes[i%len(shapes)], i)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { c.try(newSite(t, spec, sim.Options{Seed: uint64(i)})) })
		})
	}
}

func (c *scenario) try(s *site) {
	old, next := s.load(c.old), s.load(c.next)
	switch {
	case c.stays:
		_, stop := s.start("H1", old, store.Folders{State: store.Dir(s.t.TempDir()), Mirror: store.Dir(s.t.TempDir())})
		defer stop()
		// Like OpenSM, it offers no copy of its state.
		s.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.SMP.Attr == mad.AttrSMInfo && e.SMP.Method == mad.MethodGet && e.SMP.Modifier != 0 {
				return sim.Refuse(mad.StatusInvalidField)
			}
			return sim.Deliver
		})
	case c.old != "":
		_, stop := s.start("H1", old, s.folders)
		stop()
	}
	if c.then != nil {
		c.then(s)
	}
	reports := map[string]*dryrun.Report{
		"live":          s.dryRun(dryrun.Options{Config: next}),
		"on a snapshot": s.dryRun(dryrun.Options{Config: next, Snapshot: s.file(old.Keys.Key)}),
	}
	before := s.Inspect()
	manager, stop := s.start("", next, s.folders)
	defer stop()
	if !manager.Status().Up {
		s.t.Fatalf("the takeover has failed: %v", manager.Status().Faults)
	}
	happened := observe(before, s.Inspect())
	for _, kind := range c.want {
		if len(happened[string(kind)]) == 0 {
			s.t.Errorf("the takeover has no change of the kind %s", kind)
		}
	}
	for how, report := range reports {
		if diff := gocmp.Diff(happened, predicted(report)); diff != "" || report.Outcome != dryrun.Up {
			s.t.Errorf("%s, the outcome is %q, and what happened differs from the prediction:\n%s", how, report.Outcome, diff)
		}
		if want := map[bool]dryrun.Result{true: dryrun.Wins, false: dryrun.Leads}[c.stays]; report.Election.Result != want {
			s.t.Errorf("%s, the election is %+v", how, report.Election)
		}
		var text strings.Builder
		if expect.NoError(s.t, report.WriteText(&text)); strings.Contains(text.String()+fmt.Sprintf("%x", report.Changes), "5ec2e7") {
			s.t.Errorf("the report has the key:\n%s", &text)
		}
	}
}

// observe lists by kind the ports that have changed, in the plainest way. Of links it has only a mark for each.
func observe(before, after []sim.NodeState) map[string][]string {
	found, moved := map[string][]string{}, 0
	for i, node := range after {
		for number, now := range node.Ports {
			was, name := before[i].Ports[number], fmt.Sprint(node.Description, ":", number)
			note := func(kind dryrun.Kind, changed bool, text string) {
				if changed {
					found[string(kind)] = append(found[string(kind)], text)
				}
			}
			isEnd, isFirst := (number == 0) == (node.LFT != nil), number > 0 && node.ID < now.Peer.Node
			note(dryrun.Retrained, isFirst && now.Bounces > was.Bounces, "")
			note(dryrun.Activated, isFirst && now.Info.State == ib.StateActive && was.Info.State != ib.StateActive, "")
			note(dryrun.LID, now.Info.LID != was.Info.LID || now.Info.LMC != was.Info.LMC, fmt.Sprint(name, " ", uint16(now.Info.LID)))
			note(dryrun.PKeys, isEnd && !slices.Equal(now.PKeys, was.PKeys), fmt.Sprint(name, " ", now.PKeys))
			note(dryrun.SwitchPKeys, !isEnd && !slices.Equal(now.PKeys, was.PKeys), fmt.Sprint(name, " ", now.PKeys))
			note(dryrun.Enforcement, now.Info.EnforceInbound != was.Info.EnforceInbound, name)
			note(dryrun.MKey, mkey.SettingsOf(&now.Info) != mkey.SettingsOf(&was.Info), name)
			note(dryrun.VLs, now.Info.OperationalVLs != was.Info.OperationalVLs, name)
			note(dryrun.MTU, now.Info.NeighborMTU != was.Info.NeighborMTU, name)
			note(dryrun.SLToVL, !slices.Equal(now.SLToVL, was.SLToVL), name)
			note(dryrun.VLArb, !slices.Equal(now.VLArbLow, was.VLArbLow) || now.Info.VLHighLimit != was.Info.VLHighLimit, name)
			note(dryrun.Timeouts, now.Info.SubnetTimeout != was.Info.SubnetTimeout || now.Info.PhyErrorLimit != was.Info.PhyErrorLimit, name)
			note(dryrun.Adaptive, number == 0 && before[i].Adaptive && !node.Adaptive, name)
			note(dryrun.Reregister, now.Reregisters > was.Reregisters, name)
			note(dryrun.Virtualization, now.Virtual != nil && now.Virtual.Enabled != was.Virtual.Enabled, name)
			for at := 1; now.Virtual != nil && at < len(now.Virtual.VPorts); at++ {
				v, old := now.Virtual.VPorts[at], was.Virtual.VPorts[at]
				vport := fmt.Sprint(name, "/", v.Index, " ")
				note(dryrun.VPortState, v.State != old.State, vport+v.State.String())
				note(dryrun.VPortLID, v.LID != old.LID, fmt.Sprint(vport, uint16(v.LID)))
				note(dryrun.VPortPKeys, !slices.Equal(v.PKeys, old.PKeys), fmt.Sprint(vport, v.PKeys))
			}
			for offset := 0; isEnd && was.Info.State == ib.StateActive && was.Info.LID != 0 && offset < min(was.Info.LMC, now.Info.LMC).Count(); offset++ {
				for sw := range after {
					if old := before[sw].LFT; int(was.Info.LID) < len(old) && old[int(was.Info.LID)+offset] != after[sw].LFT[int(now.Info.LID)+offset] {
						moved++
					}
				}
			}
		}
	}
	found["moved"] = []string{fmt.Sprint(moved)}
	for _, list := range found {
		slices.Sort(list)
	}
	return found
}

func predicted(report *dryrun.Report) map[string][]string {
	found := map[string][]string{"moved": {fmt.Sprint(report.Routes.Moved)}}
	for kind, changes := range report.Changes {
		for _, change := range changes {
			text := fmt.Sprint(change.Description, ":", change.Port)
			switch kind {
			case dryrun.Retrained, dryrun.Activated:
				text = ""
			case dryrun.LID:
				base, _, _ := strings.Cut(change.To, "-")
				text += " " + base
			case dryrun.PKeys, dryrun.SwitchPKeys:
				text += " [" + strings.ReplaceAll(change.To, "-", ib.PKey(0).String()) + "]"
			case dryrun.VPortState, dryrun.VPortLID:
				text += fmt.Sprint("/", change.VPort.Index, " ", strings.Replace(change.To, "none", "0", 1))
			case dryrun.VPortPKeys:
				text += fmt.Sprint("/", change.VPort.Index, " [", strings.NewReplacer("-", ib.PKey(0).String(), "none", "").Replace(change.To), "]")
			case dryrun.Prefix:
				continue
			default:
			}
			found[string(kind)] = append(found[string(kind)], text)
		}
		slices.Sort(found[string(kind)])
	}
	return found
}

func TestTheElectionIsForetold(t *testing.T) {
	for name, c := range map[string]struct {
		node, old, next string
		alone           bool
		want            dryrun.Result
		reason          string
	}{
		"a higher priority": {old: "sm_priority 9", next: "sm_priority 3", want: dryrun.StandsBy, reason: "has the higher priority"},
		"a lower GUID":      {old: "sm_priority 3", next: "sm_priority 3", want: dryrun.Wins},
		"another sm_key":    {old: "sm_key 7", next: "sm_priority 9", want: dryrun.StandsBy, reason: "sm_key"},
		"the same port":     {node: "H0", old: "sm_priority 9", want: dryrun.AfterStop},
		"alone":             {old: "sm_priority 9", alone: true, want: dryrun.Leads},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, "fattree:2x4", sim.Options{})
				_, stop := s.start(cmp.Or(c.node, "H5"), s.load(c.old), store.Folders{State: store.Dir(t.TempDir()), Mirror: store.Dir(t.TempDir())})
				defer stop()
				report := s.dryRun(dryrun.Options{Config: s.load(c.next), Alone: c.alone})
				if e := report.Election; e.Result != c.want || !strings.Contains(e.Reason, c.reason) || len(e.Managers) != 1 || report.Outcome != dryrun.Up {
					t.Errorf("got %+v, and then %s", e, report.Outcome)
				}
				if c.node == "" && !c.alone {
					if once := s.dryRun(dryrun.Options{Config: s.load(c.next), Once: true}); once.Outcome != dryrun.Refuses {
						t.Errorf("with --once the outcome is %s", once.Outcome)
					}
					manager, stop := s.start("", s.load(c.next), s.folders)
					defer stop()
					if isMaster := manager.State() == ib.SMMaster; isMaster != (c.want == dryrun.Wins) {
						t.Errorf("the real manager is %v", manager.State())
					}
				}
			})
		})
	}
}

func TestRoutesThatNeedVLsAreNotCalledALoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, "torus:5x1x1,hosts=1", sim.Options{})
		_, stop := s.start("H1", s.load("routing_engine minhop"), s.folders)
		stop()
		routes := s.dryRun(dryrun.Options{Config: s.load("qos TRUE\nrouting_engine lash")}).Routes
		if routes.Engine != "lash" || !routes.After.HostRoutes.Sound || routes.After.VLs < 2 {
			t.Errorf("got %s with %+v", routes.Engine, routes.After)
		}
	})
}

// etcd is a shared store that must only be read.
type etcd struct {
	store.Dir
	t *testing.T
}

func (e etcd) LoadIntent(context.Context) (intent.State, error) {
	members := map[ib.GUID]intent.Member{0x0002c90300000071: {Full: true}}
	state, err := intent.State{}.Add(0x44, intent.Partition{Members: members})
	return state, cmp.Or(err, e.SaveIntent(state))
}

func (e etcd) UpdateIntent(context.Context, func(intent.State) intent.State) (intent.State, error) {
	e.t.Error("the intent was written")
	return intent.State{}, nil
}

func (e etcd) ShareKeys(_ context.Context, entries mkey.Keys) (mkey.Keys, error) {
	if len(entries) > 0 {
		e.t.Error("keys were written")
	}
	return mkey.Keys{0x0002c90300000071: {Key: 0x5ec2e7}}, nil
}

func (etcd) Close() {}

func TestASharedStoreIsOnlyRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, "fattree:2x4", sim.Options{})
		_, stop := s.start("H1", s.load(locked), store.Folders{State: store.Dir(t.TempDir()), Mirror: store.Dir(t.TempDir())})
		stop()
		report := s.dryRun(dryrun.Options{Config: s.load("m_key 9"), OpenShared: func(folder store.Dir) dryrun.Shared { return etcd{folder, t} }})
		if keys := report.Changes[dryrun.PKeys]; len(keys) != 1 || keys[0].To != "0xffff 0x8044" || len(report.Changes[dryrun.MKey]) != 14 {
			t.Errorf("got %+v", report)
		}
	})
}

func TestWhatWeftWouldNotDo(t *testing.T) {
	for name, c := range map[string]struct {
		old, next string
		then      func(*site) error
		want      dryrun.Outcome
		says      string
	}{
		"planes":        {then: func(s *site) error { return s.SetPlanes("S0", 2) }, want: dryrun.Refuses, says: "this fabric has planes"},
		"no link":       {then: func(s *site) error { return s.Unlink("H0", 1) }, want: dryrun.Refuses, says: "has no link"},
		"no engine":     {next: "routing_engine torus-2QoS,no_fallback", want: dryrun.Refuses, says: "torus-2QoS"},
		"hidden keys":   {old: "m_key 5\nm_key_protection_level 1", want: dryrun.Refuses, says: "they are taken to be locked"},
		"a silent host": {then: func(s *site) error { return s.SetErrorRate("H3", 1, 1, 0) }, want: dryrun.Up, says: "whatever is behind 1 port"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, "fattree:2x4", sim.Options{})
				_, stop := s.start("H1", s.load(c.old), store.Folders{State: store.Dir(t.TempDir()), Mirror: store.Dir(t.TempDir())})
				if stop(); c.then != nil {
					expect.NoError(t, c.then(s))
				}
				report := s.dryRun(dryrun.Options{Config: s.load(c.next)})
				var text strings.Builder
				if expect.NoError(t, report.WriteText(&text)); report.Outcome != c.want || !strings.Contains(text.String(), c.says) {
					t.Errorf("the outcome is %s:\n%s", report.Outcome, &text)
				}
			})
		})
	}
}
