package config

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/textfile"
)

const (
	// maxNameMap has room for every node of a full subnet, several times over.
	maxNameMap = 32 << 20
	// maxNodeName is in bytes.
	maxNodeName = 256
)

var nameOptions = []Option{{
	Name: "node_name_map_name", Flag: "node-name-map", IsOwnFlag: true, Help: "call nodes by the names in `FILE`, in the log, commands, the API and the page",
	set: text(func(c *Config) *string { return &c.NodeNameFile }),
}}

// loadNames only warns, as a name is no reason to leave a subnet down.
func (c *Config) loadNames(warnings *fault.List) {
	if c.NodeNameFile == "" {
		return
	}
	text, err := textfile.Read(c.NodeNameFile, maxNameMap)
	if err != nil {
		warnings.Add(fault.NameMap, "nodes keep their own descriptions: %v", err)
		return
	}
	c.sources.read = append(c.sources.read, FileRead{c.NodeNameFile, "node_name_map_name"})
	var bad []int
	if c.NodeNames, bad = parseNames(text); len(bad) > 0 {
		warnings.Add(fault.NameMap, `%s:%d: expected a GUID and a "name" of up to %d bytes of UTF-8; %d such lines are skipped`, c.NodeNameFile, bad[0], maxNodeName, len(bad))
	}
}

// parseNames also gives the numbers of the lines that it cannot use.
func parseNames(text string) (names map[ib.GUID]string, bad []int) {
	names = map[ib.GUID]string{}
	for i, line := range strings.Split(text, "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		name := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line), words[0]))
		if quoted, isQuoted := strings.CutPrefix(name, `"`); isQuoted {
			name, _, _ = strings.Cut(quoted, `"`)
		} else {
			name, _, _ = strings.Cut(name, "#")
		}
		guid, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(words[0]), "0x"), 16, 64)
		if name = strings.TrimSpace(name); err != nil || name == "" || len(name) > maxNodeName || !utf8.ValidString(name) {
			bad = append(bad, i+1)
			continue
		}
		names[ib.GUID(guid)] = ib.Printable(name)
	}
	return names, bad
}
