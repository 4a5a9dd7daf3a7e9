"""Holding jobs to their shares and slices, with tests/nvml_stand_in as NVIDIA's library."""

import os

import pytest
from gpus import add, node, plug, recorded, using, with_gpus
from harness import HOST, wait_for
from test_confinement import confined

CARD = "gpu GPU-a 1 81559 NVIDIA H100\nbusy GPU-a 90\n"
SITE = 'confine = false\nkill_grace = "1s"\n[idle]\nwarm_up = "0s"\nwindow = "2s"\n'
SLEEP = "exec sleep 600"


@pytest.fixture
def station(user):
    return with_gpus(user, CARD).remember_site(SITE)


def test_only_the_job_that_is_over_its_share_is_ended(station):
    within = station.submit(f"{using(6000, 50)}; {SLEEP}", "--gpu-share 6G")
    # Two processes, one of which has left its session and lost its parent.
    orphan = f"(setsid sh -c '{using(4000)}; {SLEEP}' &)"
    over = station.submit(f"{orphan}; {using(3000)}; {SLEEP}", "--gpu-share 6G -o log")
    ended = station.finished(over)
    assert ended["state"] == "out_of_memory"
    assert "it used 7000 MiB of GPU memory, and its share is 6144 MiB" in station.read("log")
    assert "larger --gpu-share" in station.out(f"berth why {over}")
    assert station.show(within)["state"] == "running"
    assert "by ending" in station.out("berth nodes")


def test_a_new_agent_holds_the_old_agents_jobs_to_their_shares(station):
    job = station.submit(f"{station.gate()}; {using(7000)}; {SLEEP}", "--gpu-share 6G")
    station.started(job)
    station.kill(f"node-{HOST}")
    station.run("berth up")
    station.open_gate()
    assert station.finished(job)["state"] == "out_of_memory"


def test_a_job_is_idle_by_its_own_processes_though_its_card_is_busy(station):
    working = station.submit(f"{using(1000, 90)}; {SLEEP}", "--gpu-share 6G")
    station.started(working)
    idle = station.submit(f"{using(1000)}; {SLEEP}", "--gpu-share 6G")
    station.wait_until(idle, lambda shown: shown["idle"] == "whole")
    assert station.show(working)["idle"] is None


@pytest.mark.parametrize("outsider", ["compute GPU-a {pid} 70000", "busy GPU-a 90 70000"])
def test_a_shared_card_takes_no_more_jobs_while_an_outsider_is_on_it(station, outsider):
    station.started(station.submit(f"{using(1000)}; {SLEEP}", "--gpu-share 6G"))
    add(station, outsider.format(pid=os.getpid()))
    second = station.submit("true", "--gpu-share 6G")
    wait_for(lambda: node(station)["gpus"][0]["fault"] == "a process outside berth is using it")
    station.wait_until(second, lambda shown: shown["state"] == "pending")
    plug(station, CARD)
    assert station.finished(second)["state"] == "completed"


def test_a_slice_is_never_taken_for_idle(user):
    with_gpus(user, recorded("a100-mig") + CARD.replace("90", "0").replace(" 1 ", " 2 "))
    user.remember_site(SITE)
    line = f"echo $CUDA_VISIBLE_DEVICES; {using(5000, gpu='MIG-3')}; {user.gate()}"
    on_slice = user.submit(line, "--gpus 1g.20gb:1 -o log")
    assert user.wait_for_text("log") == "MIG-3\n"
    witness = user.submit(SLEEP, "--gpus h100:1")
    user.wait_until(witness, lambda shown: shown["idle"] == "whole")
    assert user.show(on_slice)["idle"] is None
    assert node(user)["gpus"][0]["memory_used_mib"] == 5000


def test_a_job_can_open_the_files_of_its_own_slice_only(host):
    host.plug(
        "mig GPU-gpu1-a\nslice GPU-gpu1-a 1 3 40192 3g.40gb MIG-1\n"
        "slice GPU-gpu1-a 2 2 20096 2g.20gb MIG-2\n"
    )
    minors = "gpu0/gi2/access 21\ngpu1/gi1/access 147\ngpu1/gi1/ci0/access 148\n"
    minors += "gpu1/gi2/access 156\ngpu1/gi2/ci0/access 157\n"
    # Like the GPUs' own files, these are copies of harmless devices.
    devices = {147: "1 3", 148: "1 3", 156: "1 5", 157: "1 5"}
    set_up = "mount -t tmpfs tmpfs /proc/driver; mkdir /proc/driver/nvidia-caps /dev/nvidia-caps; "
    set_up += "cat >/proc/driver/nvidia-caps/mig-minors; cd /dev/nvidia-caps; "
    set_up += "".join(f"mknod -m 666 nvidia-cap{n} c {d}; " for n, d in devices.items())
    host.run(["sh", "-ec", set_up], stdin=minors)
    confined(host, "gpus")

    line = "echo $CUDA_VISIBLE_DEVICES; cd /dev; "
    line += "for d in nvidia[01] nvidia-caps/*; do (: <$d) && echo ${d#*/}; done; :"
    seen = host.alice.out(["berth", "run", "--gpus", "3g.40gb:1", "--", "sh", "-c", line])
    assert seen.split() == ["MIG-1", "nvidia1", "nvidia-cap147", "nvidia-cap148"]
