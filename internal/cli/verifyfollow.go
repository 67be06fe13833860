package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	"weft/internal/api"
	"weft/internal/api/show"
)

const (
	// recheckInterval is for the changes that are no event, such as a host that names its adapter.
	recheckInterval = 5 * time.Second
	// leastRest gathers the events of one change.
	leastRest = 200 * time.Millisecond
)

// cablingScreen shows a comparison, or why there is none. was is nil the first time.
type cablingScreen func(was *api.Cabling, now api.Cabling, trouble error) error

// followCabling compares again after each event, until it is interrupted or the manager stops. It returns the last comparison.
func followCabling(c call, screen cablingScreen, last api.Cabling, compare func() (api.Cabling, error)) (api.Cabling, error) {
	ctx, stop := context.WithCancel(c.ctx)
	defer stop()
	changed, ended := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		ended <- c.manager.Follow(ctx, nil, func(api.Event) error {
			select {
			case changed <- struct{}{}:
			default:
			}
			return nil
		})
	}()
	err := screen(nil, last, nil)
	for rest := leastRest; err == nil; {
		select {
		case err = <-ended:
			return last, unlessInterrupted(ctx, err)
		case <-changed:
		case <-time.After(recheckInterval):
		}
		select {
		case <-ctx.Done():
		case <-time.After(rest):
		}
		began := time.Now()
		now, trouble := compare()
		rest = max(leastRest, 2*time.Since(began))
		// Whoever pulls this host's own cable will put it back.
		if refusal, ok := errors.AsType[*api.Error](trouble); trouble != nil && (!ok || refusal.Kind == api.Invalid) {
			return last, unlessInterrupted(ctx, trouble)
		} else if trouble != nil {
			now = last
		}
		err, last = screen(&last, now, trouble), now
	}
	return last, err
}

func unlessInterrupted(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}

// newCablingScreen redraws a terminal, and writes only the changes to anything else.
func newCablingScreen(c call, stdout io.Writer) cablingScreen {
	if file := terminalOf(stdout); file != nil && !c.json {
		return func(_ *api.Cabling, now api.Cabling, trouble error) error {
			width, height := sizeOf(file)
			drawCabling(c.out, now, trouble, width, height)
			return c.out.Flush()
		}
	}
	told := ""
	return func(was *api.Cabling, now api.Cabling, trouble error) (err error) {
		wasTold := told
		switch told = ""; {
		case trouble != nil:
			if told = trouble.Error(); told != wasTold {
				show.Line(c.stderr, "weft: %s", told)
			}
		case was != nil && wasTold == "" && reflect.DeepEqual(*was, now):
		case c.json:
			err = show.JSON(c.out, now, "")
		case was == nil:
			show.Cabling(c.out, now)
		default:
			show.CablingChanges(c.out, *was, now, time.Now())
		}
		return cmp.Or(err, c.out.Flush())
	}
}

// drawCabling puts the verdict first, and below it as many findings as the window holds.
func drawCabling(w io.Writer, now api.Cabling, trouble error, width, height int) {
	var text bytes.Buffer
	if trouble != nil {
		show.Line(&text, "%s  Cannot compare: %v", time.Now().Format(time.TimeOnly), trouble)
	} else {
		show.Line(&text, "%s  %s", time.Now().Format(time.TimeOnly), show.CablingVerdict(now))
		show.Line(&text, "")
		show.CablingFindings(&text, now)
	}
	fmt.Fprint(w, clearScreen)
	for line := range strings.Lines(text.String()) {
		// The last two rows are for this remark and the cursor.
		if height -= max(len([]rune(line))-2, 0)/width + 1; height < 2 {
			fmt.Fprintln(w, "(more than the window holds)")
			return
		}
		fmt.Fprint(w, line)
	}
}
