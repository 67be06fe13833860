#!/bin/sh
# weft looks from vhca1, and watches from OpenSM's own port, while OpenSM manages. The captures are printed for tshark.

echo 'Default=0x7fff, ipoib: ALL=full;' >/tmp/partitions.conf
start_manager opensm -d2 -P /tmp/partitions.conf -g "$(guid 0)"
add_host 1
add_host 2
eventually 'a ping' pings 1 10.0.0.3
ibnetdiscover >/tmp/plan
sleep 2
cp /tmp/log /tmp/log.before

look() {
	weft "$@" -g "$(guid 1)" --capture "/tmp/$1.pcap" >/tmp/attempt 2>&1 || fail "weft $*: $(cat /tmp/attempt)"
	passed "weft $*"
}
look doctor
look verify /tmp/plan
look inventory
look snapshot /tmp/fabric
look run --dry-run -P /tmp/partitions.conf

weft watch -g "$(guid 0)" --capture /tmp/watch.pcap 2>/tmp/watch.log &
watcher=$!
shows() {
	pattern=$1
	shift
	weft "$@" | grep -q -e "$pattern"
}
eventually 'the watcher has audited the routes' shows 'no path is lost' status
eventually "the path has OpenSM's terms" shows "as the master's SA gives it" path "lid:$(lid 1)" "lid:$(lid 2)"
eventually 'the broadcast group has both hosts' shows 'ff12:401b:ffff::ffff:ffff .* 2$' groups
eventually 'counters are read' weft counters --read
kill "$watcher"
wait "$watcher" || fail "the watcher ended with status $?: $(cat /tmp/watch.log)"
expect "what OpenSM has logged" '' "$(diff /tmp/log.before /tmp/log)"

for file in /tmp/*.pcap; do
	gzip -c "$file" | base64 | sed "s|^|capture $(basename "$file") |"
done
