"""Time limits, and the end of everything that a job started."""

import os
import signal
from datetime import datetime

import pytest
from harness import is_alive, parent_of, wait_for

# A daemon in a session of its own, with no environment, that ignores polite signals.
DAEMON = """
(setsid env -i sh -c 'trap "" TERM INT HUP USR2; echo $$ >daemon; exec sleep 600' &)
until [ -s daemon ]; do sleep 0.01; done
"""


def seconds_run(job):
    started, ended = (datetime.fromisoformat(job[key][:-1]) for key in ("started", "ended"))
    return (ended - started).total_seconds()


def test_a_time_limit_fires_within_a_second(lab):
    assert "time limit" in lab.run("berth run --time 1s -- sleep 600", code=143).stderr
    job = lab.show(1)
    assert job["state"] == "timed_out"
    assert 1 <= seconds_run(job) < 2


@pytest.mark.parametrize(
    ("directive", "notice"),
    [
        ("#SBATCH -J a", "DUE TO TIME LIMIT ***"),
        ("#PBS -N a", "=>> PBS: job killed: walltime 1 exceeded limit 1"),
        ("#BSUB -J a", "TERM_RUNLIMIT"),
    ],
)
def test_a_time_limit_leaves_the_schedulers_notice(lab, directive, notice):
    lab.write("job.sh", f"{directive}\nsleep 600\n")
    done = lab.run("berth run --time 1s job.sh", code=None)
    assert notice in done.stdout + done.stderr
    assert lab.show(1)["state"] == "timed_out"


def test_a_time_limit_needs_no_daemon(lab):
    lab.submit("echo $$ >pid; exec sleep 600", "--time 2s")
    pid = int(lab.wait_for_text("pid"))
    lab.kill("controller", "node-n1")
    wait_for(lambda: not is_alive(pid))
    lab.run("berth up")
    assert lab.finished(1)["state"] == "timed_out"


def test_a_warning_signal_comes_before_the_limit(lab):
    line = f"trap 'echo saved; exit' USR1; {lab.gate()}"
    lab.run(["sbatch", "-W", "-t1", "--signal=B:USR1@58", "--wrap", line])
    assert lab.read("slurm-1.out") == "saved\n"


@pytest.mark.parametrize("ending", ["completed", "cancelled", "timed_out"])
def test_a_double_forked_daemon_ends_with_its_job(lab, ending):
    lab.submit(DAEMON + lab.gate(), "--time 2s" if ending == "timed_out" else "")
    daemon = int(lab.wait_for_text("daemon"))
    if ending == "completed":
        lab.open_gate()
    if ending == "cancelled":
        lab.run("berth cancel 1")
    assert lab.finished(1)["state"] == ending
    assert not is_alive(daemon)


def test_a_cancelled_job_may_clean_up_and_keeps_its_gpu_meanwhile(user):
    user.up('kill_grace = "60s"\n[[nodes]]\nnames = "n1"\ngpus = 1\n')
    tidy = f"echo >told; {user.gate()}; exit"
    user.submit(f"trap '{tidy}' TERM; echo >ready; sleep 600 & wait", "--gpus 1")
    user.submit("true", "--gpus 1")
    user.wait_for_text("ready")
    user.run("berth cancel 1")
    user.wait_for_text("told")
    assert [job["state"] for job in user.jobs()] == ["stopping", "pending"]
    user.open_gate()
    assert user.finished(2)["state"] == "completed"


def test_a_job_whose_supervisor_is_killed_is_ended_and_not_run_again(lab):
    lab.submit(DAEMON + "echo $$ >>pids; exec env -i sleep 600")
    pid = int(lab.wait_for_text("pids"))
    os.kill(parent_of(pid), signal.SIGKILL)
    assert lab.finished(1)["state"] == "node_failed"
    assert not is_alive(pid) and not is_alive(int(lab.read("daemon")))
    assert lab.read("pids") == f"{pid}\n"


def test_a_job_starts_clean(lab):
    assert lab.out("berth run -- ls /proc/self/fd").split() == ["0", "1", "2", "3"]
    masks = lab.out("berth run -- grep -E 'Sig(Blk|Ign)' /proc/self/status").split()[1::2]
    standard_signals = 0x7FFFFFFF  # glibc keeps the next two for itself
    assert [int(mask, 16) & standard_signals for mask in masks] == [0, 0]


def test_a_job_may_signal_its_parent(lab):
    assert lab.out("berth run -- sh -c 'kill -USR1 $PPID; kill -QUIT $PPID; echo ok'") == "ok\n"


def test_a_cancellation_misses_no_child_that_is_being_started(user):
    user.up('kill_grace = "1h"\n')
    for _ in range(30):
        user.run(f"berth cancel {user.submit('sleep 600 | sleep 600 | sleep 600')}")
    user.drain()
