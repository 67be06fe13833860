package auto

import (
	"math/rand/v2"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// Counting each shift by itself misses the flows that meet where a job wraps, where halving sends both ways,
// and where two jobs share a leaf. A rehearsal draws steps of whole placements, and prices a route by the flows that it meets in those.

const (
	rehearsalPasses = 2
	// A round has a step of each pattern in each layout.
	stepsInRound = layouts * permutations
	// A pass draws as many rounds as these bounds on its flows and tallies allow. Too few would only fit the routes to chance.
	leastRounds, mostRounds = 32, 500
	mostFlows, mostTallies  = 800_000, 8_000_000
	// Each further flow of one step makes a channel so many times dearer.
	stepGrowth = 4
	// fullStake stands for the whole pace of a step, and no meeting of flows costs more than dearestMeeting.
	fullStake, dearestMeeting = 1 << 20, 8 << 20
	// calm is the crowding of a job that meets none.
	calm = 4
)

// stepStakes are about the inverse of each pattern's usual pace, in tenths. Rings and permutations count threefold, as they differ least, and halving half as much again.
var stepStakes = marks{rings: 40, shifts: 25, halvings: 30, permutations: 60}

// tally has a count of flows in its low byte, and the sum of their stakes above. One that wraps only misprices a channel.
type tally uint32

const stakeShift = 8

type rehearsedFlow struct {
	from graph.SwitchID
	// row is where its step's tallies start.
	row   int32
	tally tally
}

// rehearsal is the flowLoads of drawn steps.
type rehearsal struct {
	*trial
	rounds int
	// tallies has a row for each step, with one for each channel.
	tallies []tally
	price   []*[256]int64
	// to lists the flows to each base LID, and from those from each switch to the host in hand.
	to, from [][]rehearsedFlow
	// sent has the flows of the step that is being drawn.
	sent [][2]*graph.End
}

// rehearse moves entries for base LIDs in a copy of some tables, which must keep to the order. It is nil on too large a fabric.
func rehearse(t *trial, o *order, hostOrder []int, from graph.Tables) graph.Tables {
	rounds := min(mostRounds, mostFlows/stepsInRound/len(hostOrder), mostTallies/stepsInRound/len(t.Peer))
	if rounds < leastRounds {
		return nil
	}
	r := newRehearsal(t, rounds)
	m := newMover(t.network, o, hostOrder, from, r)
	m.leastGain = r.chanceGain()
	// Each pass has steps of its own, which undoes moves that suited only those of the last.
	for pass := range uint64(rehearsalPasses) {
		r.draw(m.tables, pass)
		m.pass()
	}
	return m.tables
}

func newRehearsal(t *trial, rounds int) *rehearsal {
	r := &rehearsal{
		trial: t, rounds: rounds, tallies: make([]tally, rounds*stepsInRound*len(t.Peer)), price: channelPrices(t.weight, t.hostWeight, stepGrowth),
		to: make([][]rehearsedFlow, t.TopLID()+1), from: make([][]rehearsedFlow, t.Size()),
	}
	for _, host := range t.hosts {
		r.to[host.LID] = make([]rehearsedFlow, 0, rounds*stepsInRound)
	}
	return r
}

// chanceGain is what a move may seem to gain by the luck of the draw. That grows as the root of the rounds.
func (r *rehearsal) chanceGain() int64 {
	root := 1
	for root*root < r.rounds {
		root++
	}
	return int64(root) * fullStake / 140
}

// draw has other seeds than a trial, which can thus judge the result.
func (r *rehearsal) draw(tables graph.Tables, seed uint64) {
	r.tables, r.random = tables, rand.New(rand.NewPCG(seed, 1))
	clear(r.tallies)
	for lid := range r.to {
		r.to[lid] = r.to[lid][:0]
	}
	for step := range r.rounds * stepsInRound {
		r.record(r.layOut(step%layouts), step/layouts%permutations, step*len(r.Peer))
	}
}

// record takes one step of all jobs, and enters it in a row of the tallies.
func (r *rehearsal) record(jobs []job, pattern, row int) {
	tallies, sentEnds, machines := r.tallies[row:], make([]int, len(jobs)), 0
	for i, ranks := range jobs {
		for from, to := range r.partners(ranks, pattern) {
			if from.Switch != to.Switch {
				r.send(from, to)
				r.sent = append(r.sent, [2]*graph.End{from, to})
			}
		}
		r.ends, sentEnds[i], machines = append(r.ends, len(r.taken)), len(r.sent), machines+len(ranks)
	}
	for _, c := range r.taken {
		tallies[c]++
	}
	var takenStart, sentStart int
	for i, ranks := range jobs {
		taken := r.taken[takenStart:r.ends[i]]
		stake := tally(1+r.stake(taken, tallies, pattern)*int64(len(ranks))/int64(machines)) << stakeShift
		for _, c := range taken {
			tallies[c] += stake
		}
		for _, flow := range r.sent[sentStart:sentEnds[i]] {
			r.to[flow[1].LID] = append(r.to[flow[1].LID], rehearsedFlow{flow[0].Switch, int32(row), stake + 1})
		}
		takenStart, sentStart = r.ends[i], sentEnds[i]
	}
	clear(r.load)
	r.taken, r.ends, r.sent = r.taken[:0], r.ends[:0], r.sent[:0]
}

// stake is what one meeting more would cost a job that takes some channels. A step is as slow as its
// slowest flow, so that is little if it has many already. The pace is the inverse of the cost, and so changes with its square.
func (r *rehearsal) stake(taken []route.Channel, tallies []tally, pattern int) int64 {
	crowding, cost, unit := int64(calm), int64(r.hostWeight), int64(r.hostWeight)
	for _, c := range taken {
		crowding, cost = crowding+r.price[c][uint8(tallies[c]-1)], max(cost, int64(r.load[c]))
	}
	// Only a ring repeats its step. The other steps of the rest are taken to cost 2.
	if pattern != rings {
		cost = cost/2 + unit
	}
	return fullStake * stepStakes[pattern] / 10 * unit / cost * unit / cost / crowding
}

func (r *rehearsal) face(_ int, host *graph.End) {
	for _, leaf := range r.Leaves {
		r.from[leaf] = r.from[leaf][:0]
	}
	for _, f := range r.to[host.LID] {
		r.from[f.from] = append(r.from[f.from], f)
	}
}

func (r *rehearsal) add(c route.Channel, senders []graph.SwitchID, sign int) {
	tallies := r.tallies[c:]
	for _, at := range senders {
		for _, f := range r.from[at] {
			tallies[f.row] += tally(sign) * f.tally
		}
	}
}

// cost needs no draw for random permutations, in which any two routes meet once in the square of the hosts.
func (r *rehearsal) cost(c route.Channel, senders []graph.SwitchID, routes int64) (sum int64) {
	tallies, price, sending := r.tallies[c:], r.price[c], 0
	for _, at := range senders {
		for _, f := range r.from[at] {
			others := tallies[f.row]
			sum += min(int64((others+f.tally)>>stakeShift)*price[uint8(others)], dearestMeeting)
		}
		sending += len(r.Hosts[at])
	}
	hosts := int64(len(r.hosts))
	meeting := fullStake * stepStakes[permutations] / 10 * int64(r.rounds) / hosts
	return sum + meeting*int64(sending)*(routes/int64(r.hostWeight))/(hosts*hosts)
}
