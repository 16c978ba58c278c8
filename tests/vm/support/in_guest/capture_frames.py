"""capture_frames INTERFACE: collects frames until SIGINT, then writes them out with marshal."""

import marshal
import signal
import socket
import struct
import sys
import time

SOL_PACKET, PACKET_STATISTICS, PACKET_AUXDATA = 263, 6, 8
SO_RCVBUFFORCE = 33

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
# The frames wait in the socket, so that capturing takes no CPU from the test.
tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 128 << 20)
tap.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
tap.bind((sys.argv[1], socket.ETH_P_ALL))
print("listening", file=sys.stderr)
signal.sigwait([signal.SIGINT])

# Interrupt moderation may still be holding the last frames back.
time.sleep(0.05)
count, dropped = struct.unpack("II", tap.getsockopt(SOL_PACKET, PACKET_STATISTICS, 8))
if dropped:
    sys.exit(f"the capture lost {dropped} frames")
# An interface that went down has left an error, which would fail the first read.
tap.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
records = []
for _ in range(count):
    data, [(_, _, auxiliary)], _, address = tap.recvmsg(1 << 17, 64)
    status, tci = struct.unpack("I12xH2x", auxiliary)
    records.append((data, address[2] == socket.PACKET_OUTGOING, status, tci))
with open(sys.stdout.fileno(), "wb", closefd=False) as output:
    marshal.dump(records, output)
