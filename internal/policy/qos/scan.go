package qos

import (
	"strings"
	"unicode"

	"weft/internal/textfile"
)

// scanner takes a policy file apart. The first error sticks, and from then on the text seems to have ended.
type scanner struct {
	file *textfile.File
	text string
	at   int
	err  error
}

func (s *scanner) failAt(at int, format string, args ...any) {
	if s.err == nil {
		s.err = s.file.Errorf(at, format, args...)
	}
	s.at = len(s.text)
}

// expected fails at what comes next.
func (s *scanner) expected(what string) {
	found := "the end of the file"
	if at := s.next(); at < len(s.text) {
		end := strings.IndexFunc(s.text[at:], unicode.IsSpace)
		if end < 0 {
			end = len(s.text) - at
		}
		found = textfile.Quote(s.text[at : at+end])
	}
	s.failAt(s.at, "expected %s, found %s", what, found)
}

// next skips blanks, line ends and comments, and is the position after them.
func (s *scanner) next() int {
	for {
		s.at = len(s.text) - len(strings.TrimLeftFunc(s.text[s.at:], unicode.IsSpace))
		if !strings.HasPrefix(s.text[s.at:], "#") {
			return s.at
		}
		s.restOfLine()
	}
}

func (s *scanner) atEnd() bool { return s.next() == len(s.text) }

func (s *scanner) restOfLine() string {
	line, _, _ := strings.Cut(s.text[s.at:], "\n")
	s.at += len(line)
	return line
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }

// leading is the start of text that is made of such characters.
func leading(text string, such func(rune) bool) string {
	return text[:len(text)-len(strings.TrimLeftFunc(text, such))]
}

func wordAt(text string) string {
	return leading(text, func(r rune) bool { return isAlphanumeric(r) || r == '-' })
}

// peek is the next keyword, or "".
func (s *scanner) peek() string { return wordAt(s.text[s.next():]) }

// take passes over a sign if it comes next.
func (s *scanner) take(sign string) bool {
	found := strings.HasPrefix(s.text[s.next():], sign)
	if found {
		s.at += len(sign)
	}
	return found
}

// takeWord passes over a keyword if it comes next.
func (s *scanner) takeWord(word string) bool { return s.peek() == word && s.take(word) }

func (s *scanner) need(sign string) {
	if !s.take(sign) {
		s.expected("'" + sign + "'")
	}
}

// list calls item for each item between commas. A list may go on over lines.
func (s *scanner) list(item func()) {
	for item(); s.take(","); {
		item()
	}
}

// number reads a number that valid accepts, which what describes.
func (s *scanner) number(what string, valid func(uint64) bool) uint64 {
	digits := leading(s.text[s.next():], isAlphanumeric)
	n, ok := textfile.Number(digits)
	if !ok || !valid(n) {
		s.expected(what)
		return 0
	}
	s.at += len(digits)
	return n
}

func upTo(limit uint64) func(uint64) bool { return func(n uint64) bool { return n <= limit } }

// span reads a number, or two with a dash between them.
func (s *scanner) span(what string, limit uint64) Range {
	first := s.number(what, upTo(limit))
	if s.take("-") {
		return between(first, s.number(what, upTo(limit)))
	}
	return Range{first, first}
}

// spans adds a list of numbers and ranges to set.
func (s *scanner) spans(set *Ranges, what string, limit uint64) {
	s.list(func() { *set = append(*set, s.span(what, limit)) })
}

// name is a name in the file, without its quotes.
type name struct {
	text string
	at   int
}

// key is equal for names that OpenSM takes to be the same.
func (n name) key() string { return strings.ToLower(squeeze(n.text)) }

func squeeze(text string) string { return strings.Join(strings.Fields(text), "") }

// name reads up to a comma, a comment, the line's end or a word at which stops is true. Quotes hide all but the line's end.
func (s *scanner) name(what string, stops func(rest string) bool) name {
	start := s.next()
	var text strings.Builder
	for blanks := ""; s.at < len(s.text); {
		rest := s.text[s.at:]
		if strings.ContainsRune(",#\n", rune(rest[0])) || (blanks != "" || s.at == start) && stops(rest) {
			break
		}
		text.WriteString(blanks)
		text.WriteString(s.piece())
		blanks = leading(s.text[s.at:], isBlank)
		s.at += len(blanks)
	}
	if text.Len() == 0 {
		s.at = start
		s.expected(what)
	}
	return name{text.String(), start}
}

func isBlank(r rune) bool { return r != '\n' && unicode.IsSpace(r) }

// piece reads a quoted text, or else up to the next blank or sign.
func (s *scanner) piece() string {
	rest := s.text[s.at:]
	if rest[0] != '"' {
		piece := leading(rest, func(r rune) bool { return !unicode.IsSpace(r) && !strings.ContainsRune(`,#"`, r) })
		s.at += len(piece)
		return piece
	}
	end := 1 + strings.IndexAny(rest[1:], "\"\n")
	if end == 0 || rest[end] != '"' {
		s.failAt(s.at, "expected a closing '\"' on this line")
		return ""
	}
	s.at += end + 1
	return rest[1:end]
}

// description reads the free text of a use.
func (s *scanner) description() string {
	text, _, _ := strings.Cut(s.restOfLine(), "#")
	return strings.TrimSpace(strings.ReplaceAll(text, `"`, ""))
}
