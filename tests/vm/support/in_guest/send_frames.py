"""send_frames INTERFACE REPEAT PROTOCOL WITH_HEADER: stdin is a marshalled list of frames.

Prints a line for each that the kernel refuses."""

import marshal
import socket
import sys

SOL_PACKET, PACKET_VNET_HDR = 263, 15

interface = sys.argv[1]
repeat, protocol, with_header = map(int, sys.argv[2:])
messages = marshal.loads(sys.stdin.buffer.read())
sender = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
sender.setsockopt(SOL_PACKET, PACKET_VNET_HDR, with_header)
# This names one of fq_codel's flows, so that frames keep their order when they have to wait.
sender.setsockopt(socket.SOL_SOCKET, socket.SO_PRIORITY, 1)
for message in messages * repeat:
    try:
        sender.sendto(message, (interface, protocol))
    except OSError as error:
        print(error)
