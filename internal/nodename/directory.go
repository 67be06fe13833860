package nodename

import (
	"slices"
	"strings"

	"weft/internal/ib"
)

// Directory finds nodes by what they are called. The zero Directory is not ready for use.
type Directory struct {
	exact, mapped, described map[string][]ib.GUID
}

// NewDirectory starts with the node name map, which may list nodes that are absent.
func NewDirectory(nodeNameMap map[ib.GUID]string) *Directory {
	d := &Directory{exact: map[string][]ib.GUID{}, mapped: map[string][]ib.GUID{}, described: map[string][]ib.GUID{}}
	for guid, text := range nodeNameMap {
		d.exact[text] = append(d.exact[text], guid)
		for _, form := range Forms(text) {
			d.mapped[form] = append(d.mapped[form], guid)
		}
	}
	return d
}

// Describe adds what a node calls itself.
func (d *Directory) Describe(node ib.GUID, description string) {
	for _, form := range Forms(description) {
		d.described[form] = append(d.described[form], node)
	}
}

// Mapped is the nodes that the map calls so. The map is the administrator's, so there a whole name beats a part of one.
func (d *Directory) Mapped(name string) []ib.GUID {
	found := d.exact[name]
	if found == nil && !IsAddress(strings.TrimSpace(name)) {
		found = d.mapped[Key(name)]
	}
	return slices.Sorted(slices.Values(found))
}

// Called is the nodes that a name fits. Hosts choose their descriptions, so those count only for a name that is no
// address and is not in the map, and none of them outranks another. The caller must not change the result.
func (d *Directory) Called(name string) []ib.GUID {
	if mapped := d.Mapped(name); len(mapped) > 0 || IsAddress(strings.TrimSpace(name)) {
		return mapped
	}
	return d.described[Key(name)]
}
