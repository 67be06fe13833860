package fabric

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
)

// fill gives a field a value that is not zero.
func fill(v reflect.Value) {
	// This way, one that is not exported can be set too.
	switch v = reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem(); v.Kind() {
	case reflect.Array:
		fill(v.Index(0))
	case reflect.String:
		v.SetString("x")
	case reflect.Struct:
		fill(v.Field(0))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}

func checkEachField[T any](t *testing.T, equal func(a, b *T) bool) {
	for field := range reflect.TypeFor[T]().Fields() {
		var value T
		if fill(reflect.ValueOf(&value).Elem().FieldByIndex(field.Index)); equal(&value, new(T)) || !equal(&value, &value) {
			t.Errorf("%s of %T does not count", field.Name, value)
		}
	}
}

// A field that the comparison passed over would never be published.
func TestPortsAndSwitchesThatDifferInAnyFieldAreUnequal(t *testing.T) {
	checkEachField(t, (*Port).equal)
	checkEachField(t, (*rareTables).equal)
	checkEachField(t, (*Switch).isSame)
	checkEachField(t, func(a, b *LFT) bool { return (&Switch{LFT: *a}).isSame(&Switch{LFT: *b}) })
	checkEachField(t, func(a, b *MFT) bool { return (&Switch{Multicast: *a}).isSame(&Switch{Multicast: *b}) })
	if (&Port{PKeys: []ib.PKey{}}).equal(new(Port)) {
		t.Error("an empty table is taken for one that is not known")
	}
}

func TestNodesKeepTheirIDsUntilMostAreAbsent(t *testing.T) {
	add := func(f *Fabric, guid ib.GUID) NodeID {
		return f.Add(Node{Info: mad.NodeInfo{NodeGUID: guid, NumPorts: 2, Type: ib.NodeType(1 + guid%2)}}, new(mad.SwitchInfo))
	}
	f, ids, random := New(), map[ib.GUID]NodeID{}, rand.New(rand.NewPCG(1, 1))
	for range 20 {
		f = f.Blank()
		for range 30 {
			guid := ib.GUID(1 + random.IntN(50))
			id := add(f, guid)
			if was, known := ids[guid]; known && was != id {
				t.Fatalf("node %v had ID %d, and has %d", guid, was, id)
			}
			if ids[guid] = id; random.IntN(4) == 0 {
				f.Remove(id)
			}
		}
		var last ib.GUID
		switches := 0
		for id, node := range f.AllNodes() {
			if node.Info.NodeGUID <= last || node.Info.Type == ib.Switch && (int(node.Switch) != switches || f.Switches[switches].Node != id) {
				t.Fatalf("node %v is out of order", node.Info.NodeGUID)
			}
			if last = node.Info.NodeGUID; node.Info.Type == ib.Switch {
				switches++
			}
		}
	}
	// A host that keeps changing its GUID must not make the model grow for ever.
	for guid := range ib.GUID(3 * spareNodes) {
		f = f.Blank()
		add(f, 1000+2*guid)
	}
	if f.NodeIDs() > spareNodes+3 {
		t.Errorf("%d nodes are remembered", f.NodeIDs())
	}
}
