// SPDX-License-Identifier: GPL-2.0
/* /dev/vhca: each open file is one adapter, and carries its wire. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>

#include "vhca.h"

/* Beyond this the wire drops packets, as a congested one would. */
#define MAX_OUTBOX 16384

static struct miscdevice vhca_misc;

struct vhca_message *vhca_new_message(size_t size)
{
	struct vhca_message *message = kzalloc(struct_size(message, bytes, size), GFP_ATOMIC | __GFP_NOWARN);

	if (message)
		message->size = size;
	return message;
}

void vhca_emit_locked(struct vhca *hca, struct vhca_message *message)
{
	if (hca->unplugged || hca->outbox_length == MAX_OUTBOX) {
		kfree(message);
		return;
	}
	list_add_tail(&message->link, &hca->outbox);
	hca->outbox_length++;
	wake_up_interruptible(&hca->outbox_wait);
}

static struct vhca_message *take_message(struct vhca *hca)
{
	struct vhca_message *message;

	spin_lock_irq(&hca->lock);
	message = list_first_entry_or_null(&hca->outbox, struct vhca_message, link);
	if (message) {
		list_del(&message->link);
		hca->outbox_length--;
	}
	spin_unlock_irq(&hca->lock);
	return message;
}

/*
 * rdma-core's provider for this driver, at this version, does everything by
 * system call. So stock programs need no library of ours.
 */
static const struct ib_device_ops vhca_identity_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_QIB,
	.uverbs_abi_ver = 1,
};

static int register_adapter(struct vhca *hca)
{
	struct ib_device *ibdev = &hca->ibdev;
	int err;

	if (hca->registered || !hca->identity.ports)
		return -EINVAL;
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->node_guid = cpu_to_be64(hca->identity.node_guid);
	memcpy(ibdev->node_desc, hca->identity.description, sizeof(ibdev->node_desc));
	ibdev->phys_port_cnt = hca->identity.ports;
	ibdev->num_comp_vectors = 1;
	ibdev->local_dma_lkey = VHCA_KERNEL_LKEY;
	ibdev->dev.parent = vhca_misc.this_device;
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) | BIT_ULL(IB_USER_VERBS_CMD_POST_RECV) |
				  BIT_ULL(IB_USER_VERBS_CMD_POLL_CQ) | BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	ib_set_device_ops(ibdev, &vhca_identity_ops);
	ib_set_device_ops(ibdev, &vhca_port_ops);
	ib_set_device_ops(ibdev, &vhca_object_ops);
	ib_set_device_ops(ibdev, &vhca_queue_ops);
	ib_set_device_ops(ibdev, &vhca_datagram_ops);

	/* With no DMA device, the core hands out kernel pointers as DMA addresses. */
	err = ib_register_device(ibdev, "vhca%d", NULL);
	hca->registered = !err;
	return err;
}

static int take_from_relay(struct vhca *hca, const u8 *bytes, size_t size)
{
	const struct vhca_adapter_message *identity = (const void *)bytes;
	const struct vhca_port_message *port = (const void *)bytes;
	const struct vhca_packet_message *packet = (const void *)bytes;

	switch (bytes[0]) {
	case VHCA_ADAPTER:
		if (size != sizeof(*identity) || hca->registered || identity->ports > VHCA_MAX_PORTS)
			return -EINVAL;
		hca->identity = *identity;
		return 0;
	case VHCA_PORT:
		if (size != sizeof(*port) || !port->port || port->port > hca->identity.ports)
			return -EINVAL;
		vhca_update_port(hca, port);
		return 0;
	case VHCA_REGISTER:
		return register_adapter(hca);
	case VHCA_PACKET:
		if (size < sizeof(*packet) || !packet->port || packet->port > hca->identity.ports)
			return -EINVAL;
		vhca_deliver(hca, packet, size - sizeof(*packet));
		return 0;
	default:
		return -EINVAL;
	}
}

static ssize_t vhca_write(struct file *file, const char __user *from, size_t size, loff_t *offset)
{
	u8 *bytes;
	int err;

	if (!size || size > sizeof(struct vhca_packet_message) + VHCA_MAX_MTU)
		return -EINVAL;
	bytes = memdup_user(from, size);
	if (IS_ERR(bytes))
		return PTR_ERR(bytes);
	err = take_from_relay(file->private_data, bytes, size);
	kfree(bytes);
	return err ? err : size;
}

/* It never blocks: the relay polls. */
static ssize_t vhca_read(struct file *file, char __user *to, size_t size, loff_t *offset)
{
	struct vhca_message *message = take_message(file->private_data);
	ssize_t result;

	if (!message)
		return -EAGAIN;
	result = message->size;
	if (message->size > size)
		result = -EMSGSIZE;
	else if (copy_to_user(to, message->bytes, message->size))
		result = -EFAULT;
	kfree(message);
	return result;
}

static __poll_t vhca_poll(struct file *file, poll_table *table)
{
	struct vhca *hca = file->private_data;

	poll_wait(file, &hca->outbox_wait, table);
	return EPOLLOUT | (READ_ONCE(hca->outbox_length) ? EPOLLIN : 0);
}

static int vhca_open(struct inode *inode, struct file *file)
{
	struct vhca *hca = ib_alloc_device(vhca, ibdev);

	if (!hca)
		return -ENOMEM;
	spin_lock_init(&hca->lock);
	INIT_LIST_HEAD(&hca->qps);
	INIT_LIST_HEAD(&hca->mrs);
	INIT_LIST_HEAD(&hca->outbox);
	init_waitqueue_head(&hca->outbox_wait);
	mutex_init(&hca->agent_mutex);
	init_completion(&hca->agent_answered);
	hca->last_qpn = 1;
	file->private_data = hca;
	return stream_open(inode, file);
}

static int vhca_release(struct inode *inode, struct file *file)
{
	struct vhca *hca = file->private_data;
	struct vhca_message *message;

	spin_lock_irq(&hca->lock);
	hca->unplugged = true;
	spin_unlock_irq(&hca->lock);
	complete(&hca->agent_answered);
	if (hca->registered)
		ib_unregister_device(&hca->ibdev);
	while ((message = take_message(hca)))
		kfree(message);
	ib_dealloc_device(&hca->ibdev);
	return 0;
}

static const struct file_operations vhca_file_ops = {
	.owner = THIS_MODULE,
	.open = vhca_open,
	.release = vhca_release,
	.read = vhca_read,
	.write = vhca_write,
	.poll = vhca_poll,
};

static struct miscdevice vhca_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "vhca",
	.fops = &vhca_file_ops,
};

module_misc_device(vhca_misc);
MODULE_DESCRIPTION("Virtual InfiniBand adapter for weft's tests");
MODULE_LICENSE("GPL");
