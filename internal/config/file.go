package config

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"weft/internal/fault"
)

var optionName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,99}$`)

// These find a key on a line that is mistyped, so that no message shows it.
var (
	gluedKey = regexp.MustCompile(`(?i)^(s?m|sa|cc)_?key_?[0-9]`)
	keyValue = regexp.MustCompile(`(?i)(keys?(?:_[a-z_]+)?[^0-9a-z]*)[0-9a-z].*`)
)

// foreignLine has a name that is not in Options.
type foreignLine struct {
	number      int
	name, value string
}

// parse applies the lines of an opensm.conf, each a name and a value.
func (c *Config) parse(file, text string) error {
	lines := strings.Split(text, "\n")
	unsetUpTo := map[string]int{}
	for i, line := range lines {
		if name, is := isPlaceholder(line); is {
			unsetUpTo[name] = i + 1
		}
	}
	for i, line := range lines {
		switch name, value := splitLine(line); {
		case name == "" || i < unsetUpTo[name]:
		case !optionName.MatchString(name) || strings.HasPrefix(value, "=") || gluedKey.MatchString(name):
			return mistyped(file, i+1, line)
		case lookup(name) == nil:
			c.sources.foreign = append(c.sources.foreign, foreignLine{i + 1, name, value})
		default:
			option := lookup(name)
			if err := option.apply(c, value, false); err != nil && keyValue.MatchString(value) {
				// A key's line was appended to a file with no final newline.
				return mistyped(file, i+1, line)
			} else if err != nil {
				return fmt.Errorf("%s:%d: %s: %w", file, i+1, name, err)
			}
			if exact := option.spell(value); exact != value && !strings.EqualFold(value, option.fallback()) {
				c.sources.miscased.Add(fault.MisspeltOption, "%s:%d: weft takes %s %s for %s, but OpenSM takes it for %s; write %[5]s",
					file, i+1, name, value, exact, option.fallback())
			}
		}
	}
	return nil
}

func mistyped(file string, number int, line string) error {
	shown := keyValue.ReplaceAllString(strings.TrimSpace(line), "$1…")
	return fmt.Errorf("%s:%d: expected an option's name, a space and its value, not %.60q", file, number, shown)
}

func splitLine(line string) (name, value string) {
	line, _, _ = strings.Cut(line, "#")
	name = strings.TrimSpace(line)
	if end := strings.IndexFunc(name, unicode.IsSpace); end >= 0 {
		name, value = name[:end], strings.TrimSpace(name[end:])
	}
	if len(value) >= 2 && (value[0] == '"' || value[0] == '\'') && value[len(value)-1] == value[0] {
		value = value[1 : len(value)-1]
	}
	return name, value
}
