// Package engine runs the routing engines that a site has named, in turn, and
// proves what they make. It does no I/O.
package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"weft/internal/dump/lft"
	"weft/internal/fault"
	"weft/internal/route"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/inputs"
	"weft/internal/route/torus"
)

// Auto is the name of the default engine.
const Auto = "auto"

// Options are a site's choice of engines, and the files that steer them. The zero value is auto.
type Options struct {
	// Engines are some of Names, to be tried in this order.
	Engines []string
	// NoFallback forbids auto as the last resort, unless it is listed or nothing is.
	NoFallback bool
	Hints      inputs.Hints
	// Tables and Matrix are what the engine named file takes, the first for choice. Either may be nil.
	Tables *lft.Tables
	Matrix *inputs.Matrix
	// Torus may be nil.
	Torus *torus.Config
	// Files has the name of each input that has been read.
	Files map[Input]string
}

// Tried lists the engines that may run, in order. Auto never gives up, so none follows it.
func (o *Options) Tried() []string {
	if i := slices.Index(o.Engines, Auto); i >= 0 {
		return o.Engines[:i+1]
	}
	if o.NoFallback && len(o.Engines) > 0 {
		return o.Engines
	}
	return append(slices.Clone(o.Engines), Auto)
}

// OnlyAuto reports whether auto is the first choice, so that no other engine is ever tried.
func (o *Options) OnlyAuto() bool { return len(o.Engines) == 0 || o.Engines[0] == Auto }

// MayUseVLs reports whether the VLs and service levels can depend on the routes.
func (o *Options) MayUseVLs() bool {
	return slices.ContainsFunc(o.Tried(), func(name string) bool { e := find(name); return e != nil && e.layers })
}

// Result is a routing that may be written to the switches.
type Result struct {
	graph.Routing
	// Engine is the name of the one that made it.
	Engine string
	// Proof has the turns that the routes take, even if they make a credit loop.
	Proof *audit.Proof
	// Loop is that credit loop, or nil.
	Loop *audit.CreditLoopError
	// Faults say which engines gave up and why, and name the credit loop of one that was obeyed all the same.
	Faults fault.List

	// original is nil for auto, which follows changes by itself.
	original *original
}

// Run returns the routing of the first engine that can route g. It fails only
// with no_fallback, or if auto fails its audit. Faults is set even then.
func Run(g *graph.Graph, o *Options) (Result, error) {
	faults, tried := o.Strays(g), o.Tried()
	var reasons []string
	for i, name := range tried {
		result, err := attempt(g, o, name)
		if err == nil || name == Auto {
			result.Faults = append(faults, result.Faults...)
			return result, err
		}
		reasons = append(reasons, fmt.Sprintf("%s gives up: %v", name, err))
		if i+1 < len(tried) {
			faults.Add(fault.EngineGaveUp, "routing engine %s; falling back to %s", reasons[i], tried[i+1])
		}
	}
	return Result{Faults: faults}, &GaveUpError{Reasons: reasons}
}

// GaveUpError says that no engine could route, and that no_fallback forbids auto.
type GaveUpError struct{ Reasons []string }

func (e *GaveUpError) Error() string {
	return strings.Join(e.Reasons, "; ") + "; and no_fallback forbids using auto instead"
}

func attempt(g *graph.Graph, o *Options, name string) (Result, error) {
	e := find(name)
	if e == nil {
		return Result{}, errors.New("there is no such engine")
	}
	routing, err := e.route(g, o.only(e))
	if err != nil {
		return Result{}, err
	}
	result := Result{Routing: routing, Engine: name}
	result.Proof, err = audit.ProveRouting(g, routing)
	if loop, ok := errors.AsType[*audit.CreditLoopError](err); ok && name != Auto {
		result.Loop, result.Order, err = loop, nil, nil
		result.alarm(g)
	}
	if err != nil {
		return Result{}, err
	}
	if name != Auto {
		result.original = &original{g, result.Routing}
	}
	return result, nil
}

// alarm names the loop that hosts make by themselves, if they do, as that is the one that will be met.
func (r *Result) alarm(g *graph.Graph) {
	who := "routes between hosts make it by themselves"
	if loop := audit.HostLoop(g, r.Routing); loop != nil {
		r.Loop = loop
	} else {
		who = "routes between hosts make none by themselves: it needs traffic to or from switches"
	}
	cycle := r.Loop.Describe(func(hop audit.Hop) string {
		return fmt.Sprintf("%s port %d", route.SwitchName(g, hop.Switch), hop.Port)
	})
	r.Faults.Add(fault.CreditLoop, "routing engine %s is obeyed, but its routes have a credit loop and can deadlock; %s: %s", r.Engine, who, cycle)
}
