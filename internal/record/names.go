package record

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"weft/internal/plan"
	"weft/internal/route/jobs"
)

var (
	// driverName is what a driver calls an adapter, after its host's name. That is the same at every site.
	driverName = regexp.MustCompile(`^(HCA-\d{1,2}|(mlx[45]|hfi1|mlx5_ib|mlx5_bond)_\d{1,2}|(qib|mthca|ib)\d{1,2}|ib(P\d{1,2})?p\d{1,3}s\d{1,2}(f\d)?)$`)
	// makerName is what a device of Mellanox's says until it is given a name.
	makerName = regexp.MustCompile(`^(MT\d{4,5} +)?((ConnectX|ConnectIB|BlueField|SwitchX|SwitchIB|Quantum|Infiniscale-IV)(-?\d)? +(- +)?)?Mellanox Technologies$`)
	// pieces are the runs of digits in a name, and those of other characters.
	pieces = regexp.MustCompile(`\d+|\D+`)
)

// maxHostName leaves room in a description for the adapter's name.
const maxHostName = 40

// names replaces descriptions. It keeps what routing and doctor go by: which adapters share a host, which have
// the same place in theirs, which hosts' names differ only in their numbers, and the natural order of all.
type names struct {
	// Each map has the replacements, which are empty until rank.
	switches, hosts, adapters, serials map[string]string
}

func newNames() *names {
	return &names{map[string]string{}, map[string]string{}, map[string]string{}, map[string]string{}}
}

// note is the replacement for a text, which it adds to those that are to get one.
func note(known map[string]string, text string) string {
	replacement := known[text]
	known[text] = replacement
	return replacement
}

func (n *names) of(description string, isSwitch bool) string {
	host, adapter, hasAdapter := strings.Cut(description, " ")
	switch {
	case description == "" || makerName.MatchString(description):
		return description
	case isSwitch:
		return note(n.switches, description)
	case plan.IsAggregationNode(description):
		return "Mellanox Technologies Aggregation Node"
	case jobs.IsFactoryName(description):
		return "localhost"
	case hasAdapter:
		return note(n.hosts, host) + " " + note(n.adapters, adapter)
	default:
		return note(n.hosts, host)
	}
}

func (n *names) ofSerial(serial string) string {
	if serial == "" {
		return ""
	}
	return note(n.serials, serial)
}

func naturally(texts map[string]string) []string {
	return slices.SortedFunc(maps.Keys(texts), jobs.CompareNaturally)
}

func (n *names) rank() {
	for rank, text := range naturally(n.switches) {
		n.switches[text] = fmt.Sprint("switch", rank+1)
	}
	for rank, text := range naturally(n.serials) {
		n.serials[text] = fmt.Sprint("serial", rank+1)
	}
	// One that is replaced is named after the last that is kept, which puts it in its old place.
	kept := "0"
	for rank, text := range naturally(n.adapters) {
		if n.adapters[text] = fmt.Sprint(kept, "-", rank+1); driverName.MatchString(text) {
			n.adapters[text], kept = text, text
		}
	}
	n.rankHosts()
}

// rankHosts replaces each piece of a name by its rank among all such: a number by a number, and any other by letters.
func (n *names) rankHosts() {
	numbers, words := map[string]string{}, map[string]string{}
	spell := func(host string) string {
		name, all := "host-", pieces.FindAllString(host, -1)
		for i, piece := range all {
			switch value := strings.TrimLeft(piece, "0"); {
			case value == "":
				name += piece
			case '0' <= value[0] && value[0] <= '9':
				name += piece[:len(piece)-len(value)] + note(numbers, value)
			case i+1 < len(all):
				// The digit that follows decides its order against a longer word.
				name += note(words, piece+"0")
			default:
				name += note(words, piece)
			}
		}
		return name
	}
	hosts := naturally(n.hosts)
	for _, host := range hosts {
		spell(host)
	}
	for rank, value := range naturally(numbers) {
		numbers[value] = strconv.Itoa(rank + 1)
	}
	for rank, word := range slices.Sorted(maps.Keys(words)) {
		// What came before the digits still does.
		if words[word] = letters(rank, len(words)); word[0] < '0' {
			words[word] = "-" + words[word]
		}
	}
	for rank, host := range hosts {
		if n.hosts[host] = spell(host); len(n.hosts[host]) > maxHostName {
			n.hosts[host] = fmt.Sprint(n.hosts[host][:maxHostName-8], "_", rank+1)
		}
	}
}

// letters spells a rank with as many as the highest of count needs.
func letters(rank, count int) (word string) {
	for room := 1; word == "" || room < count; room *= 26 {
		word, rank = string(rune('a'+rank%26))+word, rank/26
	}
	return word
}
