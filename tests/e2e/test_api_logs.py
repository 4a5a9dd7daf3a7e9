"""Reading, searching and downloading a job's log through the API."""

import contextlib
import http.client
import json
import os
import shutil
import signal
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from harness import PATIENCE, is_alive, wait_for
from hung_mount import hung_mount

MIB = 1 << 20


class Log:
    """The log of a job that has ended, with the bytes that a test puts in it."""

    def __init__(self, user, web, content=b""):
        self.web = web
        self.job = user.finished(user.submit("true", "-o log"))["id"]
        self.path = user.work / "log"
        self.path.write_bytes(content)

    def read(self, status=200, **query):
        return self.web.api(f"jobs/{self.job}/log?{urllib.parse.urlencode(query)}", status)

    def search(self, status=200, **query):
        return self.web.api(f"jobs/{self.job}/log/search?{urllib.parse.urlencode(query)}", status)

    def all_matches(self, text, direction="offset", place=0):
        matches = []
        while place is not None:
            found = self.search(text=text, **{direction: place})
            matches += found["matches"]
            place = found["next"]
        return matches

    def open_download(self):
        request = urllib.request.Request(
            f"{self.web.address}api/v1/jobs/{self.job}/log/download",
            headers={"Authorization": f"Bearer {self.web.token}"},
        )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(request, timeout=PATIENCE)


@contextlib.contextmanager
def api_on(host):
    """Gives a function that asks a web server on that host with a user's token."""
    server = host.start(
        "berth web --no-link --listen 127.0.0.1:0", stdout=subprocess.PIPE, text=True
    )
    address = server.stdout.readline().strip()

    def ask(user, route):
        header = f"Authorization: Bearer {user.out('berth token').strip()}"
        words = ["curl", "--noproxy", "*", "-s", "-w", "%{http_code}", "-H", header]
        answer = host.out([*words, f"{address}api/v1/{route}"])
        body = answer[:-3]
        return int(answer[-3:]), json.loads(body) if body.startswith("{") else body

    try:
        yield ask
    finally:
        server.terminate()
        server.wait()


def log_readers(user):
    controller = user.pid("controller")
    children = Path(f"/proc/{controller}/task/{controller}/children").read_text().split()
    return [
        int(pid)
        for pid in children
        if is_alive(pid) and Path(f"/proc/{pid}/cmdline").read_text().endswith("chore\0")
    ]


def test_each_reason_for_having_no_text_has_its_own_status(lab, web):
    def condition(job, query=""):
        piece = web.api(f"jobs/{job}/log?{query}")
        assert (piece["text"], piece["size"]) == ("", 0)
        return f"{piece['status']}: {piece['message']}"

    held = lab.submit("true", "--hold")
    assert condition(held) == "not_started: the job has not started yet"
    lab.run(f"berth cancel {held}")
    assert condition(held).startswith("never_launched: the job has no log, since it was cancelled")

    unlaunched = lab.submit("true", "--hold -o place/log")
    shutil.rmtree(lab.work / "place", ignore_errors=True)
    lab.write("place", "a file where the log's folder should be")
    lab.run(f"berth release {unlaunched}")
    lab.finished(unlaunched)
    assert condition(unlaunched).startswith("never_launched: ")
    assert "could not start: " in condition(unlaunched)

    quiet = lab.started(lab.submit(lab.gate(), "-o log"))["id"]
    assert condition(quiet) == "empty: the job has written nothing here yet"
    assert condition(quiet, "stream=stderr").startswith("in_stdout: ")
    lab.open_gate()
    lab.finished(quiet)
    assert condition(quiet) == "empty: the job wrote nothing here"

    (lab.work / "log").unlink()
    assert condition(quiet) == f"missing: {lab.work}/log has been deleted or moved"
    assert web.api(f"jobs/{quiet}/log/download", 409)["status"] == "missing"
    assert web.api(f"jobs/{quiet}/log/search?text=a")["status"] == "missing"
    os.mkfifo(lab.work / "log")
    assert condition(quiet).startswith("not_a_file: ")

    discarding = lab.finished(lab.submit("echo lost", "-o /dev/null"))["id"]
    assert condition(discarding).startswith("discarded: ")
    lab.run("srun true")
    assert condition(discarding + 1).startswith("interactive: ")


