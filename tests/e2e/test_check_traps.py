"""`berth check` tells a trap from what only looks like one."""

import pytest
from builds import findings

SITE = """\
[[nodes]]
names = "n[1-2]"
cpus = 16
memory = "64G"
architecture = "aarch64"
gpus = { model = "H100", count = 4, capability = "sm_90" }

[[nodes]]
names = "other"
cpus = 1
memory = "1G"
architecture = "x86_64"

[[queues]]
name = "gpu"
nodes = "n[1-2]"
"""
ARRAY, TWO = "#SBATCH -a 1-4\nf $SLURM_ARRAY_TASK_ID\n", "#SBATCH -N 2\n"
SLURM = "#SBATCH -J a\n"


@pytest.fixture
def check(user):
    user.write("train.py", "")

    def run(script, site=SITE):
        user.write("site.toml", site)
        user.write("job.sh", f"#!/bin/bash\n{script}\n")
        return findings(user, "--site site.toml job.sh")

    return run


@pytest.mark.parametrize(
    "script",
    [
        ARRAY + "uv run python train.py --out runs/sync",
        ARRAY + "uv run python train.py create",
        ARRAY + "conda run -n x python train.py --mode sync",
        ARRAY + "V=/tmp/v$SLURM_ARRAY_TASK_ID; python -m venv $V; . $V/bin/activate; pip install x",
        ARRAY + "/tmp/v$SLURM_ARRAY_TASK_ID/bin/pip install x",
        TWO + "time $HOME/ompi/bin/mpirun a",
        TWO + "time $MPI a",
        TWO + "eval $CMD",
        TWO + "RES=$(mpirun a)",
        TWO + "bash <<EOF\nmpirun a\nEOF",
        "MASTER_PORT=29500; while taken; do MASTER_PORT=$((MASTER_PORT+1)); done",
        "PORT=29500; ((PORT+=SLURM_JOB_ID)); torchrun --master_port $PORT train.py",
        ': "${OUT:?}"; rm -r $OUT/x',
        ": ${OUT:=/tmp/x}; rm -r $OUT/x",
        "set -e -u; rm -r $OUT/x",
        SLURM + 'cp "$(realpath $0)" logs/',
        SLURM + "sed -e 's/$PBS_JOBID/x/' f",
        SLURM + "TASK=${SLURM_ARRAY_TASK_ID}; f ${TASK:-0}",
        "trap wait EXIT; python train.py &",
        "mkdir -p run1/logs && cd run1",
        "cat >new.py <<EOF\nEOF\npython new.py",
        'mkdir sub; cp train.py sub/t.py; bash -lc "cd sub; python t.py"',
    ],
)
def test_a_correct_script_gets_no_finding(check, script):
    assert check(script) == {}


@pytest.mark.parametrize(
    ("rule", "script"),
    [
        ("install-in-array", ARRAY + "time python -m pip install x"),
        ("no-launcher", TWO + "torchrun --nnodes $SLURM_NNODES train.py"),
        ("fixed-port", 'D=$(head -1 $PBS_NODEFILE):5000; mpirun bash -c "f --dist-init-addr $D"'),
        ("fixed-port", "export D=$(head -1 $F):5000; mpirun -x D bash -c 'f --dist-init-addr $D'"),
        ("no-arch-list", 'mpirun -np 2 bash -c "python -m sglang.launch_server"'),
        ("wrong-gpu-code", "time nvcc -gencode arch=compute_70,code=sm_70 a.cu"),
        ("wrong-gpu-code", 'make NVCCFLAGS="-O2 -gencode arch=compute_70,code=sm_70"'),
    ],
)
def test_a_trap_is_found_inside_wrappers(check, rule, script):
    assert rule in check(script)


def test_packing_is_not_advised_where_one_node_is_too_small(check):
    assert "pack" not in check("#PBS -l select=2:ngpus=4\nf")["no-launcher"]["fix"]


def test_modules(user, check):
    for name, text in {
        "tree/CUDA/12.6.lua": "",
        "tree/Torch/2-CUDA-12.6.lua": 'load("CUDA/12.6")',
        "tree/foss/1.lua": 'depends_on("GCC/13")',
        "tree/GCC/13.lua": 'prepend_path("MODULEPATH", "/deeper")',
    }.items():
        (user.work / name).parent.mkdir(parents=True)
        user.write(name, text)
    software = f'modules = ["{user.work}/tree"]\nload_first = ["CUDA"]\n'
    site = SITE.replace("cpus = 16\n", f"cpus = 16\n{software}")
    for verb in ("whatis", "help", "save", "update", "del", "is-avail", "overview", "keyword"):
        assert check(f"ml {verb} CUDA", site) == {}
    assert check("module load foss; module load deep", site) == {}
    assert check("module load foss deep", site) == {}
    for script in ("module load Torch; module load deep", "module swap CUDA nope"):
        assert "berth run --queue gpu -- " in check(script, site)["missing-module"]["fix"]
    gpu, activate = "#SBATCH -G 1\n", "source /usr/ml/bin/activate"
    assert list(check(gpu + activate, site)) == ["module-order"]
    assert check(f"{gpu}module load Torch/2-CUDA-12.6; {activate}", site) == {}
    assert check(f"{gpu}apptainer exec a.sif micromamba activate x", site) == {}


def test_a_start_up_file_may_return_on_other_architectures(user, check):
    use = "module use /apps/aarch64/modules\n"
    user.write(user.user_home / ".bashrc", f'[ -z "$PS1" ] && return\n{use}')
    assert list(check("true")) == ["modules-in-bashrc"]
    user.write(user.user_home / ".bashrc", f"[ $(uname -m) = aarch64 ] || return\n{use}")
    assert check("true") == {}


@pytest.mark.parametrize(
    ("script", "warns"),
    [
        ("pip install torch", True),
        ("apptainer pull docker://x", True),
        ("mpirun -x HF_HOME=$HOME/hf f", True),
        ("pip install --no-cache-dir torch; pip list", False),
        ("apptainer exec a.sif true", False),
    ],
)
def test_caches_in_a_small_home(user, check, script, warns):
    areas = '[[storage]]\nname = "home"\npath = "{home}"\nsmall = true\n'
    areas += '[[storage]]\nname = "scratch"\npath = "/scratch/{user}"\n'
    assert list(check(script, SITE + areas)) == ["cache-in-home"] * warns
