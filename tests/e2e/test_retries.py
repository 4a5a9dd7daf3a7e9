"""Jobs that run again by themselves: --retry, --continue and --service."""

import itertools
import shutil
import time
from datetime import datetime

import pytest
from harness import SITE, wait_for

# Saves on the signal and leaves with 0, unless it has saved before.
SAVER = """
    import os, signal, sys, time
    run = os.environ["BERTH_JOB_RUN"]
    def save(*_):
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)  # Slurm's two nodes share this host
        time.sleep(0.6)  # longer than what a script leaves behind is usually given
        print("saved in run", run, flush=True)
        sys.exit(0)
    if run == sys.argv[1]:
        sys.exit(print("done in run", run))
    signal.signal(signal.SIGUSR1, save)
    time.sleep(600)
    """


def seconds_between(earlier, later):
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()


def own_lines(text):
    return [line for line in text.splitlines() if not line.startswith(("berth:", "slurmstepd"))]


def precede_in_jobs(user, program, line):
    """Inside the user's jobs on Slurm, `program` first runs this line of sh."""
    inside = '[ -n "$SLURM_JOB_ID" ]'
    user.write(f"bin/{program}", f'#!/bin/sh\n{inside} && {line}\nexec /usr/bin/{program} "$@"\n')
    (user.work / "bin" / program).chmod(0o755)
    user.env["PATH"] = f"{user.work}/bin:{user.env['PATH']}"


@pytest.mark.parametrize("anyone", ["slurm"], indirect=True)
def test_slurms_sigterm_cuts_short_nothing_that_follows_the_script(anyone):
    script = """
        #!/bin/bash
        #SBATCH --time=10
        # berth: retry 1
        # berth: continue 1
        until [ -e timer-was-signalled ]; do /usr/bin/sleep 0.05; done
        echo "run $BERTH_JOB_RUN"
        [ "$BERTH_JOB_RUN" = 2 ]
        """
    # As if each were running just when Slurm signals the job's processes.
    for program in ("rm", "mkdir", "scontrol"):
        precede_in_jobs(anyone, program, "kill -TERM $$")
    once = '[ "$1" != infinity ] && /usr/bin/mkdir timer-was-signalled 2>/dev/null'
    precede_in_jobs(anyone, "sleep", f"{once} && kill $$")

    job = int(anyone.out(f"berth submit {anyone.write('job', script)}"))
    anyone.run(f"berth wait {job}")
    assert own_lines(anyone.out(f"berth logs {job}")) == ["run 1", "run 2"]


@pytest.mark.parametrize("anyone", ["slurm"], indirect=True)
def test_a_requeue_that_comes_after_the_script_has_ended_keeps_the_count_of_retries(anyone):
    script = """
        #!/bin/bash
        # berth: retry 1
        echo "run $BERTH_JOB_RUN"
        [ "$BERTH_JOB_RUN" = 2 ] && touch requeue-now
        """
    # The wrapper removes the script when it has ended. This rm lasts until Slurm signals the job.
    requeue = "env --default-signal sh -c 'scontrol requeue $SLURM_JOB_ID; exec sleep 60'"
    once = "/usr/bin/rm requeue-now 2>/dev/null"
    precede_in_jobs(anyone, "rm", f"{once} && {{ {requeue} & wait; }} 2>/dev/null")

    job = int(anyone.out(f"berth submit {anyone.write('job', script)}"))
    anyone.run(f"berth wait {job}", code=1)
    assert own_lines(anyone.out(f"berth logs {job}")) == ["run 1", "run 2", "run 3"]


def test_only_the_failed_task_is_retried_and_only_for_its_codes(anyone):
    script = """
        #!/bin/bash
        #BSUB -J "again[1-2]"
        # berth: retry 5
        # berth: retry-on 70-75
        echo "task $LSB_JOBINDEX, run $BERTH_JOB_RUN"
        [ "$LSB_JOBINDEX" = 2 ] || exit 0
        touch slurm-is-busy
        exit $((BERTH_JOB_RUN == 1 ? 75 : 3))
        """
    # This squeue fails once, just when the job is to be requeued. And a variable hides the job.
    precede_in_jobs(anyone, "squeue", "rm slurm-is-busy 2>/dev/null && exit 1")
    anyone.env["SQUEUE_STATES"] = "PENDING"

    job = int(anyone.out(f"berth submit {anyone.write('job', script)}"))
    anyone.run(f"berth wait {job}", code=3)
    lines = own_lines(anyone.out(f"berth logs {job}"))
    assert lines == ["task 1, run 1", "task 2, run 1", "task 2, run 2"]


