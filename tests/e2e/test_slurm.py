"""sbatch, squeue, scancel and srun."""

import pytest
from harness import SITE, USER, variables

HEADER = "             JOBID PARTITION     NAME     USER ST       TIME  NODES NODELIST(REASON)\n"
FAILED = "sbatch: error: Batch job submission failed: "


def job_variables(lab, options, env=None):
    lab.run(f"sbatch --wait -o env.out {options} --wrap env", env=env)
    return variables(lab.read("env.out"))


def test_replies(lab):
    assert lab.out("sbatch --wrap true") == "Submitted batch job 1\n"
    assert lab.out("sbatch --parsable --wrap true") == "2\n"
    assert lab.out("sbatch -Q", stdin="#!/bin/sh\ntrue\n") == ""
    assert [job["name"] for job in lab.jobs()] == ["wrap", "wrap", "sbatch"]


def test_a_script_runs_where_it_was_submitted_with_its_arguments(lab):
    lab.write("job.sh", '#!/bin/bash\npwd; echo "$1"; echo err >&2; exit 4\n')
    lab.run("sbatch --wait job.sh 'a b'", code=4)
    assert lab.read("slurm-1.out") == f"{lab.work}\na b\nerr\n"


def test_the_script_is_copied_at_submission(lab):
    lab.write("job.sh", "echo first\n")
    lab.run("sbatch -H job.sh")
    lab.write("job.sh", "echo second\n")
    lab.run("berth release 1")
    assert lab.wait_for_text("slurm-1.out") == "first\n"


def test_output_is_live_and_its_folder_is_made(lab):
    line = f"echo out; echo err >&2; {lab.gate()}"
    lab.run(["sbatch", "-Jfit", "-ologs/a/%x-%3j.out", "-elogs/%u%%.err", "--wrap", line])
    assert lab.wait_for_text("logs/a/fit-001.out") == "out\n"
    assert lab.wait_for_text(f"logs/{USER}%.err") == "err\n"
    assert lab.show(1)["state"] == "running"


def test_output_is_truncated_unless_it_is_to_be_appended(lab):
    lab.write("log", "old\n")
    lab.run("sbatch -W -o log --wrap 'echo one'")
    lab.run("sbatch -W -o log --open-mode=append --wrap 'echo two'")
    assert lab.read("log") == "one\ntwo\n"


def test_variables(lab):
    found = job_variables(lab, "-J fit -A lab -n2 -c4 --mem=8G --gres=gpu:2", {"MINE": "kept"})
    expected = {
        "SLURM_JOB_ID": "1",
        "SLURM_JOB_NAME": "fit",
        "SLURM_JOB_ACCOUNT": "lab",
        "SLURM_JOB_NODELIST": "n1",
        "SLURM_NTASKS": "2",
        "SLURM_CPUS_PER_TASK": "4",
        "SLURM_CPUS_ON_NODE": "8",
        "SLURM_MEM_PER_NODE": "8192",
        "SLURM_JOB_GPUS": "0,1",
        "SLURM_SUBMIT_DIR": str(lab.work),
        "CUDA_VISIBLE_DEVICES": "0,1",
        "MINE": "kept",
    }
    assert {name: found.get(name) for name in expected} == expected
    assert not [name for name in found if name.startswith(("PBS_", "LSB_", "LS_"))]


def test_what_was_not_asked_for_is_unset(lab):
    found = job_variables(lab, "")
    assert not {"SLURM_NTASKS", "SLURM_CPUS_PER_TASK", "SLURM_JOB_GPUS"} & set(found)
    assert found["CUDA_VISIBLE_DEVICES"] == ""


def test_export_limits_the_environment(lab):
    found = job_variables(lab, "--export=A,B=2", {"A": "1", "C": "3"})
    assert (found["A"], found["B"], found.get("C")) == ("1", "2", None)


def test_the_command_line_beats_the_environment_which_beats_the_script(lab):
    lab.write("job.sh", "#SBATCH -J script\ntrue\n")
    lab.run("sbatch job.sh")
    lab.run("sbatch job.sh", env={"SBATCH_JOB_NAME": "variable"})
    lab.run("sbatch -J option job.sh", env={"SBATCH_JOB_NAME": "variable"})
    assert [job["name"] for job in lab.jobs()] == ["script", "variable", "option"]


def test_each_task_of_an_array_has_an_id_and_the_last_has_the_arrays(lab):
    lab.run("sbatch -W -a 3-7:2 --wrap 'echo $SLURM_JOB_ID $SLURM_ARRAY_TASK_COUNT'")
    assert [lab.read(f"slurm-1_{task}.out") for task in (3, 5, 7)] == ["2 3\n", "3 3\n", "1 3\n"]


