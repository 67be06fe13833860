package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"weft/internal/cli/getopt"
	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/proc"
)

// configFlags are OpenSM's flags. Their values are kept as text until the
// file has been read, since they override it.
type configFlags struct {
	file     string
	settings []config.Setting
}

func (c *configFlags) register(flags *pflag.FlagSet) {
	flags.StringVarP(&c.file, "config", "F", "", "read options from `FILE` (default: opensm.conf in /etc/opensm or /etc/rdma)")
	c.registerOptions(flags, config.Options)
	getopt.AllowAbbreviations(flags.Lookup("config"))
}

// takeOpenSMFlags comes last in making a command. It adds the flags that are no options, of which -c and --version replace the command.
func (c *configFlags) takeOpenSMFlags(cmd *cobra.Command) {
	flags, run := cmd.Flags(), cmd.RunE
	target := flags.StringP("create-config", "c", "", "write the options to `FILE`, which OpenSM can read too, and exit")
	showVersion := flags.Bool("version", false, "print the version and exit")
	cmd.InitDefaultHelpFlag()
	for _, name := range []string{"create-config", "version", "help", "once"} {
		getopt.AllowAbbreviations(flags.Lookup(name))
	}
	cmd.Annotations = map[string]string{parsesAsOpenSM: "yes"}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *showVersion:
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "weft", proc.Version())
			return err
		case flags.Changed("create-config"):
			return config.Create(*target, c.file, c.settings)
		default:
			return run(cmd, args)
		}
	}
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
		if !option.IsExtra && !option.IsOwnFlag {
			getopt.AllowAbbreviations(flags.Lookup(option.Flag))
		}
	}
}

func (c *configFlags) load() (config.Config, fault.List, error) {
	return config.Load(c.file, c.settings)
}
