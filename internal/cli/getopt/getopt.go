// Package getopt rewrites a command line that is meant for getopt_long_only into one that pflag reads the same way.
package getopt

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

const annotation = "getopt-abbreviable"

// AllowAbbreviations is for OpenSM's flags. Others must be spelt out, so that a new one never makes an old command ambiguous.
func AllowAbbreviations(flag *pflag.Flag) {
	flag.Annotations = map[string][]string{annotation: nil}
}

// Rewrite spells out long flags that are abbreviated or have one dash. What it does not know is left for pflag to refuse.
func Rewrite(flags *pflag.FlagSet, args []string) (out []string, err error) {
	for i := 0; i < len(args); i++ {
		word, takesNext := args[i], false
		switch {
		case word == "--":
			return append(out, args[i:]...), nil
		case word == "":
			// A script's "$OPTIONS" may be empty.
			continue
		case word == "-?":
			word = "--help"
		case len(word) > 1 && word[0] == '-':
			if word, takesNext, err = rewrite(flags, word); err != nil {
				return nil, err
			}
		}
		if out = append(out, word); takesNext && i+1 < len(args) {
			i++
			out = append(out, args[i])
		}
	}
	return out, nil
}

func rewrite(flags *pflag.FlagSet, word string) (_ string, takesNext bool, err error) {
	body, hasTwoDashes := strings.CutPrefix(word[1:], "-")
	name, value, hasValue := strings.Cut(body, "=")
	if hasTwoDashes || len(name) != 1 || flags.ShorthandLookup(name) == nil {
		switch flag, err := find(flags, name); {
		case err != nil:
			return "", false, err
		case flag != nil && hasValue:
			return "--" + flag.Name + "=" + value, false, nil
		case flag != nil:
			return "--" + flag.Name, flag.NoOptDefVal == "", nil
		case hasTwoDashes:
			return word, false, nil
		}
	}
	for i := range len(body) {
		flag := flags.ShorthandLookup(body[i : i+1])
		if flag == nil {
			return word, false, nil
		}
		if flag.NoOptDefVal == "" {
			return word, i == len(body)-1, nil
		}
	}
	return word, false, nil
}

// find is nil if no flag starts that way.
func find(flags *pflag.FlagSet, name string) (found *pflag.Flag, err error) {
	if exact := flags.Lookup(name); exact != nil || name == "" {
		return exact, nil
	}
	var matches []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if _, allowed := flag.Annotations[annotation]; allowed && strings.HasPrefix(flag.Name, name) {
			found, matches = flag, append(matches, "--"+flag.Name)
		}
	})
	if len(matches) > 1 {
		return nil, fmt.Errorf("-%s is ambiguous: it could be %s", name, strings.Join(matches, " or "))
	}
	return found, nil
}
