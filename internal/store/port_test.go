package store_test

import (
	"os"
	"path/filepath"
	"testing"

	"weft/internal/ib"
	"weft/internal/store"
	"weft/test/expect"
)

func TestAPortTakesItsSubnetsStateInAnyOrder(t *testing.T) {
	const (
		first  = "0x0000000000000001 0x0001 0x0001\n\n0x0000000000000002 0x0002 0x0002\n\n0x0000000000000004 0x0004 0x0004\n\n"
		second = "0x0000000000000003 0x0001 0x0001\n\n"
	)
	for _, order := range [][]ib.GUID{{1, 2, 3, 4, 5}, {5, 4, 3, 2, 1}} {
		root := t.TempDir()
		write := func(name, text string) {
			expect.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
			expect.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
		}
		// weft ran alone on the subnet of 1, 2 and 4, a unit of its own on 4, and OpenSM on 3. A copy for 2 was cut short.
		write("state/guid2lid", first)
		write("state/intent.json", "common")
		write("state/imported", "done")
		write("state/port-0x0000000000000004/intent.json", "own")
		write("state/port-0x0000000000000002/.all-ports", "")
		write("state/port-0x0000000000000002/guid2lid", first)
		write("mirror/guid2lid", second)
		write("mirror/intent.json", "stale")
		common := store.Folders{State: store.Dir(root + "/state"), Mirror: store.Dir(root + "/mirror")}
		for range 2 {
			for _, port := range order {
				own, _, err := common.Settle(port)
				expect.NoError(t, err)
				_, err = own.Import()
				expect.NoError(t, err)
				intent, _ := os.ReadFile(string(own.State) + "/intent.json")
				lids, _ := os.ReadFile(string(own.State) + "/guid2lid")
				want := map[ib.GUID]string{1: "common" + first, 2: "common" + first, 3: second, 4: "own"}[port]
				if got := string(intent) + string(lids); got != want || !common.IsSettled(port) {
					t.Errorf("in the order %v, port %v has %q, want %q", order, port, got, want)
				}
			}
			write("state/intent.json", "later")
		}
	}
}
