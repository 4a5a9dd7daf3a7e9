"""berth translate. The results run on berth's drop-ins here, and on Slurm in test_on_slurm.py."""

import json
from pathlib import Path

import pytest
from harness import dedent

import scripts

SUBMIT = {"slurm": "sbatch new", "pbs": "qsub new", "lsf": "bsub new"}
CASES = [
    case
    for line in (Path(__file__).parent / "directives.jsonl").read_text().splitlines()
    if "error" not in (case := json.loads(line))["expect"]
]


def translate(user, to, script):
    done = user.run(f"berth translate --to {to} {user.write('old', script)}")
    user.write("new", done.stdout.encode())
    return done


def run_as(user, to, script):
    user.up(scripts.TWO_NODES)
    translate(user, to, script)
    user.run(SUBMIT[to])
    user.drain()


@pytest.mark.parametrize("to", ["slurm", "lsf"])
def test_a_pbs_script_finds_its_node_file_and_gpus(user, to):
    run_as(user, to, scripts.PBS_GPU_JOB)
    assert user.read("pair.log") == scripts.PBS_GPU_OUTPUT


@pytest.mark.parametrize("to", ["slurm", "pbs"])
def test_an_lsf_array_finds_its_indices(user, to):
    run_as(user, to, scripts.LSF_ARRAY)
    assert {name: user.read(name) for name in scripts.LSF_OUTPUTS} == scripts.LSF_OUTPUTS


@pytest.mark.parametrize("to", ["pbs", "lsf"])
def test_srun_starts_each_rank(user, to):
    run_as(user, to, scripts.SLURM_RANKS)
    assert user.read("ranks.log") == scripts.SLURM_RANKS_OUTPUT


def test_there_and_back_it_still_runs(user):
    run_as(user, "slurm", translate(user, "pbs", scripts.SLURM_RANKS).stdout.encode())
    assert user.read("ranks.log") == scripts.SLURM_RANKS_OUTPUT


@pytest.mark.parametrize("to", ["pbs", "lsf"])
@pytest.mark.parametrize("indices", ["0-2", "0,5,7-8", "4"])
def test_indices_that_the_scheduler_cannot_have_still_reach_the_script(user, to, indices):
    run_as(user, to, f"#!/bin/sh\n#SBATCH -a {indices}\ntouch got.$SLURM_ARRAY_TASK_ID\n")
    wanted = user.json("berth inspect --json old")["array"]
    assert sorted(int(path.suffix[1:]) for path in user.work.glob("got.*")) == wanted


@pytest.mark.parametrize("to", ["slurm", "lsf"])
def test_a_pbs_job_starts_at_home_with_its_variables(user, to):
    run_as(user, to, "#PBS -v \"A='x y',B=2\" -o log -j oe\necho $PWD $A $B\n")
    assert user.read("log") == f"{user.user_home} x y 2\n"


def test_a_script_in_another_language_gets_its_variables_and_file_names(user):
    script = """
        #!/usr/bin/env python3
        #SBATCH -a 1-2 -J "it's $(mine)" -o %x_%A_%a.txt -D sub
        import os
        print(os.environ["SLURM_ARRAY_TASK_ID"], os.path.basename(os.getcwd()))
    """
    (user.work / "sub").mkdir()
    run_as(user, "pbs", script)
    assert user.read("sub/it's $(mine)_1_2.txt") == "2 sub\n"


def test_a_log_that_the_script_must_open_itself_gets_its_folder(user):
    run_as(user, "pbs", "#!/bin/sh\n#SBATCH -o logs/%j/out\necho hi\n")
    assert user.read("logs/1/out") == "hi\n"


def test_each_directive_stays_under_its_comment(user):
    script = """
        #!/bin/bash
        # Long enough for one epoch.
        #SBATCH --time 90   # minutes
        # The lab's queue.
        #SBATCH -p gpu

        # Train.
        python train.py
    """
    text = translate(user, "lsf", script).stdout
    assert (
        "# Long enough for one epoch.\n# minutes\n#BSUB -W 1:30\n# The lab's queue.\n#BSUB -q gpu\n"
        in text
    )
    assert text.endswith("\n\n# Train.\npython train.py\n")


