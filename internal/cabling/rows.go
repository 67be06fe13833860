package cabling

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"weft/internal/ib"
)

const (
	// sampleRows is how many rows the delimiter and the columns are told from.
	sampleRows = 200
	maxColumns = 256
	maxCell    = 256
)

// row has a cell that is not empty.
type row struct {
	line  int
	cells []string
}

// cell is "" for a column that the row or the sheet lacks.
func (r *row) cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

var (
	sepLine = regexp.MustCompile(`^"?(?i:sep)=([,;\t|])"?[,;\t ]*\n`)
	// notDelimiters are quoted text, and the semicolon in a managed switch's description.
	notDelimiters = regexp.MustCompile(`"[^"]*"|(?i:\bMF\d;)`)
)

// delimiterOf is the one in most lines. In a tie the comma loses, as it is also found in numbers and remarks.
func delimiterOf(text string) rune {
	delimiters, lines, seen := []rune{'\t', ';', ',', '|'}, map[rune]int{}, 0
	for line := range strings.Lines(text) {
		line = notDelimiters.ReplaceAllString(strings.TrimSpace(line), "")
		for _, delimiter := range delimiters {
			if strings.ContainsRune(line, delimiter) {
				lines[delimiter]++
			}
		}
		if seen++; seen == sampleRows {
			break
		}
	}
	return slices.MaxFunc(delimiters, func(a, b rune) int { return lines[a] - lines[b] })
}

func readRows(name, text string) ([]row, error) {
	if len(text) > maxSheetSize {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB for a spreadsheet", name, maxSheetSize>>20)
	}
	delimiter := delimiterOf(text)
	if parts := sepLine.FindStringSubmatch(text); parts != nil {
		delimiter, text = rune(parts[1][0]), text[len(parts[0])-1:]
	}
	rows, err := splitRows(name, text, delimiter, false)
	if errors.Is(err, csv.ErrBareQuote) {
		// Typed by hand: a 19" rack.
		rows, err = splitRows(name, text, delimiter, true)
	}
	if bad, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, errorAt(name, bad.StartLine, "a quote is not closed, or text follows it")
	}
	return rows, err
}

func splitRows(name, text string, delimiter rune, lazyQuotes bool) (rows []row, err error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.TrimLeadingSpace = delimiter, -1, lazyQuotes, delimiter != '\t'
	reader.ReuseRecord = true
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		line, _ := reader.FieldPos(0)
		last := -1
		for i, cell := range cells[:min(len(cells), maxColumns)] {
			if lazyQuotes && strings.Contains(cell, "\n") {
				// It would swallow the rows that follow.
				return nil, &csv.ParseError{StartLine: line, Err: csv.ErrQuote}
			}
			if cells[i] = tidy(cell); cells[i] != "" {
				last = i
			}
		}
		if last >= 0 {
			rows = append(rows, row{line, slices.Clone(cells[:last+1])})
		}
		if len(rows) > maxCables {
			return nil, errorAt(name, line, "more than the limit of %d rows", maxCables)
		}
	}
}

// tidy also drops the marks with which people keep a spreadsheet from taking text for a number.
func tidy(cell string) string {
	cell = strings.Join(strings.Fields(cell), " ")
	if inner, isFormula := strings.CutPrefix(cell, `="`); isFormula {
		cell = strings.TrimSuffix(inner, `"`)
	} else if inner, isText := strings.CutPrefix(cell, "'"); isText {
		cell = strings.TrimSuffix(inner, "'")
	}
	return ib.Printable(cell[:min(len(cell), maxCell)])
}
