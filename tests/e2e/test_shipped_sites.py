"""The three real sites: each point of their user guides, by the guides' own commands."""

import os
import re
import shutil
import subprocess

import pytest
from builds import ARM, compile_c, conda_environment, findings, verdicts, virtual_environment
from harness import BUILD, HOST, ROOT, USER, variables
from terminal import Terminal

SITES = ["kir-gh200", "dtu-p1", "aspire2a-plus"]
GH200 = "--account gpu_kir.prj --partition gpu_kir --gres gpu:1 --cpus-per-task 8 --time 60"
ARM_MODULES = "module use /apps/eb/el9/2024a/aarch64/modules/all"


def started(user, site):
    user.run(f"berth up --site {site} --emulate")
    return user


def hardware(user):
    return {
        node["name"]: (
            node["architecture"],
            node["os"],
            node["cpus"],
            node["memory_mib"] >> 10,
            [(gpu["model"], gpu["memory_mib"] >> 10) for gpu in node["gpus"]],
        )
        for node in user.json("berth nodes --json")["nodes"]
    }


def on_gh200(user, options="", body="true"):
    return verdicts(
        user,
        "--site kir-gh200 "
        + user.write("job.sh", f"#!/bin/bash\n#SBATCH {GH200} {options}\n{body}\n"),
    )


def test_kir_hardware_and_defaults_that_hurt(user):
    nodes = hardware(started(user, "kir-gh200"))
    assert nodes["gh200"] == ("aarch64", "Rocky Linux 9", 144, 1000, [("GH200", 144)] * 2)
    assert nodes["a100-2"][:2] == nodes["login1"][:2] == ("x86_64", "Rocky Linux 8")
    user.run("sbatch -H -p gpu_kir --gres gpu:1 --wrap true")
    job = user.show(1)
    assert (job["walltime_s"], job["cpus"], job["account"]) == (5 * 86400, 72, "gpu_kir.prj")
    said = {finding["rule"]: finding["message"] for finding in job["findings"]}
    assert "so it gets 5d" in said["default-time"] and "so it gets 72" in said["default-cpus"]
    assert "name-account-and-gpu" in said
    assert user.out("srun -G 1 sh -c 'echo $BERTH_NODE $TORCH_CUDA_ARCH_LIST'") == "a100-1 8.0\n"
    assert (
        "gh200-account" in user.run("sbatch -p gpu_kir -A general.prj --wrap true", code=1).stderr
    )
    user.write("job.sh", "#!/bin/bash\n#SBATCH --partition   gpu_kit   # the GH200\ntrue\n")
    assert "did you mean 'gpu_kir'?" in user.run("sbatch job.sh", code=1).stderr


@pytest.mark.parametrize(
    ("site", "group", "command"),
    [("kir-gh200", "@kir", "sbatch -p gpu_kir --wrap true"), ("dtu-p1", "@p1", "bsub true")],
)
def test_only_members_may_use_it(host, site, group, command):
    host.up((ROOT / f"sites/{site}.toml").read_text().replace(group, "@vision"), emulate=True)
    host.alice.run(command)
    assert "is only for: @vision" in host.bob.run(command, code=None).stderr


@pytest.mark.parametrize(
    ("options", "body", "expected"),
    [
        ("--mem 32G", "true", {}),
        ("--mem 4G", "true", {"fits-an-a100": "warning"}),
        ("--array 1-50", "f $SLURM_ARRAY_TASK_ID", {}),
        ("--array 1-51", "f $SLURM_ARRAY_TASK_ID", {"large-array": "warning"}),
        ("--gres gpu:2", "true", {"one-gpu-first": "note"}),
        ("-c 64", "true", {"many-cores": "warning"}),
        ("--mem 500G", "true", {"much-memory": "warning"}),
        ("--mem 1100G", "true", {"much-memory": "warning", "too-large": "error"}),
        ("", "make -j8", {"compile-on-gh200": "warning"}),
        ("", "module load CUDA/12.6.0", {"no-module-use": "warning"}),
        ("", f"{ARM_MODULES}\nmodule load CUDA/12.1.1", {"old-module": "warning"}),
        ("", "source /usr/ml/bin/activate", {"module-order": "warning"}),
        ("", f"{ARM_MODULES}\nmodule load CUDA/12.6.0\nsource /usr/ml/bin/activate", {}),
        ("", ARM_MODULES, {}),
        ("", "module use /apps/eb/el8/2023a/x86_64/modules/all", {"foreign-modules": "warning"}),
        ("", "export TORCH_CUDA_ARCH_LIST=8.0+PTX", {"slow-gpu-code": "warning"}),
        ("", "export TORCH_CUDA_ARCH_LIST=8.0", {"wrong-gpu-code": "warning"}),
    ],
)
def test_kir_advice(user, options, body, expected):
    assert on_gh200(user, options, body) == expected


