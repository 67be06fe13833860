#!/bin/sh
# Virtual functions on two hosts, with the manager on vhca0. Function N is vhcaN, and has the address 10.0.0.N+1.
#
#            H2          H7
#   blue     1, 2 (s)    3, 4 (s)      (s) shares its host's LID
#   red      5 (s)       6

function_guid() { echo "0x0002c9030f00000$1"; }
cat >/tmp/partitions.conf <<EOF
Default=0x7fff, ipoib: ALL_VCAS=limited, ALL_CAS=full, SELF=full;
blue=0x10, ipoib, indx0, defmember=full: $(function_guid 1), $(function_guid 2), $(function_guid 3), $(function_guid 4);
red=0x20, ipoib, indx0, defmember=full: $(function_guid 5), $(function_guid 6);
EOF
echo 'virt_enabled 2' >/tmp/opensm.conf

# bring_up N HOST [shared]
bring_up() { fabric console "VPort \"$2\"[1] $1 $(function_guid "$1") ${3:-}"; }

# Two guests start before the manager.
bring_up 1 H2
bring_up 2 H2 shared
fabric plug H2/1
fabric plug H2/2
expect 'a function without a manager' '1: DOWN' "$(port_file 1 state)"
start_manager weft run -F /tmp/opensm.conf -P /tmp/partitions.conf

# H7 gets its first function while the manager runs.
bring_up 3 H7
bring_up 4 H7 shared
bring_up 5 H2 shared
bring_up 6 H7
are_served() { [ "$(fabric console Dump | grep -c 'vport [1-6] .* Active')" -eq 6 ]; }
eventually 'the functions are Active' are_served
# Linux warns of the first two functions' empty P_Key tables, and must have no reason to again.
expect "the kernel's other warnings" '' "$(kernel_warnings | grep -v "Couldn't find index for default PKey")"
dmesg -c >/dev/null
# The marker is looked for from the second line on.
echo 'the log was cleared' >/dev/kmsg
echo 'the script starts again' >/dev/kmsg
for function in H7/3 H7/4 H2/5 H7/6; do fabric plug $function; done
for n in 1 2 3 4 5 6; do add_host $n; done

address() { echo "10.0.0.$(($1 + 1))"; }
for pair in 1:3 2:4 1:4 3:2 1:2 5:6; do
	eventually "function ${pair%:*} pings ${pair#*:}" pings "${pair%:*}" "$(address "${pair#*:}")"
done
expect "the tenants' keys" '0x8010 0x8020' "$(port_file 2 pkeys/0) $(port_file 5 pkeys/0)"
expect 'the LID of two that share' "$(lid 2)" "$(lid 5)"
expect 'LIDs among the six' 5 "$(for n in 1 2 3 4 5 6; do lid $n; done | sort -u | wc -l)"

# connects FROM TO
connects() {
	on "$2" timeout 20 udaddy >/tmp/server 2>&1 &
	server=$!
	sleep 1
	on "$1" timeout 20 udaddy -s "$(address "$2")" >/tmp/client 2>&1 || fail "udaddy's client on $1: $(cat /tmp/client)"
	wait "$server" || fail "udaddy's server on $2: $(cat /tmp/server)"
	grep -q 'data transfers complete' /tmp/client || fail "udaddy's client on $1: $(cat /tmp/client)"
	passed "the RDMA CM connects function $1 to $2"
}
connects 1 3
connects 2 4
connects 3 2

# stays_apart FROM TO gives FROM the other's hardware address, so that it is the SA that refuses, and not just ARP that fails.
stays_apart() {
	refused "function $1 does not find $2" '100% packet loss' pings "$1" "$(address "$2")"
	on "$1" ip neighbour replace "$(address "$2")" lladdr "$(on "$2" cat "/sys/class/net/ib$2/address")" dev "ib$1"
	refused "function $1 does not ping $2" '100% packet loss' pings "$1" "$(address "$2")"
	refused "function $1 gets no path to $2" 'RDMA_CM_EVENT_ROUTE_ERROR' on "$1" timeout 20 udaddy -s "$(address "$2")"
}
stays_apart 1 6
stays_apart 2 5

fabric console Violations >/tmp/violations
expect 'what the simulator holds against the manager' '' "$(grep -e ^violation: -e ^unfinished: /tmp/violations)"
expect 'warnings, but for the functions that were yet to come' 0 "$(grep -E 'level=(WARN|ERROR)' /tmp/log | grep -c -v code=unknown-guid)"
