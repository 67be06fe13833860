// Package config turns opensm.conf and OpenSM's flags into typed settings.
// Each option is declared once, in the table in options.go.
package config

import (
	"slices"
	"time"

	"weft/internal/congestion"
	"weft/internal/ib"
	"weft/internal/perf"
	"weft/internal/plan"
	"weft/internal/sa"
	"weft/internal/sm/election"
	"weft/internal/transport"
)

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
	Virtual       Virtualization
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
	// PartitionText and QoSPolicyText are what those held.
	PartitionText, QoSPolicyText string
	// NodeNames is what NodeNameFile has, or nil.
	NodeNameFile string
	NodeNames    map[ib.GUID]string
	Cabling      Cabling
	History      History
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
		Virtual:       defaultVirtualization(),
		Perf:          perf.DefaultRules(),
		Congestion:    congestion.DefaultRules(),
		DumpDir:       defaultDumpDir(),
		History:       History{MiB: 256, Days: 90},
		Process:       defaultProcess(),
		sources:       defaultSources(),
	}
}

// Setting is one option given on the command line.
type Setting struct {
	Option *Option
	Value  string
}

// Set applies lines of an options file. It reads none of the files that they name.
func (c *Config) Set(lines string) error {
	c.sources.given, c.sources.miscased = slices.Clip(c.sources.given), nil
	return c.parse("options", lines)
}
