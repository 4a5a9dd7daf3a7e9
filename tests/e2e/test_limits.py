"""How long history is kept, and how much of the controller one user may take."""

import contextlib
import resource
import socket
import sqlite3

import pytest
from harness import SITE, wait_for


def is_known(user, job):
    return user.run(f"berth show {job}", code=None).returncode == 0


def test_old_jobs_go_but_not_their_bills_nor_those_that_are_waited_for(user):
    user.up('history = "2s"\n' + SITE)
    needed = user.submit("true")
    waiting = user.submit("true", f"--hold --after {needed}")
    old = user.submit("echo only-here", "--array 1-3")
    wait_for(lambda: not is_known(user, old))
    user.run("berth down")
    user.run("berth up")
    assert is_known(user, needed)
    user.run(f"berth release {waiting}")
    wait_for(lambda: not is_known(user, needed) and not is_known(user, waiting))
    assert user.json("berth usage --json")["usage"][0]["jobs"] == 5
    assert user.submit("true", "--hold") > old
    user.run("berth down")
    with contextlib.closing(sqlite3.connect(user.home / "state/berth.db")) as database:
        assert database.execute("SELECT count(*) FROM submissions").fetchone() == (1,)


@pytest.mark.parametrize("harm", ["truncate -s 0", "rm"])
def test_state_that_has_vanished_is_never_an_empty_queue(lab, harm):
    lab.submit("true", "--hold")
    lab.run("berth backup saved")
    lab.run("berth down")
    lab.run(f"{harm} {lab.home}/state/berth.db")
    assert "berth restore" in lab.run("berth up", code=1).stderr
    lab.run("berth restore saved")
    lab.run("berth up")
    assert len(lab.jobs()) == 1


def test_one_connection_too_many_is_refused(lab):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < 2100:
        pytest.skip("this process may not open 2,000 sockets")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as held, contextlib.chdir(lab.home / "run"):
        for _ in range(2000):
            held.enter_context(socket.socket(socket.AF_UNIX)).connect("controller.sock")
        assert "2000 commands" in lab.run("berth queue", code=1).stderr
    wait_for(lambda: lab.run("berth queue", code=None).returncode == 0)
