package main

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"weft/internal/cli"
)

func TestPagesSayWhatTheHelpSays(t *testing.T) {
	if _, err := exec.LookPath("groff"); err != nil {
		t.Skip("groff is not installed")
	}
	root := cli.Commands()
	root.AddCommand(&cobra.Command{
		Use: "odd <A> [B](C)", Short: "Has *stars*, a_b_c and a \\", Run: func(*cobra.Command, []string) {},
		Long: "Text with `ticks` &amp;\n.dot at the start\n'quote' too\n  .an <indented> _line_\nand the end.",
	})
	checkPage(t, root)
}

func checkPage(t *testing.T, cmd *cobra.Command) {
	// One long line for each paragraph, so that no word is broken.
	groff := exec.Command("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=2000n")
	var warnings bytes.Buffer
	groff.Stdin, groff.Stderr = bytes.NewReader(page(cmd, edition{"1.2.0", "2026-01-02"})), &warnings
	shown, err := groff.Output()
	if err != nil || warnings.Len() > 0 {
		t.Errorf("%s: groff: %v\n%s", pageName(cmd), err, &warnings)
	}
	wanted := []string{"weft 1.2.0", cmd.Short, cmd.Long, cmd.Example}
	if cmd.Runnable() {
		wanted = append(wanted, cmd.UseLine())
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if value, usage := pflag.UnquoteUsage(flag); !flag.Hidden {
			wanted = append(wanted, "--"+flag.Name+" "+value+" "+usage)
		}
	})
	for _, child := range children(cmd) {
		wanted = append(wanted, pageName(child)+"(1) "+child.Short)
		checkPage(t, child)
	}
	text := squeeze(string(shown))
	for _, want := range wanted {
		if !strings.Contains(text, squeeze(want)) {
			t.Errorf("%s lacks %q", pageName(cmd), want)
		}
	}
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }
