package offline

import (
	"fmt"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// listed bounds the items of a list, unless all are asked for.
const listed = 6

// Number has commas between thousands.
func Number(n int) string { return message.NewPrinter(language.English).Sprint(n) }

// Count is a Number and its noun.
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ch"):
		noun += "es"
	case strings.HasSuffix(noun, "ry"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return Number(n) + " " + noun
}

// shorten ends with the number of items that it left out.
func shorten[T any](items []T, all bool) []string {
	var texts []string
	for i, item := range items {
		if i == listed && !all {
			return append(texts, fmt.Sprintf("and %s more", Number(len(items)-i)))
		}
		texts = append(texts, fmt.Sprint(item))
	}
	return texts
}

func list[T any](items []T, all bool) string { return strings.Join(shorten(items, all), ", ") }

func duration(seconds float64) string {
	switch {
	case seconds == 0:
		return "-"
	case seconds < 0.01:
		return fmt.Sprintf("%.1f ms", seconds*1000)
	case seconds < 1:
		return fmt.Sprintf("%.0f ms", seconds*1000)
	default:
		return fmt.Sprintf("%.1f s", seconds)
	}
}
