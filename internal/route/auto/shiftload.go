package auto

import (
	"math/bits"

	"weft/internal/route"
	"weft/internal/route/graph"
)

const (
	// Each further flow of one shift makes a channel so many times dearer, up to a limit that keeps sums in range.
	shiftGrowth, dearestShift = 3, 1 << 20
	// permutationStake is the price of meeting a flow of a random permutation. Meeting one of the longest shifts costs farStake.
	permutationStake, farStake = 80, 4
)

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
	price []*[256]int64
	// routes counts those of all shifts by their channels' weight.
	routes     []int64
	weight     []int32
	hostWeight int32
}

func newShiftLoads(n *network, hostOrder []int) *shiftLoads {
	hosts := len(hostOrder)
	l := &shiftLoads{
		network: n, hosts: hosts, first: make([]int, n.Size()), flows: make([]uint8, len(n.Peer)*2*hosts),
		stake: make([]int64, 2*hosts), price: make([]*[256]int64, len(n.Peer)), routes: make([]int64, len(n.Peer)),
	}
	for place := hosts - 1; place >= 0; place-- {
		l.first[n.Ends[hostOrder[place]].Switch] = place
	}
	for i := range l.stake {
		l.stake[i] = shiftStake(max(i-hosts, hosts-i), hosts)
	}
	l.weight, l.hostWeight = linkWeights(n)
	byWeight := map[int32]*[256]int64{}
	for c, weight := range l.weight {
		if byWeight[weight] == nil {
			byWeight[weight] = flowPrices(weight, l.hostWeight)
		}
		l.price[c] = byWeight[weight]
	}
	return l
}

// shiftStake is higher for short shifts, which jobs of all sizes take, and for powers of two, which are all that rings and halving take.
func shiftStake(distance, hosts int) int64 {
	const smallJob = 2 * smallestJob
	stake := farStake + hosts/2/(smallJob+distance)
	if bits.OnesCount(uint(distance)) == 1 && 2*distance <= hosts {
		stake += stake * (smallJob + distance) / 4
	}
	return int64(stake)
}

// flowPrices charges nothing for a flow that a channel carries at the full rate of a host.
func flowPrices(weight, hostWeight int32) *[256]int64 {
	var prices [256]int64
	price, carried := int64(0), hostWeight
	for flows := range prices {
		for ; int32(flows+1)*weight > carried; carried += hostWeight {
			price = min(max(price*shiftGrowth, 1), dearestShift)
		}
		prices[flows] = price
	}
	return &prices
}

// span is the counts on a channel, and the stakes, of the shifts that take a switch's hosts to the host at a place.
func (l *shiftLoads) span(c route.Channel, from graph.SwitchID, place int) ([]uint8, []int64) {
	shift, count := l.hosts+l.first[from]-place, len(l.Hosts[from])
	return l.flows[int(c)*2*l.hosts+shift:][:count], l.stake[shift:][:count]
}

func (l *shiftLoads) add(c route.Channel, senders []graph.SwitchID, place, sign int) {
	for _, from := range senders {
		flows, _ := l.span(c, from, place)
		for i := range flows {
			flows[i] += uint8(sign)
		}
	}
}

// cost is that of adding the senders' routes to a channel.
func (l *shiftLoads) cost(c route.Channel, senders []graph.SwitchID, place int) (sum int64) {
	price, hosts := l.price[c], 0
	for _, from := range senders {
		flows, stakes := l.span(c, from, place)
		for i, count := range flows {
			sum += price[count] * stakes[i]
		}
		hosts += len(flows)
	}
	return sum*int64(l.hosts)*int64(l.hostWeight) + permutationStake*int64(hosts)*l.routes[c]
}
