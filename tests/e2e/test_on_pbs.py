"""berth on top of PBS, against a stand-in that answers with OpenPBS's recorded output."""

import pytest
from harness import wait_for
from recordings import cases_of, put_command, stand_in
from terminal import Terminal

SITE = '[engine]\nkind = "pbs"\n'
WITH_NEWLINES = {"BASH_FUNC_module%%": "() {  echo loaded\n}", "TWO": "line1\nJob Id: line2"}


@pytest.fixture
def ana(user, tmp_path):
    """A user of a PBS that keeps a job history."""
    user.pbs_state = tmp_path / "pbs"
    user.pbs_state.mkdir()
    user.pbs = f"{stand_in('openpbs')} {user.pbs_state}"
    for name in ("qsub", "qstat", "qselect", "qdel", "qhold", "qrls", "pbsnodes"):
        put_command(user, name, f'exec {user.pbs} {name} "$@"')
    user.env["BERTH_SITE"] = user.write("far.toml", SITE)
    yield user
    user.run(["qdel", *(path.stem for path in user.pbs_state.glob("*.job"))])
    user.open_gate()  # for a job that was starting, and so missed the signal
    del user.env["BERTH_SITE"]


@pytest.fixture
def bob(ana):
    """A user of a PBS that keeps none, as is its default."""
    (ana.pbs_state / "no-history").touch()
    return ana


@pytest.fixture(params=["ana", "bob"])
def either(request):
    return request.getfixturevalue(request.param)


def test_a_command_and_its_exit_code(either):
    line = "berth run -- sh -c 'pwd; echo bad >&2; exit 3'"
    done = either.run(line, code=3, env=WITH_NEWLINES)
    assert (done.stdout, done.stderr) == (f"{either.work}\n", "bad\n")
    shown = either.show(1)
    assert (shown["state"], shown["exit_code"]) == ("failed", 3)


@pytest.mark.parametrize("layout", ["json", "fw", "f"])
def test_a_variable_with_a_newline_does_not_hide_a_jobs_success(ana, layout):
    """Only the first is what berth asks for. The others are what it gets if that is broken."""
    ana.write(
        "listing", cases_of("openpbs")[f"more/V-with-function-qstat-{layout}"]["stdout"].encode()
    )
    put_command(ana, "qstat", f"cat {ana.work}/listing")
    shown = ana.show(226)
    assert (shown["state"], shown["exit_code"]) == ("completed", 0)
    assert shown["stdout"] == "/home/alice/t/more/fn"


def test_json_that_is_cut_short_is_asked_for_again_as_text(ana):
    put_command(
        ana,
        "qstat",
        f'case "$*" in *json*) size=900;; esac\n{ana.pbs} qstat "$@" | head -c ${{size:-1M}}',
    )
    ana.run("berth run -- sh -c 'exit 4'", code=4, env=WITH_NEWLINES)


def test_listing_holding_and_cancelling(either):
    job = either.submit(f"echo up; {either.gate()}", "--name first --time 1h --hold")
    assert "held" in either.out("berth queue")
    either.run("berth release --all")
    wait_for(lambda: either.run(f"berth logs {job}", code=None).stdout == "up\n")
    shown = either.show(job)
    assert (shown["name"], shown["state"], shown["walltime_s"]) == ("first", "running", 3600)

    either.run(f"berth cancel {job}")
    assert either.finished(job)["state"] == "cancelled"


def test_without_history_a_script_keeps_its_interpreter_and_its_logs(bob):
    (bob.work / "logs").mkdir()
    bob.write("a.pbs", "#!/usr/bin/env python3\n#PBS -o logs\n#PBS -j oe\nprint('%s \\\\n' % 42)\n")
    bob.write("b.pbs", "#PBS -k oe\n#PBS -N kept\necho in $PWD\n")
    for script, output in [("a.pbs", "42 \\n\n"), ("b.pbs", f"in {bob.user_home}\n")]:
        job = int(bob.out(f"berth submit {script}"))
        assert bob.finished(job)["state"] == "completed"
        assert bob.out(f"berth logs {job}") == output


def test_only_a_whole_array_is_run_again(ana):
    array = ana.submit('[ "$BERTH_ARRAY_INDEX" = 1 ]', "--array 1-2")
    ana.finished(array)
    assert "1 task: exited with code 1" in ana.out(f"berth show {array}")

    refusal = ana.run(f"berth rerun {array} --failed", code=1).stderr
    assert f"berth rerun {array}" in refusal and "--array" not in refusal
    assert len(ana.finished(int(ana.out(f"berth rerun {array}")))["array_jobs"]) == 2


def test_a_job_after_an_array_runs_only_if_every_task_has_succeeded(either):
    task = f'{either.gate()}; [ "$BERTH_ARRAY_INDEX" != "$BAD" ]'
    good = either.submit(f"BAD=0; {task}", "--array 1-2")
    bad = either.submit(f"BAD=2; {task}", "--array 1-2")
    after_good = either.submit("touch good", f"--after {good}")
    after_bad = either.submit("touch bad", f"--after {bad}")
    either.write("rescue.sh", f"#SBATCH -d afternotok:{bad}\ntouch rescued\n")
    rescue = int(either.out("berth submit rescue.sh"))
    either.open_gate()

    states = [either.finished(job)["state"] for job in (after_good, after_bad, rescue)]
    assert states == ["completed", "failed", "completed"]
    assert [(either.work / name).exists() for name in ("good", "bad", "rescued")] == [
        True,
        False,
        True,
    ]
    assert f"a task of job {bad} did not succeed" in either.run(f"berth logs {after_bad}").stderr
    assert either.show(f"{bad}_2")["exit_code"] == 1

    assert "ended otherwise" in either.run(f"berth submit --after {bad} -- true", code=1).stderr
    assert either.out(f"berth run --after {good} -- echo late") == "late\n"


