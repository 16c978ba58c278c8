"""The rules that the C driver breaks, and why. They do not stop a run with --driver e1000."""

C_DRIVER: dict[str, str] = {
}
