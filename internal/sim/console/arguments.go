package console

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"weft/internal/ib"
)

// arguments reads a line from left to right, and keeps the first error.
type arguments struct {
	rest string
	err  error
}

// target is "node" or "node"[port].
type target struct {
	node    string
	port    ib.PortNum
	hasPort bool
}

func (a *arguments) fail(format string, args ...any) {
	if a.err == nil {
		a.err = fmt.Errorf(format, args...)
	}
}

// more skips space, and reports whether anything but a comment is left.
func (a *arguments) more() bool {
	a.rest = strings.TrimSpace(a.rest)
	return a.rest != "" && a.rest[0] != '#'
}

func (a *arguments) word(what string) string {
	if !a.more() {
		a.fail("expected %s", what)
		return ""
	}
	end := strings.IndexFunc(a.rest, unicode.IsSpace)
	if end < 0 {
		end = len(a.rest)
	}
	word := a.rest[:end]
	a.rest = a.rest[end:]
	return word
}

func (a *arguments) number(what string, most uint64) uint64 {
	return a.parseNumber(a.word(what), what, most)
}

// parseNumber reads decimal, 0x and 0 forms, as ibsim does.
func (a *arguments) parseNumber(text, what string, most uint64) uint64 {
	value, err := strconv.ParseUint(strings.TrimSpace(text), 0, 64)
	if err != nil || value > most {
		a.fail("expected %s from 0 to %d, not %q", what, most, text)
		return 0
	}
	return value
}

func (a *arguments) duration(what string) time.Duration {
	text := a.word(what)
	value, err := time.ParseDuration(text)
	if err != nil {
		a.fail("expected %s such as 5ms, not %q", what, text)
	}
	return value
}

func (a *arguments) target() (t target) {
	a.more()
	quoted, opened := strings.CutPrefix(a.rest, `"`)
	name, rest, closed := strings.Cut(quoted, `"`)
	if !opened || !closed {
		a.fail("expected a node's name in double quotes")
		return t
	}
	t.node, a.rest = name, strings.TrimSpace(rest)
	if rest, t.hasPort = strings.CutPrefix(a.rest, "["); t.hasPort {
		var number string
		if number, a.rest, closed = strings.Cut(rest, "]"); !closed {
			a.fail("expected ] after the port")
		}
		t.port = ib.PortNum(a.parseNumber(number, "a port", uint64(ib.MaxPortNum)))
	}
	return t
}

func (a *arguments) node() string {
	t := a.target()
	if t.hasPort {
		a.fail("expected a whole node, without a port")
	}
	return t.node
}

func (a *arguments) port() target {
	t := a.target()
	if !t.hasPort {
		a.fail("expected [port] after the node")
	}
	return t
}

// connectors is one port that can hold a cable, or all of them, as port 0.
func (a *arguments) connectors() target {
	t := a.target()
	if t.hasPort && t.port == 0 {
		a.fail("port 0 has no cable")
	}
	return t
}
