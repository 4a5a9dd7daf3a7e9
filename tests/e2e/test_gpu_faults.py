"""Cards and drivers that fail, with tests/nvml_stand_in in the place of NVIDIA's library."""

import shutil
from pathlib import Path

import pytest
from gpus import (
    add,
    gpu_states,
    node,
    plug,
    stand_in_folder,
    using,
    visible,
    wait_for_gpus,
    with_gpus,
)
from harness import HOST, is_alive, wait_for

CARDS = "gpu GPU-a 1 81559 NVIDIA H100\ngpu GPU-b 2 81559 NVIDIA H100\nbusy GPU-a 0\n"
SITE = 'confine = false\nkill_grace = "1s"\nrequeue = true\n[gpus]\ntimeout = "2s"\n'


@pytest.fixture
def station(user):
    return with_gpus(user, CARDS).remember_site(SITE)


def fault(user, index=0):
    return wait_for(lambda: node(user)["gpus"][index]["fault"], "a fault")


def read_now(user):
    """A job's launch has the agent read its GPUs, which an idle one does only now and then."""
    user.finished(user.submit("true", "--gpus 1"))


def driver_holders(user):
    """The agent's children that have the library loaded."""
    agent = user.pid(f"node-{HOST}")
    children = Path(f"/proc/{agent}/task/{agent}/children").read_text().split()
    holders = []
    for pid in [agent, *map(int, children)]:
        try:
            if "libnvidia-ml" in Path(f"/proc/{pid}/maps").read_text():
                holders.append(pid)
        except OSError:
            continue
    assert agent not in holders
    return holders


@pytest.mark.parametrize(
    "sign, words",
    [
        ("answers GPU-a GetMemoryInfo_v2 15", "it has fallen off the bus"),
        ("answers GPU-a GetUtilizationRates 16", "it needs a reset"),
        ("answers GPU-a GetMigMode 999", "NVML cannot read it: Unknown Error"),
        ("recovery GPU-a 4", "it needs a reset once its jobs have ended"),
        ("fabric GPU-a 2 0", "it is waiting for the NVSwitch fabric"),
        ("mig GPU-a", "it is in MIG mode, and has no slices"),
    ],
)
def test_a_card_that_fell_ill_a_moment_ago_gets_no_job(station, sign, words):
    station.run("berth up")
    add(station, sign)
    assert visible(station, 1) in ("1", "GPU-b")
    assert fault(station).startswith(words)
    assert words in station.run("berth doctor", code=None).stdout

    plug(station, CARDS)
    assert visible(station, 2) == "0,1"


def test_an_xid_takes_a_card_out_past_a_restart_until_the_node_is_resumed(station):
    name = node(station)["name"]
    add(station, "xid GPU-b 31\nxid GPU-a 13\nxid GPU-a 119")
    read_now(station)
    assert fault(station) == "it needs a reset (Xid 119)"

    station.run("berth down")
    assert gpu_states(station) == ["fenced", "free"]
    assert "Xid 119" in station.run("berth doctor", code=1).stdout
    station.run(f"berth resume {name}")
    assert visible(station, 2) == "0,1"


def test_cards_keep_their_numbers_beside_one_that_cannot_be_read(station):
    plug(station, CARDS + "gpu GPU-c 3 81559 NVIDIA H100\n")
    station.run("berth up")
    add(station, "lost GPU-a\nrecovery GPU-c 1")
    assert "GPU 2: it needs a reset" in station.run("berth doctor", code=1).stdout

    station.run("berth down")
    numbers = [(gpu["index"], gpu["uuid"], gpu["state"]) for gpu in node(station)["gpus"]]
    assert numbers == [(0, "GPU-a", "fenced"), (1, "GPU-b", "free"), (2, "GPU-c", "fenced")]


def test_a_card_that_blocks_stalls_no_other_card_and_no_job(station):
    station.run("berth up")
    add(station, "blocks GPU-a")
    assert visible(station, 1) == "1"
    assert fault(station) == "its driver does not answer"
    assert (node(station)["state"], gpu_states(station)) == ("online", ["fenced", "free"])
    plug(station, CARDS)
    wait_for_gpus(station, "free", "free")


