package sa

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"weft/internal/ib"
)

// maxPrefixRoutes bounds the search for an off-subnet path.
const maxPrefixRoutes = 4096

var prefixRouteWord = regexp.MustCompile(`[^\s\pZ]+`)

// ParsePrefixRoutes reads a prefix_routes_file. Each line has a subnet prefix
// and a router's port GUID, either of which may be *.
func ParsePrefixRoutes(file, text string) ([]PrefixRoute, error) {
	var routes []PrefixRoute
	number := 0
	for line := range strings.Lines(text) {
		number++
		line, _, _ = strings.Cut(line, "#")
		words := prefixRouteWord.FindAllStringIndex(line, 3)
		if len(words) == 0 {
			continue
		}
		route, offset, problem := parsePrefixRoute(line, words)
		if problem == "" && len(routes) == maxPrefixRoutes {
			problem = fmt.Sprintf("expected at most %d routes", maxPrefixRoutes)
		}
		if problem != "" {
			return nil, fmt.Errorf("%s:%d:%d: %s", file, number, 1+utf8.RuneCountInString(line[:offset]), problem)
		}
		routes = append(routes, route)
	}
	return routes, nil
}

// parsePrefixRoute reads the words of one line, or says where and what the problem is.
func parsePrefixRoute(line string, words [][]int) (route PrefixRoute, offset int, problem string) {
	var values [2]ib.GUID
	for i, name := range []string{"a subnet prefix", "a router's port GUID"} {
		expected := "expected " + name + " of up to 16 hexadecimal digits, or *"
		if i == len(words) {
			return route, words[0][1], expected
		}
		if word := line[words[i][0]:words[i][1]]; word != "*" {
			var err error
			if values[i], err = ib.ParseGUID(word); err != nil {
				return route, words[i][0], fmt.Sprintf("%s, found %.40q", expected, word)
			}
		}
	}
	if len(words) > len(values) {
		return route, words[2][0], fmt.Sprintf("expected the end of the line or a # comment, found %.40q", line[words[2][0]:words[2][1]])
	}
	return PrefixRoute{Prefix: ib.Prefix(values[0]), Router: values[1]}, 0, ""
}
