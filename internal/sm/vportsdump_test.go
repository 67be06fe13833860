package sm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"weft/internal/ib"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/test/rig"
)

// rowsOf finds a section by the index, as a reader that seeks does.
func rowsOf(t *testing.T, dump, name string) (rows [][]string) {
	t.Helper()
	var offset, size, line, count int
	_, entry, _ := strings.Cut(dump, fmt.Sprintf("\n%-10s,", name))
	if _, err := fmt.Sscanf(entry, "%d, %d, %d, %d", &offset, &size, &line, &count); err != nil || offset+size > len(dump) {
		t.Fatalf("%s is not in the index: %v\n%s", name, err, dump)
	}
	if !strings.HasSuffix(dump[:offset], "START_"+name+"\n") || !strings.HasPrefix(dump[offset+size:], "END_"+name) || strings.Count(dump[:offset], "\n")+1 != line {
		t.Fatalf("the index is wrong about %s:\n%s", name, dump)
	}
	for row := range strings.Lines(dump[offset : offset+size]) {
		fields := strings.Split(row, ",")
		for i := range fields {
			fields[i] = strings.Trim(strings.TrimSpace(fields[i]), `"`)
		}
		rows = append(rows, fields)
	}
	if len(rows) != count+1 {
		t.Fatalf("%s has %d rows, and its index says %d", name, len(rows)-1, count)
	}
	return rows[1:]
}

func (c *cluster) askForVPortsDump() {
	c.config.DumpDir, c.beforeRun = c.t.TempDir(), func(m *sm.Manager) { m.ListLinks = true }
}

func TestTheDumpOfVPortsIsThatOfNVIDIAsManager(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(rig.Samples(t), "nvidia", "opensm-virtualization.dump"))
	if err != nil {
		t.Fatal(err)
	}
	sample, descriptions := string(text), map[string]string{}
	number := func(field string) uint64 { n, _ := strconv.ParseUint(field, 0, 64); return n }
	for _, node := range rowsOf(t, sample, "VNODES") {
		descriptions[node[0]] = node[2]
	}
	hosts, leaf := "", "Switch 8 \"S\"\n"
	for i, port := range rowsOf(t, sample, "PORTS") {
		hosts += fmt.Sprintf("caguid=%s\nCa 1 %[1]q # %q\n[1](%s) \"S\"[%d]\n\n", port[0], descriptions[port[0]], port[0][2:], i+1)
		leaf += fmt.Sprintf("[%d] %q[1]\n", i+1, port[0])
	}
	simulate(t, hosts+leaf, sim.Options{}, func(c *cluster) {
		// With the same guid2lid, the LIDs are the same too.
		c.store.lids = map[ib.GUID]ib.LIDRange{}
		for _, port := range rowsOf(t, sample, "PORTS") {
			c.virtualize(sim.Virtualization{Capacity: uint16(number(port[2])), Top: ib.VPortIndex(number(port[3]))}, port[0])
		}
		for _, v := range rowsOf(t, sample, "VPORTS") {
			if c.store.lids[ib.GUID(number(v[2]))] = (ib.LIDRange{Base: ib.LID(number(v[9]))}); v[1] != "0" {
				c.must(c.VPortUp(v[0], 1, sim.VPort{Index: ib.VPortIndex(number(v[1])), GUID: ib.GUID(number(v[2])), Description: descriptions[v[3]]}))
			}
		}
		c.askForVPortsDump()
		c.must(c.config.Set("virt_enabled 2"))
		c.bringUp()
		pass(10 * time.Second)
		written, _ := c.dumped("opensm-virtualization.dump")
		inOrder := func(dump string) (sections [][]string) {
			for section := range strings.SplitSeq(dump, "\n\n") {
				sections = append(sections, slices.Sorted(strings.Lines(section)))
			}
			return sections[1:]
		}
		const head = "# VIRTUALIZATION_SMDB, 1.4, 2000 Jan 01 00:00:0"
		if diff := cmp.Diff(inOrder(sample), inOrder(written)); diff != "" || !strings.HasPrefix(written, head) {
			t.Errorf("(-sample +written):\n%s\n%s", diff, written)
		}
	})
}

func TestTheDumpOfVPortsFollowsThem(t *testing.T) {
	simulate(t, triangle, sim.Options{}, func(c *cluster) {
		c.virtualize(sim.Virtualization{Enabled: true}, "H2")
		c.askForVPortsDump()
		c.must(c.config.Set("virt_dump_file " + filepath.Join(c.config.DumpDir, "vports")))
		c.bringUp()
		c.must(c.VPortUp("H2", 1, sim.VPort{Index: 3, GUID: red1, Shared: true, Description: "a\", b\nEND_VNODES"}))
		pass(2 * time.Second)
		written, _ := c.dumped("vports")
		want := []string{c.guid("H2").String(), "3", red1.String(), red1.String(), "1", "ACTIVE", "0", "0", "0", fmt.Sprint(c.lid("H2"))}
		if rows := rowsOf(t, written, "VPORTS"); len(rows) != 2 || !slices.Equal(rows[1], want) || len(rowsOf(t, written, "VNODES")[1]) != 3 {
			t.Error(written)
		}
		c.must(c.VPortDown("H2", 1, 3))
		pass(2 * time.Second)
		if written, _ = c.dumped("vports"); len(rowsOf(t, written, "VPORTS")) != 1 {
			t.Error(written)
		}
	})
}
