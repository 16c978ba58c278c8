"""fixed_buffers ADDRESS [BUFFER,WRITE]...: TCP from the peer, with both ends' buffers fixed."""

import os
import socket
import sys
import time

TOTAL = 1 << 20


def send(address, buffer, write):
    os.setns(os.open("/run/netns/peer", os.O_RDONLY))
    sender = socket.socket()
    sender.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, buffer)
    sender.connect(address)
    for _ in range(TOTAL // write):
        sender.sendall(bytes(write))
    sender.shutdown(socket.SHUT_WR)
    sender.recv(1)


for sizes in sys.argv[2:]:
    buffer, write = map(int, sizes.split(","))
    with socket.create_server((sys.argv[1], 0)) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, buffer)
        if os.fork() == 0:
            send(listener.getsockname(), buffer, write)
            os._exit(0)
        with listener.accept()[0] as receiver:
            # The whole first window must fit, however late the reader starts.
            time.sleep(0.02)
            while receiver.recv(write):
                pass
    if os.wait()[1]:
        sys.exit("the sender failed")
