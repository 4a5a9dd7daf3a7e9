"""One cluster that root started, and what its users can and cannot do to each other."""

import json
import os
from pathlib import Path

import pytest
from hosts import UIDS
from terminal import Terminal

SITE = """
operators = ["@admins"]

[[queues]]
name = "main"

[[queues]]
name = "vision"
allow = ["@vision"]

[[accounts]]
name = "open"

[[accounts]]
name = "bobs"
allow = ["bob"]
"""


@pytest.fixture
def shared(host):
    return host.up(SITE)


@pytest.mark.parametrize("directive", ["", "#SBATCH -J a", "#PBS -N a", "#BSUB -J a"])
def test_a_job_runs_with_its_owners_uid_and_groups(shared, directive):
    assert shared.alice.out("berth run -", stdin=f"{directive}\nid -un; id -Gn\n") == (
        "alice\nalice vision\n"
    )


def test_everyone_sees_one_queue(shared):
    shared.alice.submit("true", "--hold")
    shared.bob.submit("true", "--hold")
    assert shared.bob.out("squeue -h -o %u") == "alice\nbob\n"
    assert "alice" in shared.bob.out("berth queue")
    assert "is up" in shared.bob.out("berth up")
    assert "another user" in shared.bob.run("berth down --cancel", code=1).stderr


@pytest.mark.parametrize(
    ("command", "code", "reply"),
    [
        ("berth cancel 1", 1, "belongs to alice"),
        ("berth hold 2", 1, "belongs to alice"),
        ("berth release 2", 1, "belongs to alice"),
        ("berth logs 1", 1, "belongs to alice"),
        ("berth logs -f 1", 1, "belongs to alice"),
        ("scancel 1", 210, "Access/permission denied"),
        ("scancel -u alice", 210, "Access/permission denied"),
        ("scancel -f -s KILL 1", 210, "Access/permission denied"),
        ("scancel -f -s USR1 1", 210, "Access/permission denied"),
        ("qdel 1", 159, "qdel: Unauthorized Request  1.berth"),
        ("bkill 1", 255, "Job <1>: User permission denied"),
        ("berth cancel --all", 0, ""),
        ("berth drain gpu1", 1, "only an operator"),
        ("berth reload site.toml", 1, "only an operator"),
        ("berth invite", 1, "only an operator"),
    ],
)
def test_nobody_touches_anothers_job(shared, command, code, reply):
    shared.alice.started(shared.alice.submit(shared.gate()))
    shared.alice.submit("true", "--hold")
    assert reply in shared.bob.run(command, code=code).stderr
    assert [(job["state"], job["reason"]) for job in shared.jobs()] == [
        ("running", None),
        ("pending", "held"),
    ]


def test_nobody_reads_anothers_script_environment_or_output(shared):
    line = f"echo s3cret; echo s3cret >$TMPDIR/note; echo $TMPDIR >tmp; {shared.gate()}"
    shared.alice.run(["berth", "submit", "--", "sh", "-c", line], env={"TOKEN": "s3cret"})
    tmp = shared.wait_for_text("tmp").strip()
    output = shared.started(1)["stdout"]
    assert "s3cret" in shared.alice.out("berth show 1")
    for command in ["berth show --json 1", "berth queue --json", "squeue -o %o", "qstat -f"]:
        assert "s3cret" not in shared.bob.out(command)
    home = "/var/lib/berth"
    for path in [output, f"{tmp}/note", f"{home}/spool/gpu1/1.1/script", f"{home}/state/berth.db"]:
        assert shared.run(f"test -e {path}").returncode == 0
        assert "Permission denied" in shared.bob.run(f"cat {path}", code=1).stderr


def test_an_output_file_in_a_shared_folder_is_private_too(shared):
    shared.alice.run("sbatch -W -e err --wrap true")
    for name in ("slurm-1.out", "err"):
        assert "Permission denied" in shared.bob.run(f"cat {name}", code=1).stderr


def test_queues_and_accounts_are_for_those_named(shared):
    shared.alice.run("sbatch -p vision -A open --wrap true")
    shared.bob.run("sbatch -p vision,main -A bobs --wrap true")
    assert shared.show(2)["queue"] == "main"
    assert "only for: @vision" in shared.bob.run("sbatch -p vision --wrap true", code=1).stderr
    assert "only for: bob" in shared.alice.run("qsub -P bobs", stdin="true", code=159).stderr
    assert "did you mean 'open'" in shared.alice.run("bsub -P opne true", code=255).stderr


