package config

import (
	"errors"
	"path/filepath"
	"slices"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/store"
)

// LoadCommon is Load for the process that manages all ports. Its warnings are left for each port's manager to give.
func LoadCommon(path string, flags []Setting) (Config, error) {
	if _, isChosen := chosenPort(flags); isChosen {
		return Default(), errors.New("--all-ports takes every port, so --guid cannot choose one")
	}
	s, err := findSite(path, flags)
	if err != nil && !errors.Is(err, errSeveralManagers) {
		return Default(), err
	}
	c, warnings, err := readOptions(Default(), s, flags)
	if err == nil {
		err = c.loadRouting(&warnings)
	}
	if err == nil {
		err = c.loadPolicy(&warnings)
	}
	return c, err
}

// LoadPort is Load for one of all ports. It reads what --guid would, and has a folder for the port inside that of the dumps.
func LoadPort(path string, flags []Setting, port ib.GUID) (Config, fault.List, error) {
	flags = append(slices.Clip(flags), Setting{lookup("guid"), port.String()})
	return loadAdjusted(path, flags, func(c *Config) {
		own := filepath.Join(c.DumpDir, port.String())
		// Registrations are restored from where they are dumped.
		if filepath.Clean(c.SAFile) == filepath.Join(c.DumpDir, store.SADumpName) {
			c.SAFile = filepath.Join(own, store.SADumpName)
		}
		c.DumpDir = own
	})
}
