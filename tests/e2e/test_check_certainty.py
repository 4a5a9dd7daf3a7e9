"""`berth check` refuses what is certain to fail, warns of what is likely to, and no more."""

import os
import time

import pytest
from builds import (
    ARM,
    compile_c,
    compile_cuda,
    compile_module,
    conda_environment,
    findings,
    sandbox_image,
    verdicts,
    virtual_environment,
)
from test_check_programs import SITE

ERROR, WARNING = {"wrong-architecture": "error"}, {"wrong-architecture": "warning"}


@pytest.fixture
def check(user):
    user.write("site.toml", SITE)
    user.write("p.py", "")
    compile_c(user.work / "x86")
    compile_c(user.work / "arm", compiler=ARM)

    def run(body, options="-q arm", env=None, arguments=""):
        user.write("job.sh", f"#!/bin/bash\n{body}\n")
        return verdicts(user, f"--site site.toml {options} job.sh {arguments}", env)

    return run


def assert_all(check, expected, bodies, **options):
    found = {body: check(body, **options) for body in bodies}
    assert {body: one for body, one in found.items() if one != expected} == {}


def test_what_an_earlier_command_may_have_done_to_a_program(user, check):
    user.write("helper.sh", "echo hello\n")
    user.write("prepare.sh", "make -j4\n")
    compile_c(user.work / "built/x86", compiler=ARM)
    harmless = [
        "git rev-parse HEAD",
        "rm -f out.log",
        "cp a.c /var/tmp/",
        "cp x86 $TMPDIR/",
        "rsync -a data/ $TMPDIR/",
        "tar xf data.tar -C $TMPDIR",
        "pip install -r requirements.txt",
        'log() { echo "$*"; }\nlog start',
        "mkdir -p out; nvidia-smi >out/gpus",
    ]
    unclear = ["bash helper.sh", "git pull", "eval $STEP", "tar xf data.tar", "python3 p.py"]
    builds = [
        "time make -j8",
        "srun make",
        "command make",
        "apptainer exec arm.sif make",
        "meson compile",
        "snakemake",
        "python3 $PWD/build.py",
        "cat > x86 <<EOF\ntrue\nEOF",
        "bash prepare.sh",
        "bash -c 'make'",
        "cp arm x86",
        "cp built/* .",
        'retry() { "$@"; }\nretry make',
    ]
    for expected, commands in ((ERROR, harmless), (WARNING, unclear), ({}, builds)):
        assert_all(check, expected, [f"{command}\n./x86" for command in commands])


def test_programs_that_are_sure_to_run(check):
    bodies = [
        'bash -c "./x86"',
        "srun bash -c 'cd . && ./x86'",
        'main() { ./x86; }; main "$@"',
        "run() { ./$1; }; run x86",
        "OUT=$(./x86)",
        "[[ -n $A && $B == x ]] && echo; ((N++)); ./x86",
        "case $1 in a|b) exit 1;; c|d) echo | cat;; esac; ./x86",
        "mpirun --mca btl self -np 2 ./x86",
        "timeout -k 5 1h ./x86",
        "cd . || exit 1\n./x86",
        "./x86 || { echo failed; exit 1; }",
        "ARGS=(\n a # it's one\n)\n./x86",
        "BIN=x86; : ${BIN:=arm}; ./$BIN",
    ]
    assert_all(check, ERROR, bodies)
    assert check("./$1", arguments="x86") == ERROR
    assert check("shift; ./$1", arguments="x86 arm") == {}
    assert check("[ -e done ] && exit 0\n./x86") == WARNING
    assert check("#SBATCH --dependency=singleton\n./x86") == WARNING


def test_programs_that_may_not_run_or_are_another_file(user, check):
    user.write("c.env", "BIN=arm\n")
    sandbox_image(user.work / "x86.sif", "gcc")
    bodies = [
        "if [ $(uname -m) = aarch64 ]; then ./arm; exit; fi\n./x86",
        '[ -n "$ARM" ] && exec ./arm\n./x86',
        "f() { [ -e a ] || return; ./x86; }; f",
        "f() { ./x86; }; f || ./arm",
        "for i in 1; do [ -e a ] || continue; ./x86; done",
        "USE=false; $USE && ./x86",
        "./x86 | head -1 || true",
        "./x86 && echo ok || ./arm",
        "{ ./x86; } || ./arm",
        "time for i in 1; do ./x86; done || true",
        "./x86 || exit 0",
        "[[ -e a ]] && for i in 1 2; do ./x86; done",
        "[[ -e a ]] &&  # comment\n./x86",
        "BIN=x86; source c.env; ./$BIN",
        "BIN=x86; export $(cat c.env | xargs); ./$BIN",
        ": ${BIN:=arm}; ./${BIN:-x86}",
        "BIN=x86; printf -v BIN arm; ./$BIN",
        "BIN=x86; mapfile -t BIN <c.env; ./$BIN",
        "N=86; ((N+=1)); ./x$N",
        "N=86; let N++; ./x$N",
        "BIN=arm; f() { local BIN=x86; }; f; ./$BIN",
        "ARGS=(\n a # it's one\n)\necho 'a\n)\n./x86\n'",
        "srun --chdir=/opt/other ./x86",
        "env -C /usr/bin ./x86",
        "apptainer exec docker://ubuntu ls -l x86.sif",
        "apptainer exec docker://ubuntu bash -c ./x86",
    ]
    assert_all(check, {}, bodies)


