package interop_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/test/rig"
)

// acme runs the stock client, which needs no device to talk to a server.
func acme(t *testing.T, args ...string) string {
	t.Helper()
	output, _ := exec.CommandContext(t.Context(), "ib_acme", args...).CombinedOutput()
	return string(output)
}

// pipeline sends many requests for the counters at once, as no stock client does, and wants as many replies.
func pipeline(t *testing.T, socket string) {
	t.Helper()
	conn, err := net.Dial("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	const requests, replySize = 20_000, 72
	go func() {
		for piece := range slices.Chunk(slices.Repeat([]byte{1, 2, 0, 0, 0, 0, 0, 16, 15: 0}, requests), 1001) {
			_, _ = conn.Write(piece)
		}
	}()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if _, err := io.CopyN(io.Discard, conn, requests*replySize); err != nil {
		t.Error(err)
	}
}

func TestStockClientAgainstTheHostsCache(t *testing.T) {
	rig.Need(t, "ib_acme")
	for name, start := range map[string]func(*rig.Host, ...string) *rig.Process{"weft": (*rig.Host).Weft, "OpenSM": (*rig.Host).OpenSM} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, rig.Shape(t, "fattree:2x4"))
			cold := s.read()
			gid := func(node string) ib.GID { return ib.MakeGID(ib.DefaultPrefix, cold.Node(node).Ports[1].GUID) }
			partitions := fmt.Sprintf("Default=0x7fff: ALL=full;\nt=0x2b4: %v=limited, %v=full, %v=limited;\n", gid("H2").GUID(), gid("H5").GUID(), gid("H6").GUID())
			start(s.On(""), "-P", rig.File(t, partitions)).WaitLog("SUBNET UP")
			up := s.read()
			lid := func(node string) string { return fmt.Sprint(up.Node(node).Ports[1].Info.LID) }

			// The options are the stock ones, and then ours.
			dir := t.TempDir()
			acme(t, "-O", "-D", dir)
			stock, err := os.ReadFile(filepath.Join(dir, "ibacm_opts.cfg"))
			if err != nil {
				t.Fatal(err)
			}
			hosts := rig.File(t, fmt.Sprintf("five %[1]v\n10.1.0.5 %[1]v\nfd00::5 %[1]v\nsix %[2]v\n", gid("H5"), gid("H6")))
			options := fmt.Sprintf("%s\nlog_file stderr\nlock_file %s/pid\nserver_mode unix\nsupport_ips_in_addr_cfg 1\naddr_preload acm_hosts\naddr_data_file %s\nroute_timeout 5\n", stock, dir, hosts)
			addresses := "two ibsim0 1 default\ntenant ibsim0 1 0x82b4\n10.1.0.2 ibsim0 1 2b4\nfd00::2 ibsim0 1 default\n"
			cache, socket := s.On("H2").ACM("-P", "-O", rig.File(t, options), "-A", rig.File(t, addresses))
			want := func(args string, wanted ...string) {
				t.Helper()
				output := acme(t, append([]string{"-S", socket}, strings.Fields(args)...)...)
				for _, text := range wanted {
					if !strings.Contains(output, text) {
						t.Errorf("ib_acme %s lacks %q:\n%s\n%s", args, text, output, cache.Tail())
					}
				}
			}
			want("-f g -c -d "+gid("H7").String(), "No data available")
			for _, args := range []string{
				"-f n -s two -d five", "-f n -s tenant -d five", "-f i -s 10.1.0.2 -d 10.1.0.5", "-f i -s fd00::2 -d fd00::5", "-f i -d 10.1.0.5",
				"-f l -s " + lid("H2") + " -d " + lid("H5"), "-f l -C 100 -d " + lid("H5"), "-f g -c -s " + gid("H2").String() + " -d " + gid("H5").String(),
			} {
				want("-v "+args, "dlid: "+lid("H5")+"\n", "slid: "+lid("H2")+"\n", "SA verification: success")
			}
			want("-f n -s tenant -d five", "pkey: 0x")
			want("-f n -s tenant -d six", "No data available")
			want("-f g -c -d "+gid("H7").String(), "dlid: "+lid("H7")+"\n")
			want("-e", ",1,0xffff,1,weft,two,fd00::2\n", ",1,0x02b4,2,weft,tenant,10.1.0.2\n")
			// Eight verifications, and one query each for H7, H6 and H5 in two partitions.
			want("-P", ",0,119,2,0,7,12,107\n")
			want("-P col", "Error Count : 0\n")
			want("-P 2", ",0,8,1,0,5,5,3\n")
			want("-P s -f n -s tenant", ",0,8,1,0,5,5,3\n")
			want("-P all", ",0,111,1,0,2,7,104\n", ",0,8,1,0,5,5,3\n")
			pipeline(t, socket)
			if err := cache.Stop(); err != nil || strings.Contains(cache.Output(), "WARN") {
				t.Errorf("%v\n%s", err, cache.Output())
			}
		})
	}
}
