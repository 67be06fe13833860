#!/bin/sh
# Cached answers a second, from weft acm and stock ibacm in turn. The one whose turn it is not is stopped.
# shellcheck disable=SC2154 # tenant.sh sets them

start_manager weft run -P /tmp/partitions.conf
add_interfaces
start_ibacm
weft acm -A /tmp/addresses --socket /tmp/weft.sock 2>/tmp/cache.log &
cache=$!
eventually 'weft acm resolves an address' resolves -S /tmp/weft.sock -f i -d 10.0.16.3

# rate PROCESS CLIENTS FLAG...
rate() {
	server=$1
	clients=$2
	shift 2
	kill -CONT "$server"
	ib_acme "$@" >>/tmp/answers || exit 1
	start=$(hundredths)
	running=
	for _ in $(seq "$clients"); do
		ib_acme "$@" -C $((ANSWERS / clients)) >>/tmp/answers &
		running="$running $!"
	done
	for client in $running; do
		wait "$client" || exit 1
	done
	echo $((ANSWERS * 100 / ($(hundredths) - start)))
	kill -STOP "$server"
}

# quartiles EXPRESSION is about the two rates of each round.
quartiles() {
	awk "{ print $1 }" /tmp/rates | sort -n | awk '{ v[NR] = $1 } END { q = int((NR + 3) / 4); print v[int((NR + 1) / 2)], "(" v[q], "to", v[NR + 1 - q] ")" }'
}

# The emulator's speed drifts, so the rounds are short, and the ratio is taken within each.
# shellcheck disable=SC2016 # awk expands them
compare() {
	what=$1
	shift
	for _ in $(seq "$ROUNDS"); do
		ours=$(rate "$cache" "$@" -S /tmp/weft.sock)
		theirs=$(rate "$ibacm" "$@" -S /run/ibacm-unix.sock)
		echo "$ours $theirs"
	done >/tmp/rates
	! grep failed /tmp/answers || fail 'some requests failed'
	echo "$what, $1 at once: weft $(quartiles '$1'), ibacm $(quartiles '$2'), ratio $(quartiles 'int(100 * $1 / $2 + 0.5) / 100')"
}

kill -STOP "$cache" "$ibacm"
for clients in 1 8; do
	compare 'by GID' "$clients" -f g -s "$own_gid" -d "$peer_gid"
	compare 'by IP address' "$clients" -f i -s 10.0.16.2 -d 10.0.16.3
	compare 'by IP address with no source' "$clients" -f i -d 10.0.16.3
done
