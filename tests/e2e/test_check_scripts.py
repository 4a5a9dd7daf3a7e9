"""`berth check` on the mistakes that scripts have, and on scripts that have none."""

import pytest
from builds import findings, verdicts
from harness import ROOT

SITE = """\
[[nodes]]
names = "n[1-2]"
cpus = 16
memory = "64G"
os = "Debian 12"
gpus = { model = "H100", count = 4, capability = "sm_90" }

[[queues]]
name = "gpu"
max_time = "1h"

[[accounts]]
name = "vision"
"""
SLURM, PBS, LSF = "#SBATCH -J a\n", "#PBS -N a\n", "#BSUB -J a\n"


@pytest.fixture
def check(user):
    user.write("site.toml", SITE)
    user.write("train.py", "")

    def run(script):
        user.write("job.sh", ("" if script.startswith("#!") else "#!/bin/bash\n") + script + "\n")
        return findings(user, "--site site.toml job.sh")

    return run


@pytest.mark.parametrize(
    ("rule", "wrong", "right"),
    [
        ("wrong-folder", PBS + "python train.py", PBS + "cd $PBS_O_WORKDIR\npython train.py"),
        ("missing-file", "cd /home/no-such-user/code", "cd $HOME"),
        ("missing-file", "python trian.py", "python train.py"),
        ("bash-in-sh", "#!/bin/sh\nsource ./train.py", "#!/bin/sh\n. ./train.py"),
        ("no-wait", "python train.py &\necho started", "python train.py &\nwait"),
        (
            "index-unused",
            "#SBATCH -a 1-4\npython train.py",
            "#SBATCH -a 1-4\npython train.py $SLURM_ARRAY_TASK_ID",
        ),
        (
            "install-in-array",
            "#SBATCH -a 1-4\npip install x; f $SLURM_ARRAY_TASK_ID",
            "pip install x",
        ),
        ("not-an-array", SLURM + "f $SLURM_ARRAY_TASK_ID", SLURM + "f ${SLURM_ARRAY_TASK_ID:-0}"),
        ("fixed-port", "export MASTER_PORT=29500", "export MASTER_PORT=$((20000 + RANDOM % 999))"),
        (
            "fixed-port",
            "torchrun --rdzv-endpoint=$H:29400 train.py",
            "torchrun --master-port $MASTER_PORT train.py",
        ),
        ("no-launcher", "#SBATCH -N 2\npython train.py", "#SBATCH -N 2\nsrun python train.py"),
        (
            "no-launcher",
            "#BSUB -n 4\npython train.py",
            '#BSUB -n 4 -R "span[hosts=1]"\npython train.py',
        ),
        (
            "no-conda-hook",
            "conda activate ml",
            'eval "$(conda shell.bash hook)"\nconda activate ml',
        ),
        (
            "fixed-gpus",
            "#SBATCH -G 1\nexport CUDA_VISIBLE_DEVICES=3",
            "#SBATCH -G 4 -N 1\nCUDA_VISIBLE_DEVICES=3 f",
        ),
        (
            "shared-log",
            "#BSUB -J a[1-4] -o %J.out\nf $LSB_JOBINDEX",
            "#BSUB -J a[1-4] -o %J.%I\nf $LSB_JOBINDEX",
        ),
        ("own-folder", SLURM + 'cd "$(dirname "$0")"', SLURM + 'cd "$SLURM_SUBMIT_DIR"'),
        ("unset-removal", "rm -rf $DATA/out", "DATA=/x\nrm -rf $DATA/out $TMPDIR/y"),
        ("foreign-variable", LSF + "f $SLURM_JOB_ID", LSF + "f ${SLURM_JOB_ID:-$LSB_JOBID}"),
        ("broken-continuation", "f a \\ \n  b", "f a \\\n  b"),
        (
            "no-arch-list",
            "pip install flash-attn",
            "export TORCH_CUDA_ARCH_LIST=9.0\npip install flash-attn",
        ),
        (
            "wrong-gpu-code",
            "export TORCH_CUDA_ARCH_LIST='7.5;8.0'",
            "export TORCH_CUDA_ARCH_LIST='8.0;9.0a'",
        ),
        (
            "slow-gpu-code",
            "cmake -DCMAKE_CUDA_ARCHITECTURES=80 .",
            "cmake -DCMAKE_CUDA_ARCHITECTURES=native .",
        ),
    ],
)
def test_a_mistake_is_found_and_its_mended_form_is_not(check, rule, wrong, right):
    found = check(wrong)
    assert list(found) == [rule] and found[rule]["severity"] != "error"
    assert check(right) == {}
    assert check(f"{wrong}\n# berth: ignore other, {rule}") == {}