def test_an_array_from_qsub_itself_is_checked_with_qstat(ana):
    ana.write("tasks.pbs", f'#!/bin/sh\n{ana.gate()}\n[ "$PBS_ARRAY_INDEX" != 3 ]\n')
    ana.run("qsub -J 1-2 tasks.pbs")
    ana.run("qsub -J 2-3 tasks.pbs")
    jobs = [ana.submit("true", f"--after {array}") for array in (1, 2)]

    (ana.pbs_state / "no-history").touch()
    assert "keeps no job history" in ana.run("berth submit --after 1 -- true", code=1).stderr
    (ana.pbs_state / "no-history").unlink()
    ana.open_gate()
    assert [ana.finished(job)["state"] for job in jobs] == ["completed", "failed"]


def test_an_array_of_one_task_shows_its_output(either):
    assert either.out("berth run --array 7 -- sh -c 'echo task $BERTH_ARRAY_INDEX'") == "task 7\n"
    either.write("one.sh", "#SBATCH -a 7\necho task $SLURM_ARRAY_TASK_ID\n")
    assert either.out("berth run one.sh") == "task 7\n"


def test_a_shells_command_is_searched_for_and_gives_its_exit_code(ana):
    put_command(ana, "mine", 'echo "in $PWD with $1"; exit 5')
    shell = Terminal(ana, "berth shell -- mine 'a b'")
    assert shell.sees(f"in {ana.work} with a b").exit_code() == 5
    assert Terminal(ana, "berth shell -- no-such-program").sees("not found").exit_code() == 127
    assert not list(ana.user_home.rglob("sent/*"))


def test_the_schedulers_refusal_is_shown(ana):
    assert "qsub: Unknown queue" in ana.run("berth submit -q nope -- true", code=1).stderr


@pytest.mark.parametrize(
    ("qstat", "said"),
    [
        ("echo 'qstat: Unauthorized Request' >&2; exit 159", "Unauthorized Request"),
        ("exit 1", "qstat exited with code 1"),
        ("echo '<html>'", "cannot read what qstat printed: '<html>'"),
    ],
)
def test_a_failing_qstat_is_reported_with_the_job_that_is_left(ana, qstat, said):
    put_command(ana, "qstat", qstat)
    errors = ana.run(["berth", "run", "--", "sh", "-c", ana.gate()], code=1).stderr
    assert said in errors
    assert "job 1 was queued, and has not been cancelled" in errors


def test_a_qstat_that_hangs_is_given_up(ana):
    ana.write("far.toml", SITE + 'timeout = "1s"\n')
    put_command(ana, "qstat", ana.gate("never"))
    assert "has not answered in 1s" in ana.run("berth show 1", code=None).stderr


def test_a_lost_reply_does_not_double_the_job(ana):
    put_command(
        ana, "qsub", f'{ana.pbs} qsub "$@" >/dev/null; echo Connection timed out >&2; exit 1'
    )
    job = ana.submit("true", "--hold")
    assert [one["id"] for one in ana.jobs()] == [job]

    put_command(ana, "qselect", "echo 'qselect: Unauthorized Request' >&2; exit 159")
    errors = ana.run("berth submit --hold -- true", code=None).stderr
    assert "Unauthorized Request" in errors and "may or may not have been queued" in errors


def test_import(ana):
    site = ana.out("berth site import pbs", env={"BERTH_SITE": ""})
    for line in ('name = "pbs1"', "cpus = 16", "count = 2", '["bigmem"]', 'max_time = "1h"'):
        assert line in site
    assert "pbs2" in ana.out("berth nodes")

    put_command(ana, "pbsnodes", "echo 'Try again later'")
    assert "cannot read what pbsnodes printed" in ana.run("berth site import pbs", code=1).stderr


def test_a_second_copy_that_cannot_be_cancelled_is_named(ana):
    """The first request is served late, together with the second."""
    queue = f'{ana.pbs} qsub "$@"'
    first_try = "mkdir tried 2>/dev/null && { echo Connection timed out >&2; exit 1; }"
    put_command(ana, "qsub", f"{first_try}\n{queue} >/dev/null; {queue}")
    put_command(
        ana,
        "qdel",
        f'[ $# = 1 ] && echo "qdel: Unauthorized Request" >&2 && exit 159\n{ana.pbs} qdel "$@"',
    )
    done = ana.run("berth submit --hold -- true")
    assert done.stdout == "2\n"
    assert "job 1 is a second copy of job 2, and could not be cancelled" in done.stderr


def test_what_needs_a_wrapper_is_refused(ana):
    for option in ("--snapshot", "--retry=1", "--continue=1", "--service", "--signal=USR1"):
        refusal = ana.run(f"berth submit {option} -- true", code=1).stderr
        assert f"{option.partition('=')[0]} does not work on a site that PBS runs" in refusal
    assert not list(ana.pbs_state.glob("*.job"))
