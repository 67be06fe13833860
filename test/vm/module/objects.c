// SPDX-License-Identifier: GPL-2.0
/* Contexts, protection domains, address handles and memory regions. */
#include <linux/vmalloc.h>
#include <rdma/ib_umem.h>

#include "vhca.h"

struct vhca_ucontext {
	struct ib_ucontext ibucontext;
};

struct vhca_pd {
	struct ib_pd ibpd;
};

static int vhca_alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return 0;
}

/* Nothing is mapped into user space, so there is nothing to take back, even on unplugging. */
static void vhca_forget_ucontext(struct ib_ucontext *context)
{
}

static int vhca_stateless_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

static int vhca_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct vhca_ah *ah = to_ah(ibah);

	ah->attr = *init->ah_attr;
	/* The core holds the reference; the index is all that is needed here. */
	ah->attr.grh.sgid_attr = NULL;
	return 0;
}

static int vhca_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	*attr = to_ah(ibah)->attr;
	return 0;
}

static int vhca_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	return 0;
}

static struct ib_mr *vhca_get_dma_mr(struct ib_pd *pd, int access)
{
	struct vhca_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);

	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->ibmr.lkey = VHCA_KERNEL_LKEY;
	return &mr->ibmr;
}

static void *map_pages(struct ib_umem *umem)
{
	struct page **pages = kvmalloc_array(ib_umem_num_pages(umem), sizeof(*pages), GFP_KERNEL);
	struct sg_page_iter iter;
	unsigned int count = 0;
	void *mapping;

	if (!pages)
		return NULL;
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0)
		pages[count++] = sg_page_iter_page(&iter);
	mapping = vmap(pages, count, VM_MAP, PAGE_KERNEL);
	kvfree(pages);
	return mapping;
}

static struct ib_mr *vhca_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				      struct ib_udata *udata)
{
	struct vhca *hca = to_vhca(pd->device);
	struct ib_umem *umem = ib_umem_get(pd->device, start, length, access);
	struct vhca_mr *mr;

	if (IS_ERR(umem))
		return ERR_CAST(umem);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (mr)
		mr->mapping = map_pages(umem);
	if (!mr || !mr->mapping) {
		kfree(mr);
		ib_umem_release(umem);
		return ERR_PTR(-ENOMEM);
	}
	mr->umem = umem;
	mr->iova = iova;
	spin_lock_irq(&hca->lock);
	mr->ibmr.lkey = mr->ibmr.rkey = ++hca->last_lkey;
	list_add(&mr->link, &hca->mrs);
	spin_unlock_irq(&hca->lock);
	return &mr->ibmr;
}

static int vhca_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct vhca *hca = to_vhca(ibmr->device);
	struct vhca_mr *mr = to_mr(ibmr);

	if (mr->umem) {
		spin_lock_irq(&hca->lock);
		list_del(&mr->link);
		spin_unlock_irq(&hca->lock);
		vunmap(mr->mapping);
		ib_umem_release(mr->umem);
	}
	kfree(mr);
	return 0;
}

/* Returns where the kernel finds a piece of a queue pair's work, or NULL if its key does not cover it. */
void *vhca_resolve_locked(struct vhca_qp *qp, const struct ib_sge *sge)
{
	struct vhca_mr *mr;

	if (!qp->ibqp.uobject)
		return (void *)(uintptr_t)sge->addr;
	list_for_each_entry(mr, &to_vhca(qp->ibqp.device)->mrs, link) {
		u64 offset = sge->addr - mr->iova;

		if (mr->ibmr.lkey == sge->lkey && offset <= mr->umem->length && sge->length <= mr->umem->length - offset)
			return mr->mapping + ib_umem_offset(mr->umem) + offset;
	}
	return NULL;
}

const struct ib_device_ops vhca_object_ops = {
	.alloc_ucontext = vhca_alloc_ucontext,
	.dealloc_ucontext = vhca_forget_ucontext,
	.disassociate_ucontext = vhca_forget_ucontext,
	.alloc_pd = vhca_stateless_pd,
	.dealloc_pd = vhca_stateless_pd,
	.create_ah = vhca_create_ah,
	.create_user_ah = vhca_create_ah,
	.query_ah = vhca_query_ah,
	.destroy_ah = vhca_destroy_ah,
	.get_dma_mr = vhca_get_dma_mr,
	.reg_user_mr = vhca_reg_user_mr,
	.dereg_mr = vhca_dereg_mr,
	INIT_RDMA_OBJ_SIZE(ib_ucontext, vhca_ucontext, ibucontext),
	INIT_RDMA_OBJ_SIZE(ib_pd, vhca_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_ah, vhca_ah, ibah),
};
