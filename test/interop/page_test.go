package interop_test

import (
	"errors"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// step is a command at a prompt of the manual, with the lines that it is shown to print and its exit status.
type step struct {
	host, command string
	answer        []*regexp.Regexp
	status        int
}

type block []step

func (s step) endedAsShown(err error) bool {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode() == s.status
	}
	return err == nil && s.status == 0
}

var (
	// commands finds a console block, a comment that sets the scene for one, or a table's cell that is a command.
	commands = regexp.MustCompile("(?s)```console\n(.*?)\n```|<!--\n(.*?)\n-->|\\| `(weft [^`]+)` \\|")
	prompt   = regexp.MustCompile(`^(\w+)# (.*?)(?: +# exits with (\d))?$`)
	// padding is between columns, whose width depends on what an ellipsis stands for.
	padding = regexp.MustCompile(`(\S)  +`)
)

// readPage finds the blocks under each heading.
func readPage(t *testing.T, path string) map[string][]block {
	page := map[string][]block{}
	for section := range strings.SplitSeq(mustRead(t, path), "\n## ") {
		heading, _, _ := strings.Cut(section, "\n")
		if blocks := readBlocks(t, section); blocks != nil {
			page[heading] = blocks
		}
	}
	return page
}

// readBlocks gives a table's commands to the host of the last prompt. In an answer, an ellipsis stands for any text.
func readBlocks(t *testing.T, text string) (blocks []block) {
	var host string
	for _, match := range commands.FindAllStringSubmatch(text, -1) {
		lines := match[1] + match[2]
		if lines == "" {
			lines = host + "# " + match[3]
		}
		var steps block
		for line := range strings.SplitSeq(lines, "\n") {
			if parts := prompt.FindStringSubmatch(line); parts != nil {
				status, _ := strconv.Atoi(parts[3])
				host, steps = parts[1], append(steps, step{host: parts[1], command: parts[2], status: status})
				continue
			}
			if steps == nil {
				t.Fatalf("%q follows no prompt", line)
			}
			pattern := padding.ReplaceAllString(strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*"), "$1  +")
			last := &steps[len(steps)-1]
			last.answer = append(last.answer, regexp.MustCompile("(?m)^"+pattern+"$"))
		}
		blocks = append(blocks, steps)
	}
	return blocks
}