@pytest.mark.parametrize(
    ("to", "line", "said"),
    [
        ("pbs", "#SBATCH --qos=long", "the QOS is not carried over to PBS: long"),
        ("pbs", "#SBATCH --signal=B:USR1@120", "the signal before the time limit"),
        ("pbs", "#SBATCH -d afterok:1?afterok:2", "the dependency"),
        ("pbs", "#SBATCH -x n1", "exclusion"),
        ("pbs", "#SBATCH -C a100|h100", "feature"),
        ("lsf", "#SBATCH -d singleton", "the dependency"),
        ("lsf", "#SBATCH --hint=nomultithread", "--hint is not carried over"),
        ("lsf", "#SBATCH --gres=gpu:1,lscratch:10", "'lscratch'"),
        ("lsf", "#SBATCH -N 2-4", "a range of nodes"),
        ("slurm", "#PBS -l jobfs=10gb", "'jobfs'"),
        ("slurm", "#PBS -l select=1:ngpus=1:gpu_mem=40gb", "the GPUs' memory"),
        ("slurm", "#PBS -l select=1:ncpus=2+1:ncpus=8", "the number of CPUs is 16 and not 10"),
        ("slurm", "#BSUB -w 'done(prep*)'", "the dependency"),
        ("slurm", "#BSUB -gpu num=1:mode=exclusive_process", "compute mode"),
        ("slurm", "#BSUB -m 'n1 n2'", "the list of nodes"),
    ],
)
def test_what_is_lost_is_reported_at_its_line(user, to, line, said):
    done = translate(user, to, f"#!/bin/sh\n# about\n{line}\ntrue\n")
    assert any(
        one.startswith("old:3: warning:") and said in one for one in done.stderr.splitlines()
    )
    assert line.split(" ", 1)[1] in done.stdout


def test_commands_and_variables_that_will_be_missing_are_reported(user):
    done = translate(user, "pbs", "#SBATCH -t 5\necho $SLURM_RESTART_COUNT\nsbatch next.sh\n")
    assert "old:2: warning: $SLURM_RESTART_COUNT is not set under PBS" in done.stderr
    assert "old:3: warning: sbatch is not a command under PBS" in done.stderr


def test_other_schedulers_lines_do_not_come_to_life(user):
    translate(
        user,
        "lsf",
        "#SBATCH -t 5\n#SBATCH -J a\n#SBATCH --ignore-pbs\n#BSUB -W 9\ntrue\n#BSUB -n 4\n",
    )
    asked = user.json("berth inspect --json new")
    assert (asked["walltime_s"], asked["cpus"]) == (300, 1)


def test_a_script_from_windows_gives_the_same_result(user):
    clean = translate(user, "slurm", scripts.LSF_ARRAY).stdout
    saved = dedent(scripts.LSF_ARRAY).replace("\n", "\r\n").replace("-W", "–W")
    assert translate(user, "slurm", saved.encode("utf-16")).stdout == clean


@pytest.mark.parametrize("to", SUBMIT)
def test_every_known_script_keeps_its_request_or_is_told_why_not(user, to):
    for case in CASES:
        user.write("old", case["script"].encode())
        done = user.run(f"berth translate --dialect {case['dialect']} --to {to} old")
        user.write("new", done.stdout.encode())
        old = user.json(f"berth inspect --json --dialect {case['dialect']} old")
        new = user.json(f"berth inspect --json --dialect {to} new")
        for key, words in {
            "gpus": "GPUs",
            "cpus": "CPUs",
            "queue": "queue",
            "account": "account",
        }.items():
            assert new[key] == old[key] or words in done.stderr, (case["name"], key)
        assert 0 <= (new["walltime_s"] or 0) - (old["walltime_s"] or 0) < 60, case["name"]


def test_a_mistake_is_refused_with_its_line(user):
    user.write("old", "#SBATCH --time 1h\ntrue\n")
    assert user.run("berth translate --to pbs old", code=1).stderr.startswith("old:1: error:")
    assert "--to" in user.run("berth translate old", code=2).stderr


@pytest.mark.parametrize("to", ["pbs", "lsf"])
def test_srun_heeds_counts_hosts_and_input(user, to):
    script = """
        #SBATCH -N 2 --ntasks-per-node=2 -o log
        srun -N1 -n1 -w n2 --distribution block printenv SLURMD_NODENAME
        srun -N 1 printenv SLURMD_NODENAME
        srun --ntasks-per-node 1 sh -c 'echo $SLURMD_NODENAME' | sort
    """
    run_as(user, to, script)
    assert user.read("log").split() == ["n2", "n1", "n1", "n1", "n2"]
    translate(user, to, "#SBATCH -o log\necho data | srun cat\n")
    user.run(SUBMIT[to])
    user.drain()
    assert user.read("log") == "data\n"
    assert "warning: srun" in translate(user, to, "#SBATCH -t 5\ntimeout 1h srun x\n").stderr


@pytest.mark.parametrize("to", ["slurm", "pbs"])
def test_a_folder_that_lsf_would_make_is_there_before_the_log(user, to):
    run_as(user, to, "#BSUB -cwd w/%J -o out.%J\npwd\n")
    assert user.read("w/1/out.1") == f"{user.work}/w/1\n"


def test_a_pbs_array_may_always_be_run_again(user):
    done = translate(user, "pbs", "#SBATCH -a 1-4\n#SBATCH --no-requeue\ntrue\n")
    assert "#PBS -r y" in done.stdout and "old:2: warning" in done.stderr
