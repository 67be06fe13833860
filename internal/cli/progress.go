package cli

import (
	"io"
	"os"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// progress is one line that shows the step in hand, and is gone at the end. A nil one shows nothing.
type progress struct {
	container *mpb.Progress
	bar       *mpb.Bar
	// now is set by the work, and read by the goroutine that draws.
	now atomic.Pointer[step]
}

type step struct {
	name        string
	done, total int
}

// newProgress is nil unless w is a terminal that can move its cursor.
func newProgress(w io.Writer) *progress {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	p := &progress{container: mpb.New(mpb.WithOutput(w), mpb.WithWidth(40))}
	p.show("Reading the topology", 0, 0)
	p.bar = p.container.New(0, mpb.BarStyle(), mpb.BarFillerMiddleware(p.filler), mpb.PrependDecorators(
		decor.Elapsed(decor.ET_STYLE_MMSS, decor.WCSyncSpaceR),
		decor.Any(func(decor.Statistics) string { return p.now.Load().name }),
	))
	return p
}

// filler spins during a step of unknown length.
func (p *progress) filler(bar mpb.BarFiller) mpb.BarFiller {
	spinner := mpb.SpinnerStyle("-", `\`, "|", "/").PositionLeft().Build()
	return mpb.BarFillerFunc(func(w io.Writer, stats decor.Statistics) error {
		now := p.now.Load()
		if now.total == 0 {
			return spinner.Fill(w, stats)
		}
		stats.Current, stats.Total = int64(now.done), int64(now.total)
		return bar.Fill(w, stats)
	})
}

func (p *progress) show(name string, done, total int) {
	if p != nil {
		p.now.Store(&step{name, done, total})
	}
}

func (p *progress) close() {
	if p != nil {
		p.bar.Abort(true)
		p.container.Wait()
	}
}
