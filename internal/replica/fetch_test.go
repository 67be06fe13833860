package replica

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// listing offers some lists, whatever they hold.
func listing(lists ...Part) *Section {
	s := &Section{blobs: map[ID][]byte{}}
	var refs []byte
	for _, list := range lists {
		refs, s.blobs[list.id] = list.ref().append(refs), list.packed
	}
	top := NewPart(refs)
	s.top, s.blobs[top.id] = top.ref(), top.packed
	return s
}

// claims lists blobs that do not exist.
func claims(count int, size uint32) Part {
	var refs []byte
	for i := range count {
		refs = Ref{ID{byte(i), byte(i >> 8)}, size}.append(refs)
	}
	return NewPart(refs)
}

func TestASectionThatOnlyClaimsToBeLargeCostsLittle(t *testing.T) {
	lists := claims(maxSection/(2*maxBlob), 2*maxBlob)
	for name, section := range map[string]*Section{
		"a top of 4 GiB":   {top: Ref{ID{1}, 1<<32 - 1}},
		"large lists":      {top: lists.ref(), blobs: map[ID][]byte{lists.id: lists.packed}},
		"large parts":      listing(lists),
		"a part too large": listing(claims(1, 2*maxBlob+1)),
		"too much in all":  listing(claims(maxSection/maxBlob+1, maxBlob)),
		"too many parts":   listing(slices.Repeat([]Part{NewPart(make([]byte, maxBlob))}, 100)...),
		"half a Ref":       listing(NewPart(make([]byte, refSize/2))),
	} {
		synctest.Test(t, func(t *testing.T) {
			n := newNetwork(t, 1, 0)
			master, standby := n.start(1, 2), n.start(2, 1)
			standby.awaitContact(Reached)
			time.Sleep(probeInterval / 2)
			cost := allocated(func() {
				master.lead(1, map[Kind]*Section{Intent: section})
				synctest.Wait()
			})
			if s, _ := standby.State(1); !s.Summary.Master || s.Sections != nil || cost > 32<<20 {
				t.Errorf("%s: %d MiB, and %+v", name, cost>>20, s)
			}
			sound := NewText(lines(1, 9), nil)
			master.lead(2, map[Kind]*Section{Intent: sound})
			standby.awaitCopy(Intent, sound)
		})
	}
}

func TestBlobsOfSectionsThatNeverBecomeWholeAreDropped(t *testing.T) {
	x, blob, section := New(Options{}), make([]byte, maxBlob), NewText(nil, nil)
	x.Publish(func(_ *Summary, sections map[Kind]*Section) { sections[Intent] = section })
	l := newLink(x, Peer{GUID: 2})
	for i := range maxSection/maxBlob + 1 {
		l.loose[ID{byte(i), byte(i >> 8)}] = blob
	}
	if got, err := l.fetchSection(t.Context(), section.Ref()); got.Ref() != section.Ref() || len(l.loose) != 0 {
		t.Errorf("%d MiB are kept, %v", len(l.loose), err)
	}
}
