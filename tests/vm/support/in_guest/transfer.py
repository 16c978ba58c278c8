"""transfer [tcp|udp DIRECTION ADDRESS PORT SIZE COUNT]...: moves random bytes and compares them.

One process holds both ends. DIRECTION is `out` of eth0 or `in`, and ADDRESS is the receiver's.
"""

import os
import socket
import sys
import threading

PATIENCE = 30
NAMESPACES = [os.open(path, os.O_RDONLY) for path in ("/proc/self/ns/net", "/run/netns/peer")]


def open_socket(at_peer, address, kind):
    os.setns(NAMESPACES[at_peer], os.CLONE_NEWNET)
    end = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind)
    end.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    end.settimeout(PATIENCE)
    return end


def stream(sender, listener, messages):
    listener.listen()
    sender.connect(listener.getsockname())
    receiver, _ = listener.accept()
    receiver.settimeout(PATIENCE)
    data = b"".join(messages)

    def send():
        sender.sendall(data)
        sender.shutdown(socket.SHUT_WR)

    threading.Thread(target=send, daemon=True).start()
    with receiver:
        return b"".join(iter(lambda: receiver.recv(1 << 20), b"")) == data


def datagrams(sender, receiver, messages):
    """One at a time, so that none has an excuse for being lost."""
    for message in messages:
        sender.sendto(message, receiver.getsockname())
        if receiver.recv(1 << 16) != message:
            return False
    return True


for start in range(1, len(sys.argv), 6):
    flow = protocol, direction, address, port, size, count = sys.argv[start : start + 6]
    print(*flow)
    kind, move = (
        (socket.SOCK_STREAM, stream) if protocol == "tcp" else (socket.SOCK_DGRAM, datagrams)
    )
    with (
        open_socket(direction == "in", address, kind) as sender,
        open_socket(direction == "out", address, kind) as receiver,
    ):
        receiver.bind((address.encode(), int(port)))
        if not move(sender, receiver, [os.urandom(int(size)) for _ in range(int(count))]):
            sys.exit("the data arrived damaged")
