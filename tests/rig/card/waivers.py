"""The rules that the C driver breaks, and why. They do not stop a run with --driver e1000."""

C_DRIVER = {
    "pcix-end-address": (
        "e1000_tx_map applies the 82544's workaround to a fragment's page and length, and leaves"
        " out its offset in the page. It can go wrong when that offset is no multiple of 8."
    ),
    "write-merge": (
        "The loopback self-test writes each ring's BAL, BAH and LEN upwards"
        " (e1000_setup_desc_rings). The rest of the driver writes them downwards."
    ),
    "rx-buffer-size": (
        "With rx-all on, e1000_setup_rctl sets RCTL.SBP and so lets long frames in. RCTL says 2048"
        " bytes, and the buffers stay at 1522."
    ),
    "dma-64k": "For the same reason: with rx-all on, only 1522 of the 2048 bytes were checked.",
}
