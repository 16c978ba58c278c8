// SPDX-License-Identifier: GPL-2.0

/* Programs that do to a frame what the frame itself asks for. tests/vm/support/xdp.py makes such frames. */

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/pkt_cls.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

/* In place of an interface's index. */
#define TO_SOCKET 0

struct order {
	struct ethhdr ethernet;
	__u8 verdict;
	__u8 send_back;
	__s16 grow_head;
	__s16 grow_tail;
	__u32 target;
	__u32 metadata;
} __attribute__((packed));

struct {
	__uint(type, BPF_MAP_TYPE_XSKMAP);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} sockets SEC(".maps");

static __always_inline void swap_addresses(struct ethhdr *header)
{
	struct ethhdr old = *header;

	__builtin_memcpy(header->h_dest, old.h_source, ETH_ALEN);
	__builtin_memcpy(header->h_source, old.h_dest, ETH_ALEN);
}

static __always_inline int add_metadata(struct xdp_md *context, __u32 value)
{
	__u32 *metadata;

	if (bpf_xdp_adjust_meta(context, -(int)sizeof(*metadata)))
		return -1;
	metadata = (void *)(long)context->data_meta;
	if ((void *)(metadata + 1) > (void *)(long)context->data)
		return -1;
	*metadata = ~value;
	return 0;
}

static __always_inline int carry_out(struct xdp_md *context)
{
	struct order order;

	if (bpf_xdp_load_bytes(context, 0, &order, sizeof(order)) ||
	    order.ethernet.h_proto != bpf_htons(ETH_P_802_EX1))
		return XDP_PASS;

	if (order.send_back)
		swap_addresses(&order.ethernet);
	if (bpf_xdp_adjust_head(context, -order.grow_head) ||
	    (order.grow_tail && bpf_xdp_adjust_tail(context, order.grow_tail)) ||
	    bpf_xdp_store_bytes(context, 0, &order.ethernet, sizeof(order.ethernet)) ||
	    (order.metadata && add_metadata(context, order.metadata)))
		return XDP_ABORTED;

	if (order.verdict != XDP_REDIRECT)
		return order.verdict;
	if (order.target == TO_SOCKET)
		return bpf_redirect_map(&sockets, context->rx_queue_index, XDP_ABORTED);
	return bpf_redirect(order.target, 0);
}

SEC("xdp")
int single_buffer(struct xdp_md *context)
{
	return carry_out(context);
}

SEC("xdp.frags")
int multi_buffer(struct xdp_md *context)
{
	return carry_out(context);
}

/* Sends a frame that has metadata out again, with the metadata in place of the order's. */
SEC("tc")
int show_metadata(struct __sk_buff *skb)
{
	__u32 *metadata = (void *)(long)skb->data_meta;
	struct order *order = (void *)(long)skb->data;

	if ((void *)(metadata + 1) > (void *)order ||
	    (void *)(order + 1) > (void *)(long)skb->data_end)
		return TC_ACT_OK;
	order->metadata = *metadata;
	swap_addresses(&order->ethernet);
	return bpf_redirect(skb->ifindex, 0);
}

char LICENSE[] SEC("license") = "GPL";
