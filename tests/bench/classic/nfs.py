"""Reading a file that the kernel's NFS server, in the peer's namespace, has in memory."""

import re

from bench import machines
from bench.errors import BenchError
from bench.table import Cell, Table
from rig.guest import Guest

FILE_BYTES = 32 << 20
_EXPORT, _MOUNT = "/srv/bench", "/mnt"


def measure(guest: Guest) -> list[Table]:
    _start_server(guest)
    refusal = _udp_refusal(guest)
    rows: list[list[Cell]] = []
    for mtu in (1500, 9000):
        with machines.changed(guest, f"ip link set {{}} mtu {mtu}", "ip link set {} mtu 1500"):
            for protocol in ("tcp",) if refusal else ("tcp", "udp"):
                for kib in (8, 32):
                    name = f"{protocol.upper()}, MTU {mtu}, {kib} KiB"
                    rows.append([name, *_read(guest, protocol, kib)])
    guest.peer.run("rpc.nfsd 0")
    columns = ["Reads", "MB/s", "Interrupts/s", "Idle, %"]
    note = f'No run over UDP: the kernel\'s client refuses it ("{refusal}").' if refusal else ""
    return [Table("nfs", "NFSv3 read of a cached file", columns, rows, note)]


def _start_server(guest: Guest) -> None:
    guest.peer.run(f"""
        modprobe -a nfsd nfsv3
        mkdir -p {_EXPORT} {_MOUNT} /run/rpcbind
        busybox mount -t tmpfs tmpfs {_EXPORT}
        head -c {FILE_BYTES} /dev/zero >{_EXPORT}/file
        busybox mount -t nfsd nfsd /proc/fs/nfsd
        rpcbind
        exportfs -o ro,fsid=1,no_subtree_check {guest.ipv4}:{_EXPORT}
        rpc.mountd
        rpc.nfsd --udp --no-nfs-version 4
    """)


def _mount_command(guest: Guest, protocol: str, kib: int) -> str:
    options = f"ro,vers=3,nolock,retry=0,proto={protocol},rsize={kib << 10}"
    return f"mount.nfs {guest.peer.ipv4}:{_EXPORT} {_MOUNT} -o {options}"


def _udp_refusal(guest: Guest) -> str:
    """Empty if a mount over UDP works."""
    attempt = guest.run(f"{_mount_command(guest, 'udp', 8)}; busybox umount {_MOUNT}", check=False)
    return attempt.stderr.strip().splitlines()[-1] if attempt.status else ""


def _read(guest: Guest, protocol: str, kib: int) -> list[float]:
    """Each mount starts with nothing in the client's cache."""
    guest.run(_mount_command(guest, protocol, kib))
    before = guest.peer.stats()["tx_bytes"]
    output, usage = machines.client(guest).meter(f"dd if={_MOUNT}/file of=/dev/null bs={kib}k 2>&1")
    served = guest.peer.stats()["tx_bytes"] - before
    guest.run(f"busybox umount {_MOUNT}")
    copied = re.search(rf"^{FILE_BYTES} bytes .* copied, ([\d.]+) s", output, re.MULTILINE)
    if not copied or served < FILE_BYTES:
        raise BenchError(f"the file did not cross the cable ({served:,} bytes did):\n{output}")
    seconds = float(copied[1])
    return [
        FILE_BYTES / seconds / 1e6,
        usage.interrupts / seconds,
        round(usage.shares(seconds).idle),
    ]
