"""The jobs in examples/torchrun. With PyTorch on PATH they really train, on CPUs."""

import shutil
from pathlib import Path

import pytest
from harness import ROOT, wait_for
from terminal import Terminal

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


@pytest.mark.skipif(not TORCHRUN, reason="no PyTorch on PATH: see docs/internals/development.md")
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
        pytest.skip(f"PyTorch and {module} are not on PATH: see docs/internals/development.md")
    for file in (ROOT / "examples" / name).glob("*.*"):
        shutil.copy(file, user.work)
    user.env["PATH"] = user.env["PATH"].replace(":", f":{python.parent}:", 1)


def test_accelerate_trains_on_two_nodes(network):
    user, _ = make_user(network, "emulated")
    use_example(user, "accelerate", "accelerate")
    with (network.hosts[0].folder / "hosts").open("a") as hosts:
        hosts.write("127.0.0.1 localhost\n")
    assert user.out("berth run job.sh").count("of 4: y = 3.00 x + 1.00") == 4


def test_a_hydra_sweep_reports_its_best_run_and_its_failure(lab):
    use_example(lab, "hydra", "hydra")
    printed = lab.out("python sweep.py", env={"PYTHONPATH": f"{ROOT}/python/src"})
    assert "the loss has grown" in printed and printed.endswith("best rate: 0.3\n")


def test_ray_has_an_actor_on_each_gpu_of_two_hosts(network):
    user, _ = make_user(network, "hosts")
    use_example(user, "ray", "ray")
    lines = user.out("berth run job.sh").splitlines()
    assert "workers on gpu1 GPU 0, gpu1 GPU 1, gpu2 GPU 0, gpu2 GPU 1" in lines
    assert "sum of squares: 328350" in lines


def test_jupyter_answers_through_forward_with_its_token(network):
    user, _ = make_user(network, "hosts")
    use_example(user, "jupyter", "jupyterlab")
    user.run("berth submit job.sh")
    forward = Terminal(user, "berth forward notebook 8888").sees("http://127.0.0.1:8888/")
    ask = "curl -sf http://127.0.0.1:8888/api/status"
    user.wait_for_text("slurm-1.out", "is running at")
    token = user.read(".jupyter-token")
    assert '"kernels": 0' in user.out(f"{ask}?token={token}")
    user.run(ask, code=22)
    assert token not in user.read("slurm-1.out")
    user.run("berth cancel 1")
    assert forward.exit_code() == 0


def test_the_inference_server_comes_back_at_the_same_address(network):
    user, _ = make_user(network, "hosts")
    use_example(user, "inference", "torch")
    user.run("berth submit job.sh")
    forward = Terminal(user, "berth forward model 8000 --local 18000")
    ask = """curl -s --data '{"inputs": [1, 2]}' http://127.0.0.1:18000/predict"""
    wait_for(lambda: user.out(ask, code=None) == '{"outputs": [4.0, 7.0]}\n', "the server")

    user.run("scancel --batch --signal=USR1 1")
    forward.sees("has restarted")
    wait_for(lambda: user.out(ask, code=None) == '{"outputs": [4.0, 7.0]}\n', "the new server")
    user.run("berth cancel 1")
    assert forward.exit_code() == 0
