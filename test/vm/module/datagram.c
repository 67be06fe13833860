// SPDX-License-Identifier: GPL-2.0
/* Sending and receiving. */
#include "vhca.h"

#define GRH_VERSION	6
#define GRH_NEXT_HEADER	0x1b
#define FULL_MEMBER	0x8000
/* A Q_Key with this bit stands for the queue pair's own. */
#define CONTROLLED_QKEY	0x80000000

static void fill_grh(struct ib_grh *grh, const struct vhca_port_message *port, const struct ib_global_route *route, size_t size)
{
	grh->version_tclass_flow = cpu_to_be32(GRH_VERSION << 28 | route->traffic_class << 20 | route->flow_label);
	grh->paylen = cpu_to_be16(size);
	grh->next_hdr = GRH_NEXT_HEADER;
	grh->hop_limit = route->hop_limit;
	grh->sgid.global.subnet_prefix = cpu_to_be64(port->prefix);
	grh->sgid.global.interface_id = cpu_to_be64(port->guids[route->sgid_index % VHCA_GUIDS]);
	grh->dgid = route->dgid;
}

static void fill_header(struct vhca_packet_message *packet, struct vhca_qp *qp, const struct ib_ud_wr *wr, size_t size)
{
	const struct vhca_port_message *port = &to_vhca(qp->ibqp.device)->ports[qp->port];
	const struct rdma_ah_attr *to = &to_ah(wr->ah)->attr;

	packet->kind = VHCA_PACKET;
	packet->port = qp->port;
	packet->sl = rdma_ah_get_sl(to);
	packet->slid = port->lid | (rdma_ah_get_path_bits(to) & (BIT(port->lmc) - 1));
	packet->dlid = rdma_ah_get_dlid(to);
	/* QP1 belongs to every partition, so each of its packets names one. */
	packet->pkey_index = qp->ibqp.qp_type == IB_QPT_GSI ? wr->pkey_index : qp->pkey_index;
	packet->pkey = packet->pkey_index < VHCA_PKEYS ? port->pkeys[packet->pkey_index] : 0;
	packet->source_qp = qp->ibqp.qp_num;
	packet->dest_qp = wr->remote_qpn;
	packet->qkey = wr->remote_qkey & CONTROLLED_QKEY ? qp->qkey : wr->remote_qkey;
	if (wr->wr.opcode == IB_WR_SEND_WITH_IMM) {
		packet->flags |= VHCA_HAS_IMMEDIATE;
		packet->immediate = wr->wr.ex.imm_data;
	}
	if (rdma_ah_get_ah_flags(to) & IB_AH_GRH) {
		struct ib_grh grh;

		packet->flags |= VHCA_HAS_GRH;
		fill_grh(&grh, port, rdma_ah_read_grh(to), size);
		memcpy(packet->grh, &grh, sizeof(grh));
	}
}

static enum ib_wc_status transmit_locked(struct vhca_qp *qp, const struct ib_send_wr *wr)
{
	struct vhca_message *message;
	size_t size = 0;
	u8 *payload;
	int i;

	if (qp->state == IB_QPS_ERR)
		return IB_WC_WR_FLUSH_ERR;
	for (i = 0; i < wr->num_sge; i++)
		size += wr->sg_list[i].length;
	if (size > VHCA_MAX_MTU)
		return IB_WC_LOC_LEN_ERR;
	message = vhca_new_message(sizeof(struct vhca_packet_message) + size);
	if (!message)
		return IB_WC_SUCCESS; /* A datagram may be lost. */
	fill_header((struct vhca_packet_message *)message->bytes, qp, ud_wr(wr), size);
	payload = message->bytes + sizeof(struct vhca_packet_message);
	for (i = 0; i < wr->num_sge; i++) {
		const void *piece = vhca_resolve_locked(qp, &wr->sg_list[i]);

		if (!piece) {
			kfree(message);
			return IB_WC_LOC_PROT_ERR;
		}
		memcpy(payload, piece, wr->sg_list[i].length);
		payload += wr->sg_list[i].length;
	}
	vhca_emit_locked(to_vhca(qp->ibqp.device), message);
	return IB_WC_SUCCESS;
}

static int vhca_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct vhca *hca = to_vhca(ibqp->device);
	struct vhca_qp *qp = to_qp(ibqp);
	unsigned long flags;

	spin_lock_irqsave(&hca->lock, flags);
	for (; wr; wr = wr->next) {
		struct ib_wc wc = { .wr_id = wr->wr_id, .qp = ibqp, .opcode = IB_WC_SEND };

		if (qp->state < IB_QPS_RTS || (wr->opcode != IB_WR_SEND && wr->opcode != IB_WR_SEND_WITH_IMM))
			break;
		wc.status = transmit_locked(qp, wr);
		if (wc.status != IB_WC_SUCCESS || qp->signal_all || wr->send_flags & IB_SEND_SIGNALED)
			vhca_complete_locked(ibqp->send_cq, &wc);
	}
	spin_unlock_irqrestore(&hca->lock, flags);
	if (!wr)
		return 0;
	*bad = wr;
	return -EINVAL;
}

