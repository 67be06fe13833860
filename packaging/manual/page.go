package main

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cpuguy83/go-md2man/v2/md2man"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// overview is the part of weft(1) that no command's help holds.
//
//go:embed overview.md
var overview string

type edition struct{ version, date string }

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func children(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(c *cobra.Command) bool { return !c.IsAvailableCommand() })
}

// page is a command's help as roff. Cobra's own generator would take the help for Markdown, and drop the names of flags' values.
func page(cmd *cobra.Command, e edition) []byte {
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	var text strings.Builder
	section := func(name, body string) {
		if body != "" {
			fmt.Fprintf(&text, "# %s\n\n%s\n\n", name, body)
		}
	}
	fmt.Fprintf(&text, "%% %q 1 %q %q \"weft manual\"\n\n", strings.ToUpper(pageName(cmd)), e.date, "weft "+e.version)
	section("NAME", pageName(cmd)+" - "+plain(cmd.Short))
	usage := strings.TrimPrefix(cmd.UseLine(), cmd.CommandPath())
	if !cmd.Runnable() {
		usage = " COMMAND" + usage
	}
	section("SYNOPSIS", "**"+cmd.CommandPath()+"**"+plain(usage))
	section("DESCRIPTION", prose(cmp.Or(cmd.Long, cmd.Short+".")))
	section("COMMANDS", commands(cmd))
	section("OPTIONS", options(cmd.LocalFlags())+options(cmd.InheritedFlags()))
	section("EXAMPLES", prose(cmd.Example))
	if cmd.HasParent() {
		section("SEE ALSO", "**"+pageName(cmd.Parent())+"**(1), and the pages in */usr/share/doc/weft/docs*.")
	} else {
		text.WriteString(overview)
	}
	return md2man.Render([]byte(text.String()))
}

func commands(cmd *cobra.Command) string {
	var list strings.Builder
	for _, child := range children(cmd) {
		fmt.Fprintf(&list, "**%s**(1)\n: %s\n\n", pageName(child), plain(child.Short))
	}
	return list.String()
}

func options(flags *pflag.FlagSet) string {
	var list strings.Builder
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		if flag.Shorthand != "" {
			fmt.Fprintf(&list, "**%s**, ", plain("-"+flag.Shorthand))
		}
		fmt.Fprintf(&list, "**%s**", plain("--"+flag.Name))
		value, usage := pflag.UnquoteUsage(flag)
		if value != "" {
			fmt.Fprintf(&list, " *%s*", plain(value))
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
			usage += " (default " + flag.DefValue + ")"
		}
		fmt.Fprintf(&list, "\n: %s\n\n", plain(usage))
	})
	return list.String()
}

var indented = regexp.MustCompile(`(?m)(^[ \t].*\n?)+`)

// prose lets help text flow, but for its indented lines, which are tables and commands.
func prose(help string) string {
	var text strings.Builder
	done := 0
	for _, span := range indented.FindAllStringIndex(help, -1) {
		fmt.Fprintf(&text, "%s\n```\n%s\n```\n\n", plain(help[done:span[0]]), strings.TrimRight(help[span[0]:span[1]], "\n"))
		done = span[1]
	}
	return text.String() + plain(help[done:])
}

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>#|~&]")

// plain keeps Markdown from acting on text.
func plain(text string) string { return markup.ReplaceAllString(text, `\$0`) }
