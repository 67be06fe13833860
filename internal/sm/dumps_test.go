package sm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/dump"
	"weft/internal/dump/lft"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/logging"
	"weft/internal/route/engine"
	"weft/internal/sim"
)

// TestMain keeps a manager that runs ftree from writing its host order into /var/log.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "weft-dumps")
	if err == nil {
		defer os.RemoveAll(dir)
		err = os.Setenv("OSM_TMP_DIR", dir)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

func (c *cluster) askForDumps() {
	c.config.Process.Log.Flags, c.config.DumpDir = logging.Routing|3, filepath.Join(c.t.TempDir(), "dumps")
}

func (c *cluster) dumped(file dump.File) (string, os.FileInfo) {
	c.t.Helper()
	path := filepath.Join(c.config.DumpDir, string(file))
	text, err := os.ReadFile(path)
	c.must(err)
	info, err := os.Stat(path)
	c.must(err)
	return string(text), info
}

func (c *cluster) wantDumpsToShowTheSwitches() {
	c.t.Helper()
	f := c.read()
	for _, file := range []dump.File{dump.LFTs, dump.FDBs} {
		text, _ := c.dumped(file)
		tables, err := lft.Parse(string(file), text)
		c.must(err)
		for _, node := range f.Nodes {
			if got := tables.Switches[node.GUID]; !slices.Equal(got, node.Table) {
				c.t.Errorf("%s has %v for %s, which holds %v", file, got, node.Description, node.Table)
			}
		}
	}
	if links, _ := c.dumped(dump.Links); strings.Count(links, "LOG=ACT") != len(f.Linked()) {
		c.t.Errorf("%d cable ends are up, and the list is:\n%s", len(f.Linked()), links)
	}
}

func TestDumpsFollowTheFabricAndItsGroups(t *testing.T) {
	simulate(t, "fattree:2x8", sim.Options{}, func(c *cluster) {
		c.askForDumps()
		m := c.bringUp()
		pass(5 * time.Second)
		c.wantDumpsToShowTheSwitches()

		for _, leaf := range []string{"L0", "L1", "L2"} {
			c.must(c.Unlink(leaf, 5))
			pass(100 * time.Millisecond)
		}
		pass(5 * time.Second)
		c.wantDumpsToShowTheSwitches()

		_, tables := c.dumped(dump.LFTs)
		group := c.join(broadcastGID(ib.DefaultPKey), "H0", "H1")
		pass(5 * time.Second)
		want := fmt.Sprintf("\nSwitch %v\nLID    : Out Port(s)\n0x%04X : 0x001  0x002 \n", c.node("L0").NodeInfo.NodeGUID, group.MLID)
		if got, _ := c.dumped(dump.Multicast); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		m.RequestSweep()
		pass(time.Minute)
		if _, now := c.dumped(dump.LFTs); !os.SameFile(tables, now) {
			t.Error("the unicast tables were written again, although they had not changed")
		}
		m.wantNoWarning()
	})
}

func TestAManagerThatRunsOnceLeavesItsDumps(t *testing.T) {
	simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
		c.askForDumps()
		m := c.startOn("", true)
		pass(time.Second)
		if ended, err := m.outcome(); !ended || err != nil {
			t.Fatal(ended, err)
		}
		c.wantDumpsToShowTheSwitches()
	})
}

func TestNoDumpIsWrittenUnasked(t *testing.T) {
	simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
		c.askForDumps()
		c.config.Process.Log.Flags &^= logging.Routing
		c.bringUp()
		pass(time.Minute)
		if _, err := os.Stat(c.config.DumpDir); err == nil {
			t.Error("the folder was made")
		}
	})
}

func TestFtreeWritesItsHostOrderUnasked(t *testing.T) {
	simulate(t, "fattree:2x4,shuffle", sim.Options{}, func(c *cluster) {
		c.config.DumpDir, c.config.Policy.Routing = t.TempDir(), &engine.Options{Engines: []string{"ftree"}}
		c.bringUp()
		pass(5 * time.Second)
		order, _ := c.dumped(dump.HostOrder)
		var want []string
		for _, host := range c.hosts() {
			want = append(want, fmt.Sprintf("0x%04x\t%s\n", c.lid(host), host))
		}
		if slices.Sort(want); !slices.Equal(slices.Sorted(strings.Lines(order)), want) {
			t.Errorf("got %q, want an order of %q", order, want)
		}
		if files, _ := os.ReadDir(c.config.DumpDir); len(files) != 1 {
			t.Errorf("the folder has %v", files)
		}
	})
}

func TestDumpsThatCannotBeWrittenStopNothing(t *testing.T) {
	simulate(t, "fattree:2x8", sim.Options{}, func(c *cluster) {
		c.askForDumps()
		c.must(os.WriteFile(c.config.DumpDir, nil, 0o600))
		m := c.bringUp()
		c.must(c.Unlink("L0", 5))
		pass(5 * time.Minute)
		m.wantLoggedOnce(fault.StateFile, "cannot write the dump files", "not a directory")
		c.wantSound()

		c.must(os.Remove(c.config.DumpDir))
		pass(2 * time.Minute)
		c.wantDumpsToShowTheSwitches()
	})
}
