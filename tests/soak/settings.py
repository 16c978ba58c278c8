"""What a soak is asked to do. The host hands it to the guest as JSON."""

from typing import NamedTuple


class Settings(NamedTuple):
    seed: int
    minutes: float = 30
    operations: int = 5000
    """Only those that succeed count. The mix goes on until both this and `minutes` are reached."""
    cycles: int = 500
