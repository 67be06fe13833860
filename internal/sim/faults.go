package sim

import (
	"errors"
	"fmt"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
)

// maxDelay is far above any manager's patience.
const maxDelay = time.Hour

// Faults are applied to each message, so a request and its reply each take their chance.
type Faults struct {
	// Loss is the probability, from 0 to 1, that a message is dropped.
	Loss float64
	// Delay is how long a message travels. Up to Jitter is added at random, which reorders messages.
	Delay, Jitter time.Duration
}

// Check reports a value that is out of range.
func (f Faults) Check() error {
	if !(f.Loss >= 0 && f.Loss <= 1) {
		return fmt.Errorf("loss %v is not a probability from 0 to 1", f.Loss)
	}
	if min(f.Delay, f.Jitter) < 0 || max(f.Delay, f.Jitter) > maxDelay {
		return errors.New("delay and jitter must be from 0 to 1h")
	}
	return nil
}

// SetFaults applies to the messages that are sent from now on. It brings values into the range of Check.
func (n *Network) SetFaults(faults Faults) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.faults = Faults{min(max(faults.Loss, 0), 1), min(max(faults.Delay, 0), maxDelay), min(max(faults.Jitter, 0), maxDelay)}
}

// Faults is what is being applied.
func (n *Network) Faults() Faults {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.faults
}

func (n *Network) chance(probability float64) bool {
	return probability > 0 && n.random.Float64() < probability
}

func (n *Network) delay() time.Duration {
	if n.faults.Jitter == 0 {
		return n.faults.Delay
	}
	return n.faults.Delay + time.Duration(n.random.Int64N(int64(n.faults.Jitter)+1))
}

type errorRate struct {
	loss float64
	attr mad.AttrID
}

// SetErrorRate makes a port lose that share of the packets that enter it, or
// if attr is not zero, of the requests for that attribute that its node receives by it.
func (n *Network) SetErrorRate(node string, number ib.PortNum, loss float64, attr mad.AttrID) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	p, err := n.findPort(node, number)
	if err = errors.Join(err, Faults{Loss: loss}.Check()); err != nil {
		return err
	}
	n.errorRates[p] = errorRate{loss, attr}
	if loss == 0 {
		delete(n.errorRates, p)
	}
	return nil
}

// Exchange is an SMP request that has reached its node.
type Exchange struct {
	Node string
	// Port is the one by which the request arrived.
	Port ib.PortNum
	SMP  mad.SMP
}

// Verdict is what becomes of an Exchange.
type Verdict uint32

// The verdicts, besides those of Refuse.
const (
	Deliver Verdict = iota << 16
	DropRequest
	// DropReply lets a Set take effect, unknown to its sender.
	DropReply
	refuse
)

// Refuse answers with a status and changes nothing. It counts as no Violation.
func Refuse(status mad.Status) Verdict { return refuse | Verdict(status) }

func (v Verdict) refusal() (mad.Status, bool) { return mad.Status(v), v >= refuse }

// Intercept has decide judge every SMP request that reaches a node, or nobody
// if it is nil. Calls never overlap. It may use the Network, but must not Send.
func (n *Network) Intercept(decide func(Exchange) Verdict) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.interceptor = decide
}

// judge gives up mu while the interceptor runs.
func (n *Network) judge(f *flight, at arrival) Verdict {
	// An error rate for every attribute has had its chance on the link, unless there was none.
	rate := n.errorRates[at.port]
	if (rate.attr == f.Attr || rate.attr == 0 && at.port == f.from) && n.chance(rate.loss) {
		return DropRequest
	}
	decide := n.interceptor
	if decide == nil || !f.Class.IsSMP() {
		return Deliver
	}
	n.mu.Unlock()
	defer n.mu.Lock()
	n.interceptMu.Lock()
	defer n.interceptMu.Unlock()
	return decide(Exchange{at.port.node.ID, at.port.number, f.SMP})
}

// unmute reports whether f is a manager's reply that the interceptor wanted dropped.
func (n *Network) unmute(f *flight) bool {
	if len(n.muted) == 0 || !f.Method.IsResponse() || !n.muted[f.TID] {
		return false
	}
	delete(n.muted, f.TID)
	return true
}
