#!/bin/sh
# Every record type, whole, on fattree:2x16: 128 hosts, 16 leaves and 8 spines of 16 ports.
hosts=128
switches=24
ends=$((hosts + switches))
ports=$((hosts + switches * 17))

start_manager weft run -Q
ip link set ib1 up
subscribe "$(guid 1)" "$(lid 0)" >/tmp/reports &
eventually 'a subscription' grep -q subscribed /tmp/reports

# count RECORD-NAME ARGUMENT... asks from the far host, with the key.
count() {
	name=$1
	shift
	saquery -C vhca1 -t 20000 --smkey 1 "$@" >/tmp/records || fail "saquery $*: $(tail -n 3 /tmp/records)"
	grep -c -i "^$name" /tmp/records || true
}

expect NodeRecords $ends "$(count NodeRecord NR)"
expect 'their distinct port GUIDs' $ends "$(grep port_guid /tmp/records | sort -u | wc -l)"
expect PortInfoRecords $ports "$(count PortInfoRecord PIR)"
expect 'Active ports among them' $ports "$(grep -c 'LinkState:\.*Active' /tmp/records)"
expect SwitchInfoRecords $switches "$(count SwitchInfoRecord SWIR)"
expect LinkRecords $((hosts + switches * 16)) "$(count LinkRecord LR)"
expect LFTRecords $((switches * 3)) "$(count 'LFT Record' LFTR)"
expect SMInfoRecords 1 "$(count SMInfoRecord SMIR)"
expect InformInfoRecords 1 "$(count InformInfoRecord IIR)"
# An adapter's 128 keys take four blocks. Port 0 has one, as has each switch port that faces a host.
expect P_KeyTableRecords $((hosts * 4 + switches + hosts)) "$(count PKeyTableRecord PKTR)"
expect GUIDInfoRecords $((hosts * 4 + switches)) "$(count GUIDInfo GIR)"
# A switch has a table from each of its 17 ports to each.
expect SLtoVLRecords $((hosts + switches * 17 * 17)) "$(count SL2VLTableRecord SL2VL)"
expect VLArbRecords $((4 * ports)) "$(count VLArbTableRecord VLAR)"
expect 'the broadcast group' 1 "$(count MCMember MCMR --mgid ff12:401b:ffff::ffff:ffff)"
expect 'MFTRecords of its leaf' 2 "$(count 'MFT Record' MFTR "$(smpquery -C vhca1 -D portinfo 0,1 0 | sed -n 's/^Lid:\.*//p')")"
saquery -C vhca1 -c | grep -q 'Class version\.*2' || fail ClassPortInfo

# 64 bytes each: 1.4 MB.
expect PathRecords $((ends * ends)) "$(count PathRecord PR)"
expect 'their distinct pairs' $((ends * ends)) "$(awk '/dlid/ { to = $0 } /slid/ { seen[to $0] } END { for (pair in seen) n++; print n }' /tmp/records)"

# osmtest registers services, and leaves them for some seconds.
osmtest -g "$(guid 1)" -f s -l /tmp/osmtest.log >/dev/null 2>&1 &
has_services() { [ "$(count ServiceRecord SR)" -gt 0 ]; }
eventually ServiceRecords has_services
expect_quiet_log
