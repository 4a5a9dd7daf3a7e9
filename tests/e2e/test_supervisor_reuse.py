"""A supervisor takes another job of the same owner, and that job sees nothing of the one before."""

import contextlib
import os
import signal
from pathlib import Path

import pytest
from harness import SITE, is_alive, wait_for


def idle_supervisors(cluster):
    agent = cluster.pid("node-n1")
    found = []
    for pid in Path(f"/proc/{agent}/task/{agent}/children").read_text().split():
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/comm").read_text() == "berth-idle\n" and is_alive(pid):
                found.append(int(pid))
    return found


def is_idle_or_gone(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text() == "berth-idle\n" or not is_alive(pid)
    return True


def run_and_await_supervisor(user, line):
    """Returns the job, and its supervisor once that has nothing more to do for it."""
    job = user.submit(f"echo $PPID; {line}")
    shown = user.finished(job)
    supervisor = int(user.out(f"berth logs {job}").split()[0])
    wait_for(lambda: is_idle_or_gone(supervisor), "the supervisor to be done")
    return shown, supervisor


def run_in_one_supervisor(user, first, second):
    """Returns both jobs. An idle supervisor waits only seconds, so a busy machine needs retries."""

    def attempt():
        before, supervisor = run_and_await_supervisor(user, first)
        after, again = run_and_await_supervisor(user, second)
        return supervisor == again and (before, after)

    return wait_for(attempt, "two jobs to share a supervisor")


def test_the_next_job_is_not_charged_with_the_time_and_memory_of_the_last(lab):
    heavy = (
        "python3 -c 'import time\nheld = b\"x\" * 200_000_000\nwhile time.process_time() < 0.4: 0'"
    )
    before, after = run_in_one_supervisor(lab, heavy, "true")
    assert before["cpu_time_ms"] >= 400 and before["peak_memory_mib"] >= 190
    assert after["cpu_time_ms"] < 100 and after["peak_memory_mib"] < 120


def test_the_next_job_starts_clean(lab):
    report = "ls /proc/self/fd >fds; grep SigBlk /proc/self/status >mask; ls -A $TMPDIR >tmp"
    _, after = run_in_one_supervisor(lab, "touch $TMPDIR/left; exit 3", report)
    assert after["state"] == "completed"
    assert lab.read("fds").split() == ["0", "1", "2", "3"]
    assert int(lab.read("mask").split()[1], 16) == 0
    assert lab.read("tmp") == ""


def test_what_the_next_jobs_prolog_leaves_running_does_not_belong_to_that_job(user):
    line = f"(setsid sh -c '{user.gate()}' >/dev/null 2>&1 & echo $! >{user.work}/left)"
    hook = user.work / user.write("prolog", f"#!/bin/sh\n{line}\n")
    hook.chmod(0o755)
    user.up(f'{SITE}\n[hooks]\nprolog = "{hook}"\n')
    _, after = run_in_one_supervisor(user, "true", "true")
    assert after["state"] == "completed"
    assert is_alive(int(user.read("left")))
    user.open_gate()


def test_a_supervisor_never_runs_a_second_owners_job(host):
    host.up()
    supervisors = {}
    for name in ("alice", "bob") * 3:
        _, supervisor = run_and_await_supervisor(getattr(host, name), "true")
        assert supervisors.setdefault(supervisor, name) == name


def test_a_job_runs_though_the_idle_supervisors_have_been_killed(lab):
    lab.run("berth run -- true")
    killed = wait_for(lambda: idle_supervisors(lab), "an idle supervisor")
    for pid in killed:
        os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not any(map(is_alive, killed)))
    job = lab.finished(lab.submit("true"))
    assert (job["state"], job["restarts"]) == ("completed", 0)


def test_one_supervisor_stays_ready_after_a_burst_and_goes_with_its_agent(lab):
    lab.run("sbatch --wait --array=1-16 -o /dev/null --wrap 'echo $PPID >>used'")
    used = set(map(int, lab.read("used").split()))
    wait_for(lambda: not any(map(is_alive, used)), "the burst's supervisors to end")
    (ready,) = wait_for(lambda: idle_supervisors(lab), "a supervisor that has had no job")
    lab.kill("node-n1")
    wait_for(lambda: not is_alive(ready), "the idle supervisor to end")
    lab.run("berth up")


@pytest.mark.parametrize(
    "change",
    [
        "renice -n 15 -p $PPID",
        "taskset -pc $(taskset -pc $$ | grep -oP ': \\K\\d+') $PPID",
        "prlimit --pid $PPID --nofile=64:64",
        "ionice -c 3 -p $PPID",
        "echo 500 >/proc/$PPID/oom_score_adj",
    ],
)
def test_what_a_job_does_to_its_supervisor_does_not_reach_the_next(lab, change):
    report = "{ nice; grep Cpus_allowed: /proc/self/status; ulimit -Hn; ionice; choom -p $$; }"
    run_and_await_supervisor(lab, f"{report} | cut -d: -f2 >before; {change} >/dev/null")
    run_and_await_supervisor(lab, f"{report} | cut -d: -f2 >after")
    assert lab.read("after") == lab.read("before")
