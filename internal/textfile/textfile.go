// Package textfile reads text files as people save them: with a byte order
// mark, in UTF-16 or Latin-1, and with any system's line ends.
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

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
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

// Decode returns r's text as UTF-8 with \n line ends. It refuses binary data,
// and more than limit bytes. Every error starts with name.
func Decode(name string, r io.Reader, limit int64) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return "", named(name, err)
	}
	if int64(len(data)) > limit {
		return "", fmt.Errorf("%s: larger than the limit of %s", name, size(limit))
	}
	if order, ok := utf16Order(data); ok {
		if len(data)%2 != 0 {
			return "", fmt.Errorf("%s: not a text file, or UTF-16 that is cut short", name)
		}
		if data, err = unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(data); err != nil {
			return "", named(name, err)
		}
	}
	text := tidy.Replace(repair(data))
	if at := strings.IndexByte(text, 0); at >= 0 {
		line := 1 + strings.Count(text[:at], "\n")
		return "", fmt.Errorf("%s:%d: not a text file: it holds a NUL byte (is it compressed?)", name, line)
	}
	return text, nil
}

// tidy also drops byte order marks within the text, which joining files leaves
// there. A terminal capture of CRLF text has CR CR LF.
var tidy = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "")

// utf16Order recognises UTF-16 by its mark, or by two ASCII characters at its start.
func utf16Order(data []byte) (unicode.Endianness, bool) {
	ascii := func(low, high int) bool {
		return len(data) >= 4 && data[low] != 0 && data[high] == 0 && data[low+2] != 0 && data[high+2] == 0
	}
	if bytes.HasPrefix(data, []byte{0xfe, 0xff}) || ascii(1, 0) {
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, bytes.HasPrefix(data, []byte{0xff, 0xfe}) || ascii(0, 1)
}

// repair takes each byte that is not UTF-8 for Windows-1252, a superset of
// Latin-1. It goes byte by byte, as a file that several people edit holds both.
func repair(data []byte) string {
	if utf8.Valid(data) {
		return string(data)
	}
	var text strings.Builder
	for len(data) > 0 {
		r, n := utf8.DecodeRune(data)
		if r == utf8.RuneError && n == 1 {
			r = charmap.Windows1252.DecodeByte(data[0])
		}
		text.WriteRune(r)
		data = data[n:]
	}
	return text.String()
}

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
