package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/textfile"
)

// The files from which the distributions' units make OpenSM's command line.
const (
	sysconfigFile     = "/etc/sysconfig/opensm"
	debianDefaultFile = "/etc/default/opensm"
)

// namesSysconfigVariable finds either name on a line that is not a comment.
var namesSysconfigVariable = regexp.MustCompile(`(?mi)^[ \t]*([^#\s].*)?\b(GUIDS|PRIORITY)\b`)

// sysconfig is what Red Hat's unit adds to opensm.conf.
type sysconfig struct {
	guids []ib.GUID
	// priority is valid, or empty.
	priority string
}

func readSysconfig(warnings *fault.List) (sysconfig, error) {
	path := rooted(sysconfigFile)
	if !exists(path) {
		return sysconfig{}, nil
	}
	text, err := textfile.ReadUTF8(path, maxFileSize)
	if err != nil {
		return sysconfig{}, fmt.Errorf("cannot read the configuration: %w", err)
	}
	return parseSysconfig(path, text, warnings)
}

func parseSysconfig(file, text string, warnings *fault.List) (s sysconfig, err error) {
	variables, err := parseShellVariables(file, text)
	if err != nil && namesSysconfigVariable.MatchString(text) {
		// The line may be a condition around them.
		return s, err
	}
	if err != nil {
		warnings.Add(fault.IgnoredOptions, "%v; it has no effect", err)
	}
	// The init scripts in OpenSM's own source take flags from here.
	if flags := variables["OPTIONS"]; strings.TrimSpace(flags.value) != "" {
		warnings.Add(fault.IgnoredOptions, "%s:%d: OPTIONS has no effect; give those flags to weft, as WEFT_OPTIONS in /etc/default/weft", file, flags.line)
	}
	guids, priority := variables["GUIDS"], variables["PRIORITY"]
	if s.guids, err = parseGUIDs(guids.value); err != nil {
		return s, fmt.Errorf("%s:%d: GUIDS: %w", file, guids.line, err)
	}
	if s.priority = strings.TrimSpace(priority.value); s.priority != "" {
		if err := lookup("sm_priority").apply(new(Config), s.priority, false); err != nil {
			return s, fmt.Errorf("%s:%d: PRIORITY: %w", file, priority.line, err)
		}
	}
	return s, nil
}

func parseGUIDs(list string) (guids []ib.GUID, err error) {
	for word := range strings.FieldsSeq(list) {
		guid, err := ib.ParseGUID(word)
		if err != nil {
			return nil, err
		}
		guids = append(guids, guid)
	}
	return guids, nil
}

// settings are the flags that Red Hat's unit would give the manager of a port, which is zero if no flag chose one.
func (s *sysconfig) settings(port ib.GUID) (settings []Setting) {
	if s.priority != "" {
		settings = append(settings, Setting{lookup("sm_priority"), s.priority})
	}
	if port == 0 && len(s.guids) == 1 {
		port = s.guids[0]
	}
	// Each port's subnet is numbered by its place in the list, in decimal digits, whatever opensm.conf says.
	if place := slices.Index(s.guids, port); place >= 0 {
		settings = append(settings, Setting{lookup("guid"), port.String()}, Setting{lookup("subnet_prefix"), fmt.Sprintf("0xfe80%012d", place)})
	}
	return settings
}

// warnOfDebianPorts is for a site that kept OpenSM off the port that weft would choose.
// PORTS only says which of Debian's units start, so it changes nothing here.
func warnOfDebianPorts(warnings *fault.List) {
	path := rooted(debianDefaultFile)
	text, _ := textfile.Read(path, maxFileSize)
	variables, _ := parseShellVariables(path, text)
	if ports, _ := parseGUIDs(variables["PORTS"].value); ports != nil {
		warnings.Add(fault.IgnoredOptions, "PORTS in %s has no effect, so weft takes the first usable port; to choose, use --guid or run %s", path, units(ports))
	}
}

func units(ports []ib.GUID) string {
	names := make([]string, len(ports))
	for i, port := range ports {
		names[i] = "weft@" + port.String()
	}
	return strings.Join(names, " and ")
}
