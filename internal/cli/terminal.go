package cli

import (
	"cmp"
	"io"
	"os"

	"golang.org/x/term"
)

const clearScreen = "\x1b[H\x1b[2J"

// terminalOf is nil unless w can be redrawn.
func terminalOf(w io.Writer) *os.File {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return file
	}
	return nil
}

func sizeOf(terminal *os.File) (width, height int) {
	width, height, _ = term.GetSize(int(terminal.Fd()))
	return cmp.Or(max(width, 0), 80), cmp.Or(max(height, 0), 24)
}
