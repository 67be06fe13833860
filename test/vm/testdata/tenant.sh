#!/bin/sh
# This comes before the scripts about the hosts' cache. The manager is on vhca0. vhca1, the host whose paths are cached, is a
# limited member of a partition, and its peer vhca2 a full one.

cat >/tmp/partitions.conf <<EOF
Default=0x7fff, ipoib: ALL=limited, SELF=full;
tenant=0x02b4, ipoib: $(guid 1)=limited, $(guid 2)=full;
EOF
printf 'one vhca1 1 0x82b4\ntwo vhca2 1 0x02b4\n' >/tmp/addresses
own_gid=$(port_file 1 gids/0)
peer_gid=$(port_file 2 gids/0)

# add_interfaces leaves the host's in the first network namespace, as the kernel sends its queries to no other. It makes them
# through sysfs: stock ibacm needs their file pkey, which those of `ip link add` lack.
add_interfaces() {
	echo 0x82b4 >/sys/class/net/ib1/create_child
	echo 0x82b4 >/sys/class/net/ib2/create_child
	add_host 2
	ip link set ib2.82b4 netns host2
	on 2 ip address add 10.0.16.3/24 dev ib2.82b4
	on 2 ip address add fd00::3/64 dev ib2.82b4 nodad
	on 2 ip link set ib2.82b4 up
	ip link set ib1 up
	ip address add 10.0.16.2/24 dev ib1.82b4
	ip address add fd00::2/64 dev ib1.82b4 nodad
	ip link set ib1.82b4 up
	eventually 'a ping of the peer' ping -c 1 -W 1 10.0.16.3
	eventually 'the host has its link-local address' has_link_local
}

# Until duplicate address detection has ended, the kernel has no source for the solicitations that weft acm asks for.
has_link_local() { ip address show dev ib1.82b4 | grep 'inet6 fe80' | grep -q -v tentative; }

# start_cache OPTION... leaves the process in $cache.
start_cache() {
	printf '%s\n' 'log_level 1' "$@" >/tmp/options
	weft acm -A /tmp/addresses -O /tmp/options 2>/tmp/cache.log &
	cache=$!
	eventually 'weft acm serves' ib_acme -P
}

# Stock ibacm finds the peer by multicast, and does not see the addresses in its namespace.
start_ibacm() {
	printf '10.0.16.3 vhca2 1 0x82b4\nfd00::3 vhca2 1 0x82b4\n' | cat /tmp/addresses - >/tmp/ibacm.addresses
	printf 'log_file /tmp/ibacm.log\nsupport_ips_in_addr_cfg 1\n' >/tmp/ibacm.options
	ibacm -P -A /tmp/ibacm.addresses -O /tmp/ibacm.options &
	ibacm=$!
	eventually 'ibacm resolves an address' resolves -f i -d 10.0.16.3
}

stop_cache() {
	kill "$cache"
	wait "$cache" || fail "weft acm ended with status $?"
}

stop_ibacm() {
	kill "$ibacm"
	wait "$ibacm" 2>/dev/null || true
}

# resolves FLAG... wants the path to the peer, with the LIDs that the two ports have now.
resolves() {
	ib_acme "$@" >/tmp/path 2>&1 && grep -q "dlid: $(lid 2)\$" /tmp/path && grep -q "slid: $(lid 1)\$" /tmp/path && return
	cat /tmp/path
	return 1
}

# verifies FLAG... has the SA confirm it too.
verifies() { resolves -v "$@" && grep -q 'SA verification: success' /tmp/path; }

by_gid() { resolves -f g -s "$own_gid" -d "$peer_gid"; }

# count reads the counters of the host's endpoint in the partition.
# shellcheck disable=SC2034 # for the scripts that follow
count() {
	ib_acme -S "${service:-/run/ibacm-unix.sock}" -P s -s 10.0.16.2 >/tmp/counters || fail "no counters: $(cat /tmp/counters)"
	sed -n 2p /tmp/counters >/tmp/row
	IFS=, read -r _ errors resolved no_data address_queries address_hits sa_queries _ </tmp/row
}

hundredths() { cut -d ' ' -f 1 /proc/uptime | tr -d .; }
