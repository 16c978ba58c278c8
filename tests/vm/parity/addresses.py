"""Who is who on the cable.

The multicast hash reads the last 12 bits. Those differ between all of these addresses, so that
no frame gets in by a collision.
"""

CARD, PEER = "52:54:00:12:34:56", "02:00:00:00:00:02"
STRANGER, UNJOINED = "02:00:00:00:00:f0", "03:00:00:00:00:f1"
CARD_IP, PEER_IP = "198.51.100.1", "198.51.100.2"
# The start of a probe's source address, which in_guest/parity* know too. The rest is its number.
PROBE = bytes.fromhex("0250")


def secondary(settings):
    return [f"02:00:00:00:00:{0x10 + index:02x}" for index in range(settings.unicast)]


def joined(settings):
    return [f"03:00:00:00:00:{0x60 + index:02x}" for index in range(settings.groups)]


def of_probe(number):
    return (PROBE + number.to_bytes(4)).hex(":")