@pytest.mark.parametrize("content", ["é€ line\n" * 9000, "€" * 30000, "\rstep é" * 9000])
def test_pieces_that_are_read_backwards_fit_together_and_cut_no_character(lab, web, content):
    log = Log(lab, web, content.encode())
    piece = log.read(length=10000)
    text = piece["text"]
    while (start := piece["offset"]) > 0:
        piece = log.read(before=start, length=10000)
        assert piece["next"] == start
        assert piece["offset"] == 0 or 9000 < start - piece["offset"] <= 10000
        text = piece["text"] + text
    assert text == content


def test_wrong_parameters_are_named(lab, web):
    log = Log(lab, web, b"text\n")
    assert "do not go together" in log.read(400, offset=0, before=1)["error"]
    assert log.read(400, length=MIB + 1)["error"].startswith("length: ")
    assert "1 to 200 bytes" in log.search(400)["error"]
    assert "1 to 200 bytes" in log.search(400, text="x" * 201)["error"]


def test_a_search_finds_plain_text_once_in_each_line_in_both_directions(lab, web):
    lines = [f"step {n} {'[NaN.*] [nan.*]' if n % 7 == 0 else 'fine'}\n" for n in range(2000)]
    content = "".join(lines).encode()
    log = Log(lab, web, content)

    matches = log.all_matches("[nan.*]")
    assert [match["line"] + "\n" for match in matches] == lines[::7]
    assert all(content.startswith(b"[NaN", match["offset"]) for match in matches)
    assert log.all_matches("[nan.*]", "before", len(content)) == matches[::-1]
    assert log.search(text="NAN", offset=matches[0]["next"], limit=1)["matches"][0]["line"] == (
        lines[7].strip()
    )
    assert log.all_matches("absent") == []


def test_a_match_is_found_across_blocks_in_a_huge_line_of_binary_bytes(lab, web):
    log = Log(lab, web)
    places = [MIB - 3, 150 * MIB, 300 * MIB - 6]
    with log.path.open("r+b") as file:
        for place in places:
            file.seek(place - 1)
            file.write(b"\xffneedle")

    assert log.search(text="absent")["next"] < 300 * MIB
    matches = log.all_matches("needle")
    assert [match["offset"] for match in matches] == places
    assert all("\ufffdneedle" in match["line"] and len(match["line"]) < 500 for match in matches)
    backwards = log.all_matches("needle", "before", 300 * MIB)
    assert [match["offset"] for match in backwards] == places[::-1]


def test_the_end_of_a_log_of_ten_gigabytes_is_read_and_searched(lab, web):
    log = Log(lab, web)
    size = 10 << 30
    with log.path.open("r+b") as file:
        file.seek(size - 9)
        file.write(b"\nthe end\n")
    assert (log.read()["text"], log.read()["size"]) == ("the end\n", size)
    assert log.search(text="END", before=size, limit=1)["matches"][0]["offset"] == size - 4


def test_a_download_has_every_byte_and_is_cut_if_the_file_is_replaced(lab, web):
    content = bytes(range(256)) * 10000
    log = Log(lab, web, content)
    with log.open_download() as answer:
        assert answer.read() == content
        assert answer.headers["Content-Disposition"].endswith(f"job-{log.job}-stdout.log")

    os.truncate(log.path, 1 << 30)
    with log.open_download() as answer:
        answer.read(1)
        log.path.write_bytes(b"short")
        with pytest.raises(http.client.IncompleteRead):
            answer.read()


def test_a_rotated_or_rewritten_file_has_another_identity(lab, web):
    log = Log(lab, web, b"a" * 300)
    first = log.read()
    with log.path.open("ab") as file:
        file.write(b"more")
    assert (log.read()["inode"], log.read()["fingerprint"]) == (
        first["inode"],
        first["fingerprint"],
    )

    log.path.write_bytes(b"b" * 900)
    assert log.read()["fingerprint"] != first["fingerprint"]
    log.path.rename(lab.work / "log.1")
    log.path.write_bytes(b"a" * 300)
    assert log.read()["inode"] != first["inode"]


