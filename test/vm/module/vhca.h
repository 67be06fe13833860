/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A virtual InfiniBand adapter, for tests in a throwaway guest. It has datagram
 * queue pairs only. It decides nothing: a program holds its wire, and plays its
 * firmware's agent.
 */
#ifndef VHCA_H
#define VHCA_H

#include <linux/interrupt.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

#include "protocol.h"

#define VHCA_MAX_SGE	32
#define VHCA_MAX_WR	16384
#define VHCA_MAX_CQE	65536
/* The key of kernel clients, whose addresses are pointers. */
#define VHCA_KERNEL_LKEY 0

struct vhca {
	struct ib_device ibdev;
	struct vhca_adapter_message identity;
	bool registered;

	/* Guards all below, and the adapter's queues. Verbs are called with interrupts off. */
	spinlock_t lock;
	struct vhca_port_message ports[VHCA_MAX_PORTS + 1];
	struct list_head qps;
	struct list_head mrs;
	u32 last_qpn;
	u32 last_lkey;

	/* What the relay has yet to read. */
	struct list_head outbox;
	unsigned int outbox_length;
	wait_queue_head_t outbox_wait;
	bool unplugged;

	/* The one request that waits for the local agent; agent_mutex admits it. */
	struct mutex agent_mutex;
	struct completion agent_answered;
	struct ib_mad *agent_answer;
	__be64 agent_tid;
};

struct vhca_message {
	struct list_head link;
	size_t size;
	u8 bytes[];
};

struct vhca_ah {
	struct ib_ah ibah;
	struct rdma_ah_attr attr;
};

/* User memory, pinned and mapped into the kernel. */
struct vhca_mr {
	struct ib_mr ibmr;
	struct list_head link;
	struct ib_umem *umem;
	void *mapping;
	u64 iova;
};

struct vhca_cq {
	struct ib_cq ibcq;
	struct ib_wc *ring;
	unsigned int first, count;
	bool armed;
	/* Completion handlers may post work, so they run outside the lock. */
	struct tasklet_struct notifier;
};

struct vhca_receive {
	struct list_head link;
	u64 wr_id;
	int num_sge;
	struct ib_sge sge[];
};

struct vhca_membership {
	struct list_head link;
	union ib_gid mgid;
};

struct vhca_qp {
	struct ib_qp ibqp;
	struct list_head link;
	struct ib_qp_cap cap;
	enum ib_qp_state state;
	bool signal_all;
	u8 port;
	u16 pkey_index;
	u32 qkey;
	struct list_head receives;
	struct list_head groups;
};

#define to_vhca(p)	container_of(p, struct vhca, ibdev)
#define to_ah(p)	container_of(p, struct vhca_ah, ibah)
#define to_mr(p)	container_of(p, struct vhca_mr, ibmr)
#define to_cq(p)	container_of(p, struct vhca_cq, ibcq)
#define to_qp(p)	container_of(p, struct vhca_qp, ibqp)

/* A function whose name ends in _locked is called with the adapter's lock held. */

/* device.c */
struct vhca_message *vhca_new_message(size_t size);
void vhca_emit_locked(struct vhca *hca, struct vhca_message *message);

/* port.c */
extern const struct ib_device_ops vhca_port_ops;
void vhca_update_port(struct vhca *hca, const struct vhca_port_message *now);
bool vhca_take_agent_answer_locked(struct vhca *hca, const void *mad, size_t size);

/* objects.c */
extern const struct ib_device_ops vhca_object_ops;
void *vhca_resolve_locked(struct vhca_qp *qp, const struct ib_sge *sge);

/* queues.c */
extern const struct ib_device_ops vhca_queue_ops;
void vhca_complete_locked(struct ib_cq *ibcq, const struct ib_wc *wc);
void vhca_flush_locked(struct vhca_qp *qp);
struct vhca_membership *vhca_find_group_locked(struct vhca_qp *qp, const union ib_gid *mgid);

/* datagram.c */
extern const struct ib_device_ops vhca_datagram_ops;
void vhca_deliver(struct vhca *hca, const struct vhca_packet_message *packet, size_t payload_size);

#endif
