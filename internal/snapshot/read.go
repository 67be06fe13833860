package snapshot

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// The limits of a snapshot, besides those of a topology. One of 11,664 hosts has about a million answers.
const (
	MaxAnswers = 1 << 24
	maxText    = 4 << 30
	maxLine    = 4096
)

// ErrNotSnapshot is wrapped by the error for a file of another kind.
var ErrNotSnapshot = errors.New("it is not a snapshot; make one with: weft snapshot FILE")

// IsFile reports whether path is a regular file that starts as a snapshot does. It takes nothing from a pipe.
func IsFile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = unpack(file)
	return err == nil
}

// ReadFile is Read on the file at path.
func ReadFile(path string) (*Snapshot, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(path, file)
}

// Read takes a snapshot as it was written, or unpacked. An error starts with name and, if it has one, its line.
func Read(name string, r io.Reader) (*Snapshot, error) {
	text, err := unpack(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	limited := &io.LimitedReader{R: text, N: maxText}
	lines, p := bufio.NewScanner(limited), newParser()
	lines.Buffer(nil, maxLine)
	for number := 1; lines.Scan(); number++ {
		line, _, _ := strings.Cut(lines.Text(), "#")
		// A line that an error has cut short would only mislead.
		if err := p.parse(strings.Fields(line)); err != nil && lines.Err() == nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
	}
	switch err = lines.Err(); {
	case limited.N == 0:
		err = fmt.Errorf("it unpacks to over %d GiB", maxText>>30)
	case errors.Is(err, bufio.ErrTooLong):
		err = fmt.Errorf("a line has over %d bytes", maxLine)
	case errors.Is(err, io.ErrUnexpectedEOF) || err == nil && !p.ended:
		err = errors.New("it is cut short; copy it again")
	case err != nil:
		err = fmt.Errorf("it is damaged: %w", err)
	default:
		err = p.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &p.Snapshot, nil
}

// unpack is the text, if it starts with magic.
func unpack(r io.Reader) (io.Reader, error) {
	text := bufio.NewReader(r)
	if start, _ := text.Peek(2); bytes.Equal(start, []byte{0x1f, 0x8b}) {
		unpacked, err := gzip.NewReader(text)
		if err != nil {
			return nil, fmt.Errorf("it is damaged: %w", err)
		}
		text = bufio.NewReader(unpacked)
	}
	start, err := text.Peek(len(magic))
	switch {
	case string(start) == magic:
		return text, nil
	case err != nil && !errors.Is(err, io.EOF):
		return nil, fmt.Errorf("it cannot be read: %w", err)
	default:
		return nil, ErrNotSnapshot
	}
}
