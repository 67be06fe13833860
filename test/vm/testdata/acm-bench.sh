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
	resolves "$@" >&2 || exit 1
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

median() { sort -n "$1" | sed -n "$(((ROUNDS + 1) / 2))p"; }

compare() {
	what=$1
	shift
	rm -f /tmp/weft.rates /tmp/ibacm.rates
	for _ in $(seq "$ROUNDS"); do
		rate "$cache" "$@" -S /tmp/weft.sock >>/tmp/weft.rates
		rate "$ibacm" "$@" -S /run/ibacm-unix.sock >>/tmp/ibacm.rates
	done
	! grep failed /tmp/answers || fail 'some requests failed'
	echo "$what, $1 at once: weft $(median /tmp/weft.rates) ($(xargs </tmp/weft.rates)), ibacm $(median /tmp/ibacm.rates) ($(xargs </tmp/ibacm.rates))"
}

kill -STOP "$cache" "$ibacm"
for clients in 1 8; do
	compare 'by GID' "$clients" -f g -s "$own_gid" -d "$peer_gid"
	compare 'by IP address' "$clients" -f i -s 10.0.16.2 -d 10.0.16.3
	compare 'by IP address with no source' "$clients" -f i -d 10.0.16.3
done
