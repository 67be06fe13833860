package store

import (
	"fmt"

	"weft/internal/fault"
	"weft/internal/textfile"
)

// parseEntries reads a file of one entry a line. Of two lines that disagree, the first counts, and clash describes the second.
func parseEntries[K, V comparable](text string, parse func(words []string) (K, V, error), clash func(name K, earlier V) error) (map[K]V, []error) {
	entries := map[K]V{}
	var problems []error
	for number, words := range textfile.Words(text) {
		name, value, err := parse(words)
		if earlier, repeated := entries[name]; err == nil && repeated && earlier != value {
			err = clash(name, earlier)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%d: %w", number, err))
			continue
		}
		entries[name] = value
	}
	return entries, problems
}

func (d Dir) reportDamage(name string, problems []error, faults *fault.List) {
	if len(problems) == 0 {
		return
	}
	kept := d.keepCopy(name)
	for _, problem := range problems {
		faults.Add(fault.StateFile, "%s:%v; the line is skipped, and %s", d.path(name), problem, kept)
	}
}
