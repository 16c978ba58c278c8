"""The knobs of the fault-injection build, `vm(faults=True)`. rust/shim/inject.rs explains each."""

from contextlib import contextmanager

KNOBS = "/sys/kernel/debug/e1000_rs"


def set_knobs(guest, **knobs):
    """Sets them in the order given."""
    for name, value in knobs.items():
        guest.write(f"{KNOBS}/{name}", str(value))


def knob(guest, name):
    """The `_skip` and `_fail` knobs count down, which shows that a fault was really met."""
    return int(guest.read(f"{KNOBS}/{name}"))


@contextmanager
def inject(guest, **knobs):
    """Sets the knobs for the length of the block."""
    set_knobs(guest, **knobs)
    try:
        yield
    finally:
        if guest.alive:
            set_knobs(guest, **dict.fromkeys(reversed(knobs), 0))


def broken_register(guest, register, *, zeros=0, ones=0, lose_writes=False):
    """For a block, some bits of a register (an offset, or a range of them) are stuck."""
    span = register if isinstance(register, range) else range(register, register + 4)
    return inject(
        guest,
        register_clear=zeros,
        register_set=ones,
        register_lose_writes=int(lose_writes),
        register_start=span.start,
        register_end=span.stop,
    )