def test_a_job_spans_emulated_nodes(user):
    user.up(SITE.replace('"n1"', '"n[1-2]"'))
    found = job_variables(user, "-N2 --ntasks-per-node=2 -c4")
    assert found["SLURM_JOB_NODELIST"] == "n[1-2]"
    assert found["SLURM_JOB_CPUS_PER_NODE"] == "8(x2)"


def test_squeue(lab):
    assert lab.out("squeue") == HEADER
    lab.run("sbatch -H -J training-long -a 1-9%2 --wrap true")
    row = (
        f"         1_[1-9%2]      main training {USER[:8]:>8} PD       0:00      1 (JobHeldUser)\n"
    )
    assert lab.out("squeue") == HEADER + row
    lab.run("scancel 1_[4-5]")
    lab.run(["sbatch", "--gres=gpu:1", "-t90", "--wrap", lab.gate()])
    assert lab.out("squeue -h -o '%i|%T|%l|%N'") == (
        "1_[1-3,6-9%2]|PENDING|UNLIMITED|\n3|RUNNING|1:30:00|n1\n"
    )
    assert lab.out("squeue -h -t R -o %i") == "3\n"


def test_squeue_of_finished_and_unknown_jobs(lab):
    lab.run("sbatch -W --wrap false", code=1)
    assert lab.out("squeue -j 1") == HEADER
    assert lab.out("squeue -h -j 1 -t all -o %t") == "F\n"
    unknown = lab.run("squeue -j 99", code=1)
    assert unknown.stderr == "slurm_load_jobs error: Invalid job id specified\n"
    assert lab.out("squeue -j 98,99") == HEADER


def test_scancel(lab):
    lab.run(["sbatch", "--wrap", lab.gate()])
    lab.started(1)
    assert lab.out("scancel 1") == ""
    assert lab.finished(1)["state"] == "cancelled"
    assert "*** JOB 1 ON n1 CANCELLED AT " in lab.read("slurm-1.out")
    assert lab.run("scancel 1 99").stderr == ""
    assert lab.run("scancel", code=1).stderr == "scancel: error: No job identification provided\n"
    assert lab.run("scancel abc", code=1).stderr == "scancel: error: Invalid job id abc\n"


def test_a_signal_reaches_the_script(lab):
    lab.run(["sbatch", "--wrap", f"trap 'echo caught; exit' USR1; echo ready; {lab.gate()}"])
    lab.wait_for_text("slurm-1.out")
    lab.run("scancel -b -s USR1 1")
    lab.finished(1)
    assert lab.read("slurm-1.out") == "ready\ncaught\n"


@pytest.mark.parametrize(
    ("options", "code", "reply"),
    [
        ("--bogus", 255, "sbatch: unrecognized option '--bogus'"),
        ("-t 1h", 255, "sbatch: error: Invalid --time specification"),
        ("-n 0", 1, 'sbatch: error: Invalid numeric value "0" for --ntasks.'),
        ("-p nope", 1, FAILED + "Invalid partition name specified"),
        ("--gres=gpu:3", 1, FAILED + "Requested node configuration is not available"),
        ("--mem=1T", 1, "sbatch: error: Memory specification can not be satisfied"),
        ("-d bogus", 1, FAILED + "Job dependency problem"),
    ],
)
def test_refusals_have_slurms_words_and_then_a_fix(lab, options, code, reply):
    refusal = lab.run(f"sbatch {options} --wrap true", code=code)
    assert refusal.stdout == ""
    assert reply in refusal.stderr.splitlines()
    assert "fix: " in refusal.stderr


@pytest.mark.parametrize("shebang", ["/bin/bash", "/bin/bash -l", "/bin/bash --login"])
def test_srun_runs_a_scripts_tasks(lab, shebang):
    line = "srun sh -c 'echo $SLURM_PROCID $CUDA_VISIBLE_DEVICES'"
    lab.write("job.sh", f"#!{shebang}\n#SBATCH -n2 --gpus-per-task=a100:1\n{line}\n")
    assert sorted(lab.out("berth run job.sh").splitlines()[-2:]) == ["0 0", "1 1"]


def test_srun_outside_a_job_queues_one(lab):
    assert lab.out("srun --gres=gpu:1 printenv CUDA_VISIBLE_DEVICES") == "0\n"
    assert "task 0: Exited with exit code 4" in lab.run("srun sh -c 'exit 4'", code=4).stderr