@pytest.mark.parametrize(
    "line", ["export TORCH_CUDA_ARCH_LIST=8.0", "nvcc -arch=sm_80 a.cu"], ids=["torch", "nvcc"]
)
def test_kir_is_advised_to_build_for_sm_90a(user, line):
    user.write("job.sh", f"#!/bin/bash\n#SBATCH {GH200}\n{line}\n")
    assert "sm_90a" in user.run("berth check --site kir-gh200 job.sh", code=None).stdout


def test_kir_modules_and_gpus_answer_in_a_rehearsal(user):
    script = f"""
        #!/bin/bash
        #SBATCH {GH200}
        set -eu
        module load CUDA/12.6.0 2>&1 | grep -o 'would not find CUDA/12.6.0'
        module purge; {ARM_MODULES}
        module load CUDA/12.6.0 2>&1; module is-loaded CUDA
        nvidia-smi --query-gpu=name,memory.total --format=csv,noheader,nounits
        srun nvidia-smi | grep -c emulated
    """
    output = started(user, "kir-gh200").out(f"berth run {user.write('job.sh', script)}")
    assert output.splitlines() == [
        "would not find CUDA/12.6.0",
        "module (emulated): CUDA/12.6.0 counts as loaded, but brings no software",
        "GH200 (emulated), 147456",
        "2",
    ]


def test_kir_runs_nothing_built_for_the_login_node_and_the_reverse(user):
    conda_environment(user.work / "x86")
    conda_environment(user.work / "arm", ARM)
    assert on_gh200(user, body="x86/bin/python -V") == {"wrong-architecture": "error"}
    assert on_gh200(user, body="arm/bin/python -V") == {}
    compile_c(user.work / "built-on-9")
    assert verdicts(user, "--site kir-gh200 -- ./built-on-9") == {"newer-glibc": "error"}


def test_kir_arm_modules_and_tools_belong_to_the_job(user):
    given = variables(started(user, "kir-gh200").out(f"srun {GH200} env"))
    assert "/apps/eb" not in given.get("MODULEPATH", "")
    folders = [folder for folder in given["PATH"].split(":") if "berth" not in folder]
    assert folders[0] == "/apps/kir/eb/hpc-utils/aarch64"
    line = "module use /apps/eb/el9/2024a/aarch64/modules/all"
    user.write(user.user_home / ".bashrc", line)
    assert verdicts(user, "-- true") == {"modules-in-bashrc": "warning"}
    user.write(user.user_home / ".bashrc", f'if [ "$(uname -m)" = aarch64 ]; then {line}; fi')
    assert verdicts(user, "-- true") == {}
    assert "/well/kir/mirror/gh200_environments" in user.run("berth envs -q gpu_kir").stderr


def test_kir_shells_arrays_and_builds(user):
    started(user, "kir-gh200")
    assert Terminal(user, f"srun {GH200} --pty bash").sees("[batch-over-interactive]").leave() == 0
    assert "[long-shell]" in user.run(f"salloc {GH200} -t 5:00:00 true", code=1).stderr
    assert user.out("berth run --build -- sh -c 'echo $BERTH_NODE'") == "gh200\n"
    assert (user.show(2)["walltime_s"], user.show(2)["findings"]) == (1800, [])
    assert user.show(user.submit("make", "--build --time 3h"))["reason"] == "approval"
    assert (
        user.show(int(user.out(f"sbatch --parsable {GH200} -a 1-300 --wrap true")))["reason"]
        == "approval"
    )


def test_dtu_hardware_queues_and_limits(user):
    nodes = hardware(started(user, "dtu-p1"))
    assert (
        list(nodes.values()).count(("x86_64", "AlmaLinux 9.2", 64, 768, [("H100 PCIe", 80)] * 2))
        == 7
    )
    assert nodes["login1"][4] == []
    assert len(re.findall(r"^p1-\d", user.out("nodestat p1"), re.MULTILINE)) == 6
    user.run("bsub -H -q p1 -W 72:00 -n 8 -R 'rusage[mem=4GB]' -gpu num=2 true")
    assert "32G" in user.out("berth show 1")
    for options, said in [
        ("-W 72:01", "RUNLIMIT"),
        ("-W 100:00", "asks for 100h, but queue 'p1' allows 72h"),
        ("-gpu num=3", "[one-node]"),
        ("-n 4 -R 'span[ptile=2]'", "[one-node]"),
        ("-I", "[batch-only]"),
        ("-q p1i", "[interactive-only]"),
    ]:
        assert said in user.run(f"bsub {options} true", code=255).stderr
    assert user.run("bsub -n 100 true", code=255)
    quotas = [
        (area["limit_mib"] >> 10, area["backed_up"])
        for area in user.json("berth quota --json")["areas"]
    ]
    assert quotas == [(30, True), (500, False)]


