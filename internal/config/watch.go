package config

import (
	"errors"
	"fmt"
	"slices"
	"weft/internal/fault"
)

// watchOptions are all that an observer takes from an options file. The log and the pid file that it names are the master's.
var watchOptions = []string{
	"guid", "m_key", "m_key_per_port", "m_key_lookup", "node_name_map_name", "cabling_plan", "history_max_mib", "history_max_days", "transaction_timeout", "transaction_retries",
	"perfmgr_sweep_time_s", "perfmgr_max_outstanding_queries", "perfmgr_redir", "perfmgr_ignore_cas", "perfmgr_rm_nodes", "perfmgr_query_cpi",
	"perfmgr_log_errors", "perfmgr_error_threshold", "perfmgr_xmit_wait_log", "perfmgr_xmit_wait_threshold",
}

// OptionsWithFlags picks options by their long flags.
func OptionsWithFlags(flags ...string) []Option {
	return slices.DeleteFunc(slices.Clone(Options), func(o Option) bool { return !slices.Contains(flags, o.Flag) })
}

// LoadWatch is Load for an observer, which reads no policy file. Only a file that was named has to be readable.
func LoadWatch(path string, flags []Setting) (Config, fault.List, error) {
	var warnings fault.List
	master := Default()
	s, err := findSite(path, flags)
	if (err == nil || errors.Is(err, errSeveralManagers)) && s.file != "" {
		err = master.readFile(s.file)
	}
	switch {
	case err != nil && path != "":
		return Default(), nil, err
	case err != nil && !errors.Is(err, errSeveralManagers):
		warnings.Add(fault.IgnoredOptions, "going by the defaults, and so without any m_key: %v", err)
		master = Default()
	}
	c := Default()
	for _, given := range slices.Concat(s.settings, master.sources.given) {
		if slices.Contains(watchOptions, given.Option.Name) {
			// The value has been taken once.
			_ = given.Option.apply(&c, given.Value, false)
		}
	}
	for _, flag := range flags {
		if err := flag.Option.apply(&c, flag.Value, true); err != nil {
			return c, nil, fmt.Errorf("--%s: %w", flag.Option.Flag, err)
		}
	}
	c.loadNames(&warnings)
	c.loadCabling(&warnings)
	return c, warnings, nil
}
