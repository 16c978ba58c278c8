"""One nuttcp transfer across the cable."""

import re
from dataclasses import dataclass

from rig.errors import RigError
from rig.shell import Shell

CONTROL_PORT = 5000


@dataclass(frozen=True)
class Transfer:
    megabits: float
    """Per second."""
    sender_cpu: int
    receiver_cpu: int
    """Both in percent of one CPU."""


def measure(sender: Shell, receiver: Shell, options: str, timeout: float = 120) -> Transfer:
    server = receiver.start("nuttcp -1 --nofork")
    receiver.wait_for_listener(CONTROL_PORT)
    output = sender.run(f"nuttcp -fparse {options} {receiver.ipv4}", timeout=timeout).stdout
    server.wait()
    fields = dict(re.findall(r"(\w+)=(\S+)", output))
    try:
        return Transfer(float(fields["rate_Mbps"]), int(fields["tx_cpu"]), int(fields["rx_cpu"]))
    except (KeyError, ValueError):
        raise RigError(f"nuttcp gave no result: {output}") from None
