// Package engine runs the routing engines that a site has named, in turn, and
// proves what they make. It does no I/O.
package engine

import (
	"weft/internal/fault"
	"weft/internal/route"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
)

// Auto is the name of the default engine.
const Auto = "auto"

// Options are a site's choice of engines, and the files that steer them. The zero value is auto.
type Options struct{}

// OnlyAuto reports whether auto is the first choice, so that no other engine is ever tried.
func (o *Options) OnlyAuto() bool { return true }

// Restrict is g less the cables that the site has told every engine to ignore. It may be g itself.
func (o *Options) Restrict(g *graph.Graph) *graph.Graph { return g }

// Result is a routing that may be written to the switches.
type Result struct {
	graph.Routing
	// Engine is the name of the one that made it.
	Engine string
	// Proof has the turns that the routes take, even if they make a credit loop.
	Proof *audit.Proof
	// Faults say which engines gave up and why, and name the credit loop of one that was obeyed all the same.
	Faults fault.List
}

// Run returns the routing of the first engine that can route g. It fails only with no_fallback, or if auto fails its audit.
func Run(g *graph.Graph, o *Options) (Result, error) {
	result := Result{Routing: route.Auto(g), Engine: Auto}
	var err error
	result.Proof, err = audit.Prove(g, result.Tables)
	return result, err
}