def test_dtu_limit_reads_as_its_guide_has_it(user):
    guide = user.out("berth site guide dtu-p1")
    assert "72h" in guide and not re.search(r"\b3d\b", guide)


@pytest.mark.parametrize("shell", ["/bin/sh", "/bin/bash", "/bin/bash -l"])
def test_dtu_modules_and_gpus_answer_in_a_rehearsal(user, shell):
    lines = "module load cuda/12.2 2>&1\nnvidia-smi -L | cut -d'(' -f1,2"
    user.write("job.sh", f"#!{shell}\n#BSUB -q p1 -W 5 -gpu num=2\n{lines}\n")
    assert started(user, "dtu-p1").out("berth run job.sh").splitlines() == [
        "module (emulated): cuda/12.2 counts as loaded, but brings no software",
        "GPU 0: H100 PCIe (emulated) ",
        "GPU 1: H100 PCIe (emulated) ",
    ]


def test_dtu_p1gpush_opens_shells_that_share_the_interactive_nodes_gpus(user):
    user.env["PATH"] += f":{started(user, 'dtu-p1').home}/commands"
    shells = [Terminal(user, "p1gpush") for _ in range(2)]
    assert [shell.ask("echo $BERTH_NODE $CUDA_VISIBLE_DEVICES") for shell in shells] == [
        "p1-7 0,1"
    ] * 2
    assert [shell.leave() for shell in shells] == [0, 0]
    assert "DISPLAY" in user.run("p1gpush -X", code=1).stderr


def test_dtu_builds_for_its_cpu_are_at_home_there_only(user):
    compile_c(user.work / "znver4", "-Wl,-z,x86-64-v4", "-static")
    assert verdicts(user, "--site dtu-p1 -t 1h -- ./znver4") == {}
    assert verdicts(user, "--site kir-gh200 -- ./znver4") == {"cpu-level": "error"}


def test_aspire_interactive_test_project_and_scratch(user):
    assert hardware(started(user, "aspire2a-plus"))["a2ap-dgx024"][2:] == (
        112,
        1880,
        [("H100", 80)] * 8,
    )
    assert "add -P PROJECT" in user.run("qsub -- true", code=188).stderr
    shell = Terminal(
        user, "qsub -I -l select=1:ncpus=16:ngpus=1:mem=80gb -l walltime=00:01:00 -P demo"
    ).sees("ready")
    scratch = f"{user.home}/storage/scratch/users/demo"
    assert shell.ask("readlink ~/scratch") == scratch
    for name in ("HF_HOME", "UV_CACHE_DIR", "SGLANG_CACHE_DIR"):
        assert shell.ask(f"echo ${name}").startswith(f"{scratch}/{USER}/")
    assert shell.ask("echo $TORCH_CUDA_ARCH_LIST") == "9.0"
    assert shell.leave() == 0
    assert user.out("berth run --build -A demo -- sh -c 'echo $CUDA_VISIBLE_DEVICES'") == "0\n"


def test_aspire_scratch_is_there_before_the_first_job_and_keeps_its_files(user):
    started(user, "aspire2a-plus")
    scratch = user.user_home / "scratch"
    early = scratch.resolve()
    (scratch / "input").write_text("data\n")
    script = "#PBS -P demo -l select=1:ngpus=1,walltime=420 -j oe\n"
    script += f"cat ~/scratch/input {early}/input\n"
    assert user.out("berth run -", stdin=script) == "data\ndata\n"
    assert scratch.resolve() == user.home / "storage/scratch/users/demo"


def test_aspire_modules_and_gpus_answer_after_a_login(user):
    script = """
        #!/bin/bash
        #PBS -P demo -l select=2:ngpus=8,walltime=420,place=scatter -j oe
        module load cuda/12.6.2 && nvidia-smi -L | grep -c emulated
        pbs_tmrsh a2ap-dgx025 nvidia-smi -L | grep -c dgx025
    """
    assert started(user, "aspire2a-plus").out(f"berth run {user.write('job.sh', script)}") == (
        "module (emulated): cuda/12.6.2 counts as loaded, but brings no software\n8\n8\n"
    )


def test_aspire_refuses_a_project_that_was_never_filled_in(user):
    user.write("job.sh", "#PBS -P <PROJECT_ID>\n#PBS -l select=1:ngpus=1,walltime=420\ntrue\n")
    assert verdicts(user, "--site aspire2a-plus job.sh") == {"unknown-account": "error"}
    assert "placeholder" in started(user, "aspire2a-plus").run("qsub job.sh", code=None).stderr
    assert not user.jobs()


