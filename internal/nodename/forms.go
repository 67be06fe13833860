package nodename

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// managedSwitch is MF0;name:model/U1, or in a director, MF0;name:model/L20/U2.
	managedSwitch = regexp.MustCompile(`^mf\d+;([^:]+):[^/]*((/[^/]+)*?)(/u\d+)?$`)
	// factory matches what a device says until someone has given it a name.
	factory = regexp.MustCompile(`^(mt\d+ |localhost\b|hca-\d+$)|mellanox technologies|infini(band|path).* hca$`)
)

// Key is the same for two spellings of a name, which may differ in case and in white space.
func Key(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }

// Forms are the keys of all that a node with this name or description may be called.
func Forms(text string) []string {
	whole := Key(text)
	word, _, _ := strings.Cut(whole, " ")
	all := []string{whole, word}
	if parts := managedSwitch.FindStringSubmatch(whole); parts != nil {
		all = append(all, parts[1], parts[1]+parts[2], parts[1]+parts[2]+parts[4])
	} else if host := WithoutDomain(word); host != word {
		all = append(all, host, host+whole[len(word):])
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(form string) bool { return form == "" })
}

// WithoutDomain is a host's name up to its first dot. An IP address stays whole.
func WithoutDomain(host string) string {
	if short, _, _ := strings.Cut(host, "."); strings.Trim(short, "0123456789") != "" {
		return short
	}
	return host
}

// Fits reports whether name is, in any case, a node's name or description, its first word, that word without a domain,
// or the name within a managed switch's description.
func Fits(text, name string) bool {
	return slices.Contains(Forms(text), Key(name)) && !IsAddress(strings.TrimSpace(name))
}

// Short is a managed switch's name without its model, with the slot and chip in a director. Other text stays as it is.
func Short(text string) string {
	text = strings.TrimSpace(text)
	if !managedSwitch.MatchString(strings.ToLower(text)) {
		return text
	}
	_, rest, _ := strings.Cut(text, ";")
	name, model, _ := strings.Cut(rest, ":")
	if _, place, _ := strings.Cut(model, "/"); place != "" && place != "U1" {
		return name + "/" + place
	}
	return name
}

// Host is the machine that an adapter's description names, or "" if it is still the factory's.
func Host(description string) string {
	words := strings.Fields(description)
	if len(words) == 0 || factory.MatchString(Key(description)) {
		return ""
	}
	return words[0]
}
