package transport

const (
	// A loss weighs as much as lossWeight answers, so rarer loss never adds up.
	lossWeight = 64
	// widespread is how many losses close together say more than that one device has trouble.
	widespread = 4
	// mostDoublings bounds how long an allowance waits before it grows.
	mostDoublings = 6
)

// allowance is a limit that loss cuts and answers restore. It counts answers and
// not time, so it is not forgotten in a pause. Each attempt to grow may cost a
// timeout, so after one that fails it waits twice as long.
type allowance struct {
	limit, least, most int
	// proof is how many answers double the limit, and answers how many have come since it last changed.
	proof, answers int
	doublings      int
	// onTrial says that the last change was growth.
	onTrial  bool
	pressure int
}

func newAllowance(least, most, proof int) allowance {
	return allowance{limit: most, least: least, most: most, proof: proof}
}

func (a *allowance) isCut() bool { return a.limit < a.most }

// isForgotten says that it is as good as new.
func (a *allowance) isForgotten() bool { return !a.isCut() && !a.onTrial }

func (a *allowance) cutTo(limit int) {
	if a.onTrial {
		a.doublings = min(a.doublings+1, mostDoublings)
	}
	a.limit, a.answers, a.onTrial = max(min(a.limit, limit), a.least), 0, false
}

// lost halves the limit once loss is widespread.
func (a *allowance) lost() {
	if a.pressure += lossWeight; a.pressure > (widespread-1)*lossWeight {
		a.pressure = 0
		a.cutTo(a.limit / 2)
	}
}

func (a *allowance) answered() {
	a.pressure = max(a.pressure-1, 0)
	if a.answers++; a.answers < a.proof<<a.doublings {
		return
	}
	if a.onTrial = a.isCut(); !a.onTrial {
		a.doublings = 0
	}
	a.limit, a.answers = min(2*a.limit, a.most), 0
}
