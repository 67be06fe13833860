package interop_test

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"weft/internal/mad"
	"weft/test/judge"
	"weft/test/rig"
)

const migrationPage = "../../docs/migration.md"

func TestMigrationPage(t *testing.T) {
	t.Parallel()
	walks := map[string]struct {
		etc      string
		headings []string
		changes  int
	}{
		"two hosts": {debianEtc, []string{"1. Check", "2. Start as a standby", "3. Hand over", "4. Go back", "5. Or stay"}, 3},
		"one host":  {debianEtc, []string{"One host with one port"}, 2},
		// OpenSM's restart counts as a change.
		"two hosts on Red Hat": {redHatEtc, []string{"On Red Hat", "3. Hand over", "4. Go back", "5. Or stay"}, 4},
		"one host on Red Hat":  {redHatEtc, []string{"One host with one port"}, 2},
	}
	page := readPage(t, migrationPage)
	unused := maps.Clone(page)
	for name, walk := range walks {
		var blocks []block
		for _, heading := range walk.headings {
			if len(page[heading]) == 0 {
				t.Fatalf("the page has no commands under %q", heading)
			}
			blocks = append(blocks, page[heading]...)
			delete(unused, heading)
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMigration(t, walk.etc)
			for _, block := range blocks {
				for _, step := range block {
					m.machines[step.host].do(step)
				}
				m.settle(block[0].command)
			}
			if m.changes != walk.changes || m.replay.Moves == 0 {
				t.Errorf("the master changed %d times, not %d, and %d routes moved", m.changes, walk.changes, m.replay.Moves)
			}
		})
	}
	if len(unused) > 0 {
		t.Errorf("commands that are not run: %v", unused)
	}
}

// optionWarning has no place in the log of a site that keeps to OpenSM's template.
var optionWarning = regexp.MustCompile(`.*code=(ignored-options|misspelt-option)`)

// migration is a site that OpenSM has run for a while, and all that has been written to it since.
type migration struct {
	*site
	machines map[string]*machine
	tables   []judge.Tables
	path     string
	replay   *judge.Replay
	master   *rig.Process
	changes  int

	// mu guards sets, which the taps append to.
	mu   sync.Mutex
	sets []sentSet
}

type sentSet struct {
	node string
	*mad.SMP
}

func newMigration(t *testing.T, etc string) *migration {
	m := &migration{site: newSite(t, rig.Shape(t, "fattree:3x4"))}
	old := newMachine(t, m.Sim, "H1", etc)
	m.machines = map[string]*machine{"old": old, "new": newMachine(t, m.Sim, "H14", etc)}
	for _, machine := range m.machines {
		machine.peers = m.machines
		machine.Tap().OnSet(func(set *mad.SMP) {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.sets = append(m.sets, sentSet{machine.node, set})
		})
	}
	m.configure(old)
	m.master = old.running["opensm"]
	m.takeSets()

	fabric := m.read()
	m.tables, m.path = m.readTables(fabric), m.askPath(fabric)
	m.replay = judge.NewReplay(fabric, m.tables)
	h5 := m.tables[slices.IndexFunc(m.tables, func(t judge.Tables) bool { return t.Port.Node.Description == "H5" })]
	if got := fmt.Sprintf("%x %d %v %v", []uint16{uint16(h5.PKeys[0]), uint16(h5.PKeys[1]), uint16(h5.PKeys[2]), uint16(h5.PKeys[3])},
		h5.Port.Info.LMC, h5.SLToVL[0][:4], regexp.MustCompile(`sl\.+0x2`).MatchString(m.path)); got != "[ffff 8030 8040 10] 2 [0 1 3 2] true" {
		t.Fatalf("OpenSM has not set the site up: %s\n%s", got, m.path)
	}
	return m
}

