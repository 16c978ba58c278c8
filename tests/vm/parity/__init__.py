"""Gives e1000 and e1000_rs the same settings and frames. See Documentation/parity.rst."""
