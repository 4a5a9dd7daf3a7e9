"""How long history is kept, and how much of the controller one user may take."""

import contextlib
import resource
import socket
import sqlite3
import threading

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


def test_idle_connections_make_way_for_new_ones(lab):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < 2100:
        pytest.skip("this process may not open 2,000 sockets")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as held, contextlib.chdir(lab.home / "run"):
        links = [held.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(2000)]
        for link in links:
            link.connect("controller.sock")
        lab.run("berth queue")
        assert b"too many commands" in links[0].recv(1000)


def connect(lab):
    with contextlib.chdir(lab.home / "run"):
        link = socket.socket(socket.AF_UNIX)
        link.connect("controller.sock")
    return link


def field(number, body):
    """Of a message, as Protocol Buffers write it."""
    length, size = b"", len(body)
    while size > 127:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + body


@pytest.mark.parametrize(
    ("submission", "complaint"),
    [
        (lambda: field(3, field(2, field(1, b"A") + field(2, b"a" * 5_000_000))), b"4 MiB"),
        (lambda: field(3, field(1, b"#" * 13_000_000)), b"12 MiB"),
        (lambda: field(2, field(10, field(3, b"") * 10_000_000)), b"too many parts"),
    ],
    ids=["environment", "whole", "parts"],
)
def test_an_oversized_request_from_any_program_is_refused_cheaply(lab, submission, complaint):
    request = field(1, submission())
    with connect(lab) as link:
        link.sendall(len(request).to_bytes(4, "big") + request)
        assert complaint in link.recv(1000)
    assert lab.jobs() == []
    assert lab.peak_mib() < 250


def test_messages_that_never_end_cannot_fill_the_memory(lab):
    start = (31 << 20).to_bytes(4, "big") + bytes(30 << 20)
    with contextlib.ExitStack() as held:
        for _ in range(40):
            held.enter_context(connect(lab)).sendall(start)
        big = lab.write("big.sh", "#" * 3_000_000 + "\necho served\n")
        assert lab.out(f"berth run {big}") == "served\n"
    assert lab.peak_mib() < 450


@pytest.mark.parametrize("question", [field(5, b""), field(1, b"\x28\x01")], ids=["sinfo", "trial"])
def test_questions_in_a_tight_loop_wait_their_turn_and_jobs_do_not(lab, question):
    def ask():
        with contextlib.suppress(OSError):
            while True:
                link.sendall((len(question).to_bytes(4, "big") + question) * 100)

    def listen():
        with contextlib.suppress(OSError):
            while answers := link.recv(1 << 20):
                if b"ask less often" in answers:
                    refused.set()

    refused = threading.Event()
    with connect(lab) as link:
        for part in (ask, listen):
            threading.Thread(target=part, daemon=True).start()
        wait_for(refused.is_set)
        lab.run("sbatch -o out --wrap 'echo served'")
        assert lab.wait_for_text("out") == "served\n"
        link.shutdown(socket.SHUT_RDWR)


def test_a_chain_of_dependencies_may_be_of_any_length(lab):
    first = lab.out("sbatch --parsable --hold --wrap true").strip()
    link = "sbatch --parsable --kill-on-invalid-dep=yes -d afterok:$job --wrap true"
    lab.run(["sh", "-ec", f"job={first}; for _ in $(seq 1000); do job=$({link}); done"])
    lab.run(f"scancel {first}")
    lab.drain()
    assert {job["state"] for job in lab.jobs()} == {"cancelled"}


def test_many_of_the_largest_jobs_start_at_once(user):
    user.run("berth up --site bench --emulate")
    script = user.write("big.sh", "#!/bin/sh\nexit\n" + "#" * 4_150_000)
    variables = {f"V{number}": "v" * 100_000 for number in range(6)}
    user.run(f"sbatch --wait --array 1-64 {script}", env=variables)
    assert "out of contact" not in (user.home / "log/controller.log").read_text()
    assert user.peak_mib() < 100
