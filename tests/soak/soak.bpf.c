// SPDX-License-Identifier: GPL-2.0

/* The soak's XDP programs. All let its traffic pass, but two send one of its flows back. */

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/udp.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

/* As in in_guest/traffic.py. */
#define REFLECTED_PORT 7399
#define OUR_ADDRESS 0xc6336401

struct headers {
	struct ethhdr ethernet;
	struct iphdr ip;
	struct udphdr udp;
} __attribute__((packed));

/* Addresses a datagram of that flow to its sender. Swapping changes no checksum. */
static __always_inline int turn_round(struct xdp_md *context)
{
	struct headers *frame = (void *)(long)context->data;
	unsigned char sender[ETH_ALEN];

	if ((void *)(frame + 1) > (void *)(long)context->data_end ||
	    frame->ethernet.h_proto != bpf_htons(ETH_P_IP) || frame->ip.protocol != IPPROTO_UDP ||
	    frame->ip.daddr != bpf_htonl(OUR_ADDRESS) ||
	    frame->udp.dest != bpf_htons(REFLECTED_PORT))
		return 0;
	__builtin_memcpy(sender, frame->ethernet.h_source, ETH_ALEN);
	__builtin_memcpy(frame->ethernet.h_source, frame->ethernet.h_dest, ETH_ALEN);
	__builtin_memcpy(frame->ethernet.h_dest, sender, ETH_ALEN);
	frame->ip.daddr = frame->ip.saddr;
	frame->ip.saddr = bpf_htonl(OUR_ADDRESS);
	return 1;
}

SEC("xdp")
int pass_single(struct xdp_md *context)
{
	return XDP_PASS;
}

SEC("xdp.frags")
int pass(struct xdp_md *context)
{
	return XDP_PASS;
}

SEC("xdp.frags")
int bounce(struct xdp_md *context)
{
	return turn_round(context) ? XDP_TX : XDP_PASS;
}

SEC("xdp.frags")
int redirect(struct xdp_md *context)
{
	return turn_round(context) ? bpf_redirect(context->ingress_ifindex, 0) : XDP_PASS;
}

char LICENSE[] SEC("license") = "GPL";
