"""The quick run of the parity suite. Documentation/parity.rst describes it."""

import re

import pytest

from rig import paths
from vm.parity import deliberate, settings, trial
from vm.parity.case import Case
from vm.parity.verdict import judge

# The first cases of this seed also pair the settings that matter together, such as XDP and MTU.
SEED, CASES = 15728, 12


@pytest.mark.own_vm
@pytest.mark.vm(**trial.VM)
def test_nothing_is_lost_that_e1000_delivers_or_sends(guest):
    trial.prepare(guest)
    verdicts = [judge(guest, Case(SEED, number)) for number in range(CASES)]
    if reports := [verdict.report() for verdict in verdicts if verdict.losses]:
        replay = f"To replay a case: make parity SEED={SEED} CASE=N"
        pytest.fail("\n".join([*reports, replay]), pytrace=False)
    # An excuse that is no longer needed must go, or it could hide a loss.
    needed = set().union(*(verdict.excused for verdict in verdicts))
    assert needed == (set() if guest.config.driver == trial.REFERENCE else set(deliberate.NAMES))


def test_the_quick_run_has_every_value_of_every_setting():
    dealt = [settings.deal(SEED, number) for number in range(CASES)]
    for name, deck in settings.DECKS.items():
        assert {getattr(each, name) for each in dealt} >= set(deck) - {settings.ANY}


def test_the_manual_lists_exactly_the_differences_that_are_excused():
    page = (paths.CHECKOUT / "Documentation/parity.rst").read_text()
    section = page.partition("\nDeliberate differences\n")[2]
    assert tuple(re.findall(r"^``([a-z-]+)``$", section, re.MULTILINE)) == deliberate.NAMES
