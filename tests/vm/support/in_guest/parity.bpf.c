// SPDX-License-Identifier: GPL-2.0

/* The XDP programs of the parity suite, each with and without fragment support. */

#include <linux/bpf.h>
#include <linux/if_ether.h>

#include <bpf/bpf_helpers.h>

/* Returns a probe, with the EtherType that the program saw at the end of its destination. */
static __always_inline int return_probe(struct xdp_md *context)
{
	struct ethhdr *header = (void *)(long)context->data;

	if ((void *)(header + 1) > (void *)(long)context->data_end)
		return XDP_ABORTED;
	if (header->h_source[0] != 0x02 || header->h_source[1] != 0x50)
		return XDP_PASS;
	__builtin_memcpy(&header->h_dest[4], &header->h_proto, 2);
	return XDP_TX;
}

SEC("xdp")
int pass(struct xdp_md *context)
{
	return XDP_PASS;
}

SEC("xdp.frags")
int pass_frags(struct xdp_md *context)
{
	return XDP_PASS;
}

SEC("xdp")
int bounce(struct xdp_md *context)
{
	return return_probe(context);
}

SEC("xdp.frags")
int bounce_frags(struct xdp_md *context)
{
	return return_probe(context);
}

char LICENSE[] SEC("license") = "GPL";
