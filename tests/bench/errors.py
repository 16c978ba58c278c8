"""The failure of a measurement."""

from rig.errors import RigError


class BenchError(RigError):
    """A measurement could not be made, or its result cannot be trusted."""
