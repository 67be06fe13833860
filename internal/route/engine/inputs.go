package engine

import (
	"io"
	"slices"

	"weft/internal/dump/lft"
	"weft/internal/fault"
	"weft/internal/route/graph"
	"weft/internal/route/inputs"
	"weft/internal/route/torus"
	"weft/internal/textfile"
)

// Input is a file that steers engines, by the name of its option in opensm.conf.
type Input string

// The inputs.
const (
	RootFile    Input = "root_guid_file"
	ComputeFile Input = "cn_guid_file"
	IOFile      Input = "io_guid_file"
	IDsFile     Input = "ids_guid_file"
	OrderFile   Input = "guid_routing_order_file"
	WeightsFile Input = "hop_weights_file"
	IgnoreFile  Input = "port_prof_ignore_file"
	SearchFile  Input = "port_search_ordering_file"
	TablesFile  Input = "lfts_file"
	MatrixFile  Input = "lid_matrix_dump_file"
	TorusFile   Input = "torus_config"
)

// Inputs lists them all.
var Inputs = []Input{RootFile, ComputeFile, IOFile, IDsFile, OrderFile, WeightsFile, IgnoreFile, SearchFile, TablesFile, MatrixFile, TorusFile}

// list is where an input is kept, if it is a list of GUIDs, and its format.
func (o *Options) list(input Input) (**inputs.File, inputs.Format) {
	switch h := &o.Hints; input {
	case RootFile:
		return &h.Roots, inputs.Nodes
	case ComputeFile:
		return &h.Compute, inputs.Ports
	case IOFile:
		return &h.IO, inputs.Ports
	case IDsFile:
		return &h.IDs, inputs.SwitchIDs
	case OrderFile:
		return &h.Order, inputs.Ports
	case WeightsFile:
		return &h.Weights, inputs.PortWeights
	case IgnoreFile:
		return &h.Ignored, inputs.SwitchPorts
	case SearchFile:
		return &h.Search, inputs.PortOrders
	default:
		return new(*inputs.File), 0
	}
}

// List is an input that is a list of GUIDs, or nil if it is another kind or was not given.
func (o *Options) List(input Input) *inputs.File {
	file, _ := o.list(input)
	return *file
}

// The limits of size. A list has room for ten lines for each port of a full subnet.
const (
	maxList   = 32 << 20
	maxMatrix = 512 << 20
)

// Read parses an input. An error has the file's name and the line.
func (o *Options) Read(input Input, name string, r io.Reader) (err error) {
	if o.Files == nil {
		o.Files = map[Input]string{}
	}
	if o.Files[input] = name; input == TablesFile {
		o.Tables, err = lft.Read(name, r)
		return err
	}
	limit := int64(maxList)
	if input == MatrixFile {
		limit = maxMatrix
	}
	text, err := textfile.Decode(name, r, limit)
	switch {
	case err != nil:
	case input == MatrixFile:
		o.Matrix, err = inputs.ParseMatrix(name, text)
	case input == TorusFile:
		o.Torus, err = torus.Parse(name, text)
	default:
		file, format := o.list(input)
		*file, err = inputs.Parse(name, text, format)
	}
	return err
}

// Takers lists those of the named engines that heed an input.
func Takers(input Input, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		e := find(name)
		return e == nil || !slices.Contains(e.takes, input)
	})
}

// Spreaders lists those of the named engines that heed Hints.Spread: the ones that count LIDs by port.
func Spreaders(names []string) []string { return Takers(IgnoreFile, names) }

// only is o without the lists and the hints that an engine does not heed.
func (o *Options) only(e *engine) *Options {
	kept := *o
	if len(Spreaders([]string{e.name})) == 0 {
		kept.Hints.Spread = inputs.Spread{}
	}
	for _, input := range Inputs {
		if file, _ := kept.list(input); !slices.Contains(e.takes, input) {
			*file = nil
		}
	}
	return &kept
}

// Strays reports the lines of the files that name nothing in g.
func (o *Options) Strays(g *graph.Graph) (faults fault.List) {
	var index *inputs.Index
	for _, input := range Inputs {
		if file := o.List(input); file != nil {
			if index == nil {
				index = inputs.NewIndex(g)
			}
			faults = append(faults, index.Strays(file)...)
		}
	}
	return faults
}
