package shape

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"weft/internal/ib"
	"weft/internal/topofile"
)

// spec is a shape's text, parsed.
type spec struct {
	kind  *kind
	sizes []int
	// hosts and pods are zero for the shape's own default.
	hosts, pods int
	// cut and absent are percentages.
	cut, absent float64
	shuffle     bool
	seed        uint64
	speed       ib.Speed
}

type kind struct {
	name, sizes, example string
	build                func(*fabric, *spec) error
}

var kinds = []kind{
	{"fattree", "LEVELSxRADIX", "2x36", fatTree},
	{"dragonfly+", "GROUPSxWIDTH", "9x8", dragonflyPlus},
	{"hyperx", "XxY", "12x8", hyperX},
	{"torus", "XxYxZ", "6x6x6", torus},
	{"random", "SWITCHESxLINKS", "100x8", random},
}

func kindNamed(name string) (*kind, bool) {
	at := slices.IndexFunc(kinds, func(k kind) bool { return strings.EqualFold(k.name, name) })
	if at < 0 {
		return nil, false
	}
	return &kinds[at], true
}

func examples() string {
	var all []string
	for _, k := range kinds {
		all = append(all, k.name+":"+k.example)
	}
	return strings.Join(all, ", ")
}

func parseSpec(text string) (*spec, error) {
	parts := strings.Split(text, ",")
	name, sizes, _ := strings.Cut(parts[0], ":")
	k, ok := kindNamed(name)
	if !ok {
		return nil, fmt.Errorf("unknown shape %q: expected one such as %s", name, examples())
	}
	s := &spec{kind: k, seed: 1, speed: ib.HDR}
	if err := s.parseSizes(sizes); err != nil {
		return nil, fmt.Errorf("expected %s:%s, such as %[1]s:%[3]s: %w", k.name, k.sizes, k.example, err)
	}
	seen := map[string]bool{}
	for _, option := range parts[1:] {
		key, value, _ := strings.Cut(strings.TrimSpace(option), "=")
		if seen[key] {
			return nil, fmt.Errorf("option %q is given twice", key)
		}
		seen[key] = true
		if err := s.setOption(key, value); err != nil {
			return nil, fmt.Errorf("option %q: %w", option, err)
		}
	}
	return s, nil
}

func (s *spec) parseSizes(text string) error {
	for field := range strings.SplitSeq(strings.ToLower(strings.TrimSpace(text)), "x") {
		size, err := parseCount(field)
		if err != nil {
			return err
		}
		s.sizes = append(s.sizes, size)
	}
	if want := strings.Count(s.kind.example, "x") + 1; len(s.sizes) != want {
		return fmt.Errorf("that is %d sizes, not %d", want, len(s.sizes))
	}
	return nil
}

func (s *spec) setOption(key, value string) (err error) {
	switch key {
	case "hosts":
		s.hosts, err = parseCount(value)
	case "pods":
		if s.kind.name != "fattree" || s.sizes[0] != 3 {
			return errors.New("only a fat tree of three levels has pods")
		}
		s.pods, err = parseCount(value)
	case "cut":
		s.cut, err = parsePercent(value)
	case "absent":
		s.absent, err = parsePercent(value)
	case "shuffle":
		if s.shuffle = true; value != "" {
			return errors.New("it takes no value")
		}
	case "seed":
		if s.seed, err = strconv.ParseUint(value, 10, 64); err != nil {
			return errors.New("expected a whole number")
		}
	case "speed":
		if s.speed, _ = ib.ParseSpeed(value); s.speed == 0 {
			return errors.New("expected SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR or XDR")
		}
	default:
		return errors.New("expected hosts, pods, cut, absent, shuffle, seed or speed")
	}
	return err
}

// parseCount has a bound so that no product of sizes overflows.
func parseCount(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 || count > topofile.MaxNodes {
		return 0, fmt.Errorf("%q is not a number from 1 to %d", text, topofile.MaxNodes)
	}
	return count, nil
}

func parsePercent(text string) (float64, error) {
	if percent, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64); err == nil && percent >= 0 && percent <= 100 {
		return percent, nil
	}
	return 0, errors.New("expected a percentage from 0 to 100")
}
