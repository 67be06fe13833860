/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the module and the relay say to each other over /dev/vhca. One read or
 * write is one message, in the guest's byte order. ../relay/protocol.go is the
 * other side.
 *
 * The relay opens the device once for each adapter, and writes VHCA_ADAPTER, a
 * VHCA_PORT for each port, and VHCA_REGISTER. Closing it unplugs the adapter.
 */
#ifndef VHCA_PROTOCOL_H
#define VHCA_PROTOCOL_H

#include <linux/types.h>

#define VHCA_MAX_PORTS	8
#define VHCA_PKEYS	128
#define VHCA_GUIDS	32
#define VHCA_MAX_MTU	4096
#define VHCA_GRH_SIZE	40

enum vhca_kind {
	VHCA_ADAPTER = 1,	/* to the module */
	VHCA_PORT,		/* to the module, again after each change */
	VHCA_REGISTER,		/* to the module; just the kind */
	VHCA_PACKET,		/* both ways */
	VHCA_CAPABILITIES,	/* from the module */
};

struct vhca_adapter_message {
	u8 kind;
	u8 ports;
	u16 device_id;
	u32 vendor_id;
	u64 node_guid;
	u64 system_guid;
	char description[64];
	/* Set for an adapter that, like a virtual function, puts a GRH on all that it asks the SA. */
	u8 needs_grh;
} __packed;

/* The codes are PortInfo's, but for width and speed, which are the kernel's. */
struct vhca_port_message {
	u8 kind;
	u8 port;
	u8 state;
	u8 phys_state;
	u16 lid;
	u16 sm_lid;
	u8 lmc;
	u8 sm_sl;
	u8 subnet_timeout;
	u8 max_mtu;
	u8 active_mtu;
	u8 max_vls;
	u8 width;
	u8 speed;
	u32 capabilities;
	/* Rises each time that the manager asks clients to register again. */
	u32 reregisters;
	u64 prefix;
	u64 guids[VHCA_GUIDS];
	u16 pkeys[VHCA_PKEYS];
} __packed;

#define VHCA_HAS_GRH		1
#define VHCA_HAS_IMMEDIATE	2

/* The payload follows. */
struct vhca_packet_message {
	u8 kind;
	u8 port;
	u8 sl;
	u8 flags;
	u16 slid;
	u16 dlid;
	u16 pkey;
	/* In the table of the port that sends, or that receives. */
	u16 pkey_index;
	u32 source_qp;
	u32 dest_qp;
	u32 qkey;
	__be32 immediate;
	u8 grh[VHCA_GRH_SIZE];
} __packed;

struct vhca_capabilities_message {
	u8 kind;
	u8 port;
	u32 set;
	u32 clear;
} __packed;

#endif
