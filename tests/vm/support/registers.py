"""The card's registers and bits, under the names of Intel's manual."""

CTRL = 0x0000
STATUS = 0x0008
EECD = 0x0010
CTRL_EXT = 0x0018
MDIC = 0x0020
FCAL = 0x0028
FCAH = 0x002C
FCT = 0x0030
VET = 0x0038
ICR = 0x00C0
ITR = 0x00C4
ICS = 0x00C8
IMS = 0x00D0
IMC = 0x00D8
RCTL = 0x0100
FCTTV = 0x0170
TCTL = 0x0400
TIPG = 0x0410
LEDCTL = 0x0E00
PBA = 0x1000
FCRTL = 0x2160
FCRTH = 0x2168
RDBAL = 0x2800
RDBAH = 0x2804
RDLEN = 0x2808
RDH = 0x2810
RDT = 0x2818
RDTR = 0x2820
RADV = 0x282C
TDBAL = 0x3800
TDBAH = 0x3804
TDLEN = 0x3808
TDH = 0x3810
TDT = 0x3818
TIDV = 0x3820
TADV = 0x382C
RXCSUM = 0x5000
WUC = 0x5800
WUFC = 0x5808
MANC = 0x5820

STATISTICS = range(0x4000, 0x4100)
GORCH = 0x408C
MTA = range(0x5200, 0x5400)
RA = range(0x5400, 0x5480)
VFTA = range(0x5600, 0x5800)

CTRL_RST = 1 << 26
CTRL_RFCE = 1 << 27
CTRL_TFCE = 1 << 28
STATUS_LU = 1 << 1
STATUS_TXOFF = 1 << 4
STATUS_TBIMODE = 1 << 5
STATUS_PCI66 = 1 << 11
STATUS_BUS64 = 1 << 12
STATUS_PCIX_MODE = 1 << 13
EECD_DO = 1 << 3
MDIC_OP_WRITE = 1 << 26
MDIC_READY = 1 << 28
MDIC_ERROR = 1 << 30
ICR_TXDW = 1 << 0
ICR_LSC = 1 << 2
ICR_RXT0 = 1 << 7
RCTL_EN = 1 << 1
RCTL_UPE = 1 << 3
RCTL_MPE = 1 << 4
TCTL_EN = 1 << 1

# In the PHY.
BMCR = 0
BMCR_POWER_DOWN = 1 << 11

ITR_UNIT_NS = 256
DESCRIPTOR_SIZE = 16


def writes(accesses, register):
    """The values written to a register, out of what `guest.trace()` gave."""
    return [value for kind, offset, value in accesses if (kind, offset) == ("write", register)]


def reads(accesses, register):
    return [value for kind, offset, value in accesses if (kind, offset) == ("read", register)]


def phy_writes(accesses):
    """(PHY register, value) for each MDIO write."""
    return [(w >> 16 & 0x1F, w & 0xFFFF) for w in writes(accesses, MDIC) if w & MDIC_OP_WRITE]


def phy_is_left_powered(accesses):
    controls = [value for register, value in phy_writes(accesses) if register == BMCR]
    return not (controls and controls[-1] & BMCR_POWER_DOWN)


def restarted(accesses):
    """Whether the card was reset or stopped.

    A reset through the I/O BAR is not in the trace, but the stop before it is.
    """
    return (
        any(value & CTRL_RST for value in writes(accesses, CTRL))
        or any(not value & RCTL_EN for value in writes(accesses, RCTL))
        or any(not value & TCTL_EN for value in writes(accesses, TCTL))
        or bool(writes(accesses, TDLEN) or writes(accesses, RDLEN))
    )
