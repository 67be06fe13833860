#!/bin/sh
# weft acm follows what happens to the fabric and to its host, without a restart.
# shellcheck disable=SC2154 # tenant.sh sets them

guids="$(guid 0) $(guid 1) $(guid 2)"
for adapter in 0 1 2; do fabric unplug vhca$adapter; done
start_cache
expect 'lines in the log with no adapter' 1 "$(wc -l </tmp/cache.log)"
for host in H0 H2 H7; do fabric plug $host; done
expect 'the adapters' "$guids" "$(guid 0) $(guid 1) $(guid 2)"

manage() { start_manager "$@" -P /tmp/partitions.conf; }
manage weft run
eventually 'adapters that came late are served' by_gid
add_interfaces
by_address() { resolves -f i -s 10.0.16.2 -d 10.0.16.3; }
eventually 'so are interfaces' by_address

has_endpoint() { ib_acme -e | grep -q ",$1,"; }
has_no_endpoint() { ! has_endpoint "$1"; }
is_refused() { ! "$@" && grep -q failed /tmp/path; }

ip address del 10.0.16.2/24 dev ib1.82b4
and_settle fabric pull H2
eventually 'a port that is down has no endpoint' has_no_endpoint 0x02b4
and_settle fabric replug H2
eventually 'a port that is back resolves' by_gid
is_refused by_address >/dev/null || fail 'an address that has gone is still a source'
ip address add 10.0.16.2/24 dev ib1.82b4
eventually 'so does an address that returns late' by_address

echo "late=0x0333, ipoib: $(guid 1)=limited, $(guid 2)=full;" >>/tmp/partitions.conf
and_settle kill -HUP "$manager"
eventually 'a new P_Key gets an endpoint' has_endpoint 0x0333
ip link add link ib1 name late1 type ipoib pkey 0x8333
ip address add 10.0.33.2/24 dev late1
ip link set late1 up
on 2 ip link add link ib2 name late2 type ipoib pkey 0x8333
on 2 ip address add 10.0.33.3/24 dev late2
on 2 ip link set late2 up
eventually 'and its addresses resolve' verifies -f i -d 10.0.33.3
grep -q 'pkey: 0x8333' /tmp/path || fail "the path is in another partition: $(cat /tmp/path)"

is_subscribed() { [ "$(saquery -C vhca0 --smkey 1 IIR "$own_gid" | grep -c -i 'trap_num')" -eq 2 ]; }

# move_peer LID MANAGER... The peer comes back with that LID. Nothing changes at the host's own port, and
# the cache has been told that it will get Reports, so without one the old answer would stay for minutes.
move_peer() {
	new=$1
	shift
	eventually 'the cache has subscribed' is_subscribed
	by_gid || fail 'the peer is not resolved'
	count
	before=$sa_queries
	by_gid || fail 'the peer is not resolved again'
	count
	expect 'SA queries for a cached path' "$before" "$sa_queries"
	fabric pull H7
	eventually "a Report of $1 drops the path" is_refused by_gid
	stop_manager
	sed -i "s/^$(guid 2) .*/$(guid 2) $new $new/" /var/cache/opensm/guid2lid
	fabric replug H7
	manage "$@"
	eventually 'the peer has its new LID' has_lid 2 $((new))
	eventually 'answers follow' by_gid
	eventually "so do the kernel's" ping -c 1 -W 1 10.0.16.3
}
has_lid() { [ "$(lid "$1")" -eq "$2" ]; }
move_peer 0x0040 weft run

stop_manager
manage opensm -d2
stop_cache
start_cache
move_peer 0x0050 opensm -d2
stop_manager
manage weft run

# With these up, the kernel would spend 13 s trying to leave their groups.
for interface in late1 ib1.82b4 ib1; do ip link set $interface down; done
timeout 20 fabric unplug vhca1 || fail 'the adapter cannot be removed'
eventually 'an adapter that has gone has no endpoint' has_no_endpoint 0x02b4
holds_no_lost_device() { ! find "/proc/$cache/fd" -type l -exec readlink {} \; | grep deleted; }
eventually 'and its device is closed' holds_no_lost_device
fabric plug H2 grh
eventually 'an adapter that needs a GRH resolves' verifies -f g -s "$own_gid" -d "$peer_gid"
eventually 'and subscribes' is_subscribed
stop_cache
# An adapter that is on its way out may have lost its umad device already.
! grep -E 'level=(WARN|ERROR)' /tmp/cache.log | grep -v 'no umad device for vhca1' || fail 'weft acm has warnings'
