package replica

import (
	"bytes"
	"encoding/binary"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
)

// answerer offers a section, and has been told the checksums of the passes {2} and {3} by those peers. Peer 4 has not answered yet.
func answerer() (*Exchange, *Section) {
	x, section := New(Options{}), NewText(lines(1, 20), nil)
	x.SetPeers([]Peer{{GUID: 2}, {GUID: 3}, {GUID: 4}})
	x.links[2].checksum, x.links[3].checksum = pass{2}.checksum(), pass{3}.checksum()
	x.Publish(func(_ *Summary, sections map[Kind]*Section) { sections[Keys] = section })
	return x, section
}

func fetchRequest(asker ib.GUID, p pass, id ID, offset uint32) *mad.SMData {
	data := new(mad.SMData)
	binary.BigEndian.PutUint64(data[:], uint64(asker))
	copy(data[passAt:], p[:])
	copy(data[idAt:], id[:])
	binary.BigEndian.PutUint32(data[offsetAt:], offset)
	return data
}

func TestAFetchNeedsThePeersOwnPass(t *testing.T) {
	x, section := answerer()
	id := section.parts[0]
	blob := section.blob(id)
	data := fetchRequest(2, pass{2}, id, 5)
	if status := x.Answer(fetchModifier, data, &mad.SMInfo{}); status != mad.StatusOK || !bytes.HasPrefix(blob[5:], data[:]) {
		t.Errorf("with the pass: %v, %x", status, data)
	}
	for name, data := range map[string]*mad.SMData{
		"no pass":                     fetchRequest(2, pass{}, id, 0),
		"another peer's pass":         fetchRequest(2, pass{3}, id, 0),
		"the checksum, which is open": fetchRequest(2, pass{2}.checksum(), id, 0),
		"the answerer's own pass":     fetchRequest(2, x.passFor(2), id, 0),
		"a peer that has told none":   fetchRequest(4, pass{}, id, 0),
		"a stranger":                  fetchRequest(5, pass{2}, id, 0),
		"an unknown blob":             fetchRequest(2, pass{2}, ID{}, 0),
		"the end of the blob":         fetchRequest(2, pass{2}, id, uint32(len(blob))),
		"the last offset":             fetchRequest(2, pass{2}, id, 1<<32-1),
	} {
		if status := x.Answer(fetchModifier, data, &mad.SMInfo{}); status == mad.StatusOK || *data != (mad.SMData{}) {
			t.Errorf("%s: %v, %x", name, status, data)
		}
	}
	if other, _ := answerer(); x.passFor(2) == x.passFor(3) || x.passFor(2) == other.passFor(2) {
		t.Error("a pass is good with another manager, or after a restart")
	}
}

func TestASectionThatIsWithdrawnLastsOneMoreSummary(t *testing.T) {
	x, section := answerer()
	for version, want := range []mad.Status{mad.StatusOK, mad.StatusUnsupportedAttribute} {
		x.Publish(func(s *Summary, sections map[Kind]*Section) {
			s.Version = uint64(version)
			delete(sections, Keys)
		})
		if got := x.Answer(fetchModifier, fetchRequest(2, pass{2}, section.parts[0], 0), &mad.SMInfo{}); got != want {
			t.Errorf("summary %d: got %v, want %v", version, got, want)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	x, section := answerer()
	for kind := range uint8(3) {
		f.Add(kind, fetchRequest(2, pass{2}, section.parts[0], 64)[:])
		f.Add(kind, fetchRequest(5, pass{}, x.offered.root.id, 0)[:])
	}
	f.Fuzz(func(t *testing.T, kind uint8, input []byte) {
		var request, want mad.SMData
		copy(request[:], input)
		modifier, self, got := probeModifier+uint32(kind%3), &mad.SMInfo{GUID: 1, Priority: 3}, request
		status, asker := x.Answer(modifier, &got, self), ib.GUID(binary.BigEndian.Uint64(request[:]))
		switch {
		case modifier != fetchModifier:
			checksum := x.passFor(asker).checksum()
			mad.Encode(self, want[:markAt])
			copy(want[markAt:], x.offered.root.ref().append(append([]byte(mark), checksum[:]...)))
		case status == mad.StatusOK:
			if asker != 2 && asker != 3 || pass(request[passAt:]) != (pass{byte(asker)}) {
				t.Fatal("a fetch without a pass is answered")
			}
			copy(want[:], x.offeredBlob(ID(request[idAt:]))[binary.BigEndian.Uint32(request[offsetAt:]):])
		}
		if got != want || len(x.links) != 3 {
			t.Fatalf("got %x, want %x, with %d peers", got, want, len(x.links))
		}
	})
}
