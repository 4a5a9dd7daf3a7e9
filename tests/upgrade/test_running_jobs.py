"""Jobs that the release started go on under today's daemons, in the release's supervisors."""

import subprocess

from harness import PATIENCE, SITE, is_alive, parent_of, wait_for
from installations import was_replaced
from terminal import Terminal


def supervisor_above(pid):
    """The furthest ancestor that runs berth-supervisor, whose children may run it too."""
    found = None
    while pid > 1:
        with open(f"/proc/{pid}/cmdline") as words:
            if words.read().split("\0")[0].endswith("berth-supervisor"):
                found = pid
        pid = parent_of(pid)
    assert found
    return found


def start_job(lab, line, options="", first=":"):
    """Returns the job and its supervisor, once the script has run `first` and reached `line`."""
    script = f"{first}; echo $$ >pid-$SLURM_JOB_ID; {line}"
    job = int(lab.out(["sbatch", "--parsable", *options.split(), "--wrap", script]))
    supervisor = supervisor_above(int(lab.wait_for_text(f"pid-{job}")))
    lab.started(job)
    return job, supervisor


def upgrade_under(lab, supervisor):
    lab.upgrade()
    assert was_replaced(supervisor)


def test_an_upgrade_under_running_jobs_loses_none(lab):
    running, supervisor = start_job(lab, f"echo once >>runs; {lab.gate()}; exit 7", "--gpus=2")
    waiting = lab.submit("true", "--gpus 1")

    lab.install_today()
    assert lab.out("berth run -- echo between") == "between\n"
    upgrade_under(lab, supervisor)
    assert [lab.show(job)["state"] for job in (running, waiting)] == ["running", "pending"]

    lab.open_gate()
    assert [lab.finished(job)["exit_code"] for job in (running, waiting)] == [7, 0]
    assert lab.read("runs") == "once\n"


def test_a_step_in_flight_finishes(lab):
    step = f"echo before; {lab.gate()}; echo after; exit 5"
    job, supervisor = start_job(lab, f"srun -l sh -c '{step}'", "-n2 -o out")
    lab.wait_for_text("out", "0: before")
    lab.wait_for_text("out", "1: before")

    upgrade_under(lab, supervisor)
    lab.open_gate()
    assert lab.finished(job)["exit_code"] == 5
    assert {"0: after", "1: after"} <= set(lab.read("out").splitlines())


def test_an_srun_that_made_its_own_job_finishes(lab):
    step = "echo $$; read line; echo got $line; exit 5"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with lab.start(["srun", "sh", "-c", step], **pipes) as srun:
        upgrade_under(lab, supervisor_above(int(srun.stdout.readline())))
        assert srun.communicate("input\n", timeout=PATIENCE)[0] == "got input\n"
    assert srun.returncode == 5
    assert lab.finished(1)["exit_code"] == 5


def test_todays_srun_starts_steps_in_an_old_job_on_two_nodes(user):
    lab = user.up(SITE.replace('"n1"', '"n[1-2]"'))
    report = "echo $SLURM_STEP_ID $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES"
    line = f"{lab.gate()}; srun sh -c '{report}; exit 6' >inside"
    job, supervisor = start_job(lab, line, "-N2 --gpus-per-node=1")

    upgrade_under(lab, supervisor)
    outside = lab.out(["srun", f"--jobid={job}", "-N2", "sh", "-c", report])
    assert sorted(outside.splitlines()) == ["0 n1 0", "0 n2 0"]

    lab.open_gate()
    assert lab.finished(job)["exit_code"] == 6
    assert sorted(lab.read("inside").splitlines()) == ["1 n1 0", "1 n2 0"]


def test_an_interactive_shell_goes_on(lab):
    shell = Terminal(lab, "berth shell --gpus 1")
    pid = shell.ask("echo $$")

    upgrade_under(lab, supervisor_above(int(pid)))
    assert shell.ask("echo $$ $(squeue -h -o %T)") == f"{pid} RUNNING"
    assert shell.leave(7) == 7
    assert lab.finished(1)["exit_code"] == 7


def test_todays_attach_resumes_an_old_shell(lab):
    first = Terminal(lab, "berth shell")
    pid = first.ask("echo $$")
    upgrade_under(lab, supervisor_above(int(pid)))
    first.die()

    second = Terminal(lab, "berth attach")
    wait_for(second.is_raw, "the terminal to be attached")
    second.sendline("echo resumed-$$")
    assert second.sees(f"resumed-{pid}").leave(3) == 3
    assert lab.finished(1)["exit_code"] == 3


def test_a_cancellation_reaches_an_old_supervisor(lab):
    job, supervisor = start_job(lab, lab.gate(), first="trap 'echo TERM >got; exit' TERM")
    upgrade_under(lab, supervisor)
    lab.run(f"scancel {job}")
    assert lab.finished(job)["state"] == "cancelled"
    assert lab.read("got") == "TERM\n"
    wait_for(lambda: not is_alive(supervisor), "the supervisor to end")


def test_a_signal_reaches_an_old_supervisor(lab):
    job, supervisor = start_job(lab, lab.gate(), first="trap 'exit 42' USR1")
    upgrade_under(lab, supervisor)
    lab.run(f"scancel --batch --signal=USR1 {job}")
    assert lab.finished(job)["exit_code"] == 42


def test_a_new_time_limit_reaches_an_old_supervisor(lab):
    """The supervisor alone sends the warning, when the limit is less than ten minutes away."""
    options = "--time=60 --signal=B:USR1@600"
    job, supervisor = start_job(lab, lab.gate(), options, first="trap 'exit 42' USR1")
    upgrade_under(lab, supervisor)
    assert lab.show(job)["state"] == "running"
    lab.run(f"scontrol update JobId={job} TimeLimit=5")
    assert lab.finished(job)["exit_code"] == 42


def test_an_old_supervisor_ends_its_job_at_a_shortened_limit(lab):
    job, supervisor = start_job(lab, lab.gate(), "--time=60")
    upgrade_under(lab, supervisor)
    lab.run(f"qalter -l walltime=1 {job}")
    assert lab.finished(job)["state"] == "timed_out"


def test_todays_agent_collects_a_claim_left_while_no_daemon_ran(lab):
    job, supervisor = start_job(lab, f"echo once >>runs; {lab.gate()}; exit 9", "--requeue")
    lab.run("berth down")
    lab.open_gate()
    wait_for(lambda: not is_alive(supervisor), "the supervisor to end")

    lab.upgrade()
    ended = lab.finished(job)
    assert (ended["state"], ended["exit_code"], ended["restarts"]) == ("failed", 9, 0)
    assert lab.read("runs") == "once\n"
