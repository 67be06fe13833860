package cabling

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"weft/internal/ib"
	"weft/internal/snapshot"
	"weft/internal/textfile"
	"weft/internal/topofile"
	"weft/internal/topofile/shape"
)

const (
	// maxFileSize is that of a topology.
	maxFileSize = 128 << 20
	// maxSheetSize has 300 bytes for each cable of a full subnet.
	maxSheetSize = 48 << 20
	maxCables    = 500_000
)

// Load reads the file that spec names or, if there is none, generates the shape.
func Load(spec string) (*Plan, error) {
	if snapshot.IsFile(spec) {
		topology, err := shape.Load(spec)
		if err != nil {
			return nil, err
		}
		return cablesOf(spec, topology)
	}
	file, err := os.Open(spec)
	if err != nil {
		return loadShape(spec)
	}
	defer func() { _ = file.Close() }()
	return Parse(spec, file)
}

// loadShape forgets what the shape's text did not ask for.
func loadShape(spec string) (*Plan, error) {
	topology, err := shape.Load(spec)
	if err != nil {
		return nil, err
	}
	p := FromTopology(spec, topology)
	for i := range p.nodes {
		p.nodes[i].guids = nil
	}
	if !strings.Contains(strings.ToLower(spec), "speed=") {
		for i := range p.cables {
			p.cables[i].speed = speed{}
		}
	}
	return p, nil
}

// Parse reads a topology file or a spreadsheet's CSV. An error starts with name and, if it has one, its line.
func Parse(name string, r io.Reader) (*Plan, error) {
	buffered := bufio.NewReader(r)
	if start, _ := buffered.Peek(4); bytes.Equal(start, []byte("PK\x03\x04")) || bytes.Equal(start, []byte("\xd0\xcf\x11\xe0")) {
		return nil, fmt.Errorf("%s: this is a workbook (.xlsx, .xls or .ods) or an archive: save the sheet of cables as CSV", name)
	}
	text, err := textfile.Decode(name, buffered, maxFileSize)
	if err != nil {
		return nil, err
	}
	if !topofile.Resembles(text) {
		return parseSheet(name, text)
	}
	topology, err := topofile.Parse(name, strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return cablesOf(name, topology)
}

// cablesOf refuses a topology that every fabric would match.
func cablesOf(name string, topology *topofile.Topology) (*Plan, error) {
	p := FromTopology(name, topology)
	if len(p.cables) == 0 {
		return nil, fmt.Errorf("%s: the topology has no cables", name)
	}
	return p, nil
}

func errorAt(name string, line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", name, line, ib.Printable(fmt.Sprintf(format, args...)))
}
