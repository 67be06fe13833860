// Package textfile reads text files with any system's line ends. A byte-order
// mark says that one is UTF-8 or UTF-16. No other encoding is guessed.
// It also has what their parsers share: messages that point into a file, and numbers as OpenSM reads them.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read is Decode on the file at path.
func Read(path string, limit int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", named(path, err)
	}
	defer func() { _ = file.Close() }()
	return Decode(path, file, limit)
}

// ReadUTF8 is Read for a file whose words are shown or compared. Only its # comments may be in another encoding.
func ReadUTF8(path string, limit int64) (string, error) {
	text, err := Read(path, limit)
	number := 0
	for line := range strings.Lines(text) {
		number++
		if code, _, _ := strings.Cut(line, "#"); !utf8.ValidString(code) {
			return "", fmt.Errorf("%s:%d: this line is not UTF-8 (is it Latin-1?); save the file as UTF-8", path, number)
		}
	}
	return text, err
}

// Decode returns r's text with \n line ends. Bytes that are not UTF-8 stay as
// they are: a host may put any in its description or a service's name. It
// refuses binary data, and more than limit bytes. Every error starts with name.
func Decode(name string, r io.Reader, limit int64) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return "", named(name, err)
	}
	if int64(len(data)) > limit {
		return "", fmt.Errorf("%s: larger than the limit of %s", name, size(limit))
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", named(name, err)
	}
	// The decoder reports half a character only by replacing it.
	if replaced := []byte("\ufffd"); bytes.HasSuffix(decoded, replaced) && !bytes.HasSuffix(data, replaced) {
		return "", fmt.Errorf("%s: not a text file, or UTF-16 that is cut short", name)
	}
	text := tidy.Replace(string(decoded))
	if at := strings.IndexByte(text, 0); at >= 0 {
		line := 1 + strings.Count(text[:at], "\n")
		return "", fmt.Errorf("%s:%d: not a text file: it holds a NUL byte (is it compressed, or UTF-16 without a byte-order mark?)", name, line)
	}
	return text, nil
}

// tidy also drops byte-order marks within the text, which joining files leaves
// there. A terminal capture of CRLF text has CR CR LF.
var tidy = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "")

// named gives the name once, where the os package would add it again.
func named(name string, err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

func size(count int64) string {
	if count >= 1<<20 && count%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", count>>20)
	}
	return fmt.Sprintf("%d bytes", count)
}
