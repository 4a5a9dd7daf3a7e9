"""bsub, bjobs and bkill. The expected texts are from IBM's manuals and volclava's source."""

import pytest
from harness import HOST, SITE, USER, variables

HEADER = "JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME"


def job_variables(lab, options, env=None):
    lab.run(f"bsub -K -oo env.out {options} env", env=env)
    return variables(lab.read("env.out"))


def test_replies(lab):
    assert lab.out("bsub true") == "Job <1> is submitted to default queue <main>.\n"
    assert lab.out("bsub -q short true") == "Job <2> is submitted to queue <short>.\n"
    waited = lab.run("bsub -K exit 6", code=6)
    assert waited.stderr == "<<Waiting for dispatch ...>>\n<<Job is finished>>\n"


def test_a_script_comes_on_stdin_or_by_name_and_is_read_to_its_end(lab):
    script = "#!/bin/sh\n#BSUB -K\npwd; echo err >&2\n#BSUB -o logs/%J.out\n"
    lab.write("job.sh", script)
    lab.run("bsub", stdin=script)
    lab.run("bsub job.sh")
    assert lab.read("logs/1.out") == lab.read("logs/2.out") == f"{lab.work}\nerr\n"


def test_o_appends_and_oo_overwrites(lab):
    lab.write("log", "old\n")
    lab.run("bsub -K -oo log echo one")
    lab.run("bsub -K -o log echo two")
    assert lab.read("log") == "one\ntwo\n"


def test_output_that_lsf_would_mail_is_kept(lab):
    lab.run("bsub -K echo kept")
    assert lab.out("berth logs 1") == "kept\n"


def test_variables(lab):
    found = job_variables(lab, "-J fit -n 3 -R span[hosts=1] -gpu num=1", {"MINE": "kept"})
    expected = {
        "LSB_JOBID": "1",
        "LSB_JOBNAME": "fit",
        "LSB_JOBINDEX": "0",
        "LSB_QUEUE": "main",
        "LSB_HOSTS": "n1 n1 n1",
        "LSB_MCPU_HOSTS": "n1 3",
        "LSB_DJOB_NUMPROC": "3",
        "LS_SUBCWD": str(lab.work),
        "CUDA_VISIBLE_DEVICES": "0",
        "MINE": "kept",
    }
    assert {name: found.get(name) for name in expected} == expected
    assert not [name for name in found if name.startswith(("SLURM", "PBS_"))]


def test_env_picks_the_environment(lab):
    found = job_variables(lab, "-env 'all,~A,C=3'", {"A": "1", "B": "2"})
    assert (found.get("A"), found["B"], found["C"]) == (None, "2", "3")


def test_arrays_and_dependencies_by_name(lab):
    lab.run("bsub -J a[1-2] -o %J.%I 'echo $LSB_JOBID $LSB_JOBINDEX'")
    lab.run("bsub -K -w done(a) -o both 'cat 1.1 1.2'")
    assert lab.read("both") == "1 1\n1 2\n"


@pytest.mark.parametrize(("scope", "memory"), [("slot", 8192), ("host", 2048)])
def test_the_site_says_what_rusage_means(user, scope, memory):
    user.up(f'{SITE}[lsf]\nmemory_per = "{scope}"\nunit = "GB"\n')
    user.run("bsub -K -n 4 -R rusage[mem=2] true")
    assert user.show(1)["allocation"][0]["memory_mib"] == memory


def test_bjobs(lab):
    assert lab.run("bjobs").stderr == "No unfinished job found\n"
    lab.run("bsub -H -J parameter_sweep[2] true")
    header, row = lab.out("bjobs").splitlines()
    assert header == HEADER
    assert row.startswith(f"1       {USER:7.7} PSUSP main       {HOST:11.11} {'':11} *_sweep[2] ")
    assert lab.run("bjobs 99").stderr == "Job <99> is not found\n"


def test_bkill(lab):
    lab.run(["bsub", lab.gate()])
    lab.started(1)
    assert lab.out("bkill 1") == "Job <1> is being terminated\n"
    lab.finished(1)
    assert lab.out("bjobs -a").splitlines()[1].split()[2] == "EXIT"
    assert lab.run("bkill 1", code=255).stderr == "Job <1>: Job has already finished\n"
    assert lab.run("bkill 99", code=255).stderr == "Job <99>: No matching job found\n"


@pytest.mark.parametrize(
    ("options", "reply"),
    [
        ("-q nope", "nope: No such queue."),
        ("-R rusage[mem=", "Bad resource requirement syntax."),
        ("-q short -W 2:00", "RUNLIMIT: Cannot exceed queue's hard limit(s)."),
        ("-w done(nobody)", "nobody: No matching job found."),
    ],
)
def test_refusals_have_lsfs_words_and_then_a_fix(lab, options, reply):
    refusal = lab.run(f"bsub {options} true", code=255).stderr
    assert refusal.splitlines()[0] == reply + " Job not submitted."
    assert "fix: " in refusal
