"""`berth check` on what cannot run on the node, with real compilers' output."""

import subprocess

import pytest
from builds import (
    ARM,
    NEEDS_NEW_GLIBC,
    compile_c,
    compile_cuda,
    compile_module,
    conda_environment,
    findings,
    sandbox_image,
    sif_image,
    verdicts,
    virtual_environment,
)

SITE = """\
[[nodes]]
names = "arm"
cpus = 8
memory = "8G"
architecture = "aarch64"
glibc = "2.36"
gpus = { model = "GH200", count = 1, capability = "sm_90a" }

[[nodes]]
names = "old"
cpus = 8
memory = "8G"
architecture = "x86_64"
glibc = "2.28"
cpu_level = 2

[[nodes]]
names = "new"
cpus = 8
memory = "8G"
architecture = "x86_64"
glibc = "2.99"
cpu_level = 4
gpus = { model = "H100", count = 1, capability = "9.0" }

[[queues]]
name = "any"
""" + "".join(f'[[queues]]\nname = "{n}"\nnodes = "{n}"\n' for n in ("arm", "old", "new"))
WRONG = {"wrong-architecture": "error"}


@pytest.fixture
def check(user):
    user.write("site.toml", SITE)
    compile_c(user.work / "x86/tool")
    compile_c(user.work / "arm/tool", compiler=ARM)

    def run(body, options="-q arm", env=None, shebang="#!/bin/bash"):
        user.write("job.sh", f"{shebang}\n{body}\n")
        return verdicts(user, f"--site site.toml {options} job.sh", env)

    return run


@pytest.mark.parametrize(
    "body",
    [
        "x86/tool --flag",
        "cd x86 && ./tool",
        'D="$PWD/x86"\n"${D}/tool"',
        "PATH=$PWD/x86:$PATH\ntool",
        "srun -n 1 --label x86/tool",
        "time env A=1 x86/tool | tee log",
        "x86/tool || exit 1",
        "set -e\nx86/tool \\\n  --long",
        "for i in 1 2; do x86/tool $i; done",
    ],
)
def test_a_program_for_another_architecture_is_an_error(check, body):
    assert check(body) == WRONG
    assert check(body.replace("x86", "arm")) == {}
    assert check(body, "-q new") == {}


@pytest.mark.parametrize(
    "body",
    [
        "/bin/ls; python3 -V; /usr/bin/env true; srun hostname; berth queue",
        'if [ "$(uname -m)" = x86_64 ]; then x86/tool; else arm/tool; fi',
        "case $(uname -m) in\n x86_64) x86/tool ;;\n *) arm/tool ;;\nesac",
        "x86/tool || arm/tool",
        '[ -n "$X" ] && x86/tool',
        "make -C x86\nx86/tool",
        "gcc -o x86/tool t.c\nx86/tool",
        "echo x86/tool; file x86/tool # x86/tool",
        "cat <<EOF\nx86/tool\nEOF",
        "unused() {\n x86/tool\n}",
        "exit 0\nx86/tool",
        "$(uname -m)/tool",
        "PATH=$PWD/x86:$PATH\nsource ~/.profile_of_mine\ntool",
        "ssh login1 x86/tool",
        "qemu-x86_64 x86/tool",
        "x86/tool # berth: ignore wrong-architecture",
    ],
)
def test_what_may_well_work_is_left_alone(user, check, body):
    (user.user_home / ".profile_of_mine").touch()
    assert check(body) == {}


def test_inherited_paths_and_interpreters(user, check):
    inherited = {"PATH": f"{user.work}/x86:{user.env['PATH']}"}
    assert check("tool", env=inherited) == WRONG
    assert check("PATH=$PWD/arm:$PATH\ntool", env=inherited) == {}
    assert check("print(1)", shebang=f"#!{user.work}/x86/tool") == WRONG
    assert check("print(1)", shebang="#!/usr/bin/env tool", env=inherited) == WRONG
    (user.work / user.write("wrapper", f"#!{user.work}/x86/tool\n")).chmod(0o755)
    assert check("./wrapper") == WRONG


def test_it_is_an_error_only_if_it_fails_on_every_node_that_the_job_may_get(check):
    assert check("arm/tool", "-q any") == {"wrong-architecture": "warning"}
    assert check("arm/tool", "-q any --gpus GH200:1") == {}
    assert check("arm/tool", "-q any --gpus H100:1") == WRONG


def test_glibc_and_cpu_level(user, check):
    compile_c(user.work / "v3", "-march=x86-64-v3", "-Wl,-z,x86-64-v3", "-static")
    assert check("x86/tool", "-q old") == {"newer-glibc": "error"}
    assert check("./v3", "-q old") == {"cpu-level": "error"}
    assert check("./v3", "-q new") == {}


