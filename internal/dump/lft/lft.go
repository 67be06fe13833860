// Package lft reads dumps of LFTs: opensm-lfts.dump,
// opensm.fdbs, and what dump_fts, dump_lfts and ibroute print. It opens no file.
package lft

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"weft/internal/ib"
)

// The limits of a dump. That of a full subnet has 4,000 switches, and up to 25 GB of text.
const (
	MaxSize     int64 = 64 << 30
	MaxSwitches       = 16_384

	maxLine = 64 << 10
	// maxNoise bounds the text between one table line and the next, so that another kind of file is refused at once.
	maxNoise = 4 << 20
)

// Tables is what a dump says.
type Tables struct {
	// Switches has a row for each switch, by node GUID. A row is indexed by LID and gives
	// the port to leave by, or ib.NoRoute. A LID past its end has no route.
	Switches map[ib.GUID][]ib.PortNum
	// Owners has the port GUID of each LID for which the dump names one.
	Owners map[ib.LID]ib.GUID
	// Omitted is a LID that the tables have and the dump lacks, or zero.
	// dump_fts and ibroute leave out the top LID if it is a multiple of 64.
	Omitted ib.LID
}

// Parse is Read on a text.
func Parse(name, text string) (*Tables, error) { return Read(name, strings.NewReader(text)) }

// Read tells the forms apart by their content, and keeps no more than a line of the
// text. It passes over prompts, warnings, comments and multicast tables. An error
// starts with name and, if it has one, its line.
func Read(name string, r io.Reader) (*Tables, error) {
	limited := &io.LimitedReader{R: r, N: MaxSize + 1}
	lines := bufio.NewScanner(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, maxLine), maxLine)
	lines.Split(splitLines)
	p := newParser()
	for number := 1; lines.Scan() && limited.N > 0; number++ {
		if err := p.line(lines.Bytes()); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
	}
	err := lines.Err()
	switch {
	case limited.N == 0:
		err = fmt.Errorf("larger than the limit of %d GiB", MaxSize>>30)
	case errors.Is(err, bufio.ErrTooLong):
		err = fmt.Errorf("a line is longer than %d KiB; %s", maxLine>>10, expected)
	case err == nil:
		err = p.finish()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &p.Tables, nil
}

// splitLines takes any system's line ends. A terminal capture of CRLF text has CR CR LF.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	line, _, ended := bytes.Cut(data[:min(len(data), 256)], []byte("\n"))
	if ended && bytes.IndexByte(line, '\r') < 0 {
		return len(line) + 1, line, nil
	}
	end := bytes.IndexAny(data, "\r\n")
	if end < 0 || len(data) < end+len("\r\r\n") && !atEOF {
		return bufio.ScanLines(data, atEOF)
	}
	for _, ending := range []string{"\r\r\n", "\r\n"} {
		if bytes.HasPrefix(data[end:], []byte(ending)) {
			return end + len(ending), data[:end], nil
		}
	}
	return end + 1, data[:end], nil
}
