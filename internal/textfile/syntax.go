package textfile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"weft/internal/fault"
)

const (
	// maxWarnings bounds the warnings about one file. The rest are counted.
	maxWarnings = 100
	maxQuoted   = 60
)

// File is a text that is being parsed. Positions are byte offsets into it.
type File struct {
	name, text string
	lineStarts []int
	warnings   fault.List
	leftOut    int
}

// NewFile takes UTF-8 with \n line ends.
func NewFile(name, text string) *File {
	f := &File{name: name, text: text, lineStarts: []int{0}}
	for i := range len(text) {
		if text[i] == '\n' {
			f.lineStarts = append(f.lineStarts, i+1)
		}
	}
	return f
}

// Line is the number of the line that holds a position.
func (f *File) Line(at int) int {
	line, _ := slices.BinarySearch(f.lineStarts, at+1)
	return line
}

// Place is a position as file:line:column. Columns count characters, from 1.
func (f *File) Place(at int) string {
	line := f.Line(at)
	column := 1 + utf8.RuneCountInString(f.text[f.lineStarts[line-1]:at])
	return fmt.Sprintf("%s:%d:%d", f.name, line, column)
}

// Errorf is an error at a position.
func (f *File) Errorf(at int, format string, args ...any) error {
	return errors.New(f.Place(at) + ": " + fmt.Sprintf(format, args...))
}

// Warn notes a fault at a position.
func (f *File) Warn(code fault.Code, at int, format string, args ...any) {
	if len(f.warnings) == maxWarnings {
		f.leftOut++
		return
	}
	f.warnings.Add(code, "%s: %s", f.Place(at), fmt.Sprintf(format, args...))
}

// Warnings is what Warn has noted. Those past the limit are counted under code.
func (f *File) Warnings(code fault.Code) fault.List {
	list := slices.Clip(f.warnings)
	if f.leftOut > 0 {
		list.Add(code, "%s: and %d more warnings", f.name, f.leftOut)
	}
	return list
}

// Quote makes a file's text short and safe for a message. What cannot be seen is escaped.
func Quote(text string) string {
	count := 0
	for i := range text {
		if count++; count > maxQuoted {
			return strconv.Quote(text[:i]) + "..."
		}
	}
	return strconv.Quote(text)
}

// Number reads an unsigned integer as C does: 0x starts hexadecimal, and 0 starts octal.
func Number(text string) (uint64, bool) {
	base := 10
	if strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0X") {
		text, base = text[2:], 16
	} else if strings.HasPrefix(text, "0") {
		base = 8
	}
	value, err := strconv.ParseUint(text, base, 64)
	return value, err == nil
}
