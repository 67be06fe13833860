package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"weft/internal/cli"
	"weft/internal/config"
)

func TestMain(m *testing.M) {
	weft := func() {
		// A script's etc folder stands for this machine's.
		if err := os.Setenv(config.RootVariable, os.Getenv("WORK")); err != nil {
			panic(err)
		}
		os.Exit(cli.Main())
	}
	testscript.Main(m, map[string]func(){"weft": weft, "opensm": weft, "ibacm": weft})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", RequireExplicitExec: true, Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status}})
}

// status runs weft with all arguments but the first, which is the exit status that it must have.
func status(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec("weft", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}
