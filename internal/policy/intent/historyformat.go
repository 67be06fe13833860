package intent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"weft/internal/ib"
)

const (
	historyTitle   = "# weft history, version "
	historyVersion = 1
	conflictWord   = "conflict"
)

var entryWords = [numEntryKinds]string{"partition", "member", "drain", "copy", "job", "disabled"}

func (r *Roster) lists() map[string]*[]ib.GUID {
	return map[string]*[]ib.GUID{"manager": &r.Managers, "awaited": &r.Awaited, "unread": &r.Unread}
}

func (e entry) compare(other entry) int {
	if e.kind != other.kind || e.key != other.key {
		return cmp.Or(cmp.Compare(e.kind, other.kind), cmp.Compare(e.key, other.key))
	}
	return cmp.Or(e.at.compare(other.at), cmp.Compare(e.guid, other.guid), strings.Compare(e.name, other.name))
}

// Format is the stored form: lines of a word and numbers in hexadecimal.
func (h History) Format() []byte {
	text := fmt.Appendf(nil, "%s%d\nfound %x\n", historyTitle, historyVersion, h.found)
	line := func(word, name string, numbers ...uint64) {
		text = append(text, word...)
		for _, n := range numbers {
			text = strconv.AppendUint(append(text, ' '), n, 16)
		}
		if name != "" {
			text = append(append(text, ' '), name...)
		}
		text = append(text, '\n')
	}
	for _, by := range slices.Sorted(maps.Keys(h.seen)) {
		line("seen", "", uint64(by), h.seen[by])
	}
	lists := h.lists()
	for _, word := range slices.Sorted(maps.Keys(lists)) {
		for _, guid := range *lists[word] {
			line(word, "", uint64(guid))
		}
	}
	for _, conflict := range h.Conflicts {
		line(conflictWord, conflict)
	}
	for _, e := range slices.SortedFunc(maps.Keys(h.stamps), entry.compare) {
		s := h.stamps[e]
		line(entryWords[e.kind], e.name, uint64(e.key), uint64(e.at.Node), uint64(e.at.Port), uint64(e.guid), uint64(s.by), s.counter, s.sum)
	}
	return text
}

// ParseHistory reads the stored form, whole or not at all.
func ParseHistory(text []byte) (History, error) {
	body := strings.TrimLeftFunc(string(text), unicode.IsSpace)
	title, rest, _ := strings.Cut(body, "\n")
	number, titled := strings.CutPrefix(strings.TrimSpace(title), historyTitle)
	switch version, err := strconv.Atoi(number); {
	case !titled || err != nil || version < historyVersion:
		return History{}, errors.New("it is damaged: its first line gives no version")
	case version > historyVersion:
		return History{}, fmt.Errorf("it has version %d, from a newer weft, and this one reads version %d", version, historyVersion)
	}
	h, at := History{seen: map[Writer]uint64{}, stamps: map[entry]stamp{}}, 1+bytes.Count(text[:len(text)-len(body)], []byte("\n"))
	lists := h.lists()
	var conflicts []string
	for line := range strings.Lines(rest) {
		at++
		words := strings.Fields(line)
		if len(words) > 0 && !strings.HasSuffix(line, "\n") {
			return History{}, fmt.Errorf("it may be cut short: line %d has no line end", at)
		}
		if len(words) > 1 && words[0] == conflictWord {
			conflicts = append(conflicts, strings.TrimSpace(strings.TrimSpace(line)[len(conflictWord):]))
		} else if !h.parseLine(words, lists) {
			return History{}, fmt.Errorf("it is damaged: line %d makes no sense", at)
		}
	}
	h.AddConflicts(conflicts...)
	for _, list := range lists {
		*list = Union(*list)
	}
	for _, s := range h.stamps {
		if s.counter == 0 || !h.hasSeen(s) {
			return History{}, errors.New(`it is damaged: it has a change that no "seen" line covers`)
		}
	}
	return h, nil
}

func (h *History) parseLine(words []string, lists map[string]*[]ib.GUID) bool {
	if len(words) == 0 {
		return true
	}
	const stampNumbers = 7
	var e entry
	if words[0] == entryWords[jobEntry] && len(words) == 2+stampNumbers {
		e.name, words = words[len(words)-1], words[:len(words)-1]
	}
	n := make([]uint64, len(words)-1)
	for i := range n {
		var err error
		if n[i], err = strconv.ParseUint(words[1+i], 16, 64); err != nil {
			return false
		}
	}
	switch kind, list := slices.Index(entryWords[:], words[0]), lists[words[0]]; {
	case words[0] == "found" && len(n) == 1:
		h.found = Writer(n[0])
	case words[0] == "seen" && len(n) == 2:
		h.seen[Writer(n[0])] = n[1]
	case list != nil && len(n) == 1:
		*list = append(*list, ib.GUID(n[0]))
	case kind >= 0 && len(n) == stampNumbers && n[0] <= 0x7fff && n[2] <= 0xff:
		e.kind, e.key, e.at, e.guid = entryKind(kind), ib.PKey(n[0]), Place{ib.GUID(n[1]), ib.PortNum(n[2])}, ib.GUID(n[3])
		h.stamps[e] = stamp{Writer(n[4]), n[5], n[6]}
	default:
		return false
	}
	return true
}

// Format is the history's stored form, and after an empty line the state's.
func (v Versioned) Format() ([]byte, error) {
	state, err := v.State.Format()
	return slices.Concat(v.History.Format(), []byte("\n"), state), err
}

// ParseVersioned reads that. It refuses a history that is not its state's.
func ParseVersioned(text []byte) (v Versioned, err error) {
	history, state, _ := strings.Cut(string(text), "\n\n")
	if v.History, err = ParseHistory([]byte(history + "\n")); err != nil {
		return Versioned{}, err
	}
	if v.State, err = Parse([]byte(state)); err != nil {
		return Versioned{}, err
	}
	if !v.History.IsZero() && v.History.Follow(v.State, v.History.Roster, 0).Version() != v.History.Version() {
		return Versioned{}, errors.New("it is damaged: its history is that of another state")
	}
	return v, nil
}
