"""Idle jobs and efficiency, with tests/nvml_stand_in in the place of NVIDIA's library."""

import subprocess
import time
from pathlib import Path

import pytest
from gpus import plug, with_gpus
from harness import wait_for
from terminal import Terminal
from test_mail import Mailbox

CARDS = "gpu GPU-a 1 81920 NVIDIA H100\ngpu GPU-b 2 81920 NVIDIA H100\n"
IDLE = '[idle]\nwarm_up = "0s"\nwindow = "2s"\nnotice = "0s"\n'
SLEEP = "exec sleep 600"


@pytest.fixture
def station(user):
    return with_gpus(user, CARDS + "busy GPU-a 0\nbusy GPU-b 0\n")


def up(station, idle):
    return station.up(f'confine = false\nkill_grace = "1s"\n{IDLE}{idle}\n', emulate=False)


def found(user, job, idleness="whole"):
    return user.wait_until(job, lambda shown: shown["idle"] == idleness)


def test_by_default_an_idle_job_is_only_reported(station):
    up(station, "")
    job = station.submit(SLEEP, "--gpus 2 -o log")
    station.submit("true", "--gpus 1")
    assert found(station, job)["status"].endswith("; idle")
    wait_for(lambda: "has not used its 2 GPUs" in (station.home / "log/audit.log").read_text())
    assert station.read("log") == ""
    plug(station, CARDS + "busy GPU-a 90\nbusy GPU-b 90\n")
    assert found(station, job, None)["state"] == "running"


def test_it_is_warned_and_then_ended_only_for_a_job_that_waits(station):
    box = Mailbox(station)
    up(station, f'action = "end"\n[mail]\nsendmail = "{box.program}"')
    first, second = (station.submit(SLEEP, f"--gpus 1 -o {name}") for name in "ab")
    for name in "ab":
        station.wait_for_text(name, "has not used its GPU for 2s; unless that changes")
    assert "is leaving its GPUs idle" in box.subjects(2)[0]
    assert [job["state"] for job in station.jobs()] == ["running", "running"]
    waiting = station.submit("true", "--gpus 1")
    assert station.finished(waiting)["state"] == "completed"
    assert (
        station.show(first)["status"]
        == f"was cancelled: its GPUs were idle while job {waiting} waited"
    )
    assert station.show(second)["state"] == "running"
    assert "is being ended" in station.read("a")


def test_a_forgotten_shell_is_warned_on_its_terminal_but_not_while_it_is_used(station):
    up(station, 'action = "end"\nonly_if_wanted = false')
    shell = Terminal(station, "berth shell --gpus 1")
    shell.ask("echo here")
    witness = station.submit(SLEEP, "--gpus 1")
    wait_for(lambda: shell.ask("echo here") and station.show(witness)["state"] == "cancelled")
    assert station.show(1)["idle"] is None
    shell.sees("job 1 has not used its GPU")
    assert station.finished(1)["status"] == "was cancelled: its GPUs were idle"


def test_an_editors_input_over_ssh_counts_as_typing_and_an_open_connection_does_not(station):
    if not Path("/usr/sbin/sshd").exists():
        pytest.skip("sshd is not installed: scripts/setup system")
    up(station, 'action = "end"\nonly_if_wanted = false')
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with station.start("berth ssh --start dev --gpus 1 -- cat", **streams) as editor:

        def send(size):
            editor.stdin.write(b"x" * size)
            return editor.stdout.read(size)

        send(1)
        witness = station.submit(SLEEP, "--gpus 1")
        wait_for(lambda: send(500) and station.show(witness)["state"] == "cancelled")
        assert station.show(1)["idle"] is None
        assert station.finished(1)["status"] == "was cancelled: its GPUs were idle"


def test_using_one_gpu_of_two_or_only_cpus_is_never_more_than_a_warning(station):
    up(station, 'action = "end"\nonly_if_wanted = false')
    plug(station, CARDS + "busy GPU-a 80\nbusy GPU-b 0\n")
    job = station.submit(station.gate(), "--gpus 2 --cpus 4 --mem 8G -t 2h -o log")
    station.wait_for_text("log", "has not used 1 of its 2 GPUs for 2s\n")
    station.open_gate()
    ended = station.finished(job)
    assert (ended["state"], ended["idle"]) == ("completed", "some_gpus")
    assert [gpu["busy_percent"] for gpu in ended["efficiency"]["gpus"]] == [80, 0]
    assert "--gpus 1 --cpus 1 --mem 256M --time 5m" in station.out(f"berth show {job}")

    plug(station, CARDS + "busy GPU-a 0\nbusy GPU-b 0\n")
    busy = station.submit("while :; do :; done", "--gpus 1")
    assert found(station, busy, "only_gpus")["state"] == "running"


@pytest.mark.parametrize("reason", ["no samples", "exempt job", "exempt account"])
def test_what_is_not_known_or_is_exempt_is_spared(station, reason):
    up(station, 'action = "end"\nonly_if_wanted = false\nexcept_accounts = ["demo"]')
    if reason == "no samples":
        plug(station, CARDS + "busy GPU-b 0\n")
    spared = station.submit(SLEEP, "--gpus 1 --hold" + " -A demo" * (reason == "exempt account"))
    if reason == "exempt job":
        station.run(f"berth exempt {spared}")
    station.run(f"berth release {spared}")
    station.started(spared)
    # Two that are started after it are ended, one after the other.
    for _ in range(2):
        assert station.finished(station.submit(SLEEP, "--gpus 1"))["state"] == "cancelled"
    assert (station.show(spared)["state"], station.show(spared)["idle"]) == ("running", None)


def test_a_job_has_its_warm_up(station):
    station.up(f"confine = false\n{IDLE.replace('0s', '3s', 1)}", emulate=False)
    before = time.monotonic()
    found(station, station.submit(SLEEP, "--gpus 1"))
    assert time.monotonic() - before >= 5


def test_a_deadlocked_job_on_two_nodes_is_ended_though_it_spins(network):
    head = network.add("gpu1")
    other = network.add("gpu2")
    for host in (head, other):
        cards = (host.folder / "cards").read_text().splitlines()
        host.plug("".join(f"busy {line.split()[1]} 0\n" for line in cards))
    head.write("site.toml", f'[[nodes]]\nnames = "gpu1"\n{IDLE}action = "end"\n')
    head.run("berth init --site site.toml")
    other.join(head)
    spin = "srun nice sh -c 'while :; do :; done'"
    job = int(head.alice.out(["sbatch", "--parsable", "-N2", "--gres=gpu:2", "--wrap", spin]))
    assert head.bob.out("berth run --gpus 1 -- echo ran") == "ran\n"
    assert "its GPUs were idle" in head.alice.show(job)["status"]


def test_a_job_whose_gpus_were_not_measured_is_not_told_to_drop_them(lab):
    lab.run("berth run --gpus 2 --cpus 8 -t 1h -- true")
    fitted = lab.show(1)["efficiency"]["fitted"]
    assert (fitted["gpus"], fitted["cpus"], fitted["walltime_s"]) == (2, 1, 300)
    assert "2 GPUs not measured" in lab.out("berth why 1")
