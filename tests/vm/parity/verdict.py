"""Compares the two outcomes of a case. The driver under test may do more than e1000, never less."""

from collections import defaultdict

from vm.parity import addresses, deliberate, trial
from vm.parity.probes import HEADER, PEER_DEVICE

LEAST_HELD = 0.9
# Of the probes that are within the MTU, and are untagged and for the card or else outgoing.
LEAST_ARRIVED = 0.9
EXAMPLES = 8


def judge(guest, case):
    """Runs the case on e1000, and then on the driver that the VM was booted with."""
    reference = trial.run(guest, case, trial.REFERENCE)
    return Verdict(case, reference, trial.run(guest, case, guest.config.driver))


class Verdict:
    def __init__(self, case, reference, ours):
        self.case = case
        self.losses = defaultdict(list)
        self.excused = set()
        """The deliberate differences that showed."""
        self._check_reference(reference)
        self._compare_commands(reference, ours)
        for probe in case.probes:
            self._compare_probe(probe, reference.sightings[probe.number], ours)
        for size, held in reference.held.items():
            if ours.held[size] < LEAST_HELD * held:
                loss = f"{ours.held[size]} datagrams of {size} bytes, against {held}"
                self.losses["an unread socket holds less"].append(loss)

    def report(self, examples=EXAMPLES):
        lines = [str(self.case), f"  set in this order: {' '.join(self.case.commands)}"]
        for kind, losses in self.losses.items():
            lines.append(f"  {kind}: {len(losses)}")
            stride = -(-len(losses) // examples) if examples else 1
            lines += [f"    {loss}" for loss in losses[::stride]]
        return "\n".join(lines)

    def _check_reference(self, reference):
        """Two drivers that do nothing would agree."""
        doubts = [f"it refused the setting {name}" for name in reference.refused]
        doubts += [
            f"it held no {size}-byte datagram" for size, n in reference.held.items() if not n
        ]
        fitting = [
            each for each in self.case.probes if each.size <= self.case.settings.mtu + HEADER
        ]
        plain = [each for each in fitting if each.destination == addresses.CARD and not each.tags]
        for verb, probes in (
            ("received", [each for each in plain if each.incoming]),
            ("sent", [each for each in fitting if not each.incoming]),
        ):
            arrived = sum(bool(reference.sightings[each.number]) for each in probes)
            if arrived <= LEAST_ARRIVED * len(probes):
                doubts.append(f"it {verb} {arrived} of {len(probes)} ordinary frames")
        if doubts:
            self.losses["e1000 does too little to compare with"] = doubts

    def _compare_commands(self, reference, ours):
        for name in ours.refused:
            if deliberate.explains_refusal(self.case.settings, name):
                self.excused.add(deliberate.MTU_REFUSED)
            elif name not in reference.refused:
                self.losses["refused"].append(self.case.commands[name])

    def _compare_probe(self, probe, expected, ours):
        settings, attached = self.case.settings, "xdp" not in ours.refused
        found = ours.sightings[probe.number]
        if probe.incoming and settings.bounces and not attached:
            return
        if expected and not found and attached and deliberate.explains_absence(settings, probe):
            self.excused.add(deliberate.LONG_FRAME_DROPPED)
            return
        for sighting in expected:
            allowed = deliberate.variants(probe, sighting)
            if matches := [allowed[each] for each in found if each in allowed]:
                self.excused |= matches[0]
                continue
            verb = "delivered"
            if sighting.device == PEER_DEVICE:
                verb = "returned by XDP_TX" if probe.incoming else "sent"
            if found:
                views = [f"e1000: {sighting}", *(f"ours:  {each}" for each in found)]
                self.losses[f"{verb} differently"].append("\n      ".join([str(probe), *views]))
            else:
                self.losses[f"not {verb}"].append(str(probe))
            return
