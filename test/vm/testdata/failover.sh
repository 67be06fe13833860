#!/bin/sh
# IPoIB between vhca1 and vhca2, while weft on vhca0 and OpenSM on vhca3 take the subnet from each other.

echo 'Default=0x7fff, ipoib: ALL=full;' >/tmp/partitions.conf
echo 'sminfo_polling_timeout 1000' >/tmp/opensm.conf
mkdir /tmp/peer
start_opensm() {
	OSM_CACHE_DIR=/tmp/peer opensm -d2 -F /tmp/opensm.conf -P /tmp/partitions.conf -g "$(guid 3)" -p 5 -f /tmp/peer/log >/dev/null 2>&1 &
	peer=$!
}
is_led_by() { [ $(($(port_file 1 sm_lid))) -eq "$(lid "$1")" ] && [ $(($(port_file 2 sm_lid))) -eq "$(lid "$1")" ]; }
has_members() { [ "$(saquery -C vhca1 --smkey 1 MCMR --mgid ff12:401b:ffff::ffff:ffff | grep -c PortGid)" -ge 2 ]; }
led_by() {
	eventually "$2" is_led_by "$1"
	eventually 'the hosts join again' has_members
	sleep 2
}

start_manager weft run -P /tmp/partitions.conf -p 1
add_host 1
add_host 2
eventually 'a ping' pings 1 10.0.0.3
on 1 ping -i 0.1 10.0.0.3 >/tmp/pings &

start_opensm
led_by 3 'weft hands over to OpenSM'
kill -KILL "$peer"
led_by 0 'weft replaces the killed OpenSM'

start_opensm
led_by 3 'weft hands over again'
stop_manager
start_manager weft run -P /tmp/partitions.conf -p 9
led_by 0 'OpenSM hands over to weft'
# shellcheck disable=SC2154 # start_manager sets it
kill -KILL "$manager"
led_by 3 'OpenSM replaces the killed weft'

killall ping
awk -F '[= ]' '/icmp_seq/ && $6 != ++n { lost = 1 } END { exit lost || n < 50 }' /tmp/pings ||
	fail "pings were lost: $(awk -F '[= ]' '/icmp_seq/ { if ($6 != n + 1) print n, "to", $6; n = $6 }' /tmp/pings)"
passed "$(grep -c icmp_seq /tmp/pings) pings in a row"
on 1 ip neighbour flush all
eventually 'an address is resolved afterwards' pings 1 10.0.0.3
kill "$peer"
