package config

import (
	"fmt"
	"testing"

	"weft/internal/ib"
	"weft/test/expect"
)

func TestEachOfAllPortsHasWhatItsUnitWouldGive(t *testing.T) {
	const dumps = "dump_files_dir /dumps\nsa_db_dump TRUE\nsa_db_file /dumps/opensm-sa.dump\n"
	for name, all := range map[string]files{
		"GUIDS": {"/etc/sysconfig/opensm": `GUIDS="0x1 0x2"`, "/etc/rdma/opensm.conf": dumps + "guid 0x1\n"},
		"numbered files": {
			"/etc/rdma/opensm.conf.1": dumps + "guid 0x1\n",
			"/etc/rdma/opensm.conf.2": dumps + "guid 0x2\nsubnet_prefix 0xfe80000000000001\n",
		},
	} {
		host(t, all)
		_, err := LoadCommon("", nil)
		expect.NoError(t, err)
		for place, port := range []ib.GUID{1, 2} {
			c, _, err := LoadPort("", nil, port)
			expect.NoError(t, err)
			got := fmt.Sprintf("%v %x %s %s", c.GUID, uint64(c.Policy.Prefix), c.DumpDir, c.SAFile)
			if want := fmt.Sprintf("%v fe8000000000000%d /dumps/%[1]v /dumps/%[1]v/opensm-sa.dump", port, place); got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
}
