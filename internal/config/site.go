package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"weft/internal/fault"
	"weft/internal/ib"
)

const optionsName = "opensm.conf"

// numberedName is that of a file for which Red Hat's unit starts a manager of its own.
var numberedName = regexp.MustCompile(`^opensm\.conf\.[0-9]`)

// errSeveralManagers is for a host whose files ask for more than one process.
var errSeveralManagers = errors.New("one weft manages one port")

// site is what this host's unit for OpenSM would start it with.
type site struct {
	// file is empty if there is none.
	file string
	// settings come from sysconfigFile. They override the file, and flags override them.
	settings []Setting
	warnings fault.List
}

// findSite takes the file that -F names, if any. With errSeveralManagers, the site has what they share.
func findSite(named string, flags []Setting) (s site, err error) {
	s.file = named
	// A file from elsewhere is taken as it is, so that it means the same on every host.
	if absolute, _ := filepath.Abs(named); named != "" && !isSiteFile(absolute) {
		return s, nil
	}
	system, err := readSysconfig(&s.warnings)
	if err != nil {
		return s, err
	}
	if numberedName.MatchString(filepath.Base(named)) {
		system.guids = nil
	}
	port, isChosen := chosenPort(flags)
	var several error
	if len(system.guids) > 1 && !isChosen {
		several = fmt.Errorf("GUIDS in %s lists %d ports, and %w: run the units %s, or choose a port with --guid",
			rooted(sysconfigFile), len(system.guids), errSeveralManagers, units(system.guids))
	}
	if s.settings = system.settings(port); named != "" {
		return s, several
	}
	redHatFile := filepath.Join(redHatFolder, optionsName)
	if numbered := numberedFiles(); system.guids == nil && numbered != nil {
		file, err := chooseNumbered(numbered, port)
		switch {
		case errors.Is(err, errSeveralManagers):
			several = err
		case err != nil:
			return s, err
		default:
			redHatFile = file
		}
	}
	found, err := findStock(filepath.Join(debianFolder, optionsName), redHatFile)
	if err != nil {
		return s, fmt.Errorf("cannot read the configuration: %w", err)
	}
	if found != "" {
		s.file = rooted(found)
	}
	return s, several
}

func isSiteFile(path string) bool {
	name, folder := filepath.Base(path), filepath.Dir(path)
	return (name == optionsName || numberedName.MatchString(name)) && (folder == rooted(debianFolder) || folder == rooted(redHatFolder))
}

// chosenPort leaves a bad value for readOptions to report.
func chosenPort(flags []Setting) (port ib.GUID, isChosen bool) {
	var c Config
	for _, flag := range flags {
		if flag.Option.Name == "guid" {
			isChosen, _ = true, flag.Option.apply(&c, flag.Value, true)
		}
	}
	return c.GUID, isChosen
}

// numberedFiles leaves a folder that cannot be read for findStock to report.
func numberedFiles() (paths []string) {
	entries, _ := os.ReadDir(rooted(redHatFolder))
	for _, entry := range entries {
		if numberedName.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(redHatFolder, entry.Name()))
		}
	}
	return paths
}

// chooseNumbered finds the file of a port, which is zero if no flag chose one.
func chooseNumbered(paths []string, port ib.GUID) (string, error) {
	var fitting, described []string
	var ports []ib.GUID
	for _, path := range paths {
		c := Default()
		if err := c.readFile(rooted(path)); err != nil {
			return "", err
		}
		if port == 0 || c.GUID == port || c.GUID == 0 && len(paths) == 1 {
			fitting = append(fitting, path)
		}
		ports, described = append(ports, c.GUID), append(described, fmt.Sprintf("%s (guid %s)", rooted(path), c.GUID))
	}
	files := strings.Join(described, ", ")
	switch {
	case len(fitting) == 1:
		return fitting[0], nil
	case port != 0:
		return "", fmt.Errorf("expected one file for port %s among %s; name the right one with -F", port, files)
	case slices.Contains(ports, 0):
		return "", fmt.Errorf("%s each ask for a manager, and %w: give each file its guid and run a unit weft@GUID for each, or name one with -F", files, errSeveralManagers)
	default:
		return "", fmt.Errorf("%s each ask for a manager, and %w: run the units %s, or name one file with -F", files, errSeveralManagers, units(ports))
	}
}

// applySite puts the settings of sysconfigFile over the file's.
func (c *Config) applySite(s site, warnings *fault.List) error {
	var taken []string
	prefix := c.Policy.Prefix
	for _, setting := range s.settings {
		if err := setting.Option.apply(c, setting.Value, false); err != nil {
			return err
		}
		taken = append(taken, setting.Option.Name)
	}
	if prefix != c.Policy.Prefix && prefix != Default().Policy.Prefix {
		warnings.Add(fault.IgnoredOptions, "subnet_prefix in %s has no effect, as GUIDS in %s sets the prefix; --subnet_prefix overrides both", s.file, rooted(sysconfigFile))
	}
	if taken != nil {
		c.sources.read = append(c.sources.read, FileRead{rooted(sysconfigFile), strings.Join(taken, ", ")})
	}
	return nil
}
