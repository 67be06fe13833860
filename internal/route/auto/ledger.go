package auto

// ledger is one balancer's copy of some prices. It notes its own changes, for a partner to catch up with.
type ledger struct {
	prices []int64
	// changes belong to the owner. published are those of the round before, and are only read until the next one.
	changes, published []change
}

type change struct {
	index  int
	amount int64
}

func (l *ledger) add(index int, amount int64) {
	l.prices[index] += amount
	l.changes = append(l.changes, change{index, amount})
}

// publish ends a round. No balancer may be at work.
func (l *ledger) publish() { l.changes, l.published = l.published[:0], l.changes }

func (l *ledger) catchUp(partner *ledger) {
	for _, c := range partner.published {
		l.prices[c.index] += c.amount
	}
}
