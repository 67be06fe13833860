package cli

import (
	"github.com/spf13/pflag"

	"weft/internal/config"
	"weft/internal/fault"
)

// configFlags are OpenSM's flags. Their values are kept as text until the
// file has been read, since they override it.
type configFlags struct {
	file     string
	settings []config.Setting
}

func (c *configFlags) register(flags *pflag.FlagSet) {
	flags.StringVarP(&c.file, "config", "F", "", "read options from `FILE` (default "+config.DefaultFile+", if it exists)")
	c.registerOptions(flags, config.Options)
}

func (c *configFlags) registerOptions(flags *pflag.FlagSet, options []config.Option) {
	for i := range options {
		option := &options[i]
		if option.Flag == "" {
			continue
		}
		record := func(value string) error {
			c.settings = append(c.settings, config.Setting{Option: option, Value: value})
			return nil
		}
		if option.IsSwitch {
			flags.BoolFuncP(option.Flag, option.Short, option.Usage(), record)
		} else {
			flags.FuncP(option.Flag, option.Short, option.Usage(), record)
		}
	}
}

func (c *configFlags) load() (config.Config, fault.List, error) {
	return config.Load(c.file, c.settings)
}
