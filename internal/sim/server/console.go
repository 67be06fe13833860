package server

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"weft/internal/ib"
	"weft/internal/sim/console"
)

// maxLine is above the console's own limit, so that it refuses a line that was cut.
const maxLine = 1 << 16

// RunConsole carries out the commands from in, until Quit or the end of ctx.
// The end of in stops nothing, so that a simulator can run in the background.
func (s *Server) RunConsole(ctx context.Context, in io.Reader, out io.Writer) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A terminal's read cannot be interrupted, so nothing waits for this goroutine.
	go func() {
		commands := console.New(s.network, out, s)
		for line := range lines(in) {
			if ctx.Err() != nil {
				return
			}
			if err := commands.Run(line); errors.Is(err, console.ErrQuit) {
				cancel()
				return
			} else if err != nil {
				report(out, err)
			}
		}
	}()
	<-ctx.Done()
}

func report(out io.Writer, err error) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintln(out, "error:", ib.Printable(line))
	}
}

// lines yields each line, cut to maxLine.
func lines(in io.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		reader := bufio.NewReaderSize(in, maxLine)
		for {
			start, more, err := reader.ReadLine()
			if err != nil || !yield(string(start)) {
				return
			}
			for more && err == nil {
				_, more, err = reader.ReadLine()
			}
		}
	}
}
