package config

import (
	"slices"
	"strings"

	"weft/internal/fault"
	"weft/internal/route/engine"
)

// RoutingOptions lists those with a flag that bear on the routes.
func RoutingOptions() []Option {
	help := map[string]string{
		"guid":          "take the port with this `GUID` for the manager's",
		"lmc":           "give each adapter port 2^`LMC` LIDs, 0 to 7",
		"reassign_lids": "give out new LIDs, instead of keeping the topology's",
	}
	options := slices.Concat(routingOptions, spreadOptions)
	for i := range options {
		if options[i].file != nil {
			options[i].Default = "none"
		}
	}
	for _, option := range managerOptions {
		if option.Help = help[option.Name]; option.Help != "" {
			if option.Name == "guid" {
				option.Default = "the first host"
			}
			options = append(options, option)
		}
	}
	return options
}

// LoadRouting is Load for routing away from the fabric. It reads only files that were named, and no policy but the engines'.
func LoadRouting(path string, flags []Setting) (Config, fault.List, error) {
	return loadOffline(path, flags, func(configured []string) []string { return configured })
}

// LoadComparison is LoadRouting with the files of each engine that the flags list, or of every engine.
func LoadComparison(path string, flags []Setting) (Config, fault.List, error) {
	return loadOffline(path, flags, func(names []string) []string {
		if !slices.ContainsFunc(flags, func(s Setting) bool { return s.Option.Name == "routing_engine" }) {
			names = engine.Names()
		}
		// No engine after auto would be kept.
		isAuto := func(name string) bool { return strings.EqualFold(name, engine.Auto) || engine.IsAdaptive(name) }
		if slices.ContainsFunc(names, isAuto) {
			names = append(slices.DeleteFunc(slices.Clone(names), isAuto), engine.Auto)
		}
		return append(names, "no_fallback")
	})
}

func loadOffline(path string, flags []Setting, choose func(configured []string) []string) (Config, fault.List, error) {
	c := Default()
	for _, file := range c.sources.routing.files {
		file.path, file.isDefault = "", false
	}
	c, warnings, err := readOptions(c, site{file: path}, flags)
	if err == nil {
		c.sources.routing.names = choose(c.sources.routing.names)
		err = c.loadRouting(&warnings)
		c.warnOfFiles(&warnings)
	}
	return c, warnings, err
}
