package store_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/store"
	"weft/test/expect"
)

// version1 has an entry of each kind, and a removal. Its files are never changed.
const version1 store.Dir = "testdata/history/version1"

func TestAHistoryOfVersion1Opens(t *testing.T) {
	stored, _ := content(t, version1, "intent.history")
	stateText, _ := content(t, version1, "intent.json")
	for name, save := range map[string]func(string) string{
		"as written":  func(text string) string { return text },
		"CRLF":        func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":         func(text string) string { return "\ufeff" + text },
		"empty lines": func(text string) string { return "\n" + strings.ReplaceAll(text, "\n", " \n\n") + " " },
	} {
		t.Run(name, func(t *testing.T) {
			dir := store.Dir(t.TempDir())
			expect.NoError(t, os.WriteFile(filepath.Join(string(dir), "intent.history"), []byte(save(stored)), 0o600))
			expect.NoError(t, os.WriteFile(filepath.Join(string(dir), "intent.json"), []byte(strings.TrimSpace(save(stateText))), 0o600))
			history, faults := dir.LoadHistory()
			state, err := dir.LoadIntent(t.Context())
			if faults != nil || err != nil {
				t.Fatal(faults, err)
			}
			wantSame(t, "the roster", intent.Roster{Managers: []ib.GUID{0xa1, 0xa2}, Awaited: []ib.GUID{0xa2}, Unread: []ib.GUID{0xa3}}, history.Roster)
			if history.Follow(state, history.Roster, 9).Version() != history.Version() {
				t.Error("the checksums are no longer those of the state")
			}
			expect.NoError(t, dir.SaveHistory(history))
			saved, _ := content(t, dir, "intent.history")
			wantSame(t, "the history", stored, saved)
		})
	}
}

func TestAHistoryThatCannotBeReadCountsAsNoneAndIsKept(t *testing.T) {
	if history, faults := store.Dir(t.TempDir()).LoadHistory(); !history.IsZero() || faults != nil {
		t.Error("without a file:", history, faults)
	}
	stored, _ := content(t, version1, "intent.history")
	for why, text := range map[string]string{
		"from a newer weft": strings.Replace(stored, "version 1", "version 2", 1),
		"gives no version":  stored[1:],
		"line 2 makes no":   strings.Replace(stored, "found", "lost", 1),
		`no "seen" line`:    strings.ReplaceAll(stored, "seen ", "seen f"),
		"may be cut short":  strings.TrimSpace(stored),
		"intent.history: ":  stored + "\x00\x00",
	} {
		dir := store.Dir(t.TempDir())
		expect.NoError(t, os.WriteFile(filepath.Join(string(dir), "intent.history"), []byte(text), 0o600))
		history, faults := dir.LoadHistory()
		if !history.IsZero() || len(faults) != 1 || faults[0].Code != fault.StateFile || !strings.Contains(faults[0].Text, why) {
			t.Errorf("expected %q, got %v", why, faults)
		}
		if kept, err := os.ReadFile(filepath.Join(string(dir), "intent.history.damaged")); !bytes.Equal(kept, []byte(text)) {
			t.Errorf("%s: the file is not kept: %v", why, err)
		}
	}
}
