package partition

import (
	"iter"
	"strings"
	"unicode"

	"weft/internal/textfile"
)

// token is a piece of the file without the blanks round it.
type token struct {
	text string
	at   int
}

func (t token) String() string {
	if t.text == "" {
		return "nothing"
	}
	return textfile.Quote(t.text)
}

func (t token) end() int { return t.at + len(t.text) }

func (t token) trimmed() token {
	text := strings.TrimLeftFunc(t.text, unicode.IsSpace)
	return token{strings.TrimRightFunc(text, unicode.IsSpace), t.end() - len(text)}
}

// cut is strings.Cut.
func (t token) cut(separator string) (before, after token, found bool) {
	left, right, found := strings.Cut(t.text, separator)
	return token{left, t.at}.trimmed(), token{right, t.end() - len(right)}.trimmed(), found
}

// word splits t at its first blank.
func (t token) word() (first, rest token) {
	i := strings.IndexFunc(t.text, unicode.IsSpace)
	if i < 0 {
		return t, token{"", t.end()}
	}
	return token{t.text[:i], t.at}, token{t.text[i:], t.at + i}.trimmed()
}

// split yields the pieces between separators that are not empty.
func (t token) split(separator string) iter.Seq[token] {
	return func(yield func(token) bool) {
		for rest := t; rest.text != ""; {
			var piece token
			if piece, rest, _ = rest.cut(separator); piece.text != "" && !yield(piece) {
				return
			}
		}
	}
}

// expand is the first of words that t is or abbreviates, or "".
func (t token) expand(words ...string) string {
	for _, word := range words {
		if t.text != "" && strings.HasPrefix(word, t.text) {
			return word
		}
	}
	return ""
}
