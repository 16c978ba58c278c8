"""send_pieces ADDRESS [SIZE,...]...: sends datagrams whose payload has a fragment for each size."""

import mmap
import socket
import sys

SO_ZEROCOPY, MSG_ZEROCOPY = 60, 0x4000000

sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
sender.setsockopt(socket.SOL_SOCKET, SO_ZEROCOPY, 1)
for sizes in sys.argv[2:]:
    pieces = []
    for number, size in enumerate(map(int, sizes.split(",")), 1):
        page = mmap.mmap(-1, size)
        page.write(bytes([number]) * size)
        pieces.append(page)
    sender.sendmsg(pieces, [], MSG_ZEROCOPY, (sys.argv[1], 9))
