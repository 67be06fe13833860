package torus

import "fmt"

const (
	dimensions = 3
	axes       = "xyz"
)

// cell is a switch's coordinates.
type cell [dimensions]int

func (c cell) String() string { return fmt.Sprintf("(%d,%d,%d)", c[0], c[1], c[2]) }

// with is c moved along one dimension.
func (c cell) with(dim, coordinate int) cell {
	c[dim] = coordinate
	return c
}

// direction is +x, -x, +y, -y, +z or -z, in that order.
type direction uint8

const (
	directions direction = 2 * dimensions
	// local stands for the ports that lead to no neighbour.
	local = directions
)

func plus(dim int) direction  { return direction(2 * dim) }
func minus(dim int) direction { return plus(dim).opposite() }

func (d direction) dim() int            { return int(d / 2) }
func (d direction) sign() int           { return 1 - 2*int(d%2) }
func (d direction) opposite() direction { return d ^ 1 }

// grid is the shape that the file asks for. Each dateline lies between the last coordinate and 0.
type grid struct {
	radix  [dimensions]int
	isMesh [dimensions]bool
}

func (g *grid) String() string { return fmt.Sprintf("%dx%dx%d", g.radix[0], g.radix[1], g.radix[2]) }

func (g *grid) size() int { return g.radix[0] * g.radix[1] * g.radix[2] }

func (g *grid) index(c cell) int { return (c[0]*g.radix[1]+c[1])*g.radix[2] + c[2] }

// step is the next cell, as if every dimension were a ring.
func (g *grid) step(c cell, d direction) cell {
	radix := g.radix[d.dim()]
	return c.with(d.dim(), (c[d.dim()]+d.sign()+radix)%radix)
}

// wraps reports whether that step crosses the dateline.
func (g *grid) wraps(c cell, d direction) bool {
	next := c[d.dim()] + d.sign()
	return next < 0 || next == g.radix[d.dim()]
}

// isOpen reports whether no route crosses a dimension's dateline. The cables of a ring of two are parallel ones.
func (g *grid) isOpen(dim int) bool { return g.isMesh[dim] || g.radix[dim] <= 2 }

func (g *grid) adjacent(a, b cell) bool {
	steps := 0
	for dim, radix := range g.radix {
		apart := max(a[dim]-b[dim], b[dim]-a[dim])
		if !g.isMesh[dim] {
			apart = min(apart, radix-apart)
		}
		steps += apart
	}
	return steps == 1
}

// distance counts the steps from one coordinate to another.
func (g *grid) distance(from, to int, d direction) int {
	steps := (to - from) * d.sign()
	if steps < 0 {
		steps += g.radix[d.dim()]
	}
	return steps
}

// crosses reports whether the shorter way round a ring is over the dateline. In a tie it is not.
func (g *grid) crosses(dim, from, to int) bool { return 2*max(to-from, from-to) > g.radix[dim] }

// usual is the direction from one coordinate to another when nothing has failed.
func (g *grid) usual(dim, from, to int) direction {
	if (to < from) != (!g.isOpen(dim) && g.crosses(dim, from, to)) {
		return minus(dim)
	}
	return plus(dim)
}
