"""All that both drivers are put through once. It follows from the seed and its number alone."""

import random

from vm.parity import bursts, probes, settings


class Case:
    def __init__(self, seed, number):
        dice = random.Random(f"{seed} case {number}")
        self.seed, self.number = seed, number
        self.settings = settings.deal(seed, number)
        self.commands = settings.commands(self.settings, dice)
        self.probes = probes.make(self.settings, dice)
        self.burst_sizes = bursts.sizes(self.settings, dice)

    def __str__(self):
        values = " ".join(f"{name}={value}" for name, value in self.settings._asdict().items())
        return f"seed {self.seed}, case {self.number}: {values}"
