package ib

import "cmp"

// NodePort names a port by the GUID of its node and its number, whether or not it is on the fabric.
type NodePort struct {
	Node GUID
	Port PortNum
}

// Compare orders ports by node, and then by number.
func (p NodePort) Compare(other NodePort) int {
	return cmp.Or(cmp.Compare(p.Node, other.Node), cmp.Compare(p.Port, other.Port))
}
