package topofile

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"weft/internal/ib"
)

// scanner is the unread part of a line. White space between tokens is
// optional, because terminal captures lose their tabs.
type scanner string

func (s *scanner) skipSpace() { *s = scanner(strings.TrimLeftFunc(string(*s), unicode.IsSpace)) }

// peek reports whether prefix comes next.
func (s *scanner) peek(prefix string) bool {
	s.skipSpace()
	return strings.HasPrefix(string(*s), prefix)
}

// accept consumes prefix if it comes next.
func (s *scanner) accept(prefix string) bool {
	if !s.peek(prefix) {
		return false
	}
	*s = (*s)[len(prefix):]
	return true
}

// while consumes the characters that match.
func (s *scanner) while(match func(rune) bool) string {
	s.skipSpace()
	rest := strings.TrimLeftFunc(string(*s), match)
	token := string(*s)[:len(*s)-len(rest)]
	*s = scanner(rest)
	return token
}

func (s *scanner) word() string   { return s.while(unicode.IsLetter) }
func (s *scanner) digits() string { return s.while(isDigit) }
func (s *scanner) field() string  { return s.while(func(r rune) bool { return !unicode.IsSpace(r) }) }

func isDigit(r rune) bool        { return r >= '0' && r <= '9' }
func isAlphanumeric(r rune) bool { return isDigit(r) || unicode.IsLetter(r) }

// between consumes text that is enclosed by opening and closing.
func (s *scanner) between(opening, closing string) (string, bool) {
	rest := *s
	if !rest.accept(opening) {
		return "", false
	}
	inside, after, closed := strings.Cut(string(rest), closing)
	if closed {
		*s = scanner(after)
	}
	return inside, closed
}

// number consumes a value in C's notation, as ibsim reads them.
func (s *scanner) number(what string, highest uint64) (uint64, error) {
	token := s.while(isAlphanumeric)
	value, err := strconv.ParseUint(token, 0, 64)
	if err != nil || value > highest {
		return 0, fmt.Errorf("%s is %s: expected a number up to %d (%#x)", what, excerpt(token), highest, highest)
	}
	return value, nil
}

// guid consumes a GUID in parentheses, and is zero if there is none.
func (s *scanner) guid() (ib.GUID, error) {
	text, ok := s.between("(", ")")
	if !ok {
		return 0, nil
	}
	return parseGUID(text)
}

// comment consumes the rest of the line, which must be a comment or nothing.
func (s *scanner) comment() (string, error) {
	if !s.accept("#") && *s != "" {
		return "", fmt.Errorf("unexpected text %s", excerpt(string(*s)))
	}
	return strings.TrimSpace(string(*s)), nil
}

func parseGUID(text string) (ib.GUID, error) {
	return ib.ParseGUID(cut(strings.TrimSpace(text), maxExcerpt))
}

func parsePortNum(what, text string) (ib.PortNum, error) {
	value, err := strconv.ParseUint(strings.TrimSpace(text), 10, 8)
	if err != nil || value == 0 || value > uint64(ib.MaxPortNum) {
		return 0, fmt.Errorf("%s is %s: expected 1 to %d", what, excerpt(text), ib.MaxPortNum)
	}
	return ib.PortNum(value), nil
}

const maxExcerpt = 60

// excerpt quotes the start of text for an error message.
func excerpt(text string) string {
	if len(text) > maxExcerpt {
		return strconv.Quote(cut(text, maxExcerpt)) + "..."
	}
	return strconv.Quote(text)
}

// cut shortens text to at most size bytes of whole characters.
func cut(text string, size int) string {
	return strings.ToValidUTF8(text[:min(len(text), size)], "")
}

// cleanDescription is what a NodeDescription can hold of text, safe to print.
func cleanDescription(text string) string { return cut(ib.Printable(text), maxNameSize) }
