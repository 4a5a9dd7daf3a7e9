"""Many commands at once, and commands that ask for much."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, SITE, wait_for

TASKS = 20_000


def sockets_of(pid):
    links = []
    for name in os.listdir(f"/proc/{pid}/fd"):
        try:
            links.append(os.readlink(f"/proc/{pid}/fd/{name}"))
        except FileNotFoundError:
            continue
    return sum(link.startswith("socket:") for link in links)


def start_waiters(user, count):
    """One shell, which prints each waiter's exit code."""
    waiter = "sbatch --wait --hold -Q -J waiter -o /dev/null --wrap 'exit 3'; echo $?"
    line = f"for _ in $(seq {count}); do ({waiter}) & done; wait"
    return user.start(["sh", "-c", line], stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("command", ["sbatch --wait --wrap true", "srun true", "berth run -- true"])
def test_a_waiting_command_holds_one_connection(lab, command):
    lab.started(int(lab.out(["sbatch", "--parsable", "--exclusive", "--wrap", lab.gate()])))
    with lab.start(command, stdin=subprocess.DEVNULL) as waiter:
        wait_for(lambda: len(lab.jobs()) == 2)
        assert sockets_of(waiter.pid) == 1
        lab.open_gate()
        assert waiter.wait(60) == 0


def test_more_waiters_than_descriptors_lock_nobody_out_and_all_get_their_results(user):
    user.write("site.toml", SITE)
    user.run("prlimit --nofile=128:128 berth up --site site.toml --emulate")
    with start_waiters(user, 200) as waiters:
        wait_for(lambda: user.out("squeue -h").count("\n") == 200)
        other = user.submit("true", "--hold")
        user.run(f"scancel {other}")
        user.run("berth release --all")
        assert waiters.stdout.read().split() == ["3"] * 200
    assert len(user.jobs()) == 201


def test_waiters_on_a_login_node_lock_nobody_out(network):
    head, _ = network.cluster(nodes=1)
    login = network.add("login")
    login.run("prlimit --nofile=128:128 " + head.out("berth invite --login"))
    with start_waiters(login.alice, 80) as waiters:
        wait_for(lambda: login.bob.out("squeue -h").count("\n") == 80)
        login.alice.run("scancel --name waiter")
        assert len(waiters.stdout.read().split()) == 80
    assert len(head.jobs()) == 80


def test_the_request_of_a_command_that_has_given_up_has_no_effect(lab):
    lab.submit("true", "--hold")
    controller = lab.pid("controller")
    os.kill(controller, signal.SIGSTOP)
    with lab.start("scancel 1") as command:
        status = Path(f"/proc/{command.pid}/status")
        wait_for(lambda: sockets_of(command.pid) == 1 and "sleeping" in status.read_text())
        command.kill()
    os.kill(controller, signal.SIGCONT)
    assert lab.show(1)["state"] == "pending"


@pytest.fixture
def array(lab):
    """Job 1 is an array whose tasks have all finished, and only the last has failed."""
    lab.run("sbatch --wait -o /dev/null --wrap 'exit 1'", code=1)
    lab.run("berth down")
    database = lab.home / "state/berth.db"
    subprocess.run([BUILD / "tests/fill-state", "--tasks", database, "1", str(TASKS)], check=True)
    lab.run("berth up")
    return lab


def test_a_large_array_is_streamed(array):
    def listed(command):
        """With too little memory to hold the answer."""
        limit = "" if "sanitize" in BUILD.name else "prlimit --data=20000000 "
        return array.out(limit + command)

    assert listed("sacct -j 1 -nXP -o jobid").split() == [f"1_{task}" for task in range(TASKS)]
    rows = [line.split()[0] for line in listed("qstat -xt 1").splitlines()[2:]]
    assert rows == ["1[].lab"] + [f"1[{task}].lab" for task in range(TASKS)]
    assert f"Expired:{TASKS}\n" in listed("qstat -xf 1")
    shown = json.loads(listed("berth show --json 1"))
    assert (shown["state"], len(shown["array_jobs"])) == ("failed", TASKS)
    assert f"1_{TASKS - 1}" in listed("berth show 1")
    assert f"1_{TASKS - 1}" in array.out("berth why 1")
    assert array.peak_mib() < 40


def test_a_reader_that_pauses_holds_its_listing_back_and_loses_nothing_in_a_restart(array):
    with array.start(
        "sacct -j 1 -nXP -o jobid,workdir", stdout=subprocess.PIPE, text=True
    ) as sacct:
        first = sacct.stdout.readline()
        assert array.out("sacct -j 1_7 -nXP -o jobid") == "1_7\n"
        array.kill("controller")
        array.run("berth up")
        lines = [first, *sacct.stdout]
    assert [line.split("|")[0] for line in lines] == [f"1_{task}" for task in range(TASKS)]
    assert sacct.returncode == 0


def test_a_requeue_of_too_many_finished_tasks_is_refused_whole(array):
    assert "name fewer" in array.run("scontrol requeuehold 1", code=1).stderr
    assert array.out("squeue -h") == ""

    scattered = [f"1_{task}" for task in range(0, TASKS, 7)]
    array.run(["scontrol", "requeuehold", ",".join(scattered)])
    assert sorted(array.out("squeue -h -r -o %i").split()) == sorted(scattered)
