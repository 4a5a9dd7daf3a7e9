"""Modules under real Lmod, containers under real Apptainer, builds, and the shared folders."""

import os
from pathlib import Path

import pytest
from builds import APPTAINER, ARM, conda_environment, findings, sandbox_image, sif_image, verdicts
from harness import SITE, variables
from terminal import Terminal

LMOD = Path("/usr/share/lmod/lmod/init/profile")

MIXED = """\
[[nodes]]
names = "arm"
cpus = 4
memory = "8G"
gpus = {{ count = 1, memory = "1G", capability = "sm_90" }}
architecture = "aarch64"
modules = ["{0}/aarch64"]
path = ["{0}/arm-tools"]
least_modules = ["CUDA/12.6.0"]

[[nodes]]
names = "x86"
cpus = 4
memory = "8G"
modules = ["{0}/x86_64"]

[[queues]]
name = "arm"
nodes = "arm"

[[queues]]
name = "x86"
nodes = "x86"
"""


@pytest.fixture
def mixed(user):
    for tree, names in {
        "aarch64": ["CUDA/12.6.0", "CUDA/12.1.1"],
        "x86_64": ["CUDA/12.6.0", "R/4.4"],
    }.items():
        for name in names:
            user.write(
                f"{tree}/{name}.lua",
                f'prepend_path("PATH", "/sw/{tree}/{name}")\n'
                f'setenv("{name.split("/")[0]}_FOR", "{tree}")\n',
            )
    return user.up(MIXED.format(user.work))


@pytest.fixture
def lmod(mixed):
    if not LMOD.exists():
        pytest.skip("Lmod is not installed: scripts/setup system")
    return mixed


@pytest.mark.parametrize(
    ("command", "variable"),
    [("sbatch --wait -o log", "SLURM_NODELIST"), ("qsub -W block=true -o log", "PBS_NODEFILE")],
)
def test_modules_work_where_their_init_file_stands_aside_in_jobs(lmod, command, variable):
    """As OpenHPC's /etc/profile.d/lmod.sh does."""
    lmod.write("lmod.sh", f'test -z "$SLURM_NODELIST$PBS_NODEFILE" || return\n. {LMOD}\n')
    lmod.up(f'module_init = "{lmod.work}/lmod.sh"\n' + MIXED.format(lmod.work))
    lmod.write("job", f"#!/bin/bash -eu\nmodule load CUDA\necho $CUDA_FOR\nprintenv {variable}\n")
    lmod.run(f"{command} job")
    loaded, value = lmod.read("log").split()
    assert loaded == "aarch64" and value


@pytest.mark.parametrize("shebang", ["#!/bin/bash", "#!/bin/sh", "#!/bin/bash -l", "#!/bin/sh -eu"])
@pytest.mark.parametrize("dialect", ["slurm", "pbs", "lsf"])
def test_module_works_in_every_job_with_its_nodes_tree(lmod, dialect, shebang):
    lmod.write("job.sh", f"{shebang}\nmodule load CUDA/12.6.0\necho $CUDA_FOR\n")
    assert lmod.out(f"berth run --dialect {dialect} -q arm job.sh").startswith("aarch64\n")


def test_module_works_in_shells_steps_and_wrapped_lines(lmod):
    line = "module load CUDA && echo $CUDA_FOR"
    assert lmod.out(["srun", "-p", "x86", "bash", "-c", line]) == "x86_64\n"
    lmod.run(["sbatch", "-W", "--export=NONE", "-o", "out", "--wrap", line])
    assert lmod.read("out") == "aarch64\n"
    shell = Terminal(lmod, "berth shell -q arm")
    assert shell.ask(line) == "aarch64"
    assert shell.leave() == 0


def test_what_the_login_node_loaded_reaches_its_own_kind_of_node_only(lmod):
    def after_loading(queue):
        line = f". {LMOD}; module use $PWD/x86_64; module load R CUDA; "
        line += f"PATH=/mine:$PATH berth run -q {queue} -- env"
        return variables(lmod.out(["bash", "-c", line]))

    same, other = after_loading("x86"), after_loading("arm")
    assert same["R_FOR"] == "x86_64" and "/sw/x86_64/R/4.4" in same["PATH"]
    assert "R_FOR" not in other and "/sw/" not in other["PATH"] and "/mine" in other["PATH"]
    assert other["MODULEPATH"] == f"{lmod.work}/aarch64"


@pytest.mark.parametrize("dialect", ["slurm", "pbs"])
def test_the_nodes_tools_come_first(mixed, dialect):
    for folder in ("arm-tools", "mine"):
        (mixed.work / mixed.write(f"{folder}/uv", f"#!/bin/sh\necho {folder}\n")).chmod(0o755)
    mixed.env["PATH"] = f"{mixed.work}/mine:{mixed.env['PATH']}"
    assert (
        mixed.out(f"berth run --dialect {dialect} {mixed.write('job.sh', 'uv')}") == "arm-tools\n"
    )


