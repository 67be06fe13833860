package config

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

var optionName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,99}$`)

// These find a key on a line that is mistyped, so that no message shows it.
var (
	gluedKey = regexp.MustCompile(`(?i)^(s?m|sa|cc)_key[0-9]`)
	keyValue = regexp.MustCompile(`(?i)(key[^0-9]*)[0-9].*`)
)

// foreignLine has a name that is not in Options.
type foreignLine struct {
	number      int
	name, value string
}

// parse applies the lines of an opensm.conf, each a name and a value.
func (c *Config) parse(file, text string) error {
	for i, line := range strings.Split(text, "\n") {
		switch name, value := splitLine(line); {
		case name == "":
		case !optionName.MatchString(name) || strings.HasPrefix(value, "=") || gluedKey.MatchString(name):
			shown := keyValue.ReplaceAllString(strings.TrimSpace(line), "$1…")
			return fmt.Errorf("%s:%d: expected an option's name, a space and its value, not %.60q", file, i+1, shown)
		case lookup(name) == nil:
			c.sources.foreign = append(c.sources.foreign, foreignLine{i + 1, name, value})
		default:
			if err := lookup(name).apply(c, value, false); err != nil {
				return fmt.Errorf("%s:%d: %s: %w", file, i+1, name, err)
			}
		}
	}
	return nil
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
