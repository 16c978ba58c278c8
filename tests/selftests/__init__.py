"""Runs the driver selftests of the kernel, unmodified, against the card in the VM."""