def test_one_fault_of_the_request_does_not_hide_the_others(check):
    found = check(
        "#SBATCH -p gup\n#SBATCH -A vison\n#SBATCH -t 90\n#SBATCH --gres gpu:9\nMASTER_PORT=1"
    )
    assert {rule: one["line"] for rule, one in found.items()} == {
        "unknown-queue": 2,
        "unknown-account": 3,
        "time-limit": 4,
        "too-large": 5,
        "fixed-port": 6,
    }
    assert (
        "'gpu'" in found["unknown-queue"]["fix"] and "'vision'" in found["unknown-account"]["fix"]
    )
    assert check("#SBATCH --tmie 5\ntrue")["bad-request"]["line"] == 2


def test_it_goes_by_the_cluster_that_is_set_up(user):
    user.write("job.sh", "#SBATCH -c 16 -G 2\ntrue\n")
    user.write("large.sh", "#SBATCH -c 17\ntrue\n")
    assert verdicts(user.up(), "job.sh") == {}
    user.run("berth down")
    assert verdicts(user, "job.sh") == {}
    assert verdicts(user, "large.sh") == {"too-large": "error"}


def test_with_no_site_the_size_is_not_judged_and_the_commands_are(user):
    user.write("job.sh", "#SBATCH -c 640 -G 32 --mem 9000G\nexport MASTER_PORT=29500\n")
    assert verdicts(user, "job.sh") == {"fixed-port": "warning"}
    assert "not checked: the job's size" in user.run("berth check job.sh").stderr
    assert not user.home.exists()
    user.run("berth up")
    assert verdicts(user, "job.sh")["too-large"] == "error"


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("if true; then\n  echo a", 3),
        ("echo 'a\necho b", 2),
        ("cd <YOUR_FOLDER>", 2),
        ("true\nfor x in a; echo $x; done", 3),
    ],
)
def test_a_script_that_bash_cannot_parse_is_an_error(check, body, line):
    finding = check(body)["syntax-error"]
    assert (finding["severity"], finding["line"]) == ("error", line)


@pytest.mark.parametrize(
    "script",
    [
        "shopt -s extglob\necho !(a|b)",
        "exit 0\nthis is (data",
        "#!/usr/bin/env python3\nprint('a')",
        "echo $(touch ran)",
    ],
)
def test_other_scripts_have_no_syntax_error_and_are_not_run(user, check, script):
    assert "syntax-error" not in check(script)
    assert not (user.work / "ran").exists()


def test_a_submission_only_warns_of_a_syntax_error(lab):
    lab.run("sbatch -H", stdin="#!/bin/bash\necho 'a\n")
    assert [(one["rule"], one["severity"]) for one in lab.show(1)["findings"]] == [
        ("syntax-error", "warning")
    ]


def test_it_says_what_it_could_not_see(user, check):
    check("module load cuda\nsource /no/such/env.sh\n$(choose) x\neval x")
    unchecked = user.json("berth check --json --site site.toml job.sh", code=None)["unchecked"]
    assert [one["line"] for one in unchecked] == [2, 3, 4, 5]
    said = user.run("berth check --site site.toml job.sh", code=None).stderr
    assert "job.sh:2: not checked: whether the modules exist" in said
    check("true")
    assert user.json("berth check --json --site site.toml job.sh")["unchecked"] == []


def test_warnings_are_kept_with_the_job_and_stay_out_of_a_tools_way(lab):
    done = lab.run("sbatch -H --wrap 'export MASTER_PORT=29500'")
    assert (done.stdout, done.stderr) == ("Submitted batch job 1\n", "")
    assert [finding["rule"] for finding in lab.show(1)["findings"]] == ["fixed-port"]


@pytest.mark.parametrize(
    "script", sorted((ROOT / "examples").rglob("*.sh")), ids=lambda path: path.name
)
def test_the_examples_get_no_warning(user, script):
    user.work = script.parent
    two_nodes = ROOT / "examples/torchrun/sixteen-gpus.toml"
    sites = {"sites": script.stem, "torchrun": two_nodes, "accelerate": two_nodes, "ray": two_nodes}
    site = sites.get(script.parent.name, "demo")
    assert verdicts(user, f"--site {site} {script.name}") == {}
