package slurm

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"weft/internal/hostlist"
)

func (b *Branch) isLeaf() bool { return b.Below[0].Below == nil }

func (b *Branch) list() string {
	var names []string
	for _, below := range b.Below {
		names = append(names, below.Name)
	}
	return hostlist.Compress(names)
}

// switches has each after those below it, so that neighbours in the tree stand together.
func (t Tree) switches() (all []*Branch) {
	var visit func(*Branch)
	visit = func(b *Branch) {
		if b == nil || b.Below == nil {
			return
		}
		for _, below := range b.Below {
			visit(below)
		}
		all = append(all, b)
	}
	visit(t.Root)
	return all
}

// blocks are the leaves. The base size is that of the smallest, as each must have as many, and the others double it.
func (t Tree) blocks() (leaves []*Branch, sizes []string) {
	leaves = slices.DeleteFunc(t.switches(), func(b *Branch) bool { return !b.isLeaf() })
	for count := 1; count <= len(leaves); count *= 2 {
		smallest := slices.MinFunc(leaves, func(a, b *Branch) int { return len(a.Below) - len(b.Below) })
		sizes = append(sizes, strconv.Itoa(count*len(smallest.Below)))
	}
	return leaves, sizes
}

func (t Tree) writeHead(out io.Writer, title string) {
	fmt.Fprintln(out, "#", title)
	if t.Unnamed > 0 {
		fmt.Fprintf(out, "# Adapter ports left out, as their description starts with no host name: %d\n", t.Unnamed)
	}
}

// WriteTree writes topology.conf for the tree plugin.
func (t Tree) WriteTree(out io.Writer) {
	t.writeHead(out, "topology.conf for TopologyPlugin=topology/tree")
	for _, b := range t.switches() {
		if b.isLeaf() {
			fmt.Fprintf(out, "SwitchName=%s Nodes=%s\n", b.Name, b.list())
		} else {
			fmt.Fprintf(out, "SwitchName=%s Switches=%s\n", b.Name, b.list())
		}
	}
}

// WriteBlocks writes topology.conf for the block plugin.
func (t Tree) WriteBlocks(out io.Writer) {
	t.writeHead(out, "topology.conf for TopologyPlugin=topology/block")
	leaves, sizes := t.blocks()
	for _, b := range leaves {
		fmt.Fprintf(out, "BlockName=%s Nodes=%s\n", b.Name, b.list())
	}
	if sizes != nil {
		fmt.Fprintf(out, "BlockSizes=%s\n", strings.Join(sizes, ","))
	}
}

// WriteYAML writes topology.yaml with both. Names are quoted, or one such as "no" or "010" would not stay text.
func (t Tree) WriteYAML(out io.Writer) {
	if t.writeHead(out, "topology.yaml: the tree is the default, and a partition can have Topology=block"); t.Root == nil {
		return
	}
	fmt.Fprint(out, "---\n- topology: tree\n  cluster_default: true\n  tree:\n    switches:\n")
	for _, b := range t.switches() {
		if b.isLeaf() {
			fmt.Fprintf(out, "      - switch: %q\n        nodes: %q\n", b.Name, b.list())
		} else {
			fmt.Fprintf(out, "      - switch: %q\n        children: %q\n", b.Name, b.list())
		}
	}
	leaves, sizes := t.blocks()
	fmt.Fprintf(out, "- topology: block\n  cluster_default: false\n  block:\n    block_sizes: [%s]\n    blocks:\n", strings.Join(sizes, ", "))
	for _, b := range leaves {
		fmt.Fprintf(out, "      - block: %q\n        nodes: %q\n", b.Name, b.list())
	}
}
