"""ttcp with the checksum offloads off, each on, and all on."""

from collections.abc import Iterator

from bench import machines
from bench.figures import OURS
from bench.table import Cell, Table
from bench.tools import BULK, Transfer
from rig.guest import Guest

_PROTOCOLS = ("ip4", "tcp4", "udp4")
_DEFAULT_SWITCHES = "tx-ip4-csum off " + " ".join(
    f"{switch}-csum on" for switch in ("tx-tcp4", "tx-udp4", "rx-ip4", "rx-tcp4", "rx-udp4")
)
_CHECKSUMS = "rx on tx on tso off"


def send_and_receive(guest: Guest) -> list[Table]:
    rows: list[list[Cell]] = [
        [name, *_ttcp(guest, "-t"), *_ttcp(guest, "-r")] for name in _each_setting(guest)
    ]
    columns = ["Offloads", "Send\nKB/s", "Send\nKB/CPU s", "Receive\nKB/s", "Receive\nKB/CPU s"]
    return [Table("offloads", "ttcp and the checksum offloads of eth0", columns, rows)]


def receive_verified(guest: Guest) -> list[Table]:
    """For a model that checks received checksums."""
    rows: list[list[Cell]] = []
    for name in _each_setting(guest):
        before = guest.stats()
        figures = _ttcp(guest, "-r")
        growth = {counter: value - before[counter] for counter, value in guest.stats().items()}
        rows.append([name, *figures, 100 * growth["rx_csum_tcp4"] / growth["rx_packets"]])
    columns = ["Offloads", "Receive\nKB/s", "Receive\nKB/CPU s", "Verified by\nthe card, %"]
    return [Table("receive-offloads", "Receive offload on QEMU's e1000e", columns, rows)]


def _ttcp(guest: Guest, direction: str) -> list[float]:
    """KB a second, and KB per CPU second. An almost empty run gives the cost of starting."""
    client = machines.client(guest)

    def run(length: str) -> tuple[Transfer, float]:
        before = _task_seconds(guest)
        transfer = client.transfer(f"{direction} {BULK} -n{length}")
        return transfer, _task_seconds(guest) - before

    (transfer, seconds), (empty, overhead) = run("20m"), run("1")
    kilobytes = 1024 * (transfer.megabytes - empty.megabytes)
    return [transfer.kilobytes_per_second, kilobytes / (seconds - overhead)]


def _task_seconds(guest: Guest) -> float:
    """The scheduler counts in nanoseconds, where /proc/stat has hundredths."""
    return int(guest.run("grep ^cpu0 /proc/schedstat").stdout.split()[7]) / 1e9


def _each_setting(guest: Guest) -> Iterator[str]:
    """Puts each setting in force and gives its name. The last is the default."""
    has_switches = guest.config.driver == OURS
    alone = _PROTOCOLS if has_switches else ()
    for name, features, switches in (
        ("none", "rx off tx off", _DEFAULT_SWITCHES),
        ("tx", "rx off tx on tso off", _DEFAULT_SWITCHES),
        ("rx", "rx on tx off", _DEFAULT_SWITCHES),
        *((protocol, _CHECKSUMS, _only(protocol)) for protocol in alone),
        ("all", _CHECKSUMS, _only(*_PROTOCOLS)),
        ("default, with TSO", "rx on tx on tso on", _DEFAULT_SWITCHES),
    ):
        if has_switches:
            guest.run(f"ethtool --set-priv-flags eth0 {switches}")
        guest.run(f"ethtool -K eth0 {features}")
        machines.settle(guest)
        yield name


def _only(*chosen: str) -> str:
    return " ".join(
        f"{direction}-{protocol}-csum {'on' if protocol in chosen else 'off'}"
        for direction in ("tx", "rx")
        for protocol in _PROTOCOLS
    )
