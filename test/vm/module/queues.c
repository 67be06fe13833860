// SPDX-License-Identifier: GPL-2.0
/* Completion queues, and the life of queue pairs. */
#include "vhca.h"

static void notify(struct tasklet_struct *tasklet)
{
	struct vhca_cq *cq = from_tasklet(cq, tasklet, notifier);

	if (cq->ibcq.comp_handler)
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
}

static int vhca_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr, struct ib_udata *udata)
{
	struct vhca_cq *cq = to_cq(ibcq);

	if (attr->flags)
		return -EOPNOTSUPP;
	if (!attr->cqe || attr->cqe > VHCA_MAX_CQE)
		return -EINVAL;
	cq->ring = kvcalloc(attr->cqe, sizeof(*cq->ring), GFP_KERNEL);
	if (!cq->ring)
		return -ENOMEM;
	ibcq->cqe = attr->cqe;
	tasklet_setup(&cq->notifier, notify);
	return 0;
}

static int vhca_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	tasklet_kill(&to_cq(ibcq)->notifier);
	kvfree(to_cq(ibcq)->ring);
	return 0;
}

static struct ib_wc *entry(struct vhca_cq *cq, unsigned int index)
{
	return &cq->ring[(cq->first + index) % cq->ibcq.cqe];
}

void vhca_complete_locked(struct ib_cq *ibcq, const struct ib_wc *wc)
{
	struct vhca_cq *cq = to_cq(ibcq);

	if (cq->count == ibcq->cqe) {
		pr_warn_ratelimited("vhca: a completion queue of %d entries overran\n", ibcq->cqe);
		return;
	}
	*entry(cq, cq->count++) = *wc;
	if (cq->armed) {
		cq->armed = false;
		tasklet_schedule(&cq->notifier);
	}
}

static int vhca_poll_cq(struct ib_cq *ibcq, int most, struct ib_wc *wc)
{
	struct vhca *hca = to_vhca(ibcq->device);
	struct vhca_cq *cq = to_cq(ibcq);
	unsigned long flags;
	int taken;

	spin_lock_irqsave(&hca->lock, flags);
	for (taken = 0; taken < most && cq->count; taken++) {
		wc[taken] = *entry(cq, 0);
		cq->first = (cq->first + 1) % ibcq->cqe;
		cq->count--;
	}
	spin_unlock_irqrestore(&hca->lock, flags);
	return taken;
}

static int vhca_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags request)
{
	struct vhca *hca = to_vhca(ibcq->device);
	struct vhca_cq *cq = to_cq(ibcq);
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&hca->lock, flags);
	cq->armed = true;
	missed = (request & IB_CQ_REPORT_MISSED_EVENTS) && cq->count;
	spin_unlock_irqrestore(&hca->lock, flags);
	return missed;
}

/* Completions must not outlive the queue pair that they point to. */
static void purge_locked(struct ib_cq *ibcq, const struct ib_qp *ibqp)
{
	struct vhca_cq *cq = to_cq(ibcq);
	unsigned int i, kept = 0;

	for (i = 0; i < cq->count; i++)
		if (entry(cq, i)->qp != ibqp)
			*entry(cq, kept++) = *entry(cq, i);
	cq->count = kept;
}

/* Gives back every posted receive. Only a queue pair in error reports them. */
void vhca_flush_locked(struct vhca_qp *qp)
{
	struct vhca_receive *receive, *next;

	list_for_each_entry_safe(receive, next, &qp->receives, link) {
		struct ib_wc wc = { .wr_id = receive->wr_id, .qp = &qp->ibqp, .opcode = IB_WC_RECV, .status = IB_WC_WR_FLUSH_ERR };

		if (qp->state == IB_QPS_ERR)
			vhca_complete_locked(qp->ibqp.recv_cq, &wc);
		list_del(&receive->link);
		kfree(receive);
	}
}

static void reset_locked(struct vhca_qp *qp)
{
	qp->state = IB_QPS_RESET;
	vhca_flush_locked(qp);
	purge_locked(qp->ibqp.send_cq, &qp->ibqp);
	purge_locked(qp->ibqp.recv_cq, &qp->ibqp);
}

static int vhca_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct vhca *hca = to_vhca(ibqp->device);
	struct vhca_qp *qp = to_qp(ibqp);
	enum ib_qp_type type = init->qp_type;

	if (init->create_flags || init->srq || (type != IB_QPT_SMI && type != IB_QPT_GSI && type != IB_QPT_UD))
		return -EOPNOTSUPP;
	if (max(init->cap.max_send_sge, init->cap.max_recv_sge) > VHCA_MAX_SGE || init->cap.max_inline_data)
		return -EINVAL;
	qp->cap = init->cap;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->port = init->port_num;
	INIT_LIST_HEAD(&qp->receives);
	INIT_LIST_HEAD(&qp->groups);

	spin_lock_irq(&hca->lock);
	ibqp->qp_num = type == IB_QPT_UD ? ++hca->last_qpn : type == IB_QPT_GSI;
	list_add(&qp->link, &hca->qps);
	spin_unlock_irq(&hca->lock);
	return 0;
}

