package transport

// queue is first in, first out, in a ring whose size is a power of two. The zero queue is empty.
type queue[T any] struct {
	ring        []T
	head, count int
}

func (q *queue[T]) len() int { return q.count }

func (q *queue[T]) push(item T) {
	if q.count == len(q.ring) {
		larger := make([]T, max(2, 2*q.count))
		copy(larger[copy(larger, q.ring[q.head:]):], q.ring[:q.head])
		q.ring, q.head = larger, 0
	}
	q.ring[(q.head+q.count)&(len(q.ring)-1)] = item
	q.count++
}

func (q *queue[T]) first() T { return q.ring[q.head] }

func (q *queue[T]) pop() T {
	var none T
	item := q.ring[q.head]
	q.ring[q.head], q.head, q.count = none, (q.head+1)&(len(q.ring)-1), q.count-1
	return item
}