def test_a_driver_that_blocks_costs_no_job_its_lease(user):
    site = 'confine = false\ncontact_timeout = "3s"\nlease = "5s"\n[gpus]\ntimeout = "6s"\n'
    with_gpus(user, CARDS).up(site, emulate=False)
    job = user.submit(user.gate())
    user.started(job)
    add(user, "blocks all")
    read = user.submit("true", "--gpus 1")
    assert fault(user, 1) == "its driver does not answer"
    assert user.out("berth run -- echo ran") == "ran\n"
    assert user.show(job)["state"] == "running"

    plug(user, CARDS)
    assert user.finished(read)["state"] == "completed"


def test_a_node_whose_driver_blocks_from_the_start_comes_up(station):
    add(station, "blocks all")
    assert node(station)["gpu_problem"] == "the GPU driver does not answer"
    assert "does not answer" in station.run("berth doctor", code=None).stdout
    plug(station, CARDS)
    wait_for_gpus(station, "free", "free")


def test_a_driver_that_crashes_takes_only_the_helper_with_it(station):
    job = station.submit(station.gate(), "--gpus 1")
    station.started(job)
    add(station, "crashes")
    assert fault(station, 1) == "it cannot be read"
    plug(station, CARDS)
    wait_for_gpus(station, "allocated", "free")
    station.open_gate()
    assert station.finished(job)["state"] == "completed"


def test_a_driver_that_is_installed_later_is_found(station):
    later = station.work / "lib"
    later.mkdir()
    station.env["LD_LIBRARY_PATH"] = str(later)
    if node(station)["gpus"]:
        pytest.skip("this machine has a real driver")
    shutil.copy(stand_in_folder() / "libnvidia-ml.so.1", station.work)
    (station.work / "libnvidia-ml.so.1").replace(later / "libnvidia-ml.so.1")
    wait_for_gpus(station, "free", "free")


def test_a_drained_node_lets_go_of_the_driver_once_its_jobs_have_ended(station):
    name = node(station)["name"]
    station.started(station.submit(station.gate(), "--gpus 1"))
    station.run(f"berth drain {name}")
    (helper,) = driver_holders(station)
    station.open_gate()
    wait_for(lambda: not is_alive(helper), "the helper to go")
    assert driver_holders(station) == []

    # The operator divides the first card.
    add(
        station,
        "mig GPU-a\nslice GPU-a 1 3 40192 3g.40gb MIG-1\nslice GPU-a 2 3 40192 3g.40gb MIG-2",
    )
    station.run(f"berth resume {name}")
    wait_for(lambda: [gpu["uuid"] for gpu in node(station)["gpus"]] == ["MIG-1", "MIG-2", "GPU-b"])


def test_a_job_that_a_fault_killed_runs_again_first_and_unbilled(station):
    line = f"echo $CUDA_VISIBLE_DEVICES >>runs; [ -e gate ] && exit; {station.gate()}; exit 1"
    victim = station.submit(line, "--gpus 1 -A victim")
    station.started(victim)
    neighbour = station.submit(station.gate("second"), "--gpus 1")
    station.started(neighbour)
    add(station, "recovery GPU-a 4")
    station.open_gate()
    assert station.wait_until(victim, lambda shown: shown["restarts"] == 1)["state"] == "pending"
    assert "GPU 0 of" in station.out(f"berth events --job {victim}")
    assert "its jobs have ended; that run was not billed" in station.out(f"berth show {victim}")
    assert "victim" not in station.out("berth usage --by account")

    later = station.submit("echo later >>runs", "--gpus 1")
    station.open_gate("second")
    station.finished(later)
    assert station.read("runs").split() == ["0", "1", "later"]


def test_a_job_that_hangs_on_a_lost_card_is_stopped_and_told_why(station):
    station.run("berth up")
    station.write("job.sh", f"#!/bin/sh\n{using(4000)}\nexec sleep 600\n")
    job = int(station.out("sbatch --parsable --no-requeue --gres=gpu:1 -o log job.sh"))
    wait_for(lambda: node(station)["gpus"][0]["memory_used_mib"] == 4000)
    add(station, "lost GPU-a")
    ended = station.finished(job)
    assert ended["state"] == "node_failed"
    assert "it has fallen off the bus" in ended["status"]
    assert f"Job {job} is being stopped, and this run is not billed" in station.read("log")
