"""Shells and programs on a terminal, on an emulated node."""

import signal

import pytest
from harness import SITE, is_alive, wait_for
from terminal import Terminal

SHELLS = [
    "berth shell --gpus 1",
    "srun --gres=gpu:1 --pty bash",
    "salloc --gres=gpu:1",
    "qsub -I -l select=1:ncpus=2:ngpus=1:mem=1gb -l walltime=00:01:00 -P demo",
    "bsub -gpu num=1 -Is bash",
    "bsub -gpu num=1 -Ip",
]


@pytest.fixture
def hasty(user):
    return user.up('detach_grace = "1s"\n' + SITE)


@pytest.mark.parametrize("command", SHELLS)
def test_a_shell_has_a_terminal_its_gpu_and_its_exit_code(lab, command):
    shell = Terminal(lab, command)
    assert shell.ask("echo $BERTH_JOB_ID $CUDA_VISIBLE_DEVICES $TERM") == "1 0 xterm"
    assert shell.ask("tty").startswith("/dev/pts/")
    assert shell.ask("stty size") == "24 80"
    assert shell.ask("command -v squeue").endswith("drop-ins/squeue")
    assert shell.is_raw()
    assert shell.leave(7) == 7
    assert not shell.is_raw()
    assert (lab.finished(1)["state"], lab.show(1)["exit_code"]) == ("failed", 7)


@pytest.mark.parametrize("command", SHELLS)
def test_ctrl_c_and_job_control(lab, command):
    shell = Terminal(lab, command).run_until_ready("sleep 600")
    shell.sendcontrol("z")
    shell.sees("Stopped").sendline("bg; kill %1; wait")
    shell.run_until_ready("sleep 600").sendintr()
    shell.sees("^C").expect(r"[$#] ")
    shell.sendline("code=$?")
    assert shell.ask("echo $code") == "130"
    assert shell.leave() == 0


def test_a_new_window_size_reaches_the_program(lab):
    program = "trap 'stty size' WINCH; echo ready; while :; do sleep 0.02; done"
    shell = Terminal(lab, ["srun", "--pty", "sh", "-c", program]).sees("ready")
    shell.setwinsize(50, 132)
    shell.sees("50 132")


def test_a_full_screen_program(lab):
    lab.write("long.txt", "".join(f"line {n}.\n" for n in range(1, 501)))
    pager = Terminal(lab, "berth shell -- less long.txt").sees("\x1b[?1049h").sees("line 23.")
    pager.send("G")
    pager.sees("line 500.").send("q")
    assert pager.sees("\x1b[?1049l").exit_code() == 0


def test_ctrl_c_stops_a_flood(lab):
    shell = Terminal(lab, "berth shell").run_until_ready("yes").sees("y\r\n" * 100)
    shell.sendintr()
    shell.expect(r"[$#] ", searchwindowsize=200)
    assert shell.leave() == 0


def test_the_schedulers_own_words(lab):
    pbs = Terminal(lab, "qsub -I").sees("qsub: waiting for job 1.lab to start")
    assert pbs.sees("qsub: job 1.lab ready").ask("echo $PBS_ENVIRONMENT") == "PBS_INTERACTIVE"
    pbs.sendline("exit")
    pbs.sees("qsub: job 1.lab completed")

    lsf = lab.run("bsub -I 'read line; echo $line $LSB_INTERACTIVE; exit 3'", code=3, stdin="hi\n")
    assert lsf.stdout == "Job <2> is submitted to default queue <main>.\nhi Y\n"
    assert lsf.stderr == "<<Waiting for dispatch ...>>\n<<Starting on n1>>\n"

    slurm = lab.run("salloc -n2 sh -c 'echo $SLURM_NTASKS ${SLURMD_NODENAME-here}; exit 4'", code=4)
    assert slurm.stdout == "2 here\n"
    assert slurm.stderr == (
        "salloc: Granted job allocation 3\nsalloc: Relinquishing job allocation 3\n"
    )


def test_a_script_gives_qsub_its_directives_and_bsub_its_commands(lab):
    lab.write("job.pbs", "#PBS -N named\ntouch ran\n")
    shell = Terminal(lab, "qsub -I job.pbs")
    assert shell.ask("echo $PBS_JOBNAME") == "named"
    assert not (lab.user_home / "ran").exists()
    lab.write("job.lsf", "#BSUB -Is\nread line; echo got $line on $(tty)\n")
    reader = Terminal(lab, "sh -c 'bsub <job.lsf'")
    reader.sendline("it")
    reader.sees("got it on /dev/pts/")
    assert lab.out("bsub -I", stdin="#BSUB -J named\necho $LSB_JOBNAME\n").endswith("\nnamed\n")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("qsub -I", "must be a terminal"),
        ("qsub -X -- true", "add -I"),
        ("bsub -I -J 'a[1-3]' true", "cannot be an array"),
        ("bsub -I -K true", "cannot be used together"),
        ("srun --x11 true", "DISPLAY is not set"),
        ("berth shell bash", "berth shell -- bash"),
        ("berth shell 9", "no job 9"),
        ("berth attach", "you have no interactive job"),
    ],
)
def test_refusals(lab, command, words):
    refusal = lab.run(command, code=None)
    assert refusal.returncode != 0 and words in refusal.stderr
    assert lab.jobs() == []


