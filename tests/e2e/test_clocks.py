"""The date is stepped under running jobs."""

import subprocess

import pytest
from harness import SITE, faketime_preload, wait_for

QOS = """
[scheduling]
preempt_grace = "2s"

[[qos]]
name = "low"

[[qos]]
name = "high"
priority = 5000
preempts = ["low"]
"""


class Date:
    """That of the daemons which are started with `env`, and of their jobs' supervisors."""

    def __init__(self, folder):
        self.file = folder / "offset"
        self.step("+0")
        self.env = {
            "LD_PRELOAD": faketime_preload(),
            "FAKETIME_TIMESTAMP_FILE": str(self.file),
            "FAKETIME_NO_CACHE": "1",
            "DONT_FAKE_MONOTONIC": "1",
            # Or stat() takes a lock that all share, and a job may be stopped while it holds that.
            "NO_FAKE_STAT": "1",
            "ASAN_OPTIONS": "verify_asan_link_order=0",
        }
        self.holder = None
        self.env["FAKETIME_SHARED"] = wait_for(self.hold_shared_memory)

    def hold_shared_memory(self):
        """Otherwise each process makes its own, and fails if a dead one with its pid left any."""
        self.close()
        self.holder = subprocess.Popen(
            ["/bin/bash", "-c", 'echo "$FAKETIME_SHARED"; read'],
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        return self.holder.stdout.readline().strip()

    def close(self):
        if self.holder:
            self.holder.communicate()

    def step(self, offset):
        new = self.file.with_suffix(".new")
        new.write_text(offset + "\n")
        new.replace(self.file)


@pytest.fixture
def date(user, tmp_path):
    made = Date(tmp_path)
    user.env |= made.env
    yield made
    user.close()
    made.close()


def gpu_hours(user):
    return sum(row["gpu_hours"] for row in user.json("berth usage --json")["usage"])


@pytest.mark.parametrize("offset", ["+1d", "-1d"])
@pytest.mark.parametrize("is_controller_down", [False, True], ids=["up", "down"])
def test_a_step_of_the_date_is_not_billed(user, date, offset, is_controller_down):
    user.up(SITE + '[[accounts]]\nname = "small"\nbudget = 5\n')
    job = user.submit(user.gate(), "--gpus 2 --time 1h --account small")
    user.wait_until(job, lambda shown: shown["elapsed_s"] >= 1)
    if is_controller_down:
        user.kill("controller")
    date.step(offset)
    user.run("berth up")
    assert 1 <= user.show(job)["elapsed_s"] < 60

    user.open_gate()
    assert 1 <= user.finished(job)["elapsed_s"] < 60
    assert 2 / 3600 <= gpu_hours(user) < 120 / 3600
    assert user.out(f"sacct -nXP -o state -j {job}") == "COMPLETED\n"
    following = user.submit("true", "--gpus 2 --time 1h --account small")
    assert user.finished(following)["state"] == "completed"


def test_a_step_back_does_not_stall_a_preemption(user, date):
    user.up(SITE + QOS)
    user.started(user.submit(f"trap '' TERM USR1; {user.gate()}", "--gpus 2 --qos low"))
    urgent = user.submit("true", "--gpus 2 --qos high")
    wait_for(lambda: "preempt job" in "".join(p.read_text() for p in user.home.glob("log/audit*")))
    date.step("-1d")
    assert user.finished(urgent)["state"] == "completed"


def test_a_start_time_is_a_date(user, date):
    user.up()
    job = int(user.out("sbatch --parsable --begin now+2hours --wrap true"))
    date.step("+3h")
    assert user.finished(job)["state"] == "completed"