// configure starts OpenSM from its template, and then adds a partition whose index a new manager would not choose.
func (m *migration) configure(old *machine) {
	optionsFile, partitionFile, qosFile := old.etc+"/opensm.conf", old.etc+"/partitions.conf", old.etc+"/qos-policy.conf"
	if old.etc == redHatEtc {
		old.write(sysconfig, "PRIORITY=15\n")
	}
	old.Run("opensm", "-F", os.DevNull, "-c", old.local(optionsFile))
	text := old.read(optionsFile)
	for _, line := range []string{
		"lmc 2", "qos TRUE", "qos_sl2vl 0,1,3,2,4,5,6,7,0,1,2,3,4,5,6,7", "qos_vlarb_high 0:4", "qos_vlarb_low 1:16,2:64,3:32",
		"partition_config_file " + old.local(partitionFile), "qos_policy_file " + old.local(qosFile),
		"dump_files_dir " + old.root, "sminfo_polling_timeout 500",
	} {
		option := regexp.MustCompile(`(?m)^` + strings.Fields(line)[0] + ` .*$`)
		if !option.MatchString(text) {
			m.t.Fatalf("OpenSM's template has no place for %s", line)
		}
		text = option.ReplaceAllLiteralString(text, line)
	}
	old.write(optionsFile, text)
	old.write(qosFile, "qos-ulps\ndefault : 0\nany, service-id 0x1234 : 2\nend-qos-ulps\n")
	h5 := m.endpoint(m.read(), "H5").GUID
	partitions := "Default=0x7fff,ipoib:ALL=full;\nstorage=0x30,ipoib:ALL_CAS=full;\ntenant=0x40:" + h5.String() + "=full;\n"
	old.write(partitionFile, partitions)
	old.start("opensm")
	opensm := old.running["opensm"]
	opensm.WaitLog("SUBNET UP")

	old.write(partitionFile, "late=0x10:ALL_CAS=limited;\n"+partitions)
	opensm.Signal(syscall.SIGHUP)
	opensm.WaitUntil("sweeping again", func() bool { return strings.Count(opensm.Log(), "SUBNET UP") > 1 })
}

func (m *migration) endpoint(fabric *judge.Fabric, node string) *judge.Port {
	return (&inspection{site: m.site, fabric: fabric}).endpoint(node)
}

func (m *migration) takeSets() (sets []sentSet) {
	m.mu.Lock()
	defer m.mu.Unlock()
	sets, m.sets = m.sets, nil
	return sets
}

func (m *migration) readTables(fabric *judge.Fabric) []judge.Tables {
	tables, err := fabric.ReadTables(m.port)
	if err != nil {
		m.t.Fatal(err)
	}
	return tables
}

// askPath asks whoever is master for a path that the QoS policy has a rule for.
func (m *migration) askPath(fabric *judge.Fabric) string {
	path, _ := m.On("H5").Try("saquery", "PR", "--service_id", "0x1234", "--pkey", "0x8030",
		"--slid", fmt.Sprint(m.endpoint(fabric, "H5").Info.LID), "--dlid", fmt.Sprint(m.endpoint(fabric, "H9").Info.LID))
	return path
}

// findMaster is the manager that says that it is master, if only one does.
func (m *migration) findMaster() (master *rig.Process, node string) {
	for _, machine := range m.machines {
		for _, manager := range machine.running {
			if state, _ := m.On(machine.node).Try("sminfo", "-D", "0"); strings.Contains(state, "SMINFO_MASTER") {
				if master != nil {
					return nil, ""
				}
				master, node = manager, machine.node
			}
		}
	}
	return master, node
}

// settle waits until a master has all ports and serves the same path, and then judges all that was written on the way.
func (m *migration) settle(what string) {
	m.t.Helper()
	var master *rig.Process
	m.WaitUntil("having one master with every port, after "+what, func() bool {
		var node string
		if master, node = m.findMaster(); master == nil {
			return false
		}
		fabric := m.read()
		lid := m.endpoint(fabric, node).Info.LID
		return !slices.ContainsFunc(fabric.Endpoints(), func(p *judge.Port) bool { return p.Info.MasterSMLID != lid })
	})
	if master != m.master {
		m.master = master
		m.changes++
		master.WaitUntil("bringing the subnet up", func() bool { return isUp(master.Log()) })
	}
	var fabric *judge.Fabric
	// A replay that lost a Set would not arrive at the switches' tables.
	m.WaitUntil("holding the tables of the replay", func() bool {
		for _, set := range m.takeSets() {
			m.replay.Apply(m.endpoint(m.replay.Fabric, set.node), set.SMP)
		}
		fabric = m.read()
		return judge.CountChanges(m.replay.Fabric, fabric) == 0
	})
	m.t.Logf("after %s …: %d changes of master, %d Sets, %d entries moved", what, m.changes, m.replay.Sets, m.replay.Moves)
	m.none(m.replay.Disruptions())
	m.none(optionWarning.FindAllString(master.Log(), -1))
	m.none(judge.ChangedLIDs(m.replay.Fabric, fabric))
	m.none(openSMProblems(fabric))
	for i, now := range m.readTables(fabric) {
		was := m.tables[i]
		if was.Port = now.Port; !reflect.DeepEqual(was, now) {
			m.t.Fatalf("%s had %v, and has %v", now.Port, was, now)
		}
	}
	if path := m.askPath(fabric); path != m.path {
		m.t.Errorf("the path was\n%s\nand is\n%s", m.path, path)
	}
	if m.t.Failed() {
		m.t.Fatalf("after %s\n%s", what, master.Tail())
	}
}

// isUp reports whether a manager has brought the subnet up, and if it is OpenSM, has not stood by since.
func isUp(log string) bool {
	return strings.LastIndex(log, "SUBNET UP") > strings.LastIndex(log, "Entering STANDBY")
}
