#!/bin/sh
# The kernel's IPoIB, with the manager on vhca0. vhca1 is a full member of storage, and vhca2 and vhca3 limited ones.

cat >/tmp/partitions.conf <<EOF
Default=0x7fff, ipoib: ALL=full;
storage=0x10, ipoib, sl=1: $(guid 1)=full, $(guid 2)=limited, $(guid 3)=limited;
EOF
printf 'qos-ulps\n default : 0\n ipoib, pkey 0x10 : 3\nend-qos-ulps\n' >/tmp/qos-policy.conf
# The partition's own SL is dropped, so its packets arrive only if the policy has replaced it.
echo 'qos_sl2vl 0,15,2,3' >/tmp/opensm.conf
# With tenants, only a site's own key lists a group's members.
echo 'sa_key 0x5ec2e7' >>/tmp/opensm.conf
start() { start_manager weft run -F /tmp/opensm.conf -P /tmp/partitions.conf -Q -Y /tmp/qos-policy.conf; }
start

add_host 0
for host in 1 2 3; do
	ip link add link "ib$host" name "storage$host" type ipoib pkey 0x8010
	add_host $host
	ip link set "storage$host" netns "host$host"
	on $host ip address add "10.0.16.$((host + 1))/24" dev "storage$host"
	on $host ip link set "storage$host" up
done

eventually 'a ping on the default partition' pings 1 10.0.0.3
eventually 'a ping to the host of the manager' pings 3 10.0.0.1
eventually 'a ping of the full MTU' on 2 ping -c 1 -W 1 -M 'do' -s 2016 10.0.0.4
eventually 'a limited member pings a full one' pings 2 10.0.16.2
eventually 'so does the other' pings 3 10.0.16.2
eventually 'a full member pings a limited one' pings 1 10.0.16.4
refused 'a limited member does not ping another' '100% packet loss' on 2 ping -c 3 -i 0.3 -W 1 10.0.16.4
expect "the group's SL" 0x3 "$(saquery -C vhca1 MCMR --mgid ff12:401b:8010::ffff:ffff | sed -n 's/.*SL\.\.*//p' | sort -u)"

# One ping runs through the whole restart, and must not lose a packet.
on 1 ping -i 0.1 10.0.0.3 >/tmp/pings &
# shellcheck disable=SC2154 # start_manager sets it
kill -KILL "$manager"
wait "$manager" || true
sleep 1
start
grep -q 'routes=kept' /tmp/log || fail 'the routes were not kept'
has_members() { [ "$(saquery -C vhca1 --smkey 0x5ec2e7 MCMR --mgid ff12:401b:ffff::ffff:ffff | grep -c PortGid)" -eq 4 ]; }
eventually 'the hosts join again' has_members
sleep 2
killall ping
awk -F '[= ]' '/icmp_seq/ && $6 != ++n { lost = 1 } END { exit lost || n < 20 }' /tmp/pings ||
	fail "pings were lost in the restart: $(cut -d ' ' -f 5- /tmp/pings | head -n 60)"
passed "$(grep -c icmp_seq /tmp/pings) pings in a row through a restart"
on 3 ip neighbour flush all
eventually 'an address is resolved after the restart' pings 3 10.0.16.2

# The second hop of the route is the cable from the leaf to a spine.
hop() { ibtracert "$(lid 1)" "$(lid 2)" | sed -n "s/^\[\([0-9]*\)\] -> switch .*\"\(.*\)\"\$/\1 \2/p" | sed -n "$1p"; }
leaf=$(hop 1 | cut -d ' ' -f 2)
uplink=$(hop 2 | cut -d ' ' -f 1)
kill -STOP "$manager"
fabric pull "$leaf" "$uplink"
refused 'the pings crossed that cable' '100% packet loss' pings 1 10.0.0.3
and_settle kill -CONT "$manager"
eventually 'pings resume' pings 1 10.0.0.3
on 1 ip neighbour flush all
eventually 'so does the broadcast group' pings 1 10.0.16.3
eventually 'the pulled cable is missed' grep -q code=missing-cable /tmp/log
and_settle fabric replug "$leaf" "$uplink"
eventually 'pings go on with the cable back' pings 1 10.0.0.3
expect 'warnings of the pulled cable' 1 "$(grep -c 'level=WARN.*code=missing-cable' /tmp/log)"
expect 'warnings, but for that and the changed SL' 0 "$(grep -E 'level=(WARN|ERROR)' /tmp/log | grep -c -v -e code=group-sl -e code=missing-cable)"
