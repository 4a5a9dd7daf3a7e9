"""The simulation of faults in tests/faults/, and that it would notice a mistake."""

import subprocess

import pytest
from harness import BUILD


def simulate(*words, program="fault-sim"):
    return subprocess.run([BUILD / "tests" / program, *words], capture_output=True, text=True)


def test_every_promise_is_kept():
    assert "every promise was kept" in simulate("300").stdout


@pytest.mark.parametrize(
    ("plant", "symptoms"),
    [
        ("reply-before-commit", ["is lost"]),
        ("launch-before-commit", ["two holders", "ran twice"]),
        ("start-before-claim", ["two holders", "ran twice"]),
        ("no-lease-keeping", ["ran twice at once"]),
    ],
)
def test_a_planted_mistake_is_found_and_its_seed_replays_it(plant, symptoms):
    verdict = simulate("300", "1", plant).stdout
    assert any(symptom in verdict for symptom in symptoms)
    assert simulate("1", verdict.split()[1].rstrip(":"), plant).stdout.endswith(verdict)


def test_a_bug_in_the_real_agent_is_found():
    verdict = simulate("300", program="fault-sim-planted").stdout
    assert "ran twice" in verdict or "two holders" in verdict