@pytest.mark.parametrize(
    "activation",
    [
        "source ~/conda/etc/profile.d/conda.sh\nconda activate ml",
        "source ~/conda/bin/activate ml",
        "export PATH=~/conda/envs/ml/bin:$PATH",
    ],
)
def test_conda_environments(user, check, activation):
    conda_environment(user.user_home / "conda")
    conda_environment(user.user_home / "conda/envs/ml")
    for name in ("etc/profile.d/conda.sh", "bin/activate", "condabin/conda"):
        user.write(user.user_home / "conda" / name, "")
    user.write("train.py", "")
    assert check(f"{activation}\npython train.py") == WRONG
    assert check(f"{activation}\npython train.py", "-q new") == {}


def test_extension_modules_in_a_virtual_environment(user, check):
    packages = virtual_environment(user.work / "venv")
    compile_module(packages / "numpy/core/_umath.cpython-311-x86_64-linux-gnu.so")
    user.write("uses.py", "import os\nimport numpy as np\n")
    user.write("other.py", "import os\n")
    job = "source venv/bin/activate\npython "
    assert check(job + "uses.py") == WRONG
    assert check(job + "other.py") == {"wrong-architecture": "warning"}
    assert check(job + "uses.py", "-q old") == {}
    # What was learnt of the environment must not outlive a change to it.
    compile_module(packages / "fresh/_c.abi3.so", source=NEEDS_NEW_GLIBC)
    assert check(job + "-c 'import fresh'", "-q old") == {"newer-glibc": "error"}


def test_container_images(user, check):
    sif_image(user.work / "x86.sif")
    sandbox_image(user.work / "arm-box", ARM)
    assert check("apptainer exec --nv -B /data x86.sif x86/tool") == WRONG
    assert check("srun --container x86.sif true") == WRONG
    assert check("true", "-q arm --container x86.sif") == WRONG
    assert check("apptainer exec x86.sif true", "-q old") == {}
    assert check("x86/tool", "-q arm --container arm-box") == {}
    assert check("singularity run arm-box", "-q new") == WRONG
    assert check("apptainer pull -F x86.sif docker://ubuntu\napptainer run x86.sif") == {}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-gencode arch=compute_80,code=sm_80", "wrong-gpu-code"),
        ("-arch=sm_80", "slow-gpu-code"),
        ("-arch=sm_90a", None),
        ("-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90", None),
        ("-arch=sm_100", "wrong-gpu-code"),
    ],
)
def test_cuda_code_in_flags_and_in_what_nvcc_makes_of_them(user, check, flags, expected):
    assert set(check(f"nvcc {flags} k.cu", "-q new -g 1")) == {expected} - {None}
    compile_cuda(user.work / "kernel", *flags.split())
    severity = "error" if expected == "wrong-gpu-code" else "warning"
    assert check("./kernel", "-q new -g 1") == ({expected: severity} if expected else {})
    assert check("./kernel", "-q new") == {}


def test_a_job_that_is_certain_to_fail_is_refused_at_submission(user, check):
    user.up(SITE)
    user.write(
        "job.sh",
        "#!/bin/sh\n#SBATCH -p arm\n#BSUB -q arm\n#PBS -q arm\ncd " + f"{user.work}\nx86/tool\n",
    )
    for command in (
        "sbatch job.sh",
        "sbatch --test-only job.sh",
        "qsub job.sh",
        "bsub",
        "berth submit job.sh",
    ):
        done = user.run(command, code=None, stdin=user.read("job.sh"))
        assert done.returncode != 0 and ":6: error:" in done.stderr
        assert "built for x86_64, but arm is aarch64 [wrong-architecture]" in done.stderr
    assert "BERTH_IGNORE" in user.run("srun -p arm x86/tool", code=1).stderr
    assert user.jobs() == []
    user.run("srun -p arm x86/tool", env={"BERTH_IGNORE": "wrong-architecture"})
    # A job that it waits for may build the program anew.
    user.run("sbatch -d afterok:1 job.sh")


def test_nothing_is_executed_and_damaged_files_are_no_finding(user, check):
    whole = (user.work / "x86/tool").read_bytes()
    for size in (0, 4, 20, 63):
        (user.work / user.write("cut", whole[:size])).chmod(0o755)
        assert check("./cut $(touch ran) `touch ran`; eval touch ran") == {}
    subprocess.run(["mkfifo", "-m", "755", user.work / "pipe"], check=True)
    assert check("./pipe; apptainer run pipe") == {}
    assert not (user.work / "ran").exists()
    assert not user.home.exists()
    assert (
        findings(user, "--site site.toml -q arm -- x86/tool")["wrong-architecture"]["line"] is None
    )
