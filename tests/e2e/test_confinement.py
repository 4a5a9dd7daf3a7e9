"""Jobs under real cgroups, made below the test's own."""

import os
import resource
from pathlib import Path

import pytest
from harness import wait_for

OPEN_DEVICES = "for d in nvidia0 nvidia1 infiniband/uverbs0; do (: </dev/$d) && echo $d; done; :"


def confined(host, kind, site=""):
    if not host.up(site).node("gpu1")["confines"][kind]:
        pytest.skip(host.out("berth nodes").splitlines()[-1])
    return host


def own_cgroup(controller):
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, names, path = line.split(":", 2)
        if controller in names.split(","):
            return Path(f"/sys/fs/cgroup/{controller}{path}")
    pytest.skip(f"there is no version 1 {controller} cgroup here")


def shell(user, line, options=""):
    return user.out(["berth", "run", *options.split(), "--", "sh", "-c", line])


def test_a_job_has_cores_near_its_gpu_and_cannot_leave_them(host):
    first, *_, last = sorted(os.sched_getaffinity(0))
    host.plug(f"near GPU-gpu1-a {last}\nnear GPU-gpu1-b {first}\n")
    confined(host, "cores")
    line = f"taskset -pc {first} $$ >/dev/null 2>&1; grep Cpus_allowed_list /proc/self/status"
    assert shell(host.alice, line, "--gpus 1").split()[1] == str(last)


@pytest.mark.parametrize("rest", ["", "; sleep 600"], ids=["the script", "a child"])
def test_a_job_over_its_memory_ends_with_its_peak_shown(host, rest):
    confined(host, "memory")
    host.alice.run(["sbatch", "--mem=64M", "--wrap", "head -c 1G /dev/zero | tail" + rest])
    job = host.finished(1)
    assert (job["state"], job["peak_memory_mib"]) == ("out_of_memory", pytest.approx(64, abs=4))
    assert "of its 64M" in job["status"]
    assert host.out("squeue -h -t all -o %T") == "OUT_OF_MEMORY\n"
    assert "oom-kill" in host.read("slurm-1.out")


@pytest.mark.parametrize("version", [1, 2])
def test_a_job_can_open_its_own_gpus_and_infiniband_only(host, version):
    if own_cgroup("devices") and version == 2:
        host.run("umount /sys/fs/cgroup/devices")
    confined(host, "gpus")
    assert shell(host.alice, OPEN_DEVICES).split() == ["infiniband/uverbs0"]
    host.alice.submit(host.gate(), "--gpus 1")
    # It has the second card, which is the only one that CUDA will find.
    seen = shell(host.bob, f"echo $CUDA_VISIBLE_DEVICES; {OPEN_DEVICES}", "--gpus 1")
    assert seen.split() == ["0", "nvidia0", "infiniband/uverbs0"]


def test_the_tasks_of_a_job_can_reach_each_others_gpus(host):
    confined(host, "gpus")
    script = f"#SBATCH -n2 --gpus-per-task=1\nsrun sh -c '{OPEN_DEVICES}'\n"
    assert host.alice.out("berth run -", stdin=script).count("nvidia") == 4


def test_locked_memory_is_unlimited(host):
    if host.run("sh -c 'ulimit -l unlimited'", code=None).returncode != 0:
        pytest.skip(f"root here cannot lift {resource.getrlimit(resource.RLIMIT_MEMLOCK)}")
    host.run("sh -c 'ulimit -l 64; berth up'")
    assert shell(host.alice, "ulimit -l") == "unlimited\n"


def test_the_cgroups_go_with_the_job(host):
    confined(host, "memory")
    line = shell(host.alice, "grep memory /proc/self/cgroup")
    folder = own_cgroup("memory") / line.strip().rpartition("/")[2]
    assert folder.name.startswith("berth-1-") and not folder.exists()


def test_memory_without_cpus_is_not_the_hosts(host):
    nodes = host.folder / "nodes"
    for number, cpus in enumerate(["0-1\n", "\n"]):
        (nodes / f"node{number}").mkdir(parents=True)
        (nodes / f"node{number}/cpulist").write_text(cpus)
    host.run(f"mount --bind {nodes} /sys/devices/system/node")
    host.env["HWLOC_SYNTHETIC"] = "numa:2(memory=4294967296) pu:1"
    assert host.up().node("gpu1")["memory_mib"] == 4096
    mems = "grep Mems_allowed_list /proc/self/status"
    assert shell(host.alice, mems) == host.out(mems)


def test_where_jobs_are_not_confined_nodes_says_so(host):
    host.run("umount -R /sys/fs/cgroup")
    assert "jobs are not held to their cores or memory or GPUs" in host.up().out("berth nodes")
    assert shell(host.alice, "echo $CUDA_VISIBLE_DEVICES", "--gpus 2") == "0,1\n"


def test_a_process_that_will_not_die_fences_its_gpu_and_cores_alone(host):
    freezer = own_cgroup("freezer") / host.network.folder.name
    confined(host, "cores", 'kill_grace = "1s"\n')
    host.alice.submit("echo $$ >pid; exec sleep 600", "--gpus 1")
    freezer.mkdir()
    try:
        (freezer / "cgroup.procs").write_text(host.wait_for_text("pid"))
        (freezer / "freezer.state").write_text("FROZEN")  # which even SIGKILL waits for
        host.alice.run("berth cancel 1")
        assert host.finished(1)["state"] == "cancelled"
        host.kill("node-gpu1")
        node = host.up('kill_grace = "1s"\n').node("gpu1")
        assert ([gpu["state"] for gpu in node["gpus"]], node["cpus_fenced"]) == (
            ["fenced", "free"],
            1,
        )
        both = host.bob.submit("true", "--gpus 2")
        assert shell(host.bob, "echo ran", "--gpus 1") == "ran\n"
    finally:
        (freezer / "freezer.state").write_text("THAWED")
        wait_for(lambda: not (freezer / "cgroup.procs").read_text())
        freezer.rmdir()
    assert host.finished(both)["state"] == "completed"


def test_a_queue_may_share_its_gpus(user):
    nodes = '[[nodes]]\nnames = "n1"\ncpus = 8\ngpus = 2\n'
    user.up(nodes + '[[queues]]\nname = "own"\n[[queues]]\nname = "shared"\nshare_gpus = true\n')
    for _ in range(3):
        user.submit(user.gate(), "--gpus 1 --queue shared")
    alone = user.submit("true", "--gpus 1")
    gpus = user.json("berth nodes --json")["nodes"][0]["gpus"]
    assert [gpu["jobs"] for gpu in gpus] == [["1", "3"], ["2"]]
    assert user.show(alone)["state"] == "pending"
    user.run("berth cancel 2")
    assert user.finished(alone)["allocation"][0]["gpus"] == [1]
