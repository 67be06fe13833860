package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"weft/internal/fault"
	"weft/internal/store"
	"weft/internal/textfile"
)

// Load reads a file, or this host's if path is empty, lets flags override it, and reads the
// policy files that they name. The faults are warnings of what will not have the effect asked for.
func Load(path string, flags []Setting) (Config, fault.List, error) {
	return loadAdjusted(path, flags, func(*Config) {})
}

// loadAdjusted lets adjust change the options before the files that they name are read.
func loadAdjusted(path string, flags []Setting, adjust func(*Config)) (Config, fault.List, error) {
	s, err := findSite(path, flags)
	if err != nil {
		return Default(), nil, err
	}
	c, warnings, err := readOptions(Default(), s, flags)
	if err == nil {
		adjust(&c)
		err = c.loadRouting(&warnings)
	}
	if err != nil {
		return c, nil, err
	}
	if _, isChosen := chosenPort(flags); path == "" && c.GUID == 0 && !isChosen {
		warnOfDebianPorts(&warnings)
	}
	err = c.loadPolicy(&warnings)
	c.warnOfFiles(&warnings)
	c.loadCabling(&warnings)
	if c.lacksSAFile() {
		warnings.Add(fault.IgnoredOptions, "%s does not exist, so sa_db_file has no effect", c.SAFile)
	}
	return c, warnings, err
}

func readOptions(c Config, s site, flags []Setting) (Config, fault.List, error) {
	warnings := s.warnings
	if s.file != "" {
		if err := c.readFile(s.file); err != nil {
			return c, nil, err
		}
	}
	if err := c.applySite(s, &warnings); err != nil {
		return c, nil, err
	}
	for _, flag := range flags {
		if err := flag.Option.apply(&c, flag.Value, true); err != nil {
			return c, nil, fmt.Errorf("--%s: %w", flag.Option.Flag, err)
		}
	}
	home := homeFolder(s.file)
	for _, o := range fileOptions() {
		if f := o.file(&c); f.isDefault {
			f.path = filepath.Join(home, f.stockName)
		}
	}
	c.sources.saFileFromFlag = slices.ContainsFunc(flags, func(s Setting) bool { return s.Option.Name == "sa_db_file" })
	warnings = append(warnings, c.sources.miscased...)
	c.warnOfLacking(cmp.Or(s.file, "the command line"), &warnings)
	c.warnOfShortSecret(&warnings)
	c.loadNames(&warnings)
	c.DumpDir = cmp.Or(c.DumpDir, defaultDumpDir())
	return c, warnings, nil
}

func (c *Config) readFile(path string) error {
	text, err := textfile.ReadUTF8(path, maxFileSize)
	if err != nil {
		return fmt.Errorf("cannot read the configuration: %w", err)
	}
	c.sources.read = append(c.sources.read, FileRead{path, "options"})
	return c.parse(path, text)
}

// ReadSAFile is the text of the registrations to restore, which is empty if there are none.
// Hosts register again, so only a file that a flag names must exist.
func (c *Config) ReadSAFile() (string, error) {
	text, err := c.readSAFile()
	if errors.Is(err, fs.ErrNotExist) && !c.sources.saFileFromFlag {
		return "", nil
	}
	return text, err
}

// lacksSAFile is false for a dump that weft has yet to write.
func (c *Config) lacksSAFile() bool {
	if c.sources.saFileFromFlag || exists(c.SAFile) {
		return false
	}
	_, err := c.readSAFile()
	return err != nil
}

func (c *Config) readSAFile() (string, error) {
	if c.SAFile == "" {
		return "", nil
	}
	var dumpDir store.Dir
	if c.DumpsSA() {
		dumpDir = store.Dir(c.DumpDir)
	}
	return store.ReadSA(c.SAFile, dumpDir)
}