def test_modules_that_the_node_lacks_or_that_are_too_old(mixed):
    def check(body, queue="arm"):
        return findings(mixed, f"-q {queue} {mixed.write('job.sh', body)}")

    assert check("module load R")["missing-module"]["severity"] == "error"
    assert check("module load R/4.4", "x86") == {}
    assert "CUDA/12.6.0" in check("ml CUDA/12.9")["missing-module"]["fix"]
    assert "'CUDA'" in check("module load cuda")["missing-module"]["fix"]
    assert list(check("module load CUDA/12.1.1")) == ["old-module"]
    assert list(check("module use $PWD/x86_64\nmodule load R")) == ["foreign-modules"]
    mixed.write("own/R/4.5.lua", "")
    for body in (
        "module load CUDA/12",
        "module use own\nmodule load R",
        "module load R || true",
        "source /etc/ours.sh\nmodule load R",
    ):
        assert check(body) == {}


@pytest.fixture
def containers(user):
    if not APPTAINER:
        pytest.skip("Apptainer is not installed: scripts/setup containers")
    user.env["PATH"] += f":{os.path.dirname(APPTAINER)}"
    sandbox_image(user.work / "box")
    # So that it needs neither privileges nor FUSE, which a container may lack.
    command = f"unshare --map-root-user {APPTAINER} --silent exec --userns --unsquash"
    if user.run(f"{command} box env", code=None).returncode != 0:
        pytest.skip("Apptainer cannot make user namespaces here")
    return user.up(f'container_command = "{command}"\n{SITE}')


def test_a_job_runs_in_its_container_with_its_gpus_and_files(containers):
    sif_image(containers.work / "image.sif")
    containers.write(
        "job.sh",
        "#!/bin/sh\n#SBATCH -G 2 --container image.sif\ncat /etc/origin\n"
        'echo $CUDA_VISIBLE_DEVICES "$1" >$TMPDIR/a; cat $TMPDIR/a >made\nexit 3\n',
    )
    assert containers.out("berth run job.sh 'a; b'", code=3) == "the image\n"
    assert containers.read("made") == "0,1 a; b\n"
    assert containers.out("berth run --container box -- cat /etc/origin") == "the image\n"
    assert (
        containers.out("salloc -Q -n 2 srun --container box cat /etc/origin") == "the image\n" * 2
    )
    assert containers.out("srun --container box cat /etc/origin") == "the image\n"
    shell = Terminal(containers, "berth shell --container box")
    assert shell.ask("cat /etc/origin") == "the image"
    assert shell.leave(4) == 4


def test_apptainer_is_told_of_gpus_only_if_the_job_has_some(user):
    user.up(f'container_command = "echo"\n{SITE}')
    assert user.out("berth run -g 1 --container docker://x -- true").startswith("--nv ")
    assert "--nv" not in user.out("berth run --container docker://x -- true")
    assert verdicts(user, "--container absent.sif -- true") == {"missing-file": "warning"}
    user.up(f'container_command = "no-such-runner"\n{SITE}')
    assert (
        "'no-such-runner'" in user.run("berth run --container docker://x -- true", code=127).stderr
    )


def test_a_build_is_a_short_job_on_the_queues_kind_of_node(mixed):
    mixed.up(MIXED.format(mixed.work) + '[build]\nqueue = "x86"\ncpus = 64\ntime = "10m"\n')
    assert mixed.out("berth run --build -- sh -c 'echo $BERTH_NODE'") == "x86\n"
    assert mixed.out("berth run --build -q arm -c 2 -t 1h -- sh -c 'echo $BERTH_NODE'") == "arm\n"
    assert [(job["cpus"], job["walltime_s"], job["gpus"]) for job in mixed.jobs()] == [
        (4, 600, 0),
        (2, 3600, 0),
    ]


def test_envs_lists_what_fits_a_queue(mixed):
    conda_environment(mixed.work / "environments/for-arm", ARM)
    conda_environment(mixed.work / "environments/for-x86")
    sandbox_image(mixed.work / "images/arm-box", ARM)
    for name, size in (("small", 1 << 29), ("large", 1 << 31)):
        os.truncate(mixed.work / mixed.write(f"models/{name}/model.safetensors", ""), size)
    shared = "".join(
        f'[[shared]]\nkind = "{kind}"\npath = "{mixed.work}/{kind}"\n'
        for kind in ("environments", "images", "models")
    )
    mixed.up(MIXED.format(mixed.work) + shared)

    def listed(options):
        return [
            Path(one["path"]).name for one in mixed.json(f"berth envs --json {options}")["shared"]
        ]

    assert listed("") == ["for-arm", "arm-box", "small"]
    assert listed("-q x86") == ["for-x86", "large", "small"]
    assert "built for x86_64, but arm is aarch64" in mixed.out("berth envs --all")
    assert "did you mean 'arm'?" in mixed.run("berth envs -q amr", code=1).stderr


def test_envs_lists_each_model_of_an_organisation(mixed):
    for name in ("lab/one", "lab/two"):
        mixed.write(f"models/{name}/model.safetensors", "weights")
    mixed.up(
        MIXED.format(mixed.work) + f'[[shared]]\nkind = "models"\npath = "{mixed.work}/models"'
    )
    paths = [thing["path"] for thing in mixed.json("berth envs --json")["shared"]]
    assert [path.partition("/models/")[2] for path in paths] == ["lab/one", "lab/two"]