def test_aspire_sixteen_gpus_with_a_cuda_of_ones_own(user):
    if not shutil.which("mpirun"):
        pytest.skip("Open MPI is not installed: scripts/setup system")
    script = (ROOT / "examples/sites/aspire2a-plus.sh").read_text()
    own = "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
    own += "CUDA_HOME=/c LD_LIBRARY_PATH=/c/lib PATH=/c/bin:$PATH\n"
    user.write(
        "job.sh",
        script.replace("cd ", own + "cd ", 1).replace(
            "and meets", "$CUDA_HOME $LD_LIBRARY_PATH $PATH meets"
        ),
    )
    started(user, "aspire2a-plus").run("qsub -h job.sh")
    assert re.search(r"job\.sh +\S* +2 +224 ", user.out(f"qstat -u {USER}"))
    user.run("qrls 1")
    assert user.finished(1)["walltime_s"] == 420
    ranks = re.findall(
        r"rank (\d) has GPUs 0,1,2,3,4,5,6,7, /c \S*/c/lib\S* \S*/c/bin", user.read("job.sh.o1")
    )
    assert sorted(ranks) == ["0", "1"], user.read("job.sh.o1")


def test_aspire_traps(user):
    def check(body, walltime=420):
        header = f"#PBS -P demo -l select=1:ngpus=8 -l walltime={walltime}\ncd $PBS_O_WORKDIR\n"
        return findings(user, f"--site aspire2a-plus {user.write('job.sh', header + body)}")

    packages = virtual_environment(user.work / "venv")
    serve = "source venv/bin/activate\npython -m sglang.launch_server --dist-init-addr $HEAD:"
    assert check(serve + "$MASTER_PORT") == {}
    assert list(check(serve + "5000")) == ["fixed-port"]
    assert list(check("true", walltime=60)) == ["warm-up"]
    assert list(check("export SGLANG_CACHE_DIR=$HOME/sglang")) == ["cache-in-home"]
    assert list(check(f"unset TORCH_CUDA_ARCH_LIST\n{serve}0")) == ["no-arch-list"]
    (packages / "nvidia_cuda_runtime_cu12-12.9.79.dist-info").mkdir()
    assert "CUDA 12.9" in check(f"module load cuda/12.6.2\n{serve}0")["old-module"]["message"]
    cache = user.user_home / ".cache/flashinfer"
    cache.mkdir(parents=True)
    (cache / "kernel.so").touch()
    os.utime(cache / "kernel.so", (0, 0))
    (packages / "sglang-0.5.2.dist-info").mkdir()
    assert list(check(serve + "0")) == ["stale-kernel-cache"]
    assert check(f"rm -rf ~/.cache/flashinfer\n{serve}0") == {}


@pytest.mark.parametrize("site", SITES[:2])
def test_the_example_runs_under_an_installed_berth(user, site):
    subprocess.run(
        ["cmake", "--install", BUILD, "--prefix", user.work / "prefix"],
        check=True,
        capture_output=True,
    )
    shutil.copy(user.work / f"prefix/share/doc/berth/examples/sites/{site}.sh", user.work)
    assert user.out(f"prefix/bin/berth run --site {site} --emulate {site}.sh").startswith("GPU")


@pytest.mark.parametrize("site", [*SITES, "demo"])
def test_the_guide_has_every_rule_and_an_example_that_runs_for_each_queue(user, site):
    guide = user.out(f"berth site guide {site}")
    text = (ROOT / f"sites/{site}.toml").read_text()
    for reason in re.findall(r'^reason = "(.*)"', text, re.MULTILINE):
        assert reason in guide
    examples = re.findall(r"### (\S+)\n.*?```sh\n(.*?)```", guide, re.DOTALL)
    assert len(examples) == text.count("[[queues]]")
    started(user, site)
    for queue, example in examples:
        if example.startswith("#!"):
            assert verdicts(user, user.write("job.sh", example)) == {}
            assert "running on" in user.out("berth run job.sh")
        else:
            assert Terminal(user, example).leave() == 0
        assert user.jobs()[-1]["queue"] == queue


def test_site_init_describes_this_machine_and_its_comments_work(user):
    user.run("berth site init")
    assert "there already" in user.run("berth site init", code=1).stderr
    text = user.read("site.toml")
    detected = user.json("berth up --json")["nodes"]
    assert user.up(text, emulate=False).json("berth nodes --json")["nodes"] == detected
    user.write("site.toml", re.sub(r"^# (?=\[|\w+ = )", "", text, flags=re.MULTILINE))
    guide = user.out("berth site guide site.toml")
    assert HOST in guide and "large-array" in guide and "/scratch/$USER" in guide


def test_the_source_knows_none_of_the_sites():
    for path in (ROOT / "src").rglob("*.[ch]*"):
        assert not re.search(r"gpu_kir|kir-gh200|dtu|p1gpush|aspire|a2ap", path.read_text()), path