def test_an_operator_may_and_is_audited(shared):
    shared.alice.submit("true", "--hold")
    shared.operator.run("berth hold 1")
    assert "ask an operator" in shared.alice.run("berth release 1", code=1).stderr
    shared.operator.run("berth cancel 1")
    shared.operator.run(["berth", "drain", "gpu1", "--reason", "fans\nroot: forged"])
    shared.alice.run(f"berth cancel {shared.alice.submit('true')}")
    log = [line.split(" ", 1)[1] for line in (shared.home / "log/audit.log").open()]
    who = f"operator (uid {UIDS['operator']}) on the controller"
    assert log[:2] == [f"{who}: hold job 1 of alice\n", f"{who}: cancel job 1 of alice\n"]
    assert len(log) == 3 and "drain gpu1: fans" in log[2]


def test_only_an_operator_acts_on_all_of_another_users_jobs(shared):
    of_alice, of_bob = shared.alice.submit("true", "--hold"), shared.bob.submit("true", "--hold")
    shared.alice.run("berth cancel --all --user bob", code=1)
    shared.alice.run("berth cancel --all --user all", code=1)
    assert "goes with --all" in shared.run(f"berth cancel --user bob {of_bob}", code=2).stderr

    assert "no user 'bbo'" in shared.run("berth cancel --all --user bbo", code=1).stderr
    shared.operator.run("berth cancel --all --user bob")
    shared.operator.run("berth release --all --user all")
    states = [shared.finished(job)["state"] for job in (of_alice, of_bob)]
    assert states == ["completed", "cancelled"]


def test_root_opens_and_creates_no_path_that_a_user_chose(shared):
    secret = shared.folder / "roots"
    secret.write_text("root's\n")
    secret.chmod(0o600)
    for options in [f"-o {secret}", f"-i {secret} -o log", f"-o {shared.folder}/new/log"]:
        shared.alice.run(f"sbatch -W {options} --wrap cat", code=1)
    # The notice of a cancellation is written after the job has put a link in its log's place.
    line = f"ln -sf {secret} log; echo >linked; {shared.gate()}"
    shared.alice.run(["sbatch", "-o", "log", "--wrap", line])
    shared.wait_for_text("linked")
    shared.alice.run("scancel 4")
    shared.finished(4)
    assert secret.read_text() == "root's\n"
    assert not (shared.folder / "new").exists()


def test_root_removes_no_path_that_a_user_chose(shared):
    kept = shared.folder / "kept"
    kept.mkdir()
    (kept / "file").touch()
    line = f"echo $TMPDIR; ln -s {kept} $BERTH_JOB_FOLDER/a; rmdir $TMPDIR; ln -s {kept} $TMPDIR"
    tmp = shared.alice.out(["berth", "run", "--", "sh", "-c", line]).strip()
    assert (kept / "file").exists()
    assert not os.path.lexists(tmp)


def test_each_job_has_a_private_tmpdir_that_goes_with_it(shared):
    line = "mkdir -p $TMPDIR/a/b/c; chmod 500 $TMPDIR/a/b; stat -c '%U %a %n' $TMPDIR"
    owner, mode, path = shared.alice.out(["berth", "run", "--", "sh", "-c", line]).split()
    assert (owner, mode) == ("alice", "700")
    assert not Path(path).exists()


def test_hooks_get_nothing_from_the_user(host):
    hook = host.hook("hook", f"(id -u; env) >>{host.folder}/seen")
    host.up(f'[hooks]\nprolog = "{hook}"\nepilog = "{hook}"\nhealth_check = "{hook}"\n')
    host.alice.run("berth run --name mine --gpus 1 -- true", env={"BASH_ENV": "mine", "A": "mine"})
    seen = (host.folder / "seen").read_text()
    assert "mine" not in seen
    assert seen.count("BERTH_JOB_USER=alice\n") == seen.count("BERTH_JOB_GPUS=GPU-gpu1-a\n") == 2


def test_root_will_not_run_from_a_folder_that_a_user_owns(host):
    refusal = host.run("berth up --json", code=1, env={"BERTH_HOME": host.alice.env["HOME"]})
    assert "another user" in json.loads(refusal.stdout)["error"]


def test_no_second_cluster_starts_while_roots_is_down(shared):
    shared.run("berth down")
    for command in ("berth submit -- true", "berth site guide"):
        assert "ask root to start one" in shared.bob.run(command, code=1).stderr
    assert "with sudo" in shared.bob.run("berth up", code=1).stderr
    assert "as root to check" in shared.bob.out("berth doctor")


def test_a_personal_cluster_that_roots_hides_is_pointed_out(host):
    host.bob.run("berth up")
    host.up()
    terminal = Terminal(host.bob, "berth queue")
    terminal.expect(r"BERTH_HOME=([\w/.-]+)[\x1b\r]")
    host.bob.run("berth down", env={"BERTH_HOME": terminal.match[1]})
    assert terminal.exit_code() == 0
    terminal = Terminal(host.bob, "berth queue")
    assert "BERTH_HOME" not in terminal.read()
    terminal.close()
