"""What a frame costs when it is copied, and when it is mapped or handed up in its page."""

from bench import machines, pktgen
from bench.pktgen import Flood
from bench.table import Cell, Table
from rig.guest import Guest
from rig.shell import Shell

SIZE, IN_PLACE, COPIED = "Frame,\nbytes", "In place", "Copied"
_COLUMNS = [SIZE, IN_PLACE, COPIED, "Copying\ncosts"]

# pktgen spins while its queue is stopped, which would pass for the cost of a frame.
_LIMIT = "/sys/class/net/eth1/queues/tx-0/byte_queue_limits/limit_min"
_NEVER_STOP = f"ethtool -G eth1 tx 4096; echo max >{_LIMIT}"
_STOP_AS_USUAL = f"ethtool -G eth1 tx 1024; echo 0 >{_LIMIT}"


def measure(guest: Guest) -> list[Table]:
    with machines.changed(guest, _NEVER_STOP, _STOP_AS_USUAL, guest.peer):
        return _both_curves(guest)


def _both_curves(guest: Guest) -> list[Table]:
    sent = [Flood(20_000, size, addressed=False) for size in (60, 96, 128, 192, 256)]
    transmit = _curve(guest, guest.peer, "tx-copybreak", 256, sent)

    # At a real-time priority, the reader empties its socket after every poll.
    reader = guest.start(f"chrt -f 1 socat -u UDP4-RECV:{pktgen.PORT},rcvbuf=4000000 /dev/null")
    guest.wait_for_listener(pktgen.PORT)
    read = [Flood(4_000, size, to_socket=True) for size in (128, 256, 512, 1024, 1514)]
    receive = _curve(guest, guest, "rx-copybreak", 2048, read)
    reader.stop()
    return [
        Table("tx-copybreak", "Instructions per frame made and sent", _COLUMNS, transmit),
        Table("rx-copybreak", "Instructions per frame sent and read", _COLUMNS, receive),
    ]


def _curve(
    guest: Guest, end: Shell, tunable: str, most: int, floods: list[Flood]
) -> list[list[Cell]]:
    default = end.run(f"ethtool --get-tunable {end.interface} {tunable}").stdout.split()[-1]
    setter = f"ethtool --set-tunable {{}} {tunable}"

    def costs(copybreak: int) -> list[int]:
        with machines.changed(guest, f"{setter} {copybreak}", f"{setter} {default}", end):
            rates = [(flood.deliver if flood.addressed else flood.send)(guest) for flood in floods]
        return [round(pktgen.instructions_per_frame(rate)) for rate in rates]

    return [
        [flood.size, in_place, copied, copied - in_place]
        for flood, in_place, copied in zip(floods, costs(0), costs(most), strict=True)
    ]
