// SPDX-License-Identifier: GPL-2.0
/* The ports: their state, which the relay pushes, and their management agent, which it plays. */
#include "vhca.h"

#define AGENT_PATIENCE (10 * HZ)

static int vhca_query_device(struct ib_device *ibdev, struct ib_device_attr *attr, struct ib_udata *udata)
{
	struct vhca *hca = to_vhca(ibdev);

	*attr = (struct ib_device_attr){
		.sys_image_guid = cpu_to_be64(hca->identity.system_guid),
		.vendor_id = hca->identity.vendor_id,
		.vendor_part_id = hca->identity.device_id,
		.device_cap_flags = IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_PORT_ACTIVE_EVENT,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.max_mr_size = U64_MAX,
		.page_size_cap = PAGE_SIZE,
		.max_qp = 65536,
		.max_qp_wr = VHCA_MAX_WR,
		.max_send_sge = VHCA_MAX_SGE,
		.max_recv_sge = VHCA_MAX_SGE,
		.max_cq = 65536,
		.max_cqe = VHCA_MAX_CQE,
		.max_mr = 65536,
		.max_pd = 65536,
		.max_ah = 65536,
		.max_mcast_grp = 16384,
		.max_mcast_qp_attach = 256,
		.max_total_mcast_qp_attach = 16384 * 256,
		.max_pkeys = VHCA_PKEYS,
	};
	return 0;
}

static int vhca_query_port(struct ib_device *ibdev, u32 number, struct ib_port_attr *attr)
{
	struct vhca *hca = to_vhca(ibdev);
	const struct vhca_port_message *port = &hca->ports[number];
	unsigned long flags;

	spin_lock_irqsave(&hca->lock, flags);
	attr->subnet_prefix = port->prefix;
	attr->state = port->state;
	attr->phys_state = port->phys_state;
	attr->max_mtu = port->max_mtu;
	attr->active_mtu = port->active_mtu;
	attr->port_cap_flags = port->capabilities;
	attr->lid = port->lid;
	attr->lmc = port->lmc;
	attr->sm_lid = port->sm_lid;
	attr->sm_sl = port->sm_sl;
	attr->subnet_timeout = port->subnet_timeout;
	attr->max_vl_num = port->max_vls;
	attr->active_width = port->width;
	attr->active_speed = port->speed;
	spin_unlock_irqrestore(&hca->lock, flags);
	attr->gid_tbl_len = VHCA_GUIDS;
	attr->pkey_tbl_len = VHCA_PKEYS;
	attr->max_msg_sz = VHCA_MAX_MTU;
	return 0;
}

