package config

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	shellComment = regexp.MustCompile(`^[ \t]*(?:#.*)?(?:\n|$)`)
	// A quoted value may run over several lines.
	shellAssignment = regexp.MustCompile(`^[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)=((?:` + shellQuoted.String() + `|[^\s"'\\;&|<>()` + "`" + `])*)` +
		`(?:[ \t]*;)?(?:[ \t]+(?:#.*)?)?(?:\n|$)`)
	shellQuoted = regexp.MustCompile(`"(?:[^"\\]|\\[\s\S])*"|'[^']*'`)
)

// shellVariable is the last value that a file gives a name, with nothing expanded.
type shellVariable struct {
	line  int
	value string
}

// parseShellVariables reads a file that a script would source. It runs
// nothing, so the error names the first line that is more than NAME=value.
// The variables of the other lines are returned with it.
func parseShellVariables(file, text string) (variables map[string]shellVariable, err error) {
	variables = map[string]shellVariable{}
	for line := 1; text != ""; {
		taken := shellComment.FindString(text)
		if match := shellAssignment.FindStringSubmatch(text); match != nil {
			taken, variables[match[1]] = match[0], shellVariable{line, shellQuoted.ReplaceAllStringFunc(match[2], unquote)}
		} else if taken == "" {
			rest, _, _ := strings.Cut(text, "\n")
			if taken = text[:min(len(rest)+1, len(text))]; err == nil {
				// The line is not shown, as it may hold a key.
				err = fmt.Errorf(`%s:%d: expected NAME=value or NAME="several words", as weft runs no shell`, file, line)
			}
		}
		line, text = line+strings.Count(taken, "\n"), text[len(taken):]
	}
	return variables, err
}

func unquote(quoted string) string {
	inner := quoted[1 : len(quoted)-1]
	if quoted[0] == '"' {
		return strings.ReplaceAll(inner, "\\\n", "")
	}
	return inner
}
