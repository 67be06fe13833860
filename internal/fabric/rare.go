package fabric

import "weft/internal/ib"

// rareTables are those that few ports have. In Port itself they would take a third of the model's memory.
// They are shared, and so replaced and never changed. A nil pointer has none.
type rareTables struct {
	unsurePKeys, formerPKeys []ib.PKey
	guids                    []ib.GUID
}

func (t *rareTables) get() rareTables {
	if t == nil {
		return rareTables{}
	}
	return *t
}

func (t *rareTables) equal(u *rareTables) bool {
	if t == u {
		return true
	}
	a, b := t.get(), u.get()
	return sameTable(a.unsurePKeys, b.unsurePKeys) && sameTable(a.formerPKeys, b.formerPKeys) && sameTable(a.guids, b.guids)
}

func (p *Port) editRare(edit func(*rareTables)) {
	t := p.rare.get()
	switch edit(&t); {
	case t.equal(nil):
		p.rare = nil
	case !t.equal(p.rare):
		p.rare = new(t)
	}
}

// UnsurePKeys is not nil after a write that failed, and has the keys that the port may hold. PKeys then has those that it must.
func (p *Port) UnsurePKeys() []ib.PKey { return p.rare.get().unsurePKeys }

// SetPKeys records PKeys and UnsurePKeys.
func (p *Port) SetPKeys(table, unsure []ib.PKey) {
	if p.PKeys = table; p.rare != nil || unsure != nil {
		p.editRare(func(t *rareTables) { t.unsurePKeys = unsure })
	}
}

// FormerPKeys has the last key that each index held, or is nil. Queue pairs may still hold such an index.
func (p *Port) FormerPKeys() []ib.PKey { return p.rare.get().formerPKeys }

// SetFormerPKeys changes what FormerPKeys says.
func (p *Port) SetFormerPKeys(table []ib.PKey) {
	p.editRare(func(t *rareTables) { t.formerPKeys = table })
}

// GUIDs is the start of an end port's GUID table, as far as it is known to hold aliases. Entry 0 is the port's own.
func (p *Port) GUIDs() []ib.GUID { return p.rare.get().guids }

// SetGUIDs changes what GUIDs says.
func (p *Port) SetGUIDs(table []ib.GUID) { p.editRare(func(t *rareTables) { t.guids = table }) }

// InheritTables gives a port the tables of another, and what is known of their age.
func (p *Port) InheritTables(was *Port) {
	p.PKeys, p.VLTables, p.Virtualization, p.rare = was.PKeys, was.VLTables, was.Virtualization, was.rare
	p.Generation, p.Newcomer = was.Generation, was.Newcomer
}
