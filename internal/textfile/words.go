package textfile

import (
	"iter"
	"strings"
)

// Words yields the number and the words of each line that has any before a #.
func Words(text string) iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		number := 0
		for line := range strings.Lines(text) {
			number++
			line, _, _ = strings.Cut(line, "#")
			if words := strings.Fields(line); len(words) > 0 && !yield(number, words) {
				return
			}
		}
	}
}
