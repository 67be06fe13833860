// Package check explains a configuration in plain words, and what it would do to a topology. It touches nothing.
package check

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/topofile"
)

const (
	// listed bounds the items on one line, and linesPerCode the warnings of one kind.
	listed       = 6
	linesPerCode = 20
)

// Options say what to explain.
type Options struct {
	Config *config.Config
	// Warnings are those from loading Config.
	Warnings fault.List
	// HasAPIPartitions says that commands have added some.
	HasAPIPartitions bool
	// Topology may be nil.
	Topology *topofile.Topology
	// All turns off the shortening of lists.
	All bool
}

type report struct {
	Options
	out *bufio.Writer
	// fabric is nil without a topology.
	fabric *fabric
}

// Write explains the configuration, and ends with the warnings.
func Write(w io.Writer, o Options) error {
	r := &report{Options: o, out: bufio.NewWriter(w)}
	r.Warnings = slices.Clone(o.Warnings)
	r.files()
	r.options()
	if o.Topology != nil {
		r.topology()
	}
	r.routing()
	r.partitions()
	r.vports()
	r.qos()
	r.warnings()
	return r.out.Flush()
}

// line writes at a depth of indentation. Names come from files, so all is made printable.
func (r *report) line(depth int, format string, args ...any) {
	fmt.Fprintln(r.out, strings.Repeat("  ", depth)+ib.Printable(fmt.Sprintf(format, args...)))
}

func (r *report) heading(format string, args ...any) {
	r.line(0, "")
	r.line(0, format, args...)
}

func (r *report) warnings() {
	if len(r.Warnings) == 0 {
		r.heading("The configuration is valid.")
		return
	}
	r.heading("Warnings")
	seen := map[fault.Code]int{}
	for _, w := range r.Warnings {
		if seen[w.Code]++; r.All || seen[w.Code] <= linesPerCode {
			r.line(1, "[%s] %s", w.Code, w.Text)
		} else if seen[w.Code] == linesPerCode+1 {
			r.line(1, "[%s] and more of this kind, which --all lists", w.Code)
		}
	}
	r.heading("The configuration is valid, with %s.", count(len(r.Warnings), "warning"))
}

// list joins the first few items, or all of them if that was asked for.
func list[T any](r *report, items []T, format func(T) string) string {
	shown := items
	if !r.All && len(items) > listed {
		shown = items[:listed]
	}
	words := make([]string, len(shown))
	for i, item := range shown {
		words[i] = format(item)
	}
	if more := len(items) - len(shown); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), more)
	}
	return strings.Join(words, ", ")
}
