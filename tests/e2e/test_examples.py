"""The jobs in examples/torchrun. With PyTorch on PATH they really train, on CPUs."""

import shutil
from pathlib import Path

import pytest
from harness import ROOT

TORCHRUN = shutil.which("torchrun")
STAND_IN = '#!/bin/sh\necho "$BERTH_NODE $CUDA_VISIBLE_DEVICES $*"\n'


def make_user(network, kind):
    for file in (ROOT / "examples/torchrun").iterdir():
        shutil.copy(file, network.folder / "work")
    if kind == "hosts":
        return network.cluster(nodes=2)[0].alice, ["gpu1", "gpu2"]
    user = network.add("login").alice
    user.run("berth up --site sixteen-gpus.toml --emulate")
    return user, ["dgx1", "dgx2"]


def skip_without_mpirun(job):
    if job == "sixteen-gpus" and not shutil.which("mpirun"):
        pytest.skip("Open MPI is not installed: scripts/setup system")


@pytest.mark.parametrize(
    ("job", "gpus"), [("slurm", 2), ("pbs", 2), ("lsf", 2), ("sixteen-gpus", 8)]
)
def test_each_node_starts_one_torchrun(network, job, gpus):
    skip_without_mpirun(job)
    user, nodes = make_user(network, "emulated")
    user.env["PATH"] += f":{user.hook('torchrun', STAND_IN).parent}"
    lines = sorted(line.split(":")[-1] for line in user.out(f"berth run {job}.sh").splitlines())
    assert [" ".join(line.split()) for line in lines] == [
        f"{node} {','.join(map(str, range(gpus)))} --nnodes 2 --nproc-per-node {gpus} "
        f"--node-rank {rank} --master-addr 127.0.0.1 --master-port 20001 train.py"
        for rank, node in enumerate(nodes)
    ]


@pytest.mark.skipif(not TORCHRUN, reason="PyTorch is not on PATH: see docs/development.md")
@pytest.mark.parametrize("kind", ["hosts", "emulated"])
@pytest.mark.parametrize("job", ["slurm", "pbs", "lsf"])
def test_two_nodes_train_together(network, kind, job):
    user, nodes = make_user(network, kind)
    user.env["PATH"] += f":{Path(TORCHRUN).parent}"
    lines = user.out(f"berth run {job}.sh").splitlines()
    assert sorted(line for line in lines if line.startswith("rank")) == [
        f"rank {rank} of 4 on {nodes[rank // 2]}: slope 3.00" for rank in range(4)
    ]


def use_example(user, name, module):
    """Copies the example, and gives the user the Python that has PyTorch and this module."""
    python = Path(TORCHRUN or "/nowhere").with_name("python")
    if not TORCHRUN or user.run([python, "-c", f"import {module}"], code=None).returncode != 0:
        pytest.skip(f"PyTorch and {module} are not on PATH: see docs/development.md")
    for file in (ROOT / "examples" / name).glob("*.*"):
        shutil.copy(file, user.work)
    user.env["PATH"] = user.env["PATH"].replace(":", f":{python.parent}:", 1)


def test_accelerate_trains_on_two_nodes(network):
    user, _ = make_user(network, "emulated")
    use_example(user, "accelerate", "accelerate")
    assert user.out("berth run job.sh").count("of 4: y = 3.00 x + 1.00") == 4


def test_a_hydra_sweep_reports_its_best_run_and_its_failure(lab):
    use_example(lab, "hydra", "hydra")
    printed = lab.out("python sweep.py", env={"PYTHONPATH": f"{ROOT}/python/src"})
    assert "the loss has grown" in printed and printed.endswith("best rate: 0.3\n")
