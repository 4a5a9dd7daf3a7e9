"""The simulation of faults in tests/faults/, and that it would notice a mistake."""

import re
import subprocess

import pytest
from harness import BUILD, ROOT

# What each mistake in tests/faults/plants.cmake leads to.
SYMPTOMS = {
    "reply-before-commit": "is lost",
    "launch-before-commit": "two holders|ran twice|ran before|beyond its array's limit",
    "half-an-event": "invariant broken|billed twice",
    "leases-from-boot": "ran twice at once|beyond its array's limit",
    "claim-ignored": "two holders|ran twice|beyond its array's limit",
    "doubt-means-dead": "two holders|ran twice|two supervisors|never ends|taken for dead",
    "claim-unsynced": "ran twice unasked",
    "claim-name-unsynced": "ran twice unasked",
    "claim-unlinked": "two holders|ran twice",
    "job-blamed": "failed for a node's fault",
    "lease-ignored": "ran twice at once|beyond its array's limit",
    "echo-unconfirmed": "a deposed leader renewed",
    "commit-unconfirmed": "is lost|two holders|ran twice|ran before|beyond its array's limit",
}


def simulate(program, *words):
    return subprocess.run(
        [BUILD / "tests" / program, *words], capture_output=True, text=True
    ).stdout


def test_every_promise_is_kept():
    assert "every promise was kept" in simulate("fault-sim", "300")


def test_the_planted_build_is_sound_until_a_mistake_is_chosen():
    assert "every promise was kept" in simulate("fault-sim-planted", "10")


def test_every_plant_is_tried():
    plants = (ROOT / "tests/faults/plants.cmake").read_text()
    assert re.findall(r"^plant\((\S+)", plants, re.MULTILINE) == list(SYMPTOMS)


@pytest.mark.parametrize("plant", SYMPTOMS)
def test_a_mistake_in_the_product_is_found_and_its_seed_replays_it(plant):
    # It stops at the first broken promise. The rarest mistake shows in one history of about 200.
    verdict = simulate("fault-sim-planted", "2000", "1", plant)
    assert re.search(SYMPTOMS[plant], verdict), verdict
    seed = verdict.split()[1].rstrip(":")
    assert simulate("fault-sim-planted", "1", seed, plant).endswith(verdict)
