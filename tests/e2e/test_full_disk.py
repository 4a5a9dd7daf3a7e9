"""The state folder on a small file system of its own, in a private mount namespace."""

import subprocess

import pytest


@pytest.fixture
def small(user):
    user.home.mkdir()
    mount = 'mount -t tmpfs -o size=8m tmpfs "$0" && echo && exec cat'
    holder = subprocess.Popen(
        ["unshare", "-Urm", "sh", "-c", mount, user.home],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    with holder:
        if not holder.stdout.readline():
            pytest.skip("this user cannot mount a file system in a namespace")
        user.launcher = ["nsenter", f"-t{holder.pid}", "-U", "-m", "--preserve-credentials"]
        user.launcher += ["env", "-C", str(user.work)]
        yield user.up()
        free(user)
        user.close()
        user.launcher = []


def fill(cluster):
    assert "No space" in cluster.run(f"cp /dev/zero {cluster.home}/filler", code=1).stderr


def free(cluster):
    cluster.run(f"rm -f {cluster.home}/filler")


@pytest.mark.parametrize("command", ["berth submit -", "sbatch", "qsub", "bsub"])
def test_a_submission_is_refused_clearly(small, command):
    fill(small)
    refusal = small.run(command, stdin="true\n", code=None)
    assert (refusal.returncode != 0, refusal.stdout) == (True, "")
    assert "is full, so the job was not queued" in refusal.stderr
    assert small.jobs() == []
    free(small)
    small.run(command, stdin="true\n")
    assert small.finished(1)["state"] == "completed"


def test_jobs_can_still_end_and_be_cancelled(small):
    small.started(small.submit(f"{small.gate()}; exit 3"))
    small.started(small.submit(small.gate("never")))
    fill(small)
    small.open_gate()
    small.run("berth cancel 2")
    assert small.finished(1)["exit_code"] == 3
    assert small.finished(2)["state"] == "cancelled"


def test_the_reserve_lasts_for_many_commits(small):
    jobs = [small.submit("true", "--hold") for _ in range(150)]
    fill(small)
    for job in jobs:
        small.run(f"berth cancel {job}")
    assert {job["state"] for job in small.jobs()} == {"cancelled"}


def test_a_queued_job_waits_for_room_and_survives_a_crash(small):
    small.submit("echo >>runs", "--hold --output log")
    fill(small)
    small.run("berth release 1")
    small.kill("controller", "node-n1")
    small.run("berth up")
    free(small)
    assert small.finished(1)["state"] == "completed"
    assert small.read("runs") == "\n"
