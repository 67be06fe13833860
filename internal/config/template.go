package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

// Create writes to target the options that Load would use. It reads none of the files that they name.
func Create(target, path string, flags []Setting) error {
	c, _, err := readOptions(Default(), path, flags)
	if err != nil {
		return err
	}
	text, err := c.template()
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if slices.ContainsFunc(c.Changed(), func(s Setting) bool { return s.Option.Kind() == secretKind }) {
		mode = 0o600
	}
	// The target may be the file that was read, or a link or a terminal.
	if info, statErr := os.Lstat(target); errors.Is(statErr, fs.ErrNotExist) || statErr == nil && info.Mode().IsRegular() {
		err = renameio.WriteFile(target, []byte(text), mode)
	} else {
		err = os.WriteFile(target, []byte(text), mode)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", target, err)
	}
	return nil
}

// template is an opensm.conf that OpenSM reads too.
func (c *Config) template() (string, error) {
	var out strings.Builder
	out.WriteString("# Options for weft and OpenSM, one name and value a line.\n")
	for i := range Options {
		o := &Options[i]
		if o.Name == "" {
			continue
		}
		fmt.Fprintf(&out, "\n# %s [%s]\n", o.Meaning(), o.Kind())
		if o.Standing != Honoured {
			fmt.Fprintf(&out, "# %s in weft: %s\n", o.Standing, o.Why)
		}
		if o.Default != "" {
			fmt.Fprintf(&out, "# default: %s\n", o.Default)
		}
		if (o.Default != "" || o.IsExtra) && !o.isChanged(c) {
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
