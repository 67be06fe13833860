package config

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Standing is what weft does about an option.
type Standing uint8

// The standings.
const (
	Honoured Standing = iota
	// Needless is for a means to an end that weft reaches anyway.
	Needless
	Unsupported
)

func (s Standing) String() string { return [...]string{"honoured", "needless", "unsupported"}[s] }

// Option is one setting, under the names that OpenSM gives it.
type Option struct {
	// Name is the option's name in opensm.conf, if it has one.
	Name string
	// Flag and Short are its names on the command line, if it has any.
	Flag, Short string
	// Help is one phrase, without the default. A word in back quotes names the flag's argument.
	Help string
	// Default is in words, for a default that no value says.
	Default string
	// stock is OpenSM's default, where no value means the default to both. See placeholder.
	stock string
	// isAlias marks an old name of another option.
	isAlias bool
	// IsHex marks a flag whose argument is hexadecimal even without 0x, and IsOwnFlag one that OpenSM lacks.
	IsHex, IsOwnFlag bool
	// IsSwitch marks a flag that takes no argument. It stands for TRUE, or for FALSE if it IsNegative.
	IsSwitch, IsNegative bool
	Standing             Standing
	// Why is the reason that the option is needless, or what to use instead of an unsupported one.
	Why string
	// Repeats marks an option whose lines add up, instead of the last one counting.
	Repeats bool
	// IsExtra marks a name that OpenSM 3.3.23 does not know.
	IsExtra bool
	// An option has one of these two.
	set  valueType
	file func(*Config) *policyFile
}

func (o *Option) apply(c *Config, value string, fromFlag bool) error {
	if fromFlag && o.IsHex && !strings.HasPrefix(strings.ToLower(value), "0x") {
		value = "0x" + value
	}
	if on, err := strconv.ParseBool(value); fromFlag && o.IsNegative && err == nil {
		value = strconv.FormatBool(!on)
	}
	c.sources.given = append(c.sources.given, Setting{o, value})
	if o.file == nil {
		return o.set.parse(c, value)
	}
	file := o.file(c)
	switch {
	case value != unset:
		file.path, file.isDefault, file.fromFlag = value, false, fromFlag
	case c.isRoutingFile(file):
		file.path, file.isDefault, file.fromFlag = "", false, false
	default:
		file.path, file.isDefault, file.fromFlag = filepath.Join(debianFolder, file.stockName), true, false
	}
	if value == "" {
		return errors.New("expected the name of a file")
	}
	return nil
}

// lookup is nil for a name that is not in Options.
func lookup(name string) *Option {
	if i := slices.IndexFunc(Options, func(o Option) bool { return o.Name == name }); i >= 0 && name != "" {
		return &Options[i]
	}
	return nil
}

// Kind says how the option's value is written.
func (o *Option) Kind() string { return cmp.Or(o.set.kind, "file") }

// Meaning is Help as plain text.
func (o *Option) Meaning() string { return strings.ReplaceAll(o.Help, "`", "") }

// Usage is the flag's help.
func (o *Option) Usage() string {
	switch initial := cmp.Or(o.Default, o.initial()); {
	case o.Standing != Honoured:
		return o.Help + " (" + o.Standing.String() + ": " + o.Why + ")"
	case o.IsSwitch || o.Name == "" || initial == unset || initial == "none":
		return o.Help
	default:
		return o.Help + " (default: " + initial + ")"
	}
}

func (o *Option) initial() string {
	c := Default()
	return o.values(&c)[0]
}

// values is what a file would need to give c this option's value. There are several only if it Repeats.
func (o *Option) values(c *Config) []string {
	if o.file != nil {
		return []string{cmp.Or(o.file(c).path, unset)}
	}
	var given []string
	for _, s := range c.sources.given {
		if s.Option.Name == o.Name && (o.set.isCustom || o.Standing != Honoured) {
			given = append(given, o.spell(s.Value))
		}
	}
	switch {
	case given == nil:
		return []string{o.set.show(c)}
	case o.Repeats:
		return given
	default:
		return given[len(given)-1:]
	}
}

// spell writes a value as OpenSM needs it.
func (o *Option) spell(value string) string {
	switch o.Kind() {
	case booleanKind:
		return strings.ToUpper(value)
	case enforcementKind:
		return strings.ToLower(value)
	default:
		return value
	}
}

// fallback is what OpenSM makes of a word that is not spelt so.
func (o *Option) fallback() string {
	if o.Kind() == booleanKind {
		return "FALSE"
	}
	return o.initial()
}

// isChanged reports whether c has another value than defaults.
func (o *Option) isChanged(c, defaults *Config) bool {
	values, initial := o.values(c), o.values(defaults)[0]
	a, notNumber := strconv.ParseUint(values[0], 0, 64)
	if b, err := strconv.ParseUint(initial, 0, 64); notNumber == nil && err == nil {
		return a != b
	}
	// Each build of OpenSM has its files in another folder.
	if name := filepath.Base(initial); isStockPath(initial, name) && isStockPath(values[0], name) {
		return false
	}
	return len(values) > 1 || values[0] != initial
}

// Changed lists the options that do not have their defaults, with keys hidden.
func (c *Config) Changed() (changed []Setting) {
	defaults := Default()
	for i := range Options {
		if o := &Options[i]; o.Name != "" && o.isChanged(c, &defaults) {
			value := strings.Join(o.values(c), "; ")
			if o.Kind() == secretKind {
				value = "(hidden)"
			}
			changed = append(changed, Setting{o, value})
		}
	}
	return changed
}
