package auto

import (
	"math/bits"

	"weft/internal/route"
	"weft/internal/route/graph"
	"weft/internal/route/jobs"
)

const (
	shiftPasses = 3
	// Each further flow of one shift makes a channel so many times dearer.
	shiftGrowth = 3
	// permutationStake is the price of meeting a flow of a random permutation. Meeting one of the longest shifts costs farStake.
	permutationStake, farStake = 200, 4
)

// balanceShifts does for a damaged tree what a deal does for a regular one, at far greater cost. It leaves from as it is.
func balanceShifts(n *network, o *order, hostOrder []int, from graph.Tables) graph.Tables {
	m := newMover(n, o, hostOrder, from, newShiftLoads(n, hostOrder))
	m.slack = detour
	m.count()
	for range shiftPasses {
		m.pass()
	}
	return m.tables
}

// shiftLoads counts, on every channel, the flows of each shift: of all hosts
// sending to the one a fixed number of places on in the host order, or back.
type shiftLoads struct {
	*network
	hosts int
	// first is the place of each switch's first host.
	first []int
	// flows has a row of 2*hosts for each channel. A count that wraps only misprices a channel that is hopeless anyway.
	flows []uint8
	// stake says how often jobs take each shift.
	stake []int64
	// price is that of one more flow, by channel and count.
	price      []*[256]int64
	hostWeight int32
	// place is that of the host in hand.
	place int
}

func newShiftLoads(n *network, hostOrder []int) *shiftLoads {
	hosts := len(hostOrder)
	l := &shiftLoads{
		network: n, hosts: hosts, first: make([]int, n.Size()), flows: make([]uint8, len(n.Peer)*2*hosts),
		stake: make([]int64, 2*hosts),
	}
	for place := hosts - 1; place >= 0; place-- {
		l.first[n.Ends[hostOrder[place]].Switch] = place
	}
	for i := range l.stake {
		l.stake[i] = shiftStake(max(i-hosts, hosts-i), hosts)
	}
	weight, hostWeight := linkWeights(n)
	l.price, l.hostWeight = channelPrices(weight, hostWeight, shiftGrowth), hostWeight
	return l
}

// shiftStake is higher for short shifts, which jobs of all sizes take, and for powers of two, which are all that rings and halving take.
func shiftStake(distance, hosts int) int64 {
	const smallJob = 2 * jobs.Smallest
	stake := farStake + hosts/2/(smallJob+distance)
	if bits.OnesCount(uint(distance)) == 1 && 2*distance <= hosts {
		stake += stake * (smallJob + distance) / 4
	}
	return int64(stake)
}

func (l *shiftLoads) face(place int, _ *graph.End) { l.place = place }

// span is the counts on a channel, and the stakes, of the shifts that take a switch's hosts to the host in hand.
func (l *shiftLoads) span(c route.Channel, from graph.SwitchID) ([]uint8, []int64) {
	shift, count := l.hosts+l.first[from]-l.place, len(l.Hosts[from])
	return l.flows[int(c)*2*l.hosts+shift:][:count], l.stake[shift:][:count]
}

func (l *shiftLoads) add(c route.Channel, senders []graph.SwitchID, sign int) {
	for _, from := range senders {
		flows, _ := l.span(c, from)
		for i := range flows {
			flows[i] += uint8(sign)
		}
	}
}

func (l *shiftLoads) cost(c route.Channel, senders []graph.SwitchID, routes int64) (sum int64) {
	price, hosts := l.price[c], 0
	for _, from := range senders {
		flows, stakes := l.span(c, from)
		for i, count := range flows {
			sum += price[count] * stakes[i]
		}
		hosts += len(flows)
	}
	return sum*int64(l.hosts)*int64(l.hostWeight) + permutationStake*int64(hosts)*routes
}
