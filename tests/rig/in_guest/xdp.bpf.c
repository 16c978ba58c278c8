// SPDX-License-Identifier: GPL-2.0

/* The least that an XDP program can do, so that a measurement shows the driver's cost. */

#include <linux/bpf.h>
#include <linux/if_ether.h>

#include <bpf/bpf_helpers.h>

SEC("xdp")
int drop(struct xdp_md *context)
{
	return XDP_DROP;
}

/* Returns every frame to its sender, with the Ethernet addresses swapped. */
SEC("xdp")
int bounce(struct xdp_md *context)
{
	struct ethhdr *header = (void *)(long)context->data;
	unsigned char sender[ETH_ALEN];

	if ((void *)(header + 1) > (void *)(long)context->data_end)
		return XDP_ABORTED;
	__builtin_memcpy(sender, header->h_source, ETH_ALEN);
	__builtin_memcpy(header->h_source, header->h_dest, ETH_ALEN);
	__builtin_memcpy(header->h_dest, sender, ETH_ALEN);
	return XDP_TX;
}

char LICENSE[] SEC("license") = "GPL";
