package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"weft/internal/fault"
)

// maxSuggestions keeps a file that is no opensm.conf from taking long.
const maxSuggestions = 200

// soundsProtective is for the names of other releases of NVIDIA's manager.
var soundsProtective = regexp.MustCompile(`(?i)(^|_)(m?keys?|trust|untrusted|spoof\w*|tenants?|protect\w*|secur\w*)(_|$)`)

// warnOfLacking sums up, in one warning, the options that are switched on and will have no effect. A misspelt one gets its own.
func (c *Config) warnOfLacking(file string, warnings *fault.List) {
	var lacking, protective []string
	for _, s := range c.Changed() {
		if s.Option.Standing == Unsupported && s.Value != "" && s.Value != unset {
			lacking = append(lacking, fmt.Sprintf("%s (%s)", s.Option.Name, s.Option.Why))
		}
	}
	if c.sources.morePorts {
		lacking = append(lacking, "more than one port in guid (run a manager on each)")
	}
	vendor, tries := vendorOptions(), 0
	for _, line := range lastOfEach(c.sources.foreign) {
		group := vendor[line.name]
		if group == nil {
			if tries++; tries <= maxSuggestions {
				if meant := suggest(line.name, vendor); meant != "" {
					warnings.Add(fault.MisspeltOption, "%s:%d: there is no option %s; did you mean %s?", file, line.number, line.name, meant)
					continue
				}
			}
			group = &vendorGroup{isOn: isSet, protects: soundsProtective.MatchString(line.name)}
		}
		switch {
		case group.isOn == nil || !group.isOn(line.value):
		case group.protects:
			protective = append(protective, line.name)
		default:
			lacking = append(lacking, line.name)
		}
	}
	var parts []string
	if lacking != nil {
		parts = append(parts, "these are switched on, and weft lacks them: "+someOf(lacking))
	}
	if protective != nil {
		parts = append(parts, "these would have protected the fabric, and weft lacks them: "+someOf(protective))
	}
	if parts != nil {
		warnings.Add(fault.IgnoredOptions, "of the options in %s, %s", file, strings.Join(parts, "; "))
	}
}

func someOf(names []string) string {
	const most = 200
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// lastOfEach keeps the line of each name that counts.
func lastOfEach(lines []foreignLine) []foreignLine {
	last := map[string]int{}
	for _, line := range lines {
		last[line.name] = line.number
	}
	return slices.DeleteFunc(slices.Clone(lines), func(line foreignLine) bool { return last[line.name] != line.number })
}

// suggest is the known name that a few slips would turn into this one, or whose flag this is, or empty.
func suggest(name string, vendor map[string]*vendorGroup) (meant string) {
	name = strings.ReplaceAll(strings.ToLower(name), "-", "_")
	least := 3
	if len(name) < 3 {
		least = 2
	}
	try := func(spelling, option string) {
		// Two slips in a short name make another word, unless they are a swap.
		d := levenshtein.ComputeDistance(name, spelling)
		if d < least && option != "" && (d < 2 || len(name) >= 8 || sorted(name) == sorted(spelling)) {
			least, meant = d, option
		}
	}
	for i := range Options {
		if try(Options[i].Name, Options[i].Name); strings.EqualFold(name, strings.ReplaceAll(Options[i].Flag, "-", "_")) {
			try(name, Options[i].Name)
		}
	}
	for _, option := range slices.Sorted(maps.Keys(vendor)) {
		try(option, option)
	}
	return meant
}

func sorted(word string) string { return string(slices.Sorted(slices.Values([]byte(word)))) }
