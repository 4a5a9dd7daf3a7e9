"""The daemons' own log files."""

import os

from harness import wait_for

FULL = 10 << 20


def make_controller_log(lab):
    (lab.home / "run/agents.sock").unlink()
    log = lab.home / "log/controller.log"
    wait_for(lambda: log.exists() and log.stat().st_size < FULL and "put back" in log.read_text())


def test_a_full_log_is_rotated_and_four_old_ones_are_kept(lab):
    folder = lab.home / "log"
    for number in range(1, 5):
        (folder / f"controller.log.{number}").write_text(f"was {number}")
    os.truncate(folder / "controller.log", FULL)
    make_controller_log(lab)

    old = sorted(folder.glob("controller.log.*"))
    assert old[0].stat().st_size == FULL
    assert [file.read_text() for file in old[1:]] == ["was 1", "was 2", "was 3"]


def test_a_removed_log_is_started_again(lab):
    (lab.home / "log/controller.log").unlink()
    make_controller_log(lab)
    assert " started" not in (lab.home / "log/controller.log").read_text()
