package config

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/route/engine"
	"weft/internal/route/inputs"
)

// routingSources are the options that Load turns into engine.Options.
type routingSources struct {
	names []string
	files map[engine.Input]*policyFile
	hints inputs.Hints
}

func defaultRoutingSources() routingSources {
	s := routingSources{files: map[engine.Input]*policyFile{}, hints: inputs.Hints{NueVLs: 1}}
	for _, input := range engine.Inputs {
		s.files[input] = &policyFile{}
	}
	// NVIDIA's builds name this file whether or not a site has written it.
	s.files[engine.RootFile].stockName = "root_guid.conf"
	s.files[engine.TorusFile] = new(stockFile("torus-2QoS.conf"))
	return s
}

func (c *Config) isRoutingFile(f *policyFile) bool {
	return slices.Contains(slices.Collect(maps.Values(c.sources.routing.files)), f)
}

func (c *Config) loadRouting(warnings *fault.List) error {
	o := &engine.Options{Hints: c.sources.routing.hints}
	if err := chooseEngines(o, c.sources.routing.names, warnings); err != nil {
		return err
	}
	for _, input := range engine.Inputs {
		if err := readInput(o, input, c.sources.routing.files[input], warnings); err != nil {
			return err
		}
	}
	warnOfIdleHints(o, warnings)
	c.Policy.Routing = o
	return nil
}

// warnOfIdleHints tells a site that tuned OpenSM's default, minhop, that weft's is another.
func warnOfIdleHints(o *engine.Options, warnings *fault.List) {
	spreaders, spread := engine.Spreaders(engine.Names()), o.Hints.Spread
	for _, hint := range []struct {
		name   string
		isOn   bool
		takers []string
	}{
		{"port_shifting", spread.Shift, spreaders},
		{"scatter_ports", spread.Seed != 0, spreaders},
		{"port_profile_switch_nodes", spread.CountSwitches, spreaders},
		{"do_mesh_analysis", o.Hints.FindMesh, []string{"lash"}},
	} {
		if hint.isOn && !slices.ContainsFunc(o.Tried(), func(name string) bool { return slices.Contains(hint.takers, name) }) {
			warnOfNoEffect(o, hint.name, hint.takers, warnings)
		}
	}
}

func warnOfNoEffect(o *engine.Options, option string, takers []string, warnings *fault.List) {
	// What tuned an adaptive engine has had its one line.
	if slices.ContainsFunc(*warnings, func(f fault.Fault) bool { return f.Code == fault.StaticRouting }) {
		return
	}
	warnings.Add(fault.IgnoredOptions, "%s has no effect on %s; it is for %s", option, strings.Join(o.Tried(), " or "), strings.Join(takers, ", "))
}

// chooseEngines follows OpenSM: an engine that is not to be had gives way to the next, or to the default unless no_fallback forbids it.
func chooseEngines(o *engine.Options, names []string, warnings *fault.List) error {
	var missing []string
	for _, name := range names {
		proper, _, exists := engine.Lookup(name)
		switch {
		case strings.EqualFold(name, "no_fallback"):
			o.NoFallback = true
		case slices.Contains(o.Engines, engine.Auto) || slices.Contains(o.Engines, proper):
		case engine.IsAdaptive(name):
			o.Engines = append(o.Engines, engine.Auto)
			warnings.Add(fault.StaticRouting, "%s routes as auto does, which needs no root file or other tuning: weft does not set up adaptive routing", name)
		case exists:
			o.Engines = append(o.Engines, proper)
		default:
			missing = append(missing, name)
		}
	}
	switch {
	case len(missing) == 0:
	case len(o.Engines) == 0 && o.NoFallback:
		return fmt.Errorf("there is no routing engine %q, and no_fallback forbids using auto instead", strings.Join(missing, ","))
	default:
		warnings.Add(fault.EngineMissing, "there is no routing engine %s; routing with %s instead", ib.Printable(strings.Join(missing, " or ")), o.Tried()[0])
	}
	return nil
}

// readInput reads a file only if an engine that may run heeds it, so that an old opensm.conf does not stop auto.
func readInput(o *engine.Options, input engine.Input, file *policyFile, warnings *fault.List) error {
	isTaken := len(engine.Takers(input, o.Tried())) > 0
	// OpenSM's template names the stock files, so that says nothing of what a site wants.
	if file.path == "" || !isTaken && file.isStock() {
		return nil
	}
	if !isTaken {
		warnOfNoEffect(o, string(input), engine.Takers(input, engine.Names()), warnings)
		return nil
	}
	found, err := file.locate()
	if !found && err == nil {
		return nil
	}
	var opened *os.File
	if err == nil {
		opened, err = os.Open(file.name())
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", input, err)
	}
	defer func() { _ = opened.Close() }()
	err = o.Read(input, file.name(), opened)
	if list := o.List(input); list != nil && len(list.Entries) == 0 {
		warnings.Add(fault.RoutingFile, "%s, the %s, lists nothing", ib.Printable(file.name()), input)
	}
	return err
}

// ListsFatTreeEngine reports whether routing_engine has ftree or ar_ftree.
func (c *Config) ListsFatTreeEngine() bool {
	return slices.ContainsFunc(slices.Concat(c.Policy.Routing.Engines, c.sources.routing.names), func(name string) bool {
		return strings.HasSuffix(strings.ToLower(name), "ftree")
	})
}