def test_retries_are_one_log_and_a_requeued_job_keeps_its_earlier_runs_in_the_file(lab, web):
    line = "echo this is run $BERTH_JOB_RUN"
    retried = lab.finished(lab.submit(f"{line}; [ $BERTH_JOB_RUN = 2 ]", "--retry 1"))["id"]
    text = web.api(f"jobs/{retried}/log")["text"]
    assert "this is run 1\n" in text and "this is run 2\n" in text

    job = lab.submit(f"{line}; {lab.gate()}", "--requeue -o log")
    lab.wait_for_text("log", "run 1")
    lab.run(f"berth requeue {job}")
    lab.wait_for_text("log", "run 2")
    piece = wait_for(lambda: (piece := web.api(f"jobs/{job}/log"))["text"] and piece)
    assert piece["text"] == "this is run 2\n"
    whole = web.api(f"jobs/{job}/log?whole_file=true")
    assert whole["text"] == lab.read("log")
    assert whole["size"] == piece["earlier_bytes"] + piece["size"]

    lab.write("log", "cut\n")
    assert web.api(f"jobs/{job}/log")["text"] == "cut\n"


@pytest.mark.parametrize("had_ended", [False, True])
def test_a_job_that_is_requeued_and_then_cancelled_keeps_its_log(lab, web, had_ended):
    job = lab.submit(f"echo text; {lab.gate()}", "--requeue -o log")
    lab.wait_for_text("log", "text")
    if had_ended:
        lab.open_gate()
        lab.finished(job)
    for _ in range(2):
        lab.run(f"scontrol requeuehold {job}")
        wait_for(lambda: web.api(f"jobs/{job}/log")["status"] == "not_started")
        lab.run(f"berth cancel {job}")
        assert web.api(f"jobs/{job}/log")["text"].startswith("text\n")
        assert lab.out(f"berth logs {job}").startswith("text\n")


def test_one_helper_serves_many_reads_and_a_stuck_one_is_replaced(lab, web):
    log = Log(lab, web, b"text\n")
    log.read()
    (reader,) = log_readers(lab)
    assert [log.read()["text"] for _ in range(20)] == ["text\n"] * 20
    assert log_readers(lab) == [reader]

    os.kill(reader, signal.SIGSTOP)
    assert "could not be read in time" in log.read(500)["error"]
    assert log.read()["text"] == "text\n"
    wait_for(lambda: not Path(f"/proc/{reader}").exists(), "the helper to be reaped")


def test_each_user_reads_with_their_own_rights(host):
    host.up('operators = ["@admins"]\n')
    job = host.alice.finished(host.alice.submit("echo private; chmod 600 log", "-o log"))["id"]
    with api_on(host) as ask:
        for route in ("log", "log/search?text=private", "log/download"):
            status, body = ask(host.alice, f"jobs/{job}/{route}")
            assert status == 200 and "private" in str(body)
            for user, expected in ((host.bob, "someone_elses"), (host.operator, "not_readable")):
                status, body = ask(user, f"jobs/{job}/{route}")
                assert (status, body["status"]) == (403, expected)


def test_a_hung_file_system_fails_the_read_and_holds_up_no_other(host):
    host.up()
    host.alice.run("mkdir slow")
    jobs = [host.alice.submit("echo text", f"-o {path}") for path in ("slow/log", "log")]
    host.alice.run(f"berth wait {jobs[0]} {jobs[1]}")
    with api_on(host) as ask, hung_mount(host, host.work / "slow"):
        status, body = ask(host.alice, f"jobs/{jobs[0]}/log")
        assert status == 500 and "may be hung" in body["fix"]
        assert ask(host.alice, f"jobs/{jobs[1]}/log")[1]["text"] == "text\n"


def test_the_jobs_node_reads_a_file_that_the_controllers_host_lacks(network):
    head, node = network.cluster("", nodes=1)
    home = head.alice.env["HOME"]
    node.run(f"mount -t tmpfs -o uid=61001 tmpfs {home}")
    job = head.alice.submit("seq 200000; python3 -c 1/0", f"--gpus 1 -o {home}/log")
    head.alice.finished(job)

    with api_on(head) as ask:
        route = f"jobs/{job}/log"
        assert "ZeroDivisionError" in ask(head.alice, route)[1]["text"]
        assert "ZeroDivisionError" in ask(head.alice, f"jobs/{job}/why")[1]["evidence"]
        assert ask(head.alice, f"{route}?before=4")[1]["text"] == "1\n2\n"
        assert ask(head.alice, f"{route}/search?text=199999")[1]["matches"][0]["line"] == "199999"
        assert ask(head.alice, f"{route}/download")[1] == node.out(f"cat {home}/log")

        node.run(f"rm {home}/log")
        assert ask(head.alice, route)[1]["status"] == "missing"
        node.run("berth down")
        head.wait_for_state(node.name, "offline")
        piece = ask(head.alice, route)[1]
        assert piece["status"] == "node_unavailable" and "out of contact" in piece["message"]