def test_while_it_waits_it_says_why_and_ctrl_c_gives_up(lab):
    lab.started(lab.submit(lab.gate(), "--gpus 2"))
    impatient = Terminal(lab, "srun --gres=gpu:1 --pty bash")
    impatient.sees("srun: job 2 queued and waiting for resources").sees("n1 has 0 free")
    impatient.sees("held by job 1").sendintr()
    assert impatient.exit_code() == 130
    assert lab.show(2)["state"] == "cancelled"
    assert "Requested nodes are busy" in lab.run("srun -I0 --gpus=1 true", code=1).stderr

    patient = Terminal(lab, "berth shell --gpus 1").sees("job 4 is pending: waiting for resources")
    lab.open_gate()
    assert patient.ask("echo $BERTH_JOB_ID") == "4"


@pytest.mark.parametrize("command", SHELLS[:5])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGHUP])
def test_attach_resumes_a_shell_whose_client_died(lab, command, number):
    first = Terminal(lab, command)
    first.sendline("kept=yes")
    first.sendline(f"(cd {lab.work}; {lab.gate()}; echo mean''while; touch said) &")
    first.ask("true")
    first.die(number)
    lab.open_gate()
    lab.wait_for_text("said", "")
    second = Terminal(lab, "berth attach").sees("meanwhile")
    assert second.ask("echo $kept") == "yes"
    assert second.leave(3) == 3
    assert lab.finished(1)["exit_code"] == 3


def test_attach_takes_over_from_a_client_that_is_still_there(lab):
    first = Terminal(lab, "berth shell")
    pid = first.ask("echo $$")
    assert Terminal(lab, "berth attach 1").ask("echo $$") == pid
    assert first.sees("attached to elsewhere").exit_code() == 1


def test_attach_resumes_an_srun_without_a_terminal(lab):
    first = lab.start(["srun", "-n2", "-l", "sh", "-c", f"touch began; {lab.gate()}; echo end"])
    lab.wait_for_text("began", "")
    first.kill()
    first.wait()
    lab.open_gate()
    assert sorted(lab.out("berth attach").splitlines()) == ["0: end", "1: end"]
    assert lab.finished(1)["state"] == "completed"


@pytest.mark.parametrize("command", ["berth shell", "srun bash"])
def test_a_terminal_that_closes_under_a_flood_loses_no_session(lab, command):
    # The hang-up comes late here, as it does from a login shell that passes it on.
    first = Terminal(lab, ["sh", "-c", f"{command}; true"])
    first.sendline("echo $$ >pid; until [ -e stop ]; do echo flood; done; echo ov''er; exit 3")
    first.sees("flood\r\nflood").close()
    lab.open_gate("stop")
    assert Terminal(lab, "berth attach").sees("over").exit_code() == 3


def test_attach_goes_on_with_an_input_file_and_its_failure_ends_no_job(lab):
    lab.write("input", b"x" * 4_000_000)
    program = f"head -c 1000 >/dev/null; touch began; {lab.gate()}; wc -c"
    first = lab.start(["srun", "-i", "input", "sh", "-c", program])
    lab.wait_for_text("began", "")
    first.kill()
    first.wait()
    (lab.work / "input").rename(lab.work / "away")
    assert "cannot open" in lab.run("berth attach", code=1).stderr
    (lab.work / "away").rename(lab.work / "input")
    lab.open_gate()
    assert lab.out("berth attach") == "3999000\n"


def test_a_session_ends_with_its_program_whatever_that_leaves(lab):
    assert lab.out("bsub -I 'sleep 600 & echo done'").endswith("\ndone\n")
    assert lab.finished(1)["state"] == "completed"


def test_an_interactive_job_gets_the_grace_after_each_signal(lab):
    program = "trap 'sleep 0.3 && echo saved; exit' INT; echo ready; sleep 600"
    job = Terminal(lab, ["bsub", "-I", program]).sees("ready")
    lab.run("bkill 1")
    job.sees("saved")