static int vhca_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct vhca *hca = to_vhca(ibqp->device);
	struct vhca_qp *qp = to_qp(ibqp);
	enum ib_qp_state next;
	int err = -EINVAL;

	spin_lock_irq(&hca->lock);
	next = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	if (!ib_modify_qp_is_ok(qp->state, next, ibqp->qp_type, mask) ||
	    (mask & IB_QP_PKEY_INDEX && attr->pkey_index >= VHCA_PKEYS) ||
	    (mask & IB_QP_PORT && !rdma_is_port_valid(ibqp->device, attr->port_num)))
		goto unlock;
	if (mask & IB_QP_PORT)
		qp->port = attr->port_num;
	if (mask & IB_QP_PKEY_INDEX)
		qp->pkey_index = attr->pkey_index;
	if (mask & IB_QP_QKEY)
		qp->qkey = attr->qkey;
	qp->state = next;
	if (next == IB_QPS_ERR)
		vhca_flush_locked(qp);
	else if (next == IB_QPS_RESET)
		reset_locked(qp);
	err = 0;
unlock:
	spin_unlock_irq(&hca->lock);
	return err;
}

static int vhca_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_qp_init_attr *init)
{
	struct vhca *hca = to_vhca(ibqp->device);
	struct vhca_qp *qp = to_qp(ibqp);

	spin_lock_irq(&hca->lock);
	*attr = (struct ib_qp_attr){
		.qp_state = qp->state,
		.cur_qp_state = qp->state,
		.cap = qp->cap,
		.port_num = qp->port,
		.pkey_index = qp->pkey_index,
		.qkey = qp->qkey,
	};
	spin_unlock_irq(&hca->lock);
	*init = (struct ib_qp_init_attr){
		.qp_type = ibqp->qp_type,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.cap = qp->cap,
		.sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
	};
	return 0;
}

static int vhca_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct vhca *hca = to_vhca(ibqp->device);
	struct vhca_membership *group, *next;
	struct vhca_qp *qp = to_qp(ibqp);

	spin_lock_irq(&hca->lock);
	list_del(&qp->link);
	reset_locked(qp);
	spin_unlock_irq(&hca->lock);
	list_for_each_entry_safe(group, next, &qp->groups, link)
		kfree(group);
	return 0;
}

struct vhca_membership *vhca_find_group_locked(struct vhca_qp *qp, const union ib_gid *mgid)
{
	struct vhca_membership *group;

	list_for_each_entry(group, &qp->groups, link)
		if (!memcmp(&group->mgid, mgid, sizeof(*mgid)))
			return group;
	return NULL;
}

static int vhca_attach_mcast(struct ib_qp *ibqp, union ib_gid *mgid, u16 mlid)
{
	struct vhca_membership *group = kmalloc(sizeof(*group), GFP_KERNEL);
	struct vhca *hca = to_vhca(ibqp->device);

	if (!group)
		return -ENOMEM;
	group->mgid = *mgid;
	spin_lock_irq(&hca->lock);
	if (vhca_find_group_locked(to_qp(ibqp), mgid))
		kfree(group);
	else
		list_add(&group->link, &to_qp(ibqp)->groups);
	spin_unlock_irq(&hca->lock);
	return 0;
}

static int vhca_detach_mcast(struct ib_qp *ibqp, union ib_gid *mgid, u16 mlid)
{
	struct vhca *hca = to_vhca(ibqp->device);
	struct vhca_membership *group;

	spin_lock_irq(&hca->lock);
	group = vhca_find_group_locked(to_qp(ibqp), mgid);
	if (group)
		list_del(&group->link);
	spin_unlock_irq(&hca->lock);
	if (!group)
		return -EINVAL;
	kfree(group);
	return 0;
}

const struct ib_device_ops vhca_queue_ops = {
	.create_cq = vhca_create_cq,
	.destroy_cq = vhca_destroy_cq,
	.poll_cq = vhca_poll_cq,
	.req_notify_cq = vhca_req_notify_cq,
	.create_qp = vhca_create_qp,
	.modify_qp = vhca_modify_qp,
	.query_qp = vhca_query_qp,
	.destroy_qp = vhca_destroy_qp,
	.attach_mcast = vhca_attach_mcast,
	.detach_mcast = vhca_detach_mcast,
	INIT_RDMA_OBJ_SIZE(ib_cq, vhca_cq, ibcq),
	INIT_RDMA_OBJ_SIZE(ib_qp, vhca_qp, ibqp),
};
