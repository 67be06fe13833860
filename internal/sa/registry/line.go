package registry

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"weft/internal/ib"
	"weft/internal/mad"
)

// line reads the name=value fields of one line of a dump. After the first error, which it keeps, values mean nothing.
type line struct {
	file   string
	number int
	text   string
	values map[string]span
	err    error
}

// span is a part of the line, by its byte offsets.
type span struct{ start, end int }

func (l *line) fail(at int, format string, args ...any) {
	if l.err == nil {
		l.err = fmt.Errorf("%s:%d:%d: %s", l.file, l.number, 1+utf8.RuneCountInString(l.text[:at]), fmt.Sprintf(format, args...))
	}
}

// split finds the fields. Words with no "=" are headings, and a "#" starts a comment.
func (l *line) split() {
	clear(l.values)
	for at := 0; l.err == nil; {
		rest := strings.TrimLeftFunc(l.text[at:], unicode.IsSpace)
		if at = len(l.text) - len(rest); rest == "" || rest[0] == '#' {
			return
		}
		word := rest
		if end := strings.IndexFunc(rest, unicode.IsSpace); end >= 0 {
			word = rest[:end]
		}
		name, _, isField := strings.Cut(word, "=")
		value := span{at + len(name) + 1, at + len(word)}
		if _, twice := l.values[name]; isField && twice {
			l.fail(at, "%s is given twice: expected one record on a line", excerpt(name))
		}
		if at = value.end; isField && name == "name" {
			value, at = l.quoted(value)
		}
		if isField {
			l.values[name] = value
		}
	}
}

// quoted widens a word that starts with a quote to the text within the quotes, and says where they end.
func (l *line) quoted(word span) (_ span, end int) {
	if word.start == word.end || l.text[word.start] != '\'' && l.text[word.start] != '"' {
		return word, word.end
	}
	start, quote := word.start+1, l.text[word.start:][:1]
	// OpenSM does not escape a quote within a name, so the field that follows is the better sign.
	length := strings.LastIndex(l.text[start:], quote+" data8=")
	if length < 0 {
		length = strings.Index(l.text[start:], quote)
	}
	if length < 0 {
		l.fail(word.start, "the name has no closing quote")
		return word, word.end
	}
	return span{start, start + length}, start + length + 1
}

func excerpt(text string) string { return strconv.Quote(text[:min(len(text), 40)]) }

func (l *line) has(name string) bool {
	_, ok := l.values[name]
	return ok
}

func (l *line) value(name string) (text string, at int) {
	s, ok := l.values[name]
	if !ok {
		l.fail(len(l.text), "expected %s=", name)
	}
	return l.text[s.start:s.end], s.start
}

func (l *line) hex(name string, bits int) uint64 {
	text, at := l.value(name)
	return l.parseHex(name, text, at, bits)
}

// parseHex never shows the text, which may be a service's key.
func (l *line) parseHex(name, text string, at, bits int) uint64 {
	digits, ok := strings.CutPrefix(strings.ToLower(text), "0x")
	number, err := strconv.ParseUint(digits, 16, bits)
	if !ok || err != nil {
		l.fail(at, "%s: expected 0x and a hexadecimal number of up to %d bits", name, bits)
	}
	return number
}

func (l *line) wide(name string) ib.GID {
	text, at := l.value(name)
	high, low, ok := strings.Cut(text, ":")
	if !ok {
		l.fail(at, "%s: expected two hexadecimal numbers with a colon between them", name)
		return ib.GID{}
	}
	return ib.MakeGID(ib.Prefix(l.parseHex(name, high, at, 64)), ib.GUID(l.parseHex(name, low, at+len(high)+1, 64)))
}

// bytes fills all of into from one long number.
func (l *line) bytes(name string, into []byte) {
	text, at := l.value(name)
	decoded, err := hex.DecodeString(strings.TrimPrefix(strings.ToLower(text), "0x"))
	if err != nil || len(decoded) != len(into) {
		l.fail(at, "%s: expected 0x and %d hexadecimal digits", name, 2*len(into))
	}
	copy(into, decoded)
}

// record sets the given fields of a record.
func (l *line) record(record mad.Format, fields []wireField) {
	wire := mad.Marshal(record)
	for _, f := range fields {
		if f.size == wideSize {
			value := l.wide(f.name)
			copy(wire[f.offset:], value[:])
		} else {
			copy(wire[f.offset:], binary.BigEndian.AppendUint64(nil, l.hex(f.name, 8*f.size))[8-f.size:])
		}
	}
	_ = mad.Decode(record, wire) // It has the record's own size.
}