def test_the_pause_grows_holds_no_other_task_back_and_outlasts_a_restart(lab):
    job = lab.submit("[ $BERTH_ARRAY_INDEX != 1 ]", "--retry 2 --array 1-3%1")
    after = lab.submit("true", f"--dependency afternotok:{job}")
    paused = lab.wait_until(f"{job}_1", lambda shown: shown["repeats"]["retries_used"] == 2)
    assert paused["reason"] == "start_time"
    assert paused["status"] == "pausing before retry 2 of 2; run 2 exited with code 1"
    assert [lab.show(one)["state"] for one in (f"{job}_3", after)] == ["completed", "pending"]
    lab.kill("controller")
    lab.run("berth up")

    lab.run(f"berth wait {job} {after}", code=1)
    runs = lab.show(f"{job}_1")["runs"]
    pauses = [seconds_between(a["ended"], b["started"]) for a, b in itertools.pairwise(runs)]
    assert len(pauses) == 2
    assert pauses[0] >= 2
    assert pauses[1] >= 4
    assert "it exited with code 1; retry 2 of 2" in lab.out("berth events")


def test_a_cancelled_job_is_not_run_again(anyone):
    job = anyone.submit(f"trap 'exit 1' TERM; echo up; {anyone.gate()}", "--service")
    wait_for(lambda: anyone.out(f"berth logs {job}"))
    anyone.run(f"berth cancel {job}")
    shown = anyone.finished(job)
    assert (shown["state"], shown["restarts"]) == ("cancelled", 0)


def test_a_warned_program_saves_and_goes_on_in_the_next_run(anyone):
    options = "--time 1m --signal USR1@58s"
    # With an EXIT trap, bash has a handler for the signal too, and ends before its program.
    trap = "trap 'echo cleaned >/dev/null' EXIT"
    anyone.write("train.py", SAVER)
    script = f"#!/bin/bash\n# berth: continue 3\n{trap}\npython3 train.py 2\nexit $?\n"
    done = anyone.run(f"berth run {options} {anyone.write('job', script)}")
    assert own_lines(done.stdout) == ["saved in run 1", "done in run 2"]


def test_a_job_that_ignores_the_warning_runs_to_each_limit_and_is_billed_for_all(lab):
    began = time.time()
    line = "echo $BERTH_JOB_RUN $BERTH_JOB_END_TIME; sleep 600"
    job = lab.submit(line, "--continue 1 --time 2s --gpus 2")
    shown = lab.finished(job)
    assert shown["state"] == "timed_out"
    assert [run["state"] for run in shown["runs"]] == ["timed_out", "timed_out"]

    (one, first_end), (two, second_end) = map(str.split, lab.out(f"berth logs {job}").splitlines())
    assert (one, two) == ("1", "2")
    assert began + 1 <= int(first_end) <= int(second_end) - 2 <= time.time()
    assert lab.json("berth usage --json")["usage"][0]["gpu_hours"] * 3600 >= 7.5


def test_a_program_that_requeues_itself_is_continued_only_so_often(lab):
    script = """
        #!/bin/bash
        #SBATCH --signal=B:USR1@59 --time=1
        # berth: continue 1
        trap 'scontrol requeue $SLURM_JOB_ID' USR1
        sleep 600 & wait; sleep 600
        """
    shown = lab.finished(int(lab.out(f"sbatch --parsable {lab.write('job', script)}")))
    assert (shown["state"], shown["run"]) == ("timed_out", 2)


@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")
def test_the_warning_opens_no_debugger(anyone):
    program = [shutil.which("node"), "-e", "setTimeout(() => {}, 2500)"]
    done = anyone.run(["berth", "run", "--time", "1m", "--signal", "USR1@59s", "--", *program])
    assert "Debugger" not in done.stdout + done.stderr


def test_a_continued_job_goes_behind_those_that_wait(lab):
    job = lab.submit("echo mine >>order; sleep 600", "--continue 1 --time 1s --gpus 2")
    lab.started(job)
    lab.submit("echo other >>order", "--time 1s --gpus 2")
    lab.drain()
    assert lab.read("order") == "mine\nother\nmine\n"


def test_a_service_is_restarted_when_its_check_fails_and_when_it_ends(anyone):
    script = f"""
        #!/bin/bash
        # berth: health-check echo >>checks; cat healthy
        # berth: --health-interval 1s --name=server
        echo "run $BERTH_JOB_RUN" >>runs; touch healthy
        {anyone.gate()}
        rm gate
        """
    job = int(anyone.out(f"berth submit {anyone.write('job', script)}"))
    anyone.wait_for_text("checks", "\n\n")
    (anyone.work / "healthy").unlink()
    anyone.wait_for_text("runs", "run 2")
    logs = anyone.run(f"berth logs {job}")
    assert "health check has failed 3 times" in logs.stdout + logs.stderr
    assert "healthy: No such file" in logs.stdout + logs.stderr

    anyone.open_gate()
    anyone.wait_until(job, lambda shown: shown["restarts"] == 2)
    anyone.run(f"berth cancel {job}")


def test_tasks_on_every_node_are_warned_and_their_shells_are_not(anyone):
    if anyone.engine == "berth":
        anyone.run("berth down")
        anyone.up(SITE.replace('"n1"', '"n[1-2]"'))
    anyone.write("train.py", SAVER)
    script = """
        #!/bin/bash
        #SBATCH --nodes=2 --time=1
        # berth: continue 1
        srun sh -c 'python3 train.py 2; exit'
        """
    done = anyone.run(f"berth run --signal USR1@57s {anyone.write('job', script)}")
    assert own_lines(done.stdout) == ["saved in run 1"] * 2 + ["done in run 2"] * 2
