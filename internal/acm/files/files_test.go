package files

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/acm/wire"
	"weft/internal/ib"
)

const (
	someOptions = `# comment
LOG_FILE /var/log/x.log
server_mode Loop   # comment
server_port 7000
acme_plus_kernel_only yes
addr_preload acm_hosts
addr_data_file /etc/hosts.ib
route_timeout 5
min_mtu 4096
timeout 300
`
	someAddresses = "node1 mlx5_0 1 default\nnode1-b\tmlx5_0 2 0x82B4 # storage\n10.0.0.1 mlx5_0 1 ffff\n"
	someHosts     = "node2 fe80::2\n10.0.0.2 fe80:0000:0000:0000:0000:0000:0000:0002\nfd00::2 fe80::2 # the same\n"
	someRoutes    = `Switch 0x0000000000200000, base LID 1, "leaf", port 0
# LID  : SL : MTU : RATE
0x0002 : 0  : 1   : 3

Channel Adapter 0x0000000000100001, base LID 2, "a, base LID 9", port 1
# LID  : SL : MTU : RATE
0x0001 : 0  : 4   : 3
0x0003 : 2  : 5   : 17
0x0004 : UNREACHABLE
0x0005 : 0  : 4   : 3

Router 0x0000000000100003, base LID 3, "b", port 1
0x0001 : 0  : 2   : 3
`
)

// saved yields a text as people save it.
func saved(t *testing.T, text string) (sources []Source) {
	t.Helper()
	utf16 := []byte{0xff, 0xfe}
	for _, c := range []byte(text) {
		utf16 = append(utf16, c, 0)
	}
	for _, form := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", " \r\n"), strings.TrimSpace(text), strings.ReplaceAll(text, "\n", "\n  "), string(utf16)} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(form), 0o600); err != nil {
			t.Fatal(err)
		}
		sources = append(sources, Source{Path: path, Named: true})
	}
	return sources
}

func TestOptions(t *testing.T) {
	want := Options{
		LogFile: "/var/log/x.log", TCP: true, TCPPort: 7000, KernelOnly: true, Timeout: 300 * time.Millisecond, Retries: 2,
		PathLife: 5 * time.Minute, Hosts: Source{Path: "/etc/hosts.ib", Named: true},
	}
	for i, source := range saved(t, someOptions) {
		if got, warnings, err := ReadOptions(source); got != want || len(warnings) > 0 || err != nil {
			t.Errorf("form %d: %+v %v %v", i, got, warnings, err)
		}
	}
	if got, _, _ := ParseOptions("", "addr_preload none\nroute_timeout -1"); got.Hosts.Path != "" || got.PathLife != 0 {
		t.Errorf("%+v", got)
	}
}

func TestBadOptionsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"\nserver_mode tcp": `f:2: server_mode: expected unix or loop or open, not "tcp"`,
		"server_port 70000": "f:1: server_port: expected a number from 1 to 65535",
		"timeout # 5":       "f:1: timeout has no value",
	} {
		if _, _, err := ParseOptions("f", text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
	if o, warnings, _ := ParseOptions("f", "server_mode open\nsever_port 1"); !o.TCP || len(warnings) != 2 || !strings.Contains(warnings[0].Text, `f:2: there is no option "sever_port"`) {
		t.Errorf("%v", warnings)
	}
}

func TestOnlyAFileThatNobodyNamedMayBeMissing(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for _, named := range []bool{false, true} {
		source := Source{Path: missing, Named: named}
		_, _, optionsErr := ReadOptions(source)
		listed, _, addressErr := ReadAddressList(source, &Options{})
		_, _, hostsErr := ReadAddressList(Source{Path: missing}, &Options{Hosts: source})
		if slices.ContainsFunc([]error{optionsErr, addressErr, hostsErr}, func(err error) bool { return (err != nil) != named }) || listed.Own != nil {
			t.Errorf("named %v: %v, %v, %v", named, optionsErr, addressErr, hostsErr)
		}
	}
}

func TestAddressesAndHosts(t *testing.T) {
	want := []Assignment{
		{wire.Address{Name: "node1"}, "mlx5_0", 1, 0}, {wire.Address{Name: "node1-b"}, "mlx5_0", 2, 0x82b4},
		{wire.Address{IP: netip.MustParseAddr("10.0.0.1")}, "mlx5_0", 1, 0xffff},
	}
	hosts := saved(t, someHosts)
	for i, source := range saved(t, someAddresses) {
		listed, warnings, err := ReadAddressList(source, &Options{IPsInAddressFile: true, Hosts: hosts[i]})
		if !slices.Equal(listed.Own, want) || len(listed.Hosts) != 3 || len(warnings) > 0 || err != nil {
			t.Errorf("form %d: %+v %v %v", i, listed, warnings, err)
		}
		for _, text := range []string{"node2", "10.0.0.2", "fd00:0::2"} {
			if gid := listed.Hosts[wire.ParseAddress(text)]; gid != ib.MakeGID(ib.DefaultPrefix, 2) {
				t.Errorf("form %d: %s is at %v", i, text, gid)
			}
		}
	}
}

func TestABadLineIsNamedAndCostsNoOther(t *testing.T) {
	own, warnings := ParseAddresses("f", "a mlx5_0 one default\nb mlx5_0 1 8000\nc mlx5_0\n"+someAddresses, false)
	if len(own) != 2 || len(warnings) != 4 || !strings.HasPrefix(warnings[3].Text, "f:6: an IP address counts here only with") {
		t.Errorf("%v %v", own, warnings)
	}
	hosts, warnings := ParseHosts("f", strings.Repeat("a 10.0.0.1\nb\n", 50)+someHosts)
	if len(hosts) != 3 || len(warnings) != 11 || warnings[10].Text != "f: 90 more lines are skipped" {
		t.Errorf("%v %v", hosts, warnings)
	}
}

func TestRoutes(t *testing.T) {
	want := []Route{{0x200000, 1, 0, ib.MTU2048, 3}, {0x100003, 3, 2, ib.MTU4096, 17}}
	for i, source := range saved(t, someRoutes) {
		text, _ := os.ReadFile(source.Path)
		if got, warnings, err := ReadRoutes("f", strings.NewReader(string(text)), 0x100001, 2); !slices.Equal(got, want) || len(warnings) > 0 || err != nil {
			t.Errorf("form %d: %v %v %v", i, got, warnings, err)
		}
	}
	for text, want := range map[string]string{someRoutes: "no paths from port", strings.Repeat("x", 5000): "no dump of paths"} {
		if _, _, err := ReadRoutes("f", strings.NewReader(text), 0x100001, 7); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzFiles(f *testing.F) {
	for _, text := range []string{someOptions, someAddresses, someHosts, someRoutes} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if o, _, err := ParseOptions("f", text); err == nil && (o.Timeout <= 0 || o.PathLife < 0 || o.TCPPort == 0) {
			t.Fatalf("%+v", o)
		}
		own, warnings := ParseAddresses("f", text, true)
		hosts, more := ParseHosts("f", text)
		if lines := strings.Count(text, "\n") + 1; len(own) > lines || len(hosts) > lines || len(warnings)+len(more) > 2*(maxSkippedNamed+1) {
			t.Fatalf("%d lines give %v and %v", lines, own, hosts)
		}
		routes, _, _ := ReadRoutes("f", strings.NewReader(text), 0x100001, 2)
		for _, r := range routes {
			if r.GUID == 0 || !r.LID.IsUnicast() || !r.MTU.IsValid() || r.SL > 15 {
				t.Fatalf("%+v", r)
			}
		}
	})
}
