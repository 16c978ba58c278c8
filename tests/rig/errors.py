"""The failure that the rig reports to its user as one message."""


class RigError(Exception):
    """The VM could not be prepared, started or reached."""
