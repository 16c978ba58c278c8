"""timestamps ADDRESS SIZE: sends a datagram; prints the times before, of its stamp, and after."""

import select
import socket
import struct
import sys
import time

SO_TIMESTAMPING, TX_SOFTWARE, SOFTWARE = 37, 1 << 1, 1 << 4

sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
sender.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPING, TX_SOFTWARE | SOFTWARE)
before = time.time_ns()
sender.sendto(bytes(int(sys.argv[2])), (sys.argv[1], 9))
if not select.select([sender], [], [], 10)[0]:
    sys.exit("no timestamp came")
_, messages, _, _ = sender.recvmsg(1, 512, socket.MSG_ERRQUEUE)
[stamp] = (data for _, kind, data in messages if kind == SO_TIMESTAMPING)
seconds, nanoseconds = struct.unpack_from("qq", stamp)
print(before, seconds * 10**9 + nanoseconds, time.time_ns())
