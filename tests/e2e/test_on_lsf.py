"""berth on top of LSF.

berth reads `bjobs -o` in a form that volclava lacks, and there is no recording of IBM's LSF. So the
tests that run a job have berth's own commands stand in. The others have volclava's recorded output.
"""

import pytest
from harness import wait_for
from recordings import put_command, stand_in
from terminal import Terminal

import scripts


@pytest.fixture
def ana(user):
    """A user whose LSF is berth's own commands."""
    user.up(scripts.TWO_NODES)
    user.env["BERTH_SITE"] = user.write("far.toml", scripts.TWO_NODES + '[engine]\nkind = "lsf"\n')
    yield user
    del user.env["BERTH_SITE"]


@pytest.fixture
def bob(user):
    """A user whose LSF answers as volclava did."""
    for name in ("bsub", "bjobs", "bhosts", "bqueues", "bparams", "lshosts", "lsid"):
        put_command(user, name, f'exec {stand_in("volclava")} {name} "$@"')
    user.write("far.toml", '[engine]\nkind = "lsf"\n')
    return user


def test_scripts_of_every_dialect_run(ana):
    for script, output in [
        (scripts.SLURM_RANKS, scripts.SLURM_RANKS_OUTPUT),
        (scripts.PBS_GPU_JOB, scripts.PBS_GPU_OUTPUT),
    ]:
        assert ana.out(f"berth run {ana.write('job', script)}") == output
    shown = ana.out(f"berth run {ana.write('job', scripts.LSF_ARRAY)}")
    assert all(line in shown for line in scripts.LSF_OUTPUTS.values())
    assert {
        job["dialect"]
        for job in ana.json("berth queue --all --json", env={"BERTH_SITE": ""})["jobs"]
    } == {"lsf"}


def test_a_command_and_its_exit_code(ana):
    done = ana.run("berth run --gpus 1 -- sh -c 'pwd; echo bad >&2; exit 3'", code=3)
    assert (done.stdout, done.stderr) == (f"{ana.work}\n", "bad\n")


def test_listing_holding_and_cancelling(ana):
    job = ana.submit(f"echo up; {ana.gate()}", "--gpus 2 --name first --time 1h")
    shown = ana.started(job)
    assert (shown["name"], shown["gpus"], shown["walltime_s"]) == ("first", 2, 3600)
    wait_for(lambda: ana.out(f"berth logs {job}") == "up\n")
    assert "2 / 2 fake" in ana.out("berth nodes")
    array = ana.submit("echo $BERTH_ARRAY_INDEX", f"--array 1-4 --after {job}")
    assert ana.show(array)["array_tasks"] == "1-4"
    assert "LSF says Job dependency condition not satisfied" in ana.out(f"berth why {array}")
    ana.run(f"berth cancel {array}_2")
    ana.run(f"berth hold {array}")
    ana.open_gate()
    assert ana.finished(job)["exit_code"] == 0
    assert "held" in ana.out("berth queue")
    ana.run("berth release --all")
    assert sorted(ana.out(f"berth logs -f {array}").split()) == ["1", "3", "4"]
    assert ana.show(f"{array}_2")["state"] == "cancelled"


def test_the_schedulers_refusal_is_shown(ana):
    ana.write("far.toml", '[engine]\nkind = "lsf"\n')
    said = ana.run("berth submit -q nope -- true", code=1).stderr
    assert "No such queue. Job not submitted." in said


def test_a_lost_reply_does_not_double_the_job(ana):
    put_command(ana, "bsub", 'berth bsub "$@" >/dev/null; echo Connection timed out >&2; exit 1')
    job = ana.submit("true", "--hold")
    assert [one["id"] for one in ana.jobs()] == [job]


def test_a_shell(ana):
    shell = Terminal(ana, "berth shell --gpus 2")
    assert shell.ask("echo $CUDA_VISIBLE_DEVICES") == "0,1"
    assert shell.leave() == 0


def test_import(ana):
    ana.run("berth site import lsf -o new.toml", env={"BERTH_SITE": ""})
    for line in ('name = "pair"', 'names = "n[1-2]"', "cpus = 64", "count = 2", 'max_time = "48h"'):
        assert line in ana.read("new.toml")
    assert ana.out("berth run --site new.toml --gpus 1 -- echo ran") == "ran\n"


def test_import_reads_the_long_listing_where_bqueues_has_no_formats(bob):
    done = bob.run("berth site import lsf")
    for line in ('"cluster1"', '"lsf[1-2]"', "cpus = 16", '"24102M"', '"short"', 'max_time = "1h"'):
        assert line in done.stdout
    assert "bhosts -gpu lists none" in done.stderr


@pytest.mark.parametrize(
    ("command", "code", "said"),
    [
        ("bqueues", "echo 'User permission denied' >&2; exit 255", "bqueues failed"),
        ("bqueues", "true", "bqueues listed nothing"),
        ("bqueues", "echo 'Back at noon'", "cannot read what bqueues printed: 'Back at noon'"),
        ("bhosts", "echo 'Back at noon'", "cannot read what bhosts printed"),
        ("lshosts", "kill -SEGV $$", "lshosts was killed by SIGSEGV"),
    ],
)
def test_import_fails_when_a_command_does(bob, command, code, said):
    put_command(bob, command, code)
    done = bob.run("berth site import lsf -o new.toml", code=None)
    assert done.returncode != 0 and said in done.stderr
    assert not (bob.work / "new.toml").exists()


def test_a_failing_bjobs_is_reported_with_the_job_that_is_left(bob):
    errors = bob.run("berth run --site far.toml -- true", code=1).stderr
    assert "bjobs: invalid option" in errors
    assert "job 5 was queued, and has not been cancelled" in errors

    put_command(bob, "bjobs", "echo 'libbat.so: version LSF_10 not found' >&2; exit 1")
    assert "libbat.so" in bob.run("berth queue --site far.toml", code=1).stderr
