package cli_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestManagerScripts runs the commands against 'weft sim' and 'weft run --ibsim', each a process of its own.
func TestManagerScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/manager", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("IBSIM_SOCKNAME", "weft-"+rand.Text()[:12])
			env.Setenv("OSM_CACHE_DIR", env.WorkDir+"/cache")
			env.Setenv("OSM_TMP_DIR", env.WorkDir+"/dumps")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[simulator{}] = &simulator{}
			env.Values[adopted{}] = new(*os.Process)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "simulate": simulate, "console": console, "until": until, "await": await, "request": request,
			"listen": listen, "adopt": adopt, "signal": signal, "fill": fill,
		},
	})
}

type simulator struct{ console io.Writer }

// simulate starts 'weft sim' for the rest of the script.
func simulate(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command("weft", append([]string{"sim"}, args...)...)
	cmd.Dir, cmd.Env = ts.MkAbs("."), []string{"IBSIM_SOCKNAME=" + ts.Getenv("IBSIM_SOCKNAME")}
	in, err := cmd.StdinPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	ts.Value(simulator{}).(*simulator).console = in
	ts.Defer(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

func console(ts *testscript.TestScript, _ bool, args []string) {
	_, err := fmt.Fprintln(ts.Value(simulator{}).(*simulator).console, strings.Join(args, " "))
	ts.Check(err)
}

func poll(ts *testscript.TestScript, pattern string, read func() string) []string {
	wanted := regexp.MustCompile("(?m)" + pattern)
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		text := read()
		if match := wanted.FindStringSubmatch(text); match != nil {
			return match
		} else if time.Now().After(deadline) {
			ts.Fatalf("%#q never matched:\n%s", pattern, text)
		}
	}
}

// until repeats weft with all arguments but the first, until its output matches that.
func until(ts *testscript.TestScript, _ bool, args []string) {
	poll(ts, args[0], func() string {
		_ = ts.Exec("weft", args[1:]...)
		return ts.ReadFile("stdout")
	})
}

// await PATTERN FILE waits for a match, and puts its last group in $MATCH.
func await(ts *testscript.TestScript, _ bool, args []string) {
	match := poll(ts, args[0], func() string {
		text, _ := os.ReadFile(ts.MkAbs(args[1]))
		return string(text)
	})
	ts.Setenv("MATCH", match[len(match)-1])
}

// request METHOD URL [BODY] prints the status and the answer.
func request(ts *testscript.TestScript, _ bool, args []string) {
	r, err := http.NewRequest(args[0], args[1], strings.NewReader(strings.Join(args[2:], " ")))
	ts.Check(err)
	response, err := (&http.Client{Timeout: 30 * time.Second}).Do(r)
	ts.Check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	ts.Check(err)
	fmt.Fprintf(ts.Stdout(), "%d %s", response.StatusCode, body)
}
