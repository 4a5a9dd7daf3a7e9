"""What holds in every dialect alike."""

import itertools

import pytest
from harness import ROOT

SUBMIT_HELD = {"slurm": "sbatch -H", "pbs": "qsub -h", "lsf": "bsub -H"}
LIST = {"slurm": "squeue", "pbs": "qstat", "lsf": "bjobs"}
CANCEL = {"slurm": "scancel", "pbs": "qdel", "lsf": "bkill"}
ONE_GPU = {
    "slurm": "#SBATCH --gres=gpu:1",
    "pbs": "#PBS -l select=1:ngpus=1",
    "lsf": "#BSUB -gpu num=1",
}


@pytest.mark.parametrize(("sender", "other"), itertools.permutations(LIST, 2))
def test_a_job_is_listed_and_cancelled_in_another_dialect(lab, sender, other):
    lab.run(SUBMIT_HELD[sender], stdin="true\n")
    assert lab.out(LIST[other]).splitlines()[-1].split()[0] in ("1", "1.lab")
    lab.run(f"{CANCEL[other]} 1")
    assert lab.show(1)["state"] == "cancelled"
    assert lab.out(LIST[sender]).splitlines()[1:] == []


@pytest.mark.parametrize("dialect", ONE_GPU)
def test_a_script_runs_however_it_was_saved(lab, dialect):
    body = f'{ONE_GPU[dialect]}\nif [[ -n $BASH ]]; then\n\techo "é $CUDA_VISIBLE_DEVICES"\nfi\n'
    clean = "#!/bin/bash\n" + body
    windows = clean.replace("\n", "\r\n")
    for content in [
        clean.encode(),
        windows.encode(),
        windows.encode("utf-8-sig"),
        windows.encode("utf-16"),
        clean.rstrip().encode(),
        ("\n" + clean).encode(),
        *([] if dialect == "pbs" else [body.encode()]),  # PBS would use the login shell
    ]:
        lab.write("my job.sh", content)
        assert lab.out(["berth", "run", "my job.sh"]) == "é 0\n", content


def test_a_script_may_be_in_another_language(lab):
    lab.write("job.py", "#!/usr/bin/env python3\n#SBATCH -J py\nprint(6 * 7)\n")
    assert lab.out("berth run job.py") == "42\n"


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("#!/bin/nope\ntrue\n", "/bin/nope"),
        ("#SBATCH -D /no/such/folder\ntrue\n", "/no/such/folder"),
        ("#SBATCH -o /dev/null/log\ntrue\n", "/dev/null"),
    ],
)
def test_a_job_that_cannot_start_says_why(lab, script, complaint):
    lab.write("job.sh", script)
    done = lab.run("berth run job.sh", code=127)
    assert complaint in done.stdout + done.stderr
    assert complaint in lab.show(1)["status"]


def test_the_demo_shows_three_dialects_sharing_two_gpus_and_cleans_up(user):
    shown = user.out([str(ROOT / "scripts/demo")], env={"TMPDIR": str(user.work)})
    assert "waiting for resources" in shown
    assert all(f"{dialect} job" in shown for dialect in ("Slurm", "PBS", "LSF"))
    assert list(user.work.iterdir()) == []
    assert not user.home.exists()
