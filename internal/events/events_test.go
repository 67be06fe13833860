package events

import (
	"testing"

	"weft/internal/api"
)

func TestReadersGetWhatIsKeptAndAreWoken(t *testing.T) {
	var l Log
	none, more := l.After(0)
	const posted = 2*Kept + 5
	for range posted {
		l.Post(api.Event{})
	}
	<-more
	for after, first := range map[uint64]uint64{0: posted - Kept + 1, posted - 3: posted - 2, posted + 1: posted - Kept + 1} {
		if got, _ := l.After(after); got[0].ID != first || got[len(got)-1].ID != posted {
			t.Errorf("after %d come %d to %d", after, got[0].ID, got[len(got)-1].ID)
		}
	}
	if rest, _ := l.After(posted); none == nil || len(none)+len(rest) > 0 {
		t.Errorf("%v, %v", none, rest)
	}
}
