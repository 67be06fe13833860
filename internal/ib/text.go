package ib

import (
	"strings"
	"unicode"
)

// Printable makes text from a device or a file safe for a terminal or a log
// line. Any host can set its own description, escape sequences included.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
