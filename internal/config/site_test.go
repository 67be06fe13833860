package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"weft/internal/fault"
	"weft/internal/route/engine"
	"weft/test/rig"
)

// TestMain keeps this machine's own files out of every test.
func TestMain(m *testing.M) {
	root, err := os.MkdirTemp("", "root")
	if err = errors.Join(err, os.Setenv(RootVariable, root)); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(root) }()
	m.Run()
}

// files are texts by their paths. A text that starts with -> is a link's target.
type files map[string]string

// host makes them all that this host has.
func host(t *testing.T, all files) {
	t.Helper()
	t.Setenv(RootVariable, t.TempDir())
	for path, text := range all {
		err := os.MkdirAll(filepath.Dir(rooted(path)), 0o700)
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			err = errors.Join(err, os.Symlink(target, rooted(path)))
		} else {
			err = errors.Join(err, os.WriteFile(rooted(path), []byte(text), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func unrooted(value any) string { return strings.ReplaceAll(fmt.Sprint(value), rooted("/"), "") }

const closedFabric = "Default=0x7fff:ALL=limited,SELF=full;\n"

var stockTexts = map[string]string{
	"partitions.conf": closedFabric, "qos-policy.conf": "qos-ulps\ndefault : 1\nend-qos-ulps\n", "prefix-routes.conf": "* *\n",
	"torus-2QoS.conf": "torus 5 1 1\nxp_link 0x10 0x20\n", "root_guid.conf": "0x10\n",
}

const usesEveryFile = "qos TRUE\nrouting_engine torus-2QoS,updn\n"

func templateOf(folder string) string {
	return strings.ReplaceAll(usesEveryFile+`partition_config_file @/partitions.conf
qos_policy_file @/qos-policy.conf
prefix_routes_file @/prefix-routes.conf
torus_config @/torus-2QoS.conf
root_guid_file @/root_guid.conf
`, "@", folder)
}

func TestStockFilesAreFoundInEitherFolder(t *testing.T) {
	for _, options := range stockFolders[:2] {
		for _, actual := range stockFolders[:2] {
			for _, named := range append([]string{""}, stockFolders...) {
				all, warned := files{options + "/opensm.conf": templateOf(named)}, len(stockTexts)
				if named == "" {
					all[options+"/opensm.conf"] = usesEveryFile + "root_guid_file " + actual + "/root_guid.conf"
				}
				if named == "" || named == actual {
					warned = 0
				}
				for name, text := range stockTexts {
					all[actual+"/"+name] = text
				}
				host(t, all)
				c, warnings, err := Load("", nil)
				if p := c.Policy; err != nil || p.Partitions.IsOpen() || p.QoSPolicy == nil || len(c.SA.PrefixRoutes) != 1 ||
					p.Routing.Torus == nil || p.Routing.Hints.Roots == nil || len(warnings) != warned {
					t.Fatalf("%s names %q, and the files are in %s: %v %v", options, named, actual, warnings, err)
				}
				read := c.FilesRead()
				if len(read) != len(all) || slices.ContainsFunc(read, func(f FileRead) bool { return all[unrooted(f.Path)] == "" }) {
					t.Errorf("read %v of %v", read, all)
				}
				c, _, err = LoadRouting(rooted(options+"/opensm.conf"), nil)
				if err != nil || c.Policy.Routing.Files[engine.RootFile] != rooted(actual+"/root_guid.conf") {
					t.Errorf("offline: %v %v", c.FilesRead(), err)
				}
			}
		}
	}
}

func TestTheTwoFoldersMustAgree(t *testing.T) {
	for _, named := range stockFolders {
		site := files{"/etc/opensm/opensm.conf": templateOf(named)}
		for name, text := range stockTexts {
			site["/etc/opensm/"+name] = text
		}
		for _, debian := range slices.Sorted(maps.Keys(site)) {
			redHat := "/etc/rdma/" + filepath.Base(debian)
			for other, want := range map[string]string{
				site[debian]: "", strings.ReplaceAll(site[debian], "\n", "\r\n"): "", "->../opensm/" + filepath.Base(debian): "",
				"": " differ", site[debian] + "# more\n": " differ", "->gone": "is a link to a file that does not exist",
			} {
				site[redHat] = other
				host(t, site)
				_, _, err := Load("", nil)
				if said := unrooted(err); (err == nil) != (want == "") || err != nil && (!strings.Contains(said, want) ||
					!strings.Contains(said, redHat) || want == " differ" && !strings.Contains(said, debian)) {
					t.Errorf("%s holds %q: got %v, want %q", redHat, other, err, want)
				}
			}
			delete(site, redHat)
		}
	}
}

func TestAFlagNamesExactlyOneFile(t *testing.T) {
	host(t, files{"/etc/opensm/partitions.conf": "Default=0x7fff:ALL=full;", "/etc/rdma/partitions.conf": closedFabric,
		"/etc/opensm/opensm.conf": "lmc 1", "/etc/rdma/opensm.conf": "lmc 2"})
	c, _, err := Load(rooted("/etc/rdma/opensm.conf"), []Setting{flag("partition_config_file", rooted("/etc/rdma/partitions.conf"))})
	if err != nil || c.Policy.LMC != 2 || c.Policy.Partitions.IsOpen() {
		t.Error(c.FilesRead(), err)
	}
}

func TestRedHatsUnitIsFollowed(t *testing.T) {
	const base, one, two = "/etc/rdma/opensm.conf", "/etc/rdma/opensm.conf.1", "/etc/rdma/opensm.conf.2"
	eleven := `GUIDS="0x1 0x2 0x3 0x4 0x5 0x6 0x7 0x8 0x9 0xa 0xb"`
	numbered := files{one: "guid 0x11\nlmc 2", two: "guid 0x12\nlmc 3"}
	for _, x := range []struct {
		sysconfig   string
		more        files
		named, guid string
		// want has the GUID, the priority, the prefix and the LMC, or is part of an error.
		want string
	}{
		{sysconfig: "#GUIDS=\"0x1 0x2\"\n#PRIORITY=15", want: "0x5 3 fec0000000000000 1"},
		{sysconfig: "PRIORITY=15\nGUIDS=", want: "0x5 15 fec0000000000000 1"},
		{sysconfig: "GUIDS=0x11", want: "0x11 3 fe80000000000000 1"},
		{sysconfig: "GUIDS=0x11\nPRIORITY=9", guid: "0x77", want: "0x77 9 fec0000000000000 1"},
		{sysconfig: "GUIDS=0x11\nPRIORITY=9", named: base, want: "0x11 9 fe80000000000000 1"},
		{sysconfig: "GUIDS=0x11\nPRIORITY=9", more: files{"/srv/opensm.conf": ""}, named: "/srv/opensm.conf", want: "0x0 0 fe80000000000000 0"},
		{sysconfig: `GUIDS="0x11 0x12"`, want: "run the units weft@0x0000000000000011 and weft@0x0000000000000012"},
		{sysconfig: `GUIDS="0x11 0x12"`, guid: "0x12", want: "0x12 3 fe80000000000001 1"},
		{sysconfig: eleven, guid: "0xb", want: "0xb 3 fe80000000000010 1"},
		{sysconfig: "GUIDS=0x12", more: numbered, want: "0x12 3 fe80000000000000 1"},
		{sysconfig: "PRIORITY=9", more: files{one: "lmc 2"}, want: "0x0 9 fe80000000000000 2"},
		{more: files{base + ".rpmnew": "lmc 2"}, want: "0x5 3 fec0000000000000 1"},
		{more: numbered, want: "run the units weft@0x0000000000000011 and weft@0x0000000000000012"},
		{more: files{one: "", two: ""}, want: "give each file its guid"},
		{sysconfig: "PRIORITY=9", more: numbered, guid: "0x12", want: "0x12 9 fe80000000000000 3"},
		{sysconfig: "PRIORITY=9\nGUIDS='0x12 0x11'", more: numbered, named: one, want: "0x11 9 fe80000000000000 2"},
		{more: numbered, guid: "0x13", want: "expected one file for port 0x0000000000000013 among " + one},
		{more: files{one: "lmc 2", "/etc/opensm/opensm.conf": ""}, want: "/etc/opensm/opensm.conf and " + one + " differ"},
		{sysconfig: "\nPRIORITY=16", want: "/etc/sysconfig/opensm:2: PRIORITY: expected a number from 0 to 15"},
	} {
		all := files{base: "guid 0x5\nsm_priority 3\nsubnet_prefix 0xfec0000000000000\nlmc 1", sysconfigFile: x.sysconfig}
		maps.Copy(all, x.more)
		host(t, all)
		var flags []Setting
		if x.guid != "" {
			flags = append(flags, flag("guid", x.guid))
		}
		if x.named != "" {
			x.named = rooted(x.named)
		}
		c, _, err := Load(x.named, flags)
		got := fmt.Sprintf("%#x %d %x %d", uint64(c.GUID), c.Priority, uint64(c.Policy.Prefix), c.Policy.LMC)
		if err == nil && got != x.want || err != nil && !strings.Contains(unrooted(err), x.want) {
			t.Errorf("%+v: got %s, %v", x, got, err)
		}
	}
}

func TestFlagsOverrideSysconfig(t *testing.T) {
	host(t, files{sysconfigFile: "GUIDS=0x11\nPRIORITY=9"})
	c, _, err := Load("", []Setting{flag("sm_priority", "2"), flag("subnet_prefix", "fec0000000000007")})
	if err != nil || c.GUID != 0x11 || c.Priority != 2 || c.Policy.Prefix != 0xfec0000000000007 {
		t.Error(c.Changed(), err)
	}
}

func TestWhatAUnitsFileAsksInVainIsSaid(t *testing.T) {
	for _, x := range []struct {
		all  files
		want string
	}{
		{files{sysconfigFile: "GUIDS=0x11", "/etc/rdma/opensm.conf": "subnet_prefix 0xfec0000000000000"}, "subnet_prefix in /etc/rdma/opensm.conf has no effect"},
		{files{sysconfigFile: `OPTIONS="-P /srv/p -k 0x5ec2e7"`}, "opensm:1: OPTIONS has no effect"},
		{files{sysconfigFile: "#PRIORITY=15\n. /srv/more"}, "opensm:2: expected NAME=value"},
		{files{sysconfigFile: `OSM_HOSTS=""`}, ""},
		{files{debianDefaultFile: `PORTS="0x11"`}, "run weft@0x0000000000000011"},
		{files{debianDefaultFile: `PORTS="0x11"`, "/etc/opensm/opensm.conf": "guid 0x11"}, ""},
		{files{debianDefaultFile: "PORTS=ALL"}, ""},
	} {
		x.all["/etc/rdma/partitions.conf"] = closedFabric
		host(t, x.all)
		_, warnings, err := Load("", nil)
		if said := unrooted(warnings); err != nil || (x.want == "") != (warnings == nil) || !strings.Contains(said, x.want) || strings.Contains(said, "5ec2e7") {
			t.Errorf("%v: %v %v", x.all, warnings, err)
		}
	}
}

func TestAMissingFileStopsOnlyWhatItCouldOpen(t *testing.T) {
	host(t, files{"/etc/opensm/partitions.conf": closedFabric, "/etc/opensm/opensm.conf": ""})
	running, _, err := Load("", nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, o := range append(fileOptions(), *lookup("sa_db_file"), *lookup("node_name_map_name")) {
		missing, text := rooted("/opt/vendor/"+o.Name), "qos TRUE\n"
		if takers := engine.Takers(engine.Input(o.Name), engine.Names()); len(takers) > 0 {
			text += "routing_engine " + takers[0] + "\n"
		}
		c, warnings, err := Load(rig.File(t, text+o.Name+" "+missing), nil)
		if o.Name == "partition_config_file" {
			if err == nil || !strings.Contains(err.Error(), missing) {
				t.Errorf("without its partitions: %v", err)
			}
			continue
		}
		_, saErr := c.ReadSAFile()
		if err != nil || saErr != nil || c.Policy.Partitions.IsOpen() ||
			!slices.ContainsFunc(warnings, func(f fault.Fault) bool { return strings.Contains(f.Text, missing) && f.Code.IsWarning() }) {
			t.Errorf("%s: %v %v %v", o.Name, warnings, err, saErr)
		}
		if o.file != nil && (running.CheckFilesKept(&c) == nil || c.CheckFilesKept(&c) != nil) {
			t.Errorf("%s: a reload may lose the file, or may not go on lacking it", o.Name)
		}
		c, _, err = Load(rig.File(t, text), []Setting{flag(o.Name, missing)})
		if _, saErr = c.ReadSAFile(); err == nil && saErr == nil && o.Name != "node_name_map_name" {
			t.Errorf("%s may be missing when a flag names it", o.Name)
		}
	}
}
