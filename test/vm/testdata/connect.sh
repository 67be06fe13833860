#!/bin/sh
# The RDMA CM and stock ibacm, between vhca1 and vhca2.

start_manager weft run
add_host 1
add_host 2
eventually 'a ping' pings 1 10.0.0.3

exchange() {
	on 2 timeout 20 udaddy >/tmp/server 2>&1 &
	server=$!
	sleep 1
	on 1 timeout 20 udaddy -s 10.0.0.3 >/tmp/client 2>&1 || fail "udaddy's client: $(cat /tmp/client)"
	wait "$server" || fail "udaddy's server: $(cat /tmp/server)"
	grep -q 'data transfers complete' /tmp/client || fail "udaddy's client: $(cat /tmp/client)"
	passed "$1"
}
exchange 'udaddy connects and exchanges data'

printf 'one vhca1 1 default\ntwo vhca2 1 default\n' >/tmp/ibacm_addr.cfg
printf 'log_file /tmp/ibacm.log\nlog_level 1\nroute_prot sa\nloopback_prot none\nserver_mode unix\n' >/tmp/ibacm_opts.cfg
ibacm -P -A /tmp/ibacm_addr.cfg -O /tmp/ibacm_opts.cfg &

# With -v, ib_acme has the SA confirm each path.
resolves() {
	ib_acme -v "$@" >/tmp/path 2>&1
	cat /tmp/path
	grep -q "dlid: $(lid 2)\$" /tmp/path && grep -q "slid: $(lid 1)\$" /tmp/path && grep -q 'SA verification: success' /tmp/path
}
eventually 'ibacm resolves a name' resolves -f n -s one -d two
eventually 'ibacm resolves a LID' resolves -f l -s "$(lid 1)" -d "$(lid 2)"
eventually 'ibacm resolves a GID' resolves -f g -s "$(port_file 1 gids/0)" -d "$(port_file 2 gids/0)"
expect "the path's MTU and rate" '5 17' "$(awk '$1 == "mtu:" || $1 == "rate:" { print $2 }' /tmp/path | xargs)"
expect_quiet_log
