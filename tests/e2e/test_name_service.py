"""A name service that is slow, fails or forgets a user."""

import subprocess

import pytest
from directory import CAROL, PASSWD, Directory
from harness import wait_for

SITE = """\
[[rules]]
name = "students"
users = ["@students"]
max_gpus = 1
"""


@pytest.fixture
def directory(host):
    made = Directory(host)
    yield made
    made.become("well")


def submit(user, options="--hold"):
    return int(user.out(f"sbatch --parsable -o /dev/null {options} --wrap true"))


def test_a_hung_name_service_stalls_only_those_it_has_never_answered_for(host, directory):
    host.up('contact_timeout = "3s"\nlease = "4s"\n' + SITE)
    running = directory.dave.submit(host.gate())
    host.started(running)
    directory.become("hung")

    with directory.carol.start(
        "squeue -h", stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as first:
        assert b"name service is slow" in first.stderr.readline()
        # Past the lease, and past the time for which an answer is fresh.
        directory.dave.wait_until(running, lambda shown: shown["elapsed_s"] > 11 or shown["ended"])
        assert host.show(running)["state"] == "running"
        assert host.show(submit(directory.dave))["user"] == "dave"
        directory.become("well")
        assert first.stdout.read().count(b"\n") == 2
    assert "out of contact" not in (host.home / "log/controller.log").read_text()


def test_only_the_groups_that_the_site_names_are_asked_about(host, directory):
    host.up(SITE)
    assert "students" in directory.carol.run("sbatch --gpus 2 --wrap true", code=1).stderr
    assert "group students" in directory.asked()
    assert not [line for line in directory.asked() if line.startswith(("group 64", "group list"))]


@pytest.mark.parametrize("mode", ["failing", "down"])
def test_the_last_answer_serves_through_an_outage(host, directory, mode):
    host.up(SITE)
    submit(directory.carol)
    directory.become(mode)
    directory.await_question(f"passwd {CAROL}")
    assert "students" in directory.carol.run("sbatch --gpus 2 --wrap true", code=1).stderr
    assert host.show(submit(directory.carol))["user"] == "carol"


def test_a_short_outage_is_ridden_out(host, directory):
    host.up(SITE)
    directory.become("failing")
    with directory.carol.start(
        "sbatch --parsable -H --wrap true", stdout=subprocess.PIPE
    ) as sbatch:
        wait_for(lambda: f"passwd {CAROL}" in directory.asked())
        directory.become("well")
        assert host.show(int(sbatch.stdout.read()))["user"] == "carol"


@pytest.mark.parametrize("mode", ["failing", "down"])
def test_an_error_is_not_no_such_user(host, directory, mode):
    directory.become(mode)
    host.up(SITE)
    assert "name service" in directory.carol.run("sbatch --wrap true", code=1).stderr
    assert host.jobs() == []

    directory.become("well")
    wait_for(lambda: directory.carol.run("sbatch -H --wrap true", code=None).returncode == 0)
    assert [job["user"] for job in host.jobs()] == ["carol"]
    assert "students" in directory.carol.run("sbatch --gpus 2 --wrap true", code=1).stderr


def test_a_uid_that_never_had_an_account_is_named_by_its_number(host, directory):
    host.up(SITE)
    assert host.finished(submit(Directory.user_on(host, 61999), ""))["user"] == "61999"


def test_a_deleted_users_jobs_are_held_until_the_account_is_back(host, directory):
    host.up(SITE)
    first = submit(directory.dave)
    waiting = submit(directory.carol, f"-d afterany:{first}")
    own_hold = submit(directory.carol)
    directory.write("passwd", PASSWD.replace("carol:*:61010:61010::/tmp:/bin/sh\n", ""))
    host.run("berth down")
    host.run("berth up")
    shown = host.wait_until(waiting, lambda shown: shown["reason"] == "held_by_operator")
    assert "carol has no account" in shown["status"]
    assert "no account" in directory.carol.run("sbatch --wrap true", code=1).stderr
    host.run(f"scancel {first}")
    assert host.show(waiting)["state"] == "pending"

    directory.write("passwd", PASSWD)
    assert host.finished(waiting)["state"] == "completed"
    assert host.show(own_hold)["reason"] == "held"


def test_a_waiting_job_is_in_a_group_that_is_named_later(host, directory):
    host.up()
    job = submit(directory.carol)
    host.run("berth reserve course --for 1h --users @students")
    host.run(f"scontrol release {job}")
    assert host.finished(job)["state"] == "completed"


ONE_AT_A_TIME = """
[[nodes]]
names = "n1"
cpus = 16
memory = "8G"

[[rules]]
name = "one"
max_running_jobs = 1
"""


def test_a_limit_that_comes_to_name_a_group_lets_no_waiting_job_through(host, directory):
    host.up(ONE_AT_A_TIME, emulate=True)
    jobs = [directory.carol.submit(host.gate()) for _ in range(4)]
    host.started(jobs[0])
    host.reload(ONE_AT_A_TIME + 'users = ["@students"]\n')
    host.finished(host.submit("true"))
    assert [host.show(job)["state"] for job in jobs] == ["running"] + ["pending"] * 3


@pytest.mark.parametrize("mode", ["failing", "down"])
def test_a_group_that_cannot_be_looked_up_refuses_the_reload_and_stalls_nobody(
    host, directory, mode
):
    host.up()
    job = submit(directory.carol)
    directory.become(mode)
    assert "name service" in host.reload(SITE, code=1).stderr
    directory.carol.run(f"scancel {job}")


def test_an_outage_is_not_a_deletion(host, directory):
    host.up(SITE)
    job = submit(directory.carol, "--begin now+1hour")
    directory.become("down")
    host.run("berth down")
    host.run("berth up")
    directory.await_question(f"passwd {CAROL}")
    assert host.show(job)["reason"] == "start_time"


def test_no_job_starts_without_its_groups(host, directory):
    host.up(SITE)
    job = int(directory.carol.out("sbatch --parsable --hold -o groups --wrap 'id -G'"))
    directory.become("failing")
    host.run(f"scontrol release {job}")
    wait_for(lambda: "name service" in host.out("berth nodes"))
    directory.become("well")
    assert host.finished(job)["state"] == "completed"
    assert "63000" in host.read("groups").split()


def test_a_login_nodes_name_service_stalls_nobody_else_there(network):
    head, _ = network.cluster('contact_timeout = "3s"\n', nodes=1)
    login = network.add("login")
    Directory(head)
    directory = Directory(login)
    login.join(head, "--login")
    submit(directory.dave)
    directory.become("hung")
    with directory.carol.start("squeue -h", stdout=subprocess.PIPE) as first:
        wait_for(lambda: f"passwd {CAROL}" in directory.asked())
        submit(directory.dave)
        directory.become("well")
        assert first.stdout.read().count(b"\n") == 2
