"""paused_readers ADDRESS COUNT SIZE: the peer sends SIZE bytes to each of COUNT TCP sockets.

Prints "paused" once all are waiting there. After SIGUSR1 it reads them, and compares.
"""

import fcntl
import os
import signal
import socket
import sys
import termios
import time

SO_RCVBUFFORCE = 33


def unread(reader):
    return int.from_bytes(fcntl.ioctl(reader, termios.FIONREAD, bytes(4)), sys.byteorder)


address, count, size = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
data = os.urandom(size)
listener = socket.create_server((address, 0))
listener.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 8 * size)
os.setns(os.open("/run/netns/peer", os.O_RDONLY))

readers = []
for _ in range(count):
    with socket.create_connection(listener.getsockname()) as sender:
        readers.append(listener.accept()[0])
        sender.sendall(data)
    while unread(readers[-1]) < size:
        time.sleep(0.01)
print("paused", flush=True)

signal.sigwait([signal.SIGUSR1])
if any(reader.recv(size, socket.MSG_WAITALL) != data for reader in readers):
    sys.exit("the data arrived damaged")
