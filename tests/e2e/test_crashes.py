"""Nothing is lost when the daemons are killed."""

import itertools
import random
import shutil
import subprocess
import threading

import pytest
from harness import PATIENCE, wait_for

VICTIMS = [["controller"], ["node-n1"], ["controller", "node-n1"]]
each_victim = pytest.mark.parametrize("victims", VICTIMS, ids="+".join)


@each_victim
def test_acknowledged_submissions_and_cancellations_stand(lab, victims):
    ids = [int(lab.out("sbatch --parsable -H --wrap true")) for _ in range(100)]
    lab.run(f"scancel {ids[-1]}")
    lab.kill(*victims)
    lab.run("berth up")
    assert [job["state"] for job in lab.jobs()] == ["pending"] * 99 + ["cancelled"]
    assert lab.submit("true") == ids[-1] + 1


@each_victim
def test_running_jobs_go_on_and_their_exit_codes_arrive(lab, victims):
    lab.submit(f"echo 1 >>runs; {lab.gate('first')}; echo >ended; exit 11", "--gpus 1")
    lab.submit(f"echo 2 >>runs; {lab.gate('second')}; exit 12", "--gpus 1")
    lab.submit("true", "--gpus 2")
    lab.started(1), lab.started(2)
    lab.kill(*victims)
    lab.open_gate("first")
    lab.wait_for_text("ended")
    lab.run("berth up")
    assert lab.finished(1)["exit_code"] == 11
    assert [job["state"] for job in lab.jobs()] == ["failed", "running", "pending"]
    lab.open_gate("second")
    assert lab.finished(2)["exit_code"] == 12
    assert lab.finished(3)["exit_code"] == 0
    assert sorted(lab.read("runs").split()) == ["1", "2"]


def test_a_cancellation_reaches_an_agent_that_was_away(lab):
    lab.started(lab.submit(lab.gate()))
    lab.kill("node-n1")
    lab.run("scancel 1")
    lab.kill("controller")
    lab.run("berth up")
    assert lab.finished(1)["state"] == "cancelled"


def test_run_carries_on_through_a_restart(lab):
    line = f"echo before; {lab.gate()}; echo after; exit 9"
    with lab.start(["berth", "run", "--", "sh", "-c", line], stdout=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"before\n"
        lab.kill("controller", "node-n1")
        lab.open_gate()
        lab.run("berth up")
        assert run.stdout.read() == b"after\n"
    assert run.returncode == 9


def test_a_job_whose_record_was_deleted_is_not_run_again(lab):
    lab.started(lab.submit(f"echo >>runs; {lab.gate()}; echo >ended"))
    lab.kill("controller", "node-n1")
    shutil.rmtree(lab.home / "spool")
    shutil.rmtree(lab.home / "links")
    lab.open_gate()
    lab.wait_for_text("ended")
    lab.run("berth up")
    assert lab.finished(1)["state"] == "node_failed"
    assert lab.read("runs") == "\n"


def test_damaged_state_is_reported_and_left_alone(lab):
    lab.run("berth down")
    database = lab.home / "state/berth.db"
    database.write_bytes(b"not a database" * 100)
    assert "damaged" in lab.run("berth up", code=1).stderr
    assert database.read_bytes() == b"not a database" * 100


class Submitter(threading.Thread):
    """Submits GPU jobs without pause, cancels some, and notes what was acknowledged."""

    def __init__(self, lab):
        super().__init__()
        self.lab = lab
        self.stop = threading.Event()
        self.codes = []
        self.cancelled = set()

    def run(self):
        for number in itertools.count():
            if self.stop.is_set():
                return
            self.submit(code=number % 7, cancel=number % 5 == 0)

    def submit(self, code, cancel):
        # Two jobs on one GPU would meet at the lock.
        line = (
            "echo $SLURM_JOB_ID >>runs; "
            f"flock -n gpu$CUDA_VISIBLE_DEVICES sleep 0.01 || exit 99; exit {code}"
        )
        reply = self.lab.run(["sbatch", "--parsable", "--gres=gpu:1", "--wrap", line], code=None)
        if reply.returncode != 0:
            return
        job = int(reply.stdout)
        self.codes.append((job, code))
        if cancel and self.lab.run(f"berth cancel {job}", code=None).returncode == 0:
            self.cancelled.add(job)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_kills_at_any_moment(lab, seed):
    chance = random.Random(seed)
    submitters = [Submitter(lab), Submitter(lab)]
    for submitter in submitters:
        submitter.start()
    try:
        for _ in range(20):
            target = len(submitters[0].codes) + chance.randint(1, 4)
            wait_for(lambda target=target: len(submitters[0].codes) >= target)
            lab.kill(*chance.choice(VICTIMS))
            lab.run("berth up")
    finally:
        for submitter in submitters:
            submitter.stop.set()
            submitter.join(PATIENCE)
    lab.drain()

    jobs = {job["id"]: job for job in lab.jobs()}
    runs = [int(job) for job in lab.read("runs").split()]
    acknowledged = submitters[0].codes + submitters[1].codes
    cancelled = submitters[0].cancelled | submitters[1].cancelled
    assert sorted(job for job, _ in acknowledged) == sorted(jobs)
    assert len(runs) == len(set(runs))
    for job, code in acknowledged:
        if job in cancelled:
            assert jobs[job]["state"] == "cancelled"
        elif jobs[job]["state"] != "cancelled":  # the reply to a cancellation may have been lost
            assert (jobs[job]["exit_code"], job in runs) == (code, True), jobs[job]


def test_a_job_does_not_become_the_parent_of_the_daemons(lab):
    lab.started(lab.submit(f"{lab.gate()}; berth up 2>reply"))
    lab.run("berth down")
    lab.open_gate()
    assert "outside the job" in lab.wait_for_text("reply", "fix")