static int vhca_port_immutable(struct ib_device *ibdev, u32 number, struct ib_port_immutable *immutable)
{
	immutable->gid_tbl_len = VHCA_GUIDS;
	immutable->pkey_tbl_len = VHCA_PKEYS;
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	if (to_vhca(ibdev)->identity.needs_grh)
		immutable->core_cap_flags |= RDMA_CORE_CAP_IB_GRH_REQUIRED;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int vhca_query_gid(struct ib_device *ibdev, u32 number, int index, union ib_gid *gid)
{
	struct vhca *hca = to_vhca(ibdev);
	unsigned long flags;

	if (index < 0 || index >= VHCA_GUIDS)
		return -EINVAL;
	spin_lock_irqsave(&hca->lock, flags);
	gid->global.interface_id = cpu_to_be64(hca->ports[number].guids[index]);
	gid->global.subnet_prefix = gid->global.interface_id ? cpu_to_be64(hca->ports[number].prefix) : 0;
	spin_unlock_irqrestore(&hca->lock, flags);
	return 0;
}

static int vhca_query_pkey(struct ib_device *ibdev, u32 number, u16 index, u16 *pkey)
{
	struct vhca *hca = to_vhca(ibdev);
	unsigned long flags;

	if (index >= VHCA_PKEYS)
		return -EINVAL;
	spin_lock_irqsave(&hca->lock, flags);
	*pkey = hca->ports[number].pkeys[index];
	spin_unlock_irqrestore(&hca->lock, flags);
	return 0;
}

/* The core calls this to set IsSM, when a program opens issm. */
static int vhca_modify_port(struct ib_device *ibdev, u32 number, int mask, struct ib_port_modify *change)
{
	struct vhca_capabilities_message body = {
		.kind = VHCA_CAPABILITIES,
		.port = number,
		.set = change->set_port_cap_mask,
		.clear = change->clr_port_cap_mask,
	};
	struct vhca_message *message = vhca_new_message(sizeof(body));
	struct vhca *hca = to_vhca(ibdev);

	if (!message)
		return -ENOMEM;
	memcpy(message->bytes, &body, sizeof(body));
	spin_lock_irq(&hca->lock);
	vhca_emit_locked(hca, message);
	spin_unlock_irq(&hca->lock);
	return 0;
}

static void announce(struct vhca *hca, u8 number, bool happened, enum ib_event_type type)
{
	struct ib_event event = { .device = &hca->ibdev, .element.port_num = number, .event = type };

	if (happened && hca->registered)
		ib_dispatch_event(&event);
}

/* The core's caches and clients learn of a change only through its event. */
void vhca_update_port(struct vhca *hca, const struct vhca_port_message *now)
{
	struct vhca_port_message old;
	u8 number = now->port;

	spin_lock_irq(&hca->lock);
	old = hca->ports[number];
	hca->ports[number] = *now;
	spin_unlock_irq(&hca->lock);

	announce(hca, number, old.state == IB_PORT_ACTIVE && now->state != IB_PORT_ACTIVE, IB_EVENT_PORT_ERR);
	announce(hca, number, old.prefix != now->prefix || memcmp(old.guids, now->guids, sizeof(old.guids)), IB_EVENT_GID_CHANGE);
	announce(hca, number, memcmp(old.pkeys, now->pkeys, sizeof(old.pkeys)), IB_EVENT_PKEY_CHANGE);
	announce(hca, number, old.lid != now->lid || old.lmc != now->lmc, IB_EVENT_LID_CHANGE);
	announce(hca, number, old.sm_lid != now->sm_lid || old.sm_sl != now->sm_sl, IB_EVENT_SM_CHANGE);
	announce(hca, number, old.reregisters != now->reregisters, IB_EVENT_CLIENT_REREGISTER);
	announce(hca, number, old.state != IB_PORT_ACTIVE && now->state == IB_PORT_ACTIVE, IB_EVENT_PORT_ACTIVE);
}

static bool has_no_hops(const struct ib_smp *smp)
{
	return smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE && smp->hop_cnt == 0;
}

bool vhca_take_agent_answer_locked(struct vhca *hca, const void *mad, size_t size)
{
	const struct ib_smp *smp = mad;

	if (size != sizeof(*smp) || !has_no_hops(smp))
		return false;
	if (hca->agent_answer && smp->tid == hca->agent_tid) {
		memcpy(hca->agent_answer, smp, size);
		hca->agent_answer = NULL;
		complete(&hca->agent_answered);
	}
	return true;
}

static int ask_agent(struct vhca *hca, u32 number, const struct ib_mad *request, struct ib_mad *answer)
{
	struct vhca_packet_message packet = {
		.kind = VHCA_PACKET,
		.port = number,
		.dlid = be16_to_cpu(IB_LID_PERMISSIVE),
	};
	struct vhca_message *message = vhca_new_message(sizeof(packet) + sizeof(*request));
	bool answered;

	if (!message)
		return IB_MAD_RESULT_FAILURE;
	memcpy(message->bytes, &packet, sizeof(packet));
	memcpy(message->bytes + sizeof(packet), request, sizeof(*request));

	mutex_lock(&hca->agent_mutex);
	reinit_completion(&hca->agent_answered);
	spin_lock_irq(&hca->lock);
	hca->agent_answer = answer;
	hca->agent_tid = request->mad_hdr.tid;
	vhca_emit_locked(hca, message);
	spin_unlock_irq(&hca->lock);

	if (!READ_ONCE(hca->unplugged))
		wait_for_completion_timeout(&hca->agent_answered, AGENT_PATIENCE);

	spin_lock_irq(&hca->lock);
	/* A request that comes back as it was had the wrong M_Key, for which qib fails the write too. */
	answered = !hca->agent_answer && (answer->mad_hdr.method & IB_MGMT_METHOD_RESP);
	hca->agent_answer = NULL;
	spin_unlock_irq(&hca->lock);
	mutex_unlock(&hca->agent_mutex);
	return answered ? IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY : IB_MAD_RESULT_FAILURE;
}

/*
 * The core offers every MAD here first. Those from the wire have passed the
 * agent already, so only a local program's request to its own port is for it.
 * Plain success leaves a MAD to whoever has registered for it.
 */
static int vhca_process_mad(struct ib_device *ibdev, int flags, u32 number, const struct ib_wc *wc,
			    const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
			    size_t *out_size, u16 *out_pkey_index)
{
	const struct ib_smp *smp = (const struct ib_smp *)in;
	bool is_request = smp->method == IB_MGMT_METHOD_GET || smp->method == IB_MGMT_METHOD_SET;

	if (has_no_hops(smp) && is_request && smp->attr_id != IB_SMP_ATTR_SM_INFO)
		return ask_agent(to_vhca(ibdev), number, in, out);
	return IB_MAD_RESULT_SUCCESS;
}

const struct ib_device_ops vhca_port_ops = {
	.query_device = vhca_query_device,
	.query_port = vhca_query_port,
	.get_port_immutable = vhca_port_immutable,
	.query_gid = vhca_query_gid,
	.query_pkey = vhca_query_pkey,
	.modify_port = vhca_modify_port,
	.process_mad = vhca_process_mad,
};
