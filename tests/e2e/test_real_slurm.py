"""The same commands, on a private Slurm and on berth, must give the same answers."""

import re

import pytest
from harness import variables, wait_for
from real_slurm import real_slurm

# Those of Slurm's that differ by nature, that berth has no use for, or that came after 22.05.
UNCOMPARED = re.compile(
    "SLURM_(CONF|WORKING_CLUSTER|CLUSTER_NAME|TASK_PID|JOB_?ID|SUBMIT_(DIR|HOST)|JOB_QOS"
    "|JOB_(START|END)_TIME)"
)


@pytest.fixture(scope="module")
def slurm():
    with real_slurm("--tuned") as cluster:
        yield cluster


@pytest.fixture
def berth(user):
    user.run("berth up --site bench --emulate")
    return user


def job_variables(cluster, options):
    job = cluster.out(f"sbatch --parsable {options} --wrap 'env; echo END'").strip()
    found = variables(cluster.wait_for_text(f"slurm-{job}.out", "\nEND\n"))
    wait_for(lambda: not cluster.out("squeue -h"))
    return {
        name: value
        for name, value in found.items()
        if name.startswith(("SLURM", "CUDA_V")) and value and not UNCOMPARED.fullmatch(name)
    }


def listing(cluster, directives, command):
    job = cluster.out("sbatch --parsable -H", stdin=f"#!/bin/sh\n{directives}\ntrue\n").strip()
    shown = cluster.out(command)
    cluster.run(f"scancel {job}")
    return re.sub(rf"^ *{job}", "ID", shown, flags=re.MULTILINE)


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-J fit -n2 -c4 --mem=8G --gres=gpu:2",
        "-N1 --ntasks-per-node=3 --mem-per-cpu=2G",
        "--gpus=1 --cpus-per-gpu=2 --mem-per-gpu=1G",
        "-n2 --gpus-per-task=1",
        "--exclusive -c 8 --gpus=fake:2",
        "--gpus-per-node=fake:1 -A lab",
        "--export=NONE --open-mode=append",
    ],
)
def test_a_job_has_the_same_variables(slurm, berth, options):
    assert job_variables(berth, options) == job_variables(slurm, options)


def step_variables(cluster, options):
    found = variables(cluster.out(f"srun {options} sh -c '[ $SLURM_PROCID != 1 ] || env'"))
    wait_for(lambda: not cluster.out("squeue -h"))
    # berth's srun listens on no port, and has no slurmd to instruct.
    theirs_only = re.compile("SLURM_(SRUN_COMM_PORT|STEP_LAUNCHER_PORT)|SLURMD_TRES_BIND")
    return {
        name: value
        for name, value in found.items()
        if name.startswith(("SLURM", "CUDA_V"))
        and not (UNCOMPARED.fullmatch(name) or theirs_only.fullmatch(name))
    }


@pytest.mark.parametrize(
    "options", ["-n3 -c2 --gres=gpu:2", "-n2 --gpus-per-task=1", "--ntasks-per-node=2 -J fit"]
)
def test_a_task_has_all_the_variables_that_slurm_gives_it(slurm, berth, options):
    theirs, ours = step_variables(slurm, options), step_variables(berth, options)
    assert {name: ours.get(name) for name in theirs} == theirs


@pytest.mark.parametrize(
    "command",
    [
        "srun -l echo hello",
        "srun sh -c 'exit 4'",
        "srun sh -c 'kill -9 $$'",
        "srun nope",
        "srun -n2 -i1 cat",
        "srun -n11 -l -o3 echo hello",
        "salloc -Q -n2 srun -n1 printenv SLURM_STEP_NUM_TASKS",
        "salloc -Q sh -c 'exit 5'",
    ],
)
def test_a_step_prints_and_returns_the_same(slurm, berth, command):
    ours, theirs = (cluster.run(command, code=None, stdin="in\n") for cluster in (berth, slurm))
    assert (ours.returncode, ours.stdout) == (theirs.returncode, theirs.stdout)
    # In Slurm, timing decides the order of the lines, and whether these two are there.
    certain = re.sub(".*(has been revoked|Force Terminated).*\n", "", theirs.stderr)
    assert sorted(ours.stderr.splitlines()) == sorted(certain.splitlines())


@pytest.mark.parametrize(
    "directives",
    [
        "#SBATCH -J a-rather-long-name -t 1-2:3:4 --mem=1500K",
        "#SBATCH -c 2 -t 90:00 --mem-per-cpu=2G --gres=gpu:1",
        "#SBATCH -N 1 --ntasks-per-node 3 -c 2",
        "#SBATCH -a 1-9%2 --comment='a # b'",
        "#SBATCH -a 1,3,5-7,20",
        "#SBATCH -a 1-9:2",
        "#SBATCH -a 1-99:2",
        "#SBATCH -J a#b\n  #SBATCH -t 5\n# SBATCH -c 2\ntrue\n#SBATCH -c 4",
        "#SBATCH -J a\n#PBS -l walltime=00:10:00",
    ],
)
@pytest.mark.parametrize("command", ["squeue", "squeue -o '%i|%j|%l|%C|%c|%m|%b|%k|%K|%T|%r'"])
def test_squeue_lists_the_same(slurm, berth, directives, command):
    assert listing(berth, directives, command) == listing(slurm, directives, command)


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"sbatch {options} --wrap true"
            for options in [
                "--bogus",
                "-Y",
                "--tim=5",
                "-t 1h",
                "--mem=lots",
                "--mem=1G --mem-per-cpu=1G",
                "-n 0",
                "-p nope",
                "--mincpus 65",
                "--mem=1T",
                "--gres=gpu:3",
                "-C nope",
                "-w nope",
                "-d bogus",
                "-a 5-1",
            ]
        ),
        "srun --gres=gpu:3 true",
        "sbatch nope.sh",
        "sbatch",
        "sbatch --wrap true job.sh",
        "squeue -j 99999",
        "squeue -j abc",
        "scancel",
        "scancel abc",
        "scancel 99999",
    ],
)
def test_a_refusal_starts_with_the_same_words_and_has_the_same_code(slurm, berth, command):
    ours, theirs = berth.run(command, code=None), slurm.run(command, code=None)
    assert (ours.returncode, ours.stdout) == (theirs.returncode, theirs.stdout)
    assert ours.stderr[: len(theirs.stderr)] == theirs.stderr
