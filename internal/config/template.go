package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

// Create writes to target the options that Load would use, or those that a host's several managers share.
func Create(target, path string, flags []Setting) error {
	s, err := findSite(path, flags)
	if err != nil && !errors.Is(err, errSeveralManagers) {
		return err
	}
	c, _, err := readOptions(Default(), s, flags)
	if err != nil {
		return err
	}
	// OpenSM looks in one place only, so the file must say where each really is.
	for _, o := range fileOptions() {
		if f := o.file(&c); f.isDefault {
			if _, err := f.locate(); err != nil {
				return fmt.Errorf("%s: %w", o.Name, err)
			}
			f.path = cmp.Or(f.found, f.path)
		}
	}
	if os.Getenv(dumpDirVariable) != "" {
		// A placeholder would override the variable in OpenSM.
		c.sources.given = append(c.sources.given, Setting{lookup("dump_files_dir"), c.DumpDir})
	}
	text, err := c.template()
	if err != nil {
		return err
	}
	err = writeOptions(target, []byte(text), c.holdsKey())
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", target, err)
	}
	return nil
}

// foreignKey is the name of another manager's key, or a misspelt one.
var foreignKey = regexp.MustCompile(`(?i)key(_mgr_seed)?$`)

func (c *Config) holdsKey() bool {
	return slices.ContainsFunc(c.Changed(), func(s Setting) bool { return s.Option.Kind() == secretKind }) ||
		slices.ContainsFunc(c.sources.foreign, func(line foreignLine) bool { return foreignKey.MatchString(line.name) && isSet(line.value) })
}

func writeOptions(target string, text []byte, holdsKey bool) error {
	mode := fs.FileMode(0o644)
	if holdsKey {
		mode = 0o600
		// An old file passes its mode on.
		if old, err := os.Stat(target); err == nil && old.Mode().IsRegular() {
			if err := os.Chmod(target, old.Mode().Perm()&mode); err != nil {
				return err
			}
		}
	}
	// The target may be the file that was read, or a link or a terminal.
	if info, err := os.Lstat(target); errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() {
		return renameio.WriteFile(target, text, mode)
	}
	return os.WriteFile(target, text, mode)
}

// template is an opensm.conf that OpenSM reads too.
func (c *Config) template() (string, error) {
	var out strings.Builder
	defaults := Default()
	out.WriteString("# Options for weft and OpenSM, one name and value a line.\n")
	for i := range Options {
		o := &Options[i]
		if o.Name == "" || o.isAlias {
			continue
		}
		fmt.Fprintf(&out, "\n# %s [%s]\n", o.Meaning(), o.Kind())
		if o.Standing != Honoured {
			fmt.Fprintf(&out, "# %s in weft: %s\n", o.Standing, o.Why)
		}
		if o.Default != "" {
			fmt.Fprintf(&out, "# default: %s\n", o.Default)
		}
		if o.stock != "" && !slices.ContainsFunc(c.sources.given, func(s Setting) bool { return s.Option.Name == o.Name }) {
			fmt.Fprintln(&out, o.placeholder())
			continue
		}
		// OpenSM complains of a name that it does not know.
		if o.IsExtra && !o.isChanged(c, &defaults) {
			fmt.Fprintf(&out, "#%s %s\n", o.Name, o.initial())
			continue
		}
		for _, value := range o.values(c) {
			if strings.ContainsAny(value, "#\r\n") {
				return "", fmt.Errorf("%s cannot be written to a file, as it holds a # or a line break", o.Name)
			}
			if value != strings.TrimSpace(value) {
				value = `"` + value + `"`
			}
			fmt.Fprintf(&out, "%s %s\n", o.Name, value)
		}
	}
	if len(c.sources.foreign) > 0 {
		out.WriteString("\n# Kept for another manager.\n")
	}
	for _, line := range c.sources.foreign {
		fmt.Fprintf(&out, "%s %s\n", line.name, line.value)
	}
	return out.String(), nil
}