def test_asking_for_help_launches_no_kernel(user, check):
    compile_cuda(user.work / "c80", "-gencode", "arch=compute_80,code=sm_80")
    assert check("./c80 --help", "-q new -g 1") == {}
    assert check("./c80 --help; ./c80", "-q new -g 1") == {"wrong-gpu-code": "error"}


def test_which_conda_runs(user, check):
    for name, compiler in (("intel", "gcc"), ("forge", ARM)):
        root = user.user_home / name
        conda_environment(root, compiler)
        conda_environment(root / "envs/ml", compiler)
        user.write(root / "bin/conda", f"#!{root}/bin/python\n")
        (root / "bin/conda").chmod(0o755)
    user.write(user.user_home / ".bashrc", "alias l=ls\n")
    env = {"CONDA_EXE": f"{user.user_home}/intel/bin/conda"}
    work = "conda activate ml; python p.py"
    right = [
        f'eval "$(~/forge/bin/conda shell.bash hook)"; {work}',
        "~/forge/bin/conda run -n ml python p.py",
        "PATH=~/forge/bin:$PATH; conda run -n ml python p.py",
        "ml Miniforge3; conda activate ~/forge/envs/ml; python p.py",
        'eval "$(micromamba shell hook -s bash)"; micromamba activate ml; python p.py',
    ]
    assert_all(check, {}, right, env=env)
    assert check("conda run -n ml python p.py", env=env) == ERROR
    assert check(f"source ~/.bashrc; {work}", env=env) == WARNING
    assert check(f'eval "$(~/intel/bin/conda shell.bash hook)"; {work}') == ERROR
    user.write(user.user_home / ".bashrc", '. "$HOME/forge/etc/profile.d/conda.sh"\n')
    assert check(f"source ~/.bashrc; {work}", env=env) == {}


def test_uv_runs_the_folders_environment(user, check):
    conda_environment(user.work / ".venv")
    assert_all(check, WARNING, ["uv run p.py", "uv run python p.py"])
    assert_all(check, {}, ["uv run --no-project p.py", "uv venv; uv run p.py"])


def test_only_extension_modules_and_real_imports_count(user, check):
    packages = virtual_environment(user.work / "venv")
    compile_module(packages / "debugpy/_vendored/att/attach_linux_amd64.so")
    assert check("venv/bin/python -m debugpy") == {}
    compile_module(packages / "numpy/_umath.cpython-311-x86_64-linux-gnu.so")
    user.write("text.py", '"""Turns\nfrom numpy arrays to text, as with\nimport numpy\n"""\n')
    assert_all(check, WARNING, ["venv/bin/python text.py", "venv/bin/python p.py -m numpy"])
    assert check("venv/bin/python -u -m numpy") == ERROR
    assert check("pip install -r r.txt; venv/bin/python -m numpy") == WARNING


def test_a_stale_kernel_cache_matters_only_to_what_loads_it(user, check):
    (virtual_environment(user.work / "venv") / "vllm-1.dist-info").mkdir()
    kernel = user.user_home / ".cache/flashinfer/90/a.so"
    kernel.parent.mkdir(parents=True)
    kernel.touch()
    for path in (kernel, *kernel.parents[:2]):
        os.utime(path, (0, 0))
    serve = "venv/bin/python -m vllm"
    assert check(f"venv/bin/python p.py; {serve}") == {"stale-kernel-cache": "warning"}
    assert_all(check, {}, ["venv/bin/python p.py", f"rm -r ~/.cache/flashinfer/*; {serve}"])
    kernel.unlink()
    assert check(serve) == {}


def test_a_fix_names_the_jobs_own_queue(user, check):
    found = findings(user, "--site site.toml -q arm -- ./x86")
    assert "berth run --build --queue arm -- " in found["wrong-architecture"]["fix"]


@pytest.mark.parametrize(
    "body",
    [
        "a &&" + "\n" * 50_000 + "b",
        "f " + "$A" * 400_000,
        "f " + "$A" * 100_000,
        "srun " + "-a b " * 800_000,
        "srun " * 40_000,
        "f " + '"$(' * 1_000_000,
        "A=" + '"$(B=' * 40_000,
        "1" * 200_000,
        "f() { f; f; f; f; f; f; f; f; f; f; f; f; f; f; f; f; f; f; f; f; }; f",
        "A=a\n" + "A=$A$A\n" * 13 + ("f" + " $A" * 400 + "\n") * 200,
    ],
    ids=range(10),
)
def test_no_script_takes_long(user, check, body):
    os.mkfifo(user.user_home / ".bashrc")
    start = time.monotonic()
    check(f"source ~/.bashrc\n{body}")
    assert time.monotonic() - start < 5
