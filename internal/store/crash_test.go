package store_test

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/smp/mkey"
	"weft/internal/store"
)

var stateFiles = []string{"guid2lid", "guid2mkey", "recent_mkeys", "neighbors", store.SADumpName}

// saveAll writes every state file, each different for another version.
func saveAll(t *testing.T, dir store.Dir, version int) {
	t.Helper()
	lids, keys, links := map[ib.GUID]ib.LIDRange{}, mkey.Keys{mkey.AnyPort: {Key: ib.MKey(2 + version), Next: 1}}, mkey.Links{}
	for i := range 2000 + version {
		guid := ib.GUID(i + 1)
		lids[guid], keys[guid] = ib.LIDRange{Base: ib.LID(i + 1 + version)}, mkey.Held{Key: ib.MKey(1 + version)}
		links[mkey.End{GUID: guid, Port: 1}] = mkey.End{GUID: guid + 1<<20, Port: ib.PortNum(1 + version)}
	}
	for _, err := range []error{dir.SaveLIDs(lids), dir.SaveKeys(keys), dir.SaveLinks(links), dir.SaveSA(bytes.Repeat([]byte{byte('a' + version)}, 1<<18))} {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestAKillLeavesEachFileWhollyOldOrWhollyNew(t *testing.T) {
	const variable = "WEFT_TEST_WRITE_FOR_EVER"
	if dir := os.Getenv(variable); dir != "" {
		for version := 0; ; version = 1 - version {
			saveAll(t, store.Dir(dir), version)
			fmt.Println("written")
		}
	}
	read := func(dir, name string) string {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	older, newer, dir := t.TempDir(), t.TempDir(), t.TempDir()
	saveAll(t, store.Dir(older), 0)
	saveAll(t, store.Dir(newer), 1)
	for round := range 20 {
		writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
		writer.Env = append(os.Environ(), variable+"="+dir)
		output, err := writer.StdoutPipe()
		if err != nil || writer.Start() != nil || !bufio.NewScanner(output).Scan() {
			t.Fatal("the writer did not start")
		}
		time.Sleep(time.Duration(round) * time.Millisecond)
		if writer.Process.Kill() != nil || writer.Wait() == nil {
			t.Fatal("the writer was not killed")
		}
		for _, name := range stateFiles {
			if got := read(dir, name); got != read(older, name) && got != read(newer, name) {
				t.Fatalf("%s has %d bytes of neither version", name, len(got))
			}
		}
	}
}

func TestTwoManagersOnOneHostKeepTheirStateApart(t *testing.T) {
	dir := store.Dir(t.TempDir())
	first, releaseFirst := dir.Claim(1)
	second, releaseSecond := dir.Claim(2)
	if first != dir || second == dir {
		t.Fatalf("the folders are %s and %s", first, second)
	}
	releaseFirst()
	releaseSecond()
	// The next time, they start in the other order.
	if again, _ := dir.Claim(2); again != second {
		t.Errorf("the second has %s", again)
	}
	again, release := dir.Claim(1)
	if release(); again != first {
		t.Errorf("the first has %s", again)
	}
}
