#!/bin/sh
# weft's side of the umad devices. The adapters are at H0, H3 and H7.

has_issm() { [ $(($(port_file "$1" cap_mask) & 2)) -ne 0 ]; }
managed_port() { sed -n 's/.*msg=starting port=\([^ ]*\).*/\1/p' /tmp/log; }
asks_sa() { saquery -C "vhca$1" -t 1000 NR "$(lid "$1")" | grep -q "port_guid.*$(guid "$1" | cut -c 3-)"; }

refused 'an unknown GUID' "give -g one of: vhca0 port 1 ($(guid 0))" weft run -g 0x1234
echo 'nobody:x:65534:65534::/tmp:/bin/sh' >>/etc/passwd
refused 'no permission' 'no permission to open /dev/infiniband/umad0' su nobody -c '/usr/local/bin/weft run'

fabric pull H0
start_manager weft run
expect 'the first port with a link is chosen' "$(guid 1)" "$(managed_port)"
has_issm 1 || fail 'IsSM is not set'
refused 'a second weft on the port' 'another subnet manager is running' weft run -g "$(guid 1)"
stop_manager
! has_issm 1 || fail 'IsSM is left set'
start_manager opensm -g "$(guid 1)" -d2
refused 'weft on the port of OpenSM' 'another subnet manager is running' weft run -g "$(guid 1)"
stop_manager

echo 'Default=0x7fff, ipoib: ALL=full;' >/tmp/partitions.conf
: >/tmp/log
weft run -g "$(guid 0)" -P /tmp/partitions.conf -s 0 -f /tmp/log 2>/tmp/manager.out &
manager=$!
eventually 'a port without a link is waited for' grep -q code=link-down /tmp/log
and_settle fabric replug H0
expect 'the port that -g names' "$(guid 0)" "$(managed_port)"
sminfo -C vhca2 -D 0,1,3,1,1 | grep -q "sm guid $(printf '%#x' "$(guid 0)").*MASTER" || fail 'SMInfo by directed route'
fabric pull H0
link_down_twice() { [ "$(grep -c code=link-down /tmp/log)" -eq 2 ]; }
eventually 'the loss of the link is noticed' link_down_twice
and_settle fabric replug H0
eventually 'the SA answers after its link was down' asks_sa 2

# The kernel times out the requests that are lost, and resends the segments of tables.
fabric console Loss 0.1
and_settle fabric console 'Reboot "L1"'
fabric console Loss 0
eventually 'a host is back after a sweep under loss' asks_sa 1

subscribe "$(guid 2)" "$(lid 0)" >/tmp/reports &
eventually 'a subscription' grep -q subscribed /tmp/reports
echo 'private=0x22, indx0: SELF=full;' >>/tmp/partitions.conf
and_settle kill -HUP "$manager"
expect "the manager's own keys" '0x8022 0xffff' "$(port_file 0 pkeys/0) $(port_file 0 pkeys/1)"
eventually 'a reply leaves by the new index' asks_sa 2
and_settle fabric pull H5
eventually 'so does a Report' grep -q 'trap 65' /tmp/reports
sleep 1
expect 'times that an acknowledged Report came' 1 "$(grep -c 'trap 65' /tmp/reports)"

# This adapter's kernel asks the SA with a GRH, and takes no answer without one.
fabric unplug vhca1
fabric plug H3 grh
ip link set ib1 up
has_carrier() { [ "$(cat "/sys/class/net/$1/carrier")" = 1 ]; }
eventually 'a join with a GRH is answered' has_carrier ib1

fabric unplug vhca0
! wait "$manager" || fail 'weft ended well without its adapter'
grep -q 'vhca0 port 1 .* has gone' /tmp/manager.out || fail "weft said: $(cat /tmp/manager.out)"
passed 'weft lets go of an adapter that is unplugged, and says so'
fabric plug H0
start_manager weft run -g "$(guid 0)"
eventually 'the SA answers from the new adapter' asks_sa 2
