// Package console runs ibsim's console commands, and a few of weft's own, on a simulated network.
package console

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"weft/internal/ib"
	"weft/internal/sim"
)

const (
	// maxLine is far above two node names and a counter.
	maxLine = 4096
	// maxDepth stops a script that includes itself.
	maxDepth = 8
)

// ErrQuit is what Run returns for the Quit command.
var ErrQuit = errors.New("quit")

// Clients is the programs that are attached through a server.
type Clients interface {
	// List has a line for each client.
	List() []string
	Disconnect(slot int) error
}

// Console runs commands. One goroutine uses it.
type Console struct {
	network *sim.Network
	out     io.Writer
	clients Clients
	verbose uint64
	depth   int
}

// New makes a console that answers on out. Clients may be nil.
func New(network *sim.Network, out io.Writer, clients Clients) *Console {
	return &Console{network: network, out: out, clients: clients}
}

// Run carries out one line. It returns errors and does not print them.
func (c *Console) Run(line string) error {
	if len(line) > maxLine {
		return fmt.Errorf("a command holds at most %d bytes", maxLine)
	}
	line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
	switch {
	case line == "":
		return nil
	case line[0] == '#':
		c.say("%s", line)
		return nil
	case line[0] == '!':
		return c.runFile(strings.TrimSpace(line[1:]))
	}
	args := &arguments{rest: line}
	name := args.word("a command")
	for _, command := range commands() {
		if strings.EqualFold(name, command.name) {
			return c.execute(command, args, line)
		}
	}
	return fmt.Errorf("unknown command %q: Help lists them", name)
}

// execute runs a command only if all of its line was understood.
func (c *Console) execute(command command, args *arguments, line string) error {
	action := command.parse(c, args)
	if args.more() {
		args.fail("unexpected %q", args.rest)
	}
	if args.err != nil {
		return fmt.Errorf("%w; usage: %s", args.err, strings.TrimSpace(command.name+" "+command.usage))
	}
	if c.verbose > 0 {
		c.say("# %s", line)
	}
	return action()
}

// runFile goes on after a bad command, as ibsim does, and reports them all.
func (c *Console) runFile(path string) error {
	if c.depth == maxDepth {
		return fmt.Errorf("scripts are nested more than %d deep: %w", maxDepth, errTooDeep)
	}
	if path == "" {
		return errors.New("expected a file name; usage: !FILE")
	}
	file, err := os.Open(path)
	if err != nil {
		return errors.New(ib.Printable(err.Error()))
	}
	defer func() { c.depth--; _ = file.Close() }()
	c.depth++
	return c.runLines(ib.Printable(path), bufio.NewScanner(file))
}

var errTooDeep = errors.New("does one include itself?")

func (c *Console) runLines(name string, lines *bufio.Scanner) error {
	const maxErrors = 20
	var errs []error
	for number := 1; lines.Scan(); number++ {
		err := c.Run(lines.Text())
		if errors.Is(err, ErrQuit) || errors.Is(err, errTooDeep) {
			return errors.Join(append(errs, err)...)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s:%d: %w", name, number, err))
		}
		if len(errs) == maxErrors {
			return errors.Join(append(errs, fmt.Errorf("%s: stopped after %d bad commands", name, maxErrors))...)
		}
	}
	if err := lines.Err(); err != nil {
		errs = append(errs, fmt.Errorf("%s: %s", name, ib.Printable(err.Error())))
	}
	return errors.Join(errs...)
}

// say prints one line. A console whose output is gone still changes the network.
func (c *Console) say(format string, args ...any) {
	cells := strings.Split(fmt.Sprintf(format, args...), "\t")
	for i := range cells {
		cells[i] = ib.Printable(cells[i])
	}
	_, _ = fmt.Fprintln(c.out, strings.Join(cells, "\t"))
}