static int queue_receive_locked(struct vhca_qp *qp, const struct ib_recv_wr *wr)
{
	struct vhca_receive *receive;

	if (qp->state == IB_QPS_RESET || wr->num_sge > qp->cap.max_recv_sge)
		return -EINVAL;
	receive = kmalloc(struct_size(receive, sge, wr->num_sge), GFP_ATOMIC);
	if (!receive)
		return -ENOMEM;
	receive->wr_id = wr->wr_id;
	receive->num_sge = wr->num_sge;
	memcpy(receive->sge, wr->sg_list, flex_array_size(receive, sge, wr->num_sge));
	list_add_tail(&receive->link, &qp->receives);
	if (qp->state == IB_QPS_ERR)
		vhca_flush_locked(qp);
	return 0;
}

static int vhca_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct vhca *hca = to_vhca(ibqp->device);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&hca->lock, flags);
	for (; wr && !err; wr = wr->next) {
		err = queue_receive_locked(to_qp(ibqp), wr);
		if (err)
			*bad = wr;
	}
	spin_unlock_irqrestore(&hca->lock, flags);
	return err;
}

static enum ib_wc_status scatter_locked(struct vhca_qp *qp, const struct vhca_receive *receive, const u8 *bytes, size_t size)
{
	int i;

	for (i = 0; i < receive->num_sge && size; i++) {
		size_t part = min_t(size_t, size, receive->sge[i].length);
		void *piece = vhca_resolve_locked(qp, &receive->sge[i]);

		if (!piece)
			return IB_WC_LOC_PROT_ERR;
		memcpy(piece, bytes, part);
		bytes += part;
		size -= part;
	}
	return size ? IB_WC_LOC_LEN_ERR : IB_WC_SUCCESS;
}

static void receive_locked(struct vhca_qp *qp, const struct vhca_packet_message *packet, size_t payload_size)
{
	struct vhca_receive *receive = list_first_entry_or_null(&qp->receives, struct vhca_receive, link);
	const struct vhca_port_message *port = &to_vhca(qp->ibqp.device)->ports[qp->port];
	struct ib_wc wc = {
		.qp = &qp->ibqp,
		.opcode = IB_WC_RECV,
		.byte_len = VHCA_GRH_SIZE + payload_size,
		.src_qp = packet->source_qp,
		.slid = packet->slid,
		.sl = packet->sl,
		.pkey_index = packet->pkey_index,
		.dlid_path_bits = packet->dlid & (BIT(port->lmc) - 1),
		.port_num = qp->port,
		.ex.imm_data = packet->immediate,
		.wc_flags = (packet->flags & VHCA_HAS_GRH ? IB_WC_GRH : 0) | (packet->flags & VHCA_HAS_IMMEDIATE ? IB_WC_WITH_IMM : 0),
	};

	if (!receive)
		return;
	wc.wr_id = receive->wr_id;
	/* A receive buffer starts with room for a GRH, and so the payload follows it in a message too. */
	wc.status = scatter_locked(qp, receive, (const u8 *)packet + offsetof(struct vhca_packet_message, grh), wc.byte_len);
	list_del(&receive->link);
	kfree(receive);
	vhca_complete_locked(qp->ibqp.recv_cq, &wc);
}

static bool may_talk(u16 ours, u16 theirs)
{
	return (ours | FULL_MEMBER) == (theirs | FULL_MEMBER) && (ours | theirs) & FULL_MEMBER;
}

/* The port has accepted the packet. This is the queue pair's own check. */
static bool is_for_locked(struct vhca_qp *qp, const struct vhca_packet_message *packet)
{
	const struct vhca_port_message *port = &to_vhca(qp->ibqp.device)->ports[qp->port];
	union ib_gid group;

	if (qp->port != packet->port || qp->state < IB_QPS_RTR || qp->state == IB_QPS_ERR)
		return false;
	if (packet->dest_qp == IB_MULTICAST_QPN) {
		memcpy(&group, packet->grh + offsetof(struct ib_grh, dgid), sizeof(group));
		if (!vhca_find_group_locked(qp, &group))
			return false;
	} else if (packet->dest_qp != qp->ibqp.qp_num) {
		return false;
	}
	if (qp->ibqp.qp_type == IB_QPT_SMI)
		return true;
	return packet->qkey == qp->qkey && (qp->ibqp.qp_type == IB_QPT_GSI || may_talk(port->pkeys[qp->pkey_index], packet->pkey));
}

void vhca_deliver(struct vhca *hca, const struct vhca_packet_message *packet, size_t payload_size)
{
	struct vhca_qp *qp;

	/* Enabling bottom halves again runs the completion handlers at once. */
	local_bh_disable();
	spin_lock_irq(&hca->lock);
	if (packet->dest_qp != 0 || !vhca_take_agent_answer_locked(hca, packet + 1, payload_size))
		list_for_each_entry(qp, &hca->qps, link)
			if (is_for_locked(qp, packet))
				receive_locked(qp, packet, payload_size);
	spin_unlock_irq(&hca->lock);
	local_bh_enable();
}

const struct ib_device_ops vhca_datagram_ops = {
	.post_send = vhca_post_send,
	.post_recv = vhca_post_recv,
};
