#!/bin/sh
# vhca1 pings a group of vhca2's, while the wefts on vhca0 and vhca3 are killed in turn.

echo 'Default=0x7fff, ipoib: ALL=full;' >/tmp/partitions.conf
# start_weft N leaves the process in $started.
start_weft() {
	mkdir -p "/tmp/state$1"
	OSM_CACHE_DIR=/tmp/state$1 weft run -P /tmp/partitions.conf -g "$(guid "$1")" -p "$2" -f /tmp/log >/dev/null 2>&1 &
	started=$!
}
weft_on() {
	folder=/tmp/state$1
	shift
	OSM_CACHE_DIR=$folder weft "$@"
}
# The master knows this only if each has fetched from the other, so the kernel has passed those Gets both ways.
has_copied() { weft_on "$1" status | grep -q 'has a copy'; }
is_led_by() { [ $(($(port_file 1 sm_lid))) -eq "$(lid "$1")" ] && [ $(($(port_file 2 sm_lid))) -eq "$(lid "$1")" ]; }
members() { saquery -C vhca1 --smkey 1 MCMR | grep -E 'MGID|PortGid|mlid|JoinState' | sed 's/.*\.\.//' | xargs -n 4 | sort; }
reregisters() { echo "$(fabric reregisters H2) $(fabric reregisters H5)"; }
# replace PROCESS N kills a master, and waits until the weft on vhcaN has swept.
replace() {
	and_settle kill -KILL "$1"
	eventually "the hosts name vhca$2" is_led_by "$2"
	sleep 2
	expect 'the requests to register again' "$asked" "$(reregisters)"
	[ "$(members)" = "$joined" ] || fail "the members were $joined, and are $(members)"
}

: >/tmp/log
start_weft 0 9
first=$started
eventually 'the subnet is up' is_up_again 0
for host in 1 2; do
	add_host $host
	# IPv6 would join and leave groups at times of its own.
	on $host sh -c "echo 1 >/proc/sys/net/ipv6/conf/ib$host/disable_ipv6" || true
done
on 2 sh -c 'echo 0 >/proc/sys/net/ipv4/icmp_echo_ignore_broadcasts'
on 2 ip address add 239.1.2.3/32 dev ib2 autojoin
on 1 ip route add 239.0.0.0/8 dev ib1
eventually 'a multicast ping' pings 1 239.1.2.3
start_weft 3 5
second=$started
eventually 'vhca3 has a copy' has_copied 0
on 1 ping -i 0.05 239.1.2.3 >/tmp/pings &
sleep 2
asked=$(reregisters)
joined=$(members)
echo "$joined" | grep -q ff12:401b:ffff::f01:203 || fail "the group is not among $joined"

replace "$first" 3
start_weft 0 1
eventually 'vhca0 has a copy' has_copied 3
replace "$second" 0

# Pings that were lost at the end would leave no gap.
before=$(grep -c icmp_seq /tmp/pings)
has_more_pings() { [ "$(grep -c icmp_seq /tmp/pings)" -gt "$before" ]; }
eventually 'the pings go on' has_more_pings
killall ping
awk -F '[= ]' '/icmp_seq/ && $6 != ++n { lost = 1 } END { exit lost || n < 50 }' /tmp/pings ||
	fail "pings were lost: $(awk -F '[= ]' '/icmp_seq/ { if ($6 != n + 1) print n, "to", $6; n = $6 }' /tmp/pings)"
passed "$(grep -c icmp_seq /tmp/pings) multicast pings in a row"
expect 'takeovers by the copy' 2 "$(grep -c 'took over by the copy' /tmp/log)"