def test_a_job_whose_client_died_is_released_after_the_grace(hasty):
    shell = Terminal(hasty, "berth shell --gpus 2")
    background = int(shell.ask("setsid sleep 600 >/dev/null 2>&1 & echo $!"))
    shell.die()
    assert hasty.out("berth run --gpus 2 -- echo next") == "next\n"
    assert not is_alive(background)
    assert "no client was attached to it for 1s" in hasty.run("berth attach 1", code=1).stderr


def test_a_waiting_job_whose_client_died_never_starts(hasty):
    hasty.started(hasty.submit(hasty.gate(), "--gpus 2"))
    living = Terminal(hasty, "berth shell --gpus 1").sees("pending")
    Terminal(hasty, "berth shell --gpus 1").sees("pending").die()
    assert (hasty.finished(3)["state"], hasty.show(3)["started"]) == ("cancelled", None)
    hasty.open_gate()
    assert living.ask("echo $BERTH_JOB_ID") == "2"


def test_a_session_outlives_the_daemons(hasty):
    shell = Terminal(hasty, "srun -n2 --gpus=2 --pty bash")
    shell.ask("true")
    waiting = Terminal(hasty, "berth shell --gpus 1").sees("pending")
    hasty.kill("controller", "node-n1")
    assert shell.ask("srun printenv SLURM_PROCID | sort") == "0 1"
    hasty.run("berth up")
    assert shell.leave() == 0
    assert hasty.finished(1)["state"] == "completed"
    assert waiting.ask("echo $BERTH_JOB_ID") == "2"


def test_the_time_limit_and_a_cancellation_end_a_shell(user):
    user.up(SITE.replace('"1s"', '"10m"'))  # an idle shell must not need the grace
    shell = Terminal(user, "berth shell --time 1s")
    assert shell.sees("job 1 reached its time limit of 1s").exit_code() != 0
    shell = Terminal(user, "srun --pty bash")
    shell.ask("true")
    user.run("scancel 2")
    assert shell.sees("job 2 was cancelled").exit_code() != 0
    assert not shell.is_raw()


def test_a_second_shell_looks_into_a_batch_job_and_ends_with_it(lab):
    job = lab.submit(f"echo mark >$TMPDIR/file; echo; {lab.gate()}", "--gpus 1")
    wait_for(lambda: lab.out(f"berth logs {job}"))
    assert lab.out(f"berth shell {job} -- sh -c 'cat $TMPDIR/file; exit 2'", code=2) == "mark\n"
    assert Terminal(lab, f"berth shell {job}").leave(5) == 5
    shell = Terminal(lab, f"berth shell {job}")
    assert shell.ask("echo $BERTH_JOB_ID $CUDA_VISIBLE_DEVICES") == "1 0"
    assert "no session to resume" in lab.run(f"berth attach {job}", code=1).stderr
    lab.open_gate()
    shell.sees("job 1 has ended")
    assert lab.finished(job)["state"] == "completed"


def test_an_allocation_without_a_shell_lasts_until_it_is_cancelled(hasty):
    hasty.run("salloc --no-shell -n2")
    Terminal(hasty, "berth shell").sees("job 2 is on n1").die()
    hasty.finished(2)  # so a grace has passed
    assert hasty.out("srun --jobid=1 printenv SLURM_JOB_ID") == "1\n1\n"
    hasty.run("scancel 1")
    assert hasty.finished(1)["state"] == "cancelled"


COMMANDS = """
[[commands]]
name = "gpush"
summary = "A shell with a GPU"
run = "berth shell --queue short --gpus 1"

[[commands]]
name = "lsfsh"
run = 'bsub -q short "$@" -Is bash'
"""


def test_commands_that_the_site_defines(user):
    user.up(SITE + COMMANDS)
    user.env |= user.json("berth env --json")
    shell = Terminal(user, ["sh", "-c", "exec gpush --name 'a $b'"])
    assert shell.ask("echo $CUDA_VISIBLE_DEVICES") == "0"
    assert (user.show(1)["queue"], user.show(1)["name"]) == ("short", "a $b")
    assert Terminal(user, "berth lsfsh -J mine").ask("echo $LSB_QUEUE $LSB_JOBNAME") == "short mine"
    assert user.out("gpush --help").startswith("A shell with a GPU\n")
    assert "gpush, lsfsh" in user.out("berth --help")
    user.run(f"berth reload {user.write('site.toml', SITE)}")
    assert "no command 'gpush'" in user.run("berth gpush", code=2).stderr


def test_an_option_after_the_script_is_pointed_out(lab):
    terminal = Terminal(lab, f"berth run {lab.write('job.sh', 'echo got $*')} --gpus 2")
    assert terminal.sees("options go before it").sees("got --gpus 2").exit_code() == 0
