// Package shape generates the usual topologies, intact or damaged, from a
// short text such as fattree:3x36,cut=5.
package shape

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"unicode"

	"weft/internal/ib"
	"weft/internal/snapshot"
	"weft/internal/topofile"
)

// Load reads the topology or the snapshot that spec names or, if there is none, generates the shape.
func Load(spec string) (*topofile.Topology, error) {
	if _, err := os.Stat(spec); err != nil && looksLikeShape(spec) {
		return Generate(spec)
	}
	if snapshot.IsFile(spec) {
		s, err := snapshot.ReadFile(spec)
		if err != nil {
			return nil, err
		}
		return s.Topology(), nil
	}
	topology, err := topofile.ReadFile(spec)
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(spec, "/.") {
		return nil, fmt.Errorf("%w; a generated shape is one of %s", err, examples())
	}
	return topology, err
}

func looksLikeShape(spec string) bool {
	name, sizes, found := strings.Cut(spec, ":")
	_, known := kindNamed(name)
	isWord := strings.TrimRightFunc(strings.TrimSuffix(name, "+"), unicode.IsLetter) == ""
	return known || found && isWord && strings.IndexFunc(sizes, unicode.IsDigit) == 0
}

// Generate builds a shape. The same spec always gives the same topology, whose first node is the host H0.
func Generate(spec string) (*topofile.Topology, error) {
	topology, err := generate(spec)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ib.Printable(spec), err)
	}
	return topology, nil
}

func generate(text string) (*topofile.Topology, error) {
	s, err := parseSpec(text)
	if err != nil {
		return nil, err
	}
	f := &fabric{rng: rand.New(rand.NewPCG(s.seed, 0))}
	if err := s.kind.build(f, s); err != nil {
		return nil, err
	}
	if err := f.cutCables(s.cut); err != nil {
		return nil, err
	}
	f.removeHosts(s.absent)
	return f.topology(s.shuffle, s.speed), nil
}
