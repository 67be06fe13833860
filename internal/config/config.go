// Package config turns opensm.conf and OpenSM's flags into typed settings.
// Each option is declared once, in the table in options.go.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"weft/internal/congestion"
	"weft/internal/election"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/perf"
	"weft/internal/plan"
	"weft/internal/sa"
	"weft/internal/store"
	"weft/internal/textfile"
	"weft/internal/transport"
)

// DefaultFile is read if it exists, unless another file is named.
const DefaultFile = "/etc/opensm/opensm.conf"

// maxFileSize is twenty times NVIDIA's fully commented file.
const maxFileSize = 1 << 20

// Config is everything that an administrator has chosen.
type Config struct {
	// GUID is that of the local port to manage, or zero for the first usable one.
	GUID ib.GUID
	// LogFile is a path, "stdout", "stderr", or empty for standard error.
	LogFile  string
	Priority uint8
	// SweepInterval is zero for no timed sweeps.
	SweepInterval time.Duration
	SweepOnTrap   bool
	ReassignLIDs  bool
	Limits        transport.Limits
	Policy        plan.Policy
	SA            sa.Rules
	Election      election.Rules
	Inactive      bool
	Keys          Keys
	Health        Health
	Perf          perf.Rules
	Congestion    congestion.Rules
	// AlwaysSweepFully makes a full sweep of every poll and repair.
	AlwaysSweepFully bool
	// NoReregister never tells hosts to register again.
	NoReregister bool
	// StayOnFatal starts without the stored LIDs if they cannot be read.
	StayOnFatal bool
	// PartitionFile and QoSPolicyFile are where the policies came from, or empty for the defaults.
	PartitionFile, QoSPolicyFile string
	// NodeNames is what NodeNameFile has, or nil.
	NodeNameFile string
	NodeNames    map[ib.GUID]string
	// SAFile holds registrations to restore. With DumpSA they are kept in DumpDir.
	SAFile  string
	DumpSA  bool
	DumpDir string
	Process Process

	sources sources
}

// Default is the configuration without a file or flags.
func Default() Config {
	return Config{
		SweepInterval: 10 * time.Second,
		SweepOnTrap:   true,
		Limits:        transport.Limits{InFlight: 32, Timeout: 200 * time.Millisecond, Retries: 3},
		Policy:        plan.DefaultPolicy(),
		SA:            sa.DefaultRules(),
		Election:      election.DefaultRules(),
		Keys:          defaultKeys(),
		Health:        defaultHealth(),
		Perf:          perf.DefaultRules(),
		Congestion:    congestion.DefaultRules(),
		DumpDir:       defaultDumpDir(),
		Process:       defaultProcess(),
		sources:       defaultSources(),
	}
}

// Setting is one option given on the command line.
type Setting struct {
	Option *Option
	Value  string
}

// Load reads a file, or DefaultFile if path is empty, lets flags override
// it, and reads the policy files that they name. The faults are warnings of what will not have the effect asked for.
func Load(path string, flags []Setting) (Config, fault.List, error) {
	c, warnings, err := readOptions(Default(), path, flags)
	if err == nil {
		err = c.loadRouting(&warnings)
	}
	if err != nil {
		return c, nil, err
	}
	err = c.loadPolicy(&warnings)
	return c, warnings, err
}

func readOptions(c Config, path string, flags []Setting) (Config, fault.List, error) {
	var warnings fault.List
	file := cmp.Or(path, DefaultFile)
	text, err := textfile.Read(file, maxFileSize)
	if err != nil && (path != "" || !errors.Is(err, fs.ErrNotExist)) {
		return c, nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	if err := c.parse(file, text); err != nil {
		return c, nil, err
	}
	for _, flag := range flags {
		if err := flag.Option.apply(&c, flag.Value, true); err != nil {
			return c, nil, fmt.Errorf("--%s: %w", flag.Option.Flag, err)
		}
	}
	warnings = append(warnings, c.sources.miscased...)
	c.warnOfLacking(file, &warnings)
	c.loadNames(&warnings)
	c.DumpDir = cmp.Or(c.DumpDir, defaultDumpDir())
	return c, warnings, nil
}

// ReadSAFile is the text of the registrations to restore, which is empty if there are none.
func (c *Config) ReadSAFile() (string, error) {
	if c.SAFile == "" {
		return "", nil
	}
	var dumpDir store.Dir
	if c.DumpsSA() {
		dumpDir = store.Dir(c.DumpDir)
	}
	return store.ReadSA(c.SAFile, dumpDir)
}

// Set applies lines of an options file. It reads none of the files that they name.
func (c *Config) Set(lines string) error {
	c.sources.given, c.sources.miscased = slices.Clip(c.sources.given), nil
	return c.parse("options", lines)
}
