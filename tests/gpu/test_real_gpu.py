"""berth on a real NVIDIA card, which must have 40 GB or more and no other user.

The `python3` on PATH needs PyTorch and CuPy. Nothing here changes a setting of the card.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
from harness import HOST, Cluster, wait_for

WORK = f"exec python3 {Path(__file__).with_name('workloads.py')}"
SIZE = "--cpus 2 --mem 12G"
SITE = f"""
kill_grace = "2s"
[[nodes]]
names = "{HOST}"
gpus = {{ count = 1 }}
[idle]
warm_up = "0s"
window = "6s"
[hung]
window = "8s"
"""


@pytest.fixture
def user(tmp_path):
    if not shutil.which("nvidia-smi"):
        pytest.skip("there is no NVIDIA driver here")
    cluster = Cluster(tmp_path)
    cluster.env["PATH"] += os.pathsep + os.environ["PATH"]
    cluster.env["PATH"] = f"{Path(shutil.which('python3')).parent}:{cluster.env['PATH']}"
    cluster.env["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH", "")
    yield cluster.up(SITE, emulate=False)
    print(cluster.out("berth nodes"), cluster.out("berth events"))
    cluster.close()


def card(user):
    return user.json("berth nodes --json")["nodes"][0]["gpus"][0]


def holders_of_the_driver(user):
    agent = user.pid(f"node-{HOST}")
    children = Path(f"/proc/{agent}/task/{agent}/children").read_text().split()
    listing = subprocess.run(
        ["ls", "-l", *(f"/proc/{pid}/fd" for pid in [agent, *children])], capture_output=True
    )
    return listing.stdout.count(b"/dev/nvidiactl")


def test_the_card_is_found_as_nvidia_smi_lists_it(user):
    listed = user.out("nvidia-smi --query-gpu=uuid,name,memory.total --format=csv,noheader,nounits")
    found = card(user)
    assert f"{found['uuid']}, {found['model']}, {found['memory_mib']}" in listed
    assert found["state"] == "free"


def test_a_drained_node_lets_go_of_the_driver(user):
    assert holders_of_the_driver(user) > 0
    user.run(f"berth drain {HOST}")
    wait_for(lambda: holders_of_the_driver(user) == 0)
    user.run(f"berth resume {HOST}")
    assert card(user)["uuid"] in user.out("berth run --gpus 1 -- nvidia-smi -L")


def test_a_program_that_crashes_on_the_card_is_to_blame_itself(user):
    assert user.finished(user.submit(f"{WORK} crash:0", f"--gpus 1 {SIZE}"))["state"] == "failed"
    assert user.finished(user.submit("true", "--gpus 1"))["state"] == "completed"


def test_a_job_is_hung_once_it_spins_and_not_while_it_trains(user):
    job = user.submit(f"{WORK} train:14 spin:25", f"--gpus 1 {SIZE} -o log")
    user.wait_for_text("log", "spin")
    assert "hung" not in user.out("berth events")
    user.wait_until(job, lambda shown: "hung" in shown["status"])
    print(user.out(f"berth show {job}"))


def test_jobs_share_the_card_and_each_is_judged_by_its_own_processes(user):
    working = user.submit(f"{WORK} train:60", f"--gpu-share 16G {SIZE} -o log")
    idle = user.submit(f"{WORK} take:4 sleep:60", f"--gpu-share 6G {SIZE} -o idle")
    over = user.submit(f"{WORK} take:8 sleep:60", f"--gpu-share 6G {SIZE} -o over")
    assert user.finished(over)["state"] == "out_of_memory"
    assert "its share is 6144 MiB" in user.read("over")

    wait_for(lambda: user.show(working)["gpu_busy_percent"])
    user.wait_for_text("idle", "sleep")
    user.wait_until(idle, lambda shown: shown["idle"] == "whole")
    user.wait_until(working, lambda shown: shown["idle"] is None and shown["state"] == "running")
    print(user.read("over"), user.out(f"berth show {working}"), user.out(f"berth show {idle}"))


def test_the_card_is_not_handed_out_while_an_outsider_uses_it(user):
    with user.start(["sh", "-c", f"{WORK} take:4 sleep:60"]) as outsider:
        wait_for(lambda: card(user)["state"] == "outside_use")
        outsider.terminate()
    assert user.finished(user.submit("true", "--gpus 1"))["state"] == "completed"
