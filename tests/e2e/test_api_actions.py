"""What a token can do: requeue, rerun, operate and sign out, and who may do each."""

import contextlib
import json
import shutil
import subprocess

from harness import SITE, USER, wait_for
from test_submit_hook import up_with_hook
from web import Server

SHARED = """
operators = ["@admins"]

[[rules]]
name = "long"
max_time = "1h"
action = "hold"
"""


@contextlib.contextmanager
def api_on(host):
    """Serves on a host of a test's network, and gives a function that asks with a token."""
    server = host.start("berth web --no-link", stdout=subprocess.PIPE, text=True)
    address = server.stdout.readline().strip()

    def ask(token, route, status=200, body=None):
        words = ["curl", "--noproxy", "*", "-s", "-w", "%{http_code}"]
        words += ["-H", f"Authorization: Bearer {token}"]
        words += [] if body is None else ["--data-binary", body]
        answer = host.out([*words, f"{address}api/v1/{route}"])
        assert int(answer[-3:]) == status, answer
        return json.loads(answer[:-3])

    try:
        yield ask
    finally:
        server.terminate()
        server.wait()


def token_of(user, options=""):
    return user.out(f"berth token {options}").strip()


def test_a_rerun_is_the_same_job_without_its_waits(lab, web):
    first = lab.submit("true")
    options = f"--name again --cpus 3 --time 5m --env WORD=secret --after {first} --hold"
    job = lab.submit("echo $WORD >> said", options)
    lab.run(f"berth release {job}")
    lab.finished(job)

    receipt = web.api(f"jobs/{job}/rerun", 201, body="")
    again = lab.finished(receipt["id"])
    assert receipt == {"id": job + 1, "queue": "main", "findings": []}
    assert (again["name"], again["cpus"], again["walltime_s"]) == ("again", 3, 300)
    assert lab.read("said") == "secret\nsecret\n"

    changed = web.api(f"jobs/{job}/rerun", 400, body='{"options": {"cpus": 9}}')
    assert "exactly as it was" in changed["error"]
    web.api("jobs/99/rerun", 404, body="")
    assert "may not submit" in web.api("jobs", 403, body='{"command": ["true"]}')["error"]


def test_a_rerun_of_failed_tasks_is_queued_once_for_its_key(lab, web):
    array = lab.submit("test -e mended || test $((BERTH_ARRAY_INDEX % 2)) = 0", "--array 1-6")
    lab.drain()
    lab.write("mended", "")
    with_key = {"body": "", "headers": {"Idempotency-Key": "once"}}
    receipt = web.api(f"jobs/{array}/rerun?failed=true", 201, **with_key)
    tasks = lab.finished(receipt["id"])["array_jobs"]
    assert [task["array_tasks"] for task in tasks] == ["1", "3", "5"]

    # The original has no failed task left, and the retry still finds its job.
    lab.run(f"berth requeue --failed {array}")
    lab.drain()
    assert web.api(f"jobs/{array}/rerun?failed=true", 200, **with_key) == receipt
    web.api(f"jobs/{array}/rerun", 422, **with_key)
    assert "no task" in web.api(f"jobs/{array}/rerun?failed=true", 409, body="")["error"]
    one = web.api(f"jobs/{array}_4/rerun", 201, body="")["id"]
    assert lab.finished(one)["array_tasks"] == "4"


def test_a_rerun_goes_through_the_submit_hook_and_todays_rules(user):
    up_with_hook(
        user, "if [ -e closed ]; then echo 'no more today' >&2; exit 1; fi; echo note=seen"
    )
    job = user.finished(user.submit("true", "--time 2h"))["id"]
    with Server(user) as web:
        findings = web.api(f"jobs/{job}/rerun", 201, body="")["findings"]
        assert [one["message"] for one in findings] == ["seen"]
        user.write("closed", "")
        assert web.api(f"jobs/{job}/rerun", 400, body="")["error"] == "no more today"

        user.write("site.toml", SITE + '[[rules]]\nname = "brief"\nmax_time = "1h"\n')
        user.run("berth reload site.toml")
        assert "[brief]" in web.api(f"jobs/{job}/rerun", 400, body="")["error"]
        assert "today" in web.api(f"jobs/{job}/requeue", 403, body="")["error"]


def test_a_waiting_rerun_keeps_the_snapshot_of_a_job_that_has_been_forgotten(user):
    user.up('history = "2s"\n' + SITE)
    user.write("code", "frozen\n")
    job = user.submit(f"cat code >> {user.user_home}/said", "--snapshot --queue short --hold")
    user.run("berth stop short")
    with Server(user) as web:
        again = web.api(f"jobs/{job}/rerun", 201, body="")["id"]
        user.run(f"berth cancel {job}")
        wait_for(lambda: web.fetch(f"api/v1/jobs/{job}")[0] == 404, "the job to be forgotten")

    user.write("code", "changed\n")
    user.submit("true", "--snapshot")  # which removes the snapshots that nothing needs
    user.run("berth resume --queue short")
    said = user.user_home / "said"
    wait_for(lambda: said.exists() and said.read_text(), f"job {again} to run")
    assert said.read_text() == "frozen\n"


def snapshots_of(user):
    return list((user.user_home / ".local/state/berth/snapshots").glob("2*"))


def test_a_rerun_joins_its_snapshots_jobs_and_is_refused_once_that_has_gone(lab, web):
    lab.write("code", "frozen\n")
    array = lab.submit("true", "--snapshot --array 3-4 --hold")
    (snapshot,) = snapshots_of(lab)
    with_key = {"body": "", "headers": {"Idempotency-Key": "once"}}
    again = web.api(f"jobs/{array}_4/rerun", 201, **with_key)["id"]
    web.api(f"jobs/{array}_4/rerun", 200, **with_key)
    cluster = (snapshot / "jobs").read_text().split()[0]
    assert (snapshot / "jobs").read_text() == f"{cluster} {array}_3\n{cluster} {again}_4\n"

    lab.finished(again)
    shutil.rmtree(snapshot)
    assert "has been removed" in web.api(f"jobs/{array}/rerun", 400, body="")["error"]
    assert web.api(f"jobs/{array}_4/rerun", 200, **with_key)["id"] == again

    # This is how it looks to a controller whose host does not have the users' homes.
    shutil.rmtree(snapshot.parent)
    web.api(f"jobs/{array}/rerun", 201, body="")


def test_a_requeue_runs_the_job_again_under_its_id(lab, web):
    job = lab.finished(lab.submit("echo >> runs"))["id"]
    assert web.api(f"jobs/{job}/requeue", body="") == {
        "results": [{"job": str(job), "error": None}]
    }
    assert lab.finished(job)["run"] == 2 and lab.read("runs") == "\n\n"
    held = lab.submit("true", "--hold")
    assert "pending already" in web.api(f"jobs/{held}/requeue", 409, body="")["error"]


def test_me_describes_the_token_and_signing_out_ends_only_that_one(lab, web):
    other = token_of(lab, "--submit")
    tokens = lab.json("berth token --list --json")["tokens"]
    listed = next(one for one in tokens if one["may_submit"])
    assert web.api("me", token=other) == {
        "user": USER,
        "operator": True,
        "site": "lab",
        "may_submit": True,
        "may_operate": False,
        "token_id": listed["id"],
        "expires": listed["expires"],
    }

    assert web.api("sign-out", token=other, body="")["tokens"] == [listed]
    for route in ("me", "nodes", "openapi.json", "no-such-route", "jobs/x", "usage?days=0"):
        web.api(route, 401, token=other)
    web.api("sign-out", 401, token=other, body="")
    assert not web.api("me")["may_submit"]


def test_the_link_of_web_operate_drains_and_resumes(lab):
    with Server(lab, "--operate") as web:
        assert web.api("me")["may_operate"]
        reason = "<b>fan</b> & ünplugged"
        web.api("nodes/n1/drain", body=reason + "\n")
        assert web.api("nodes")["nodes"][0]["drain_reason"] == reason
        assert web.api("nodes/n1/resume", body="") == {"done": "n1: back in service"}
        assert web.api("nodes")["nodes"][0]["state"] == "online"

        web.api("nodes/n1/drain", body="")
        assert web.api("nodes")["nodes"][0]["drain_reason"] == f"drained by {USER}"
        assert "500 bytes" in web.api("nodes/n1/drain", 400, body="x" * 5000)["fix"]
        web.api("nodes/n9/drain", 404, body="")
    assert "berth web (may operate)" in lab.out("berth token --list")
    assert "--no-link" in lab.run("berth web --operate --no-link", code=2).stderr


def test_only_a_token_that_was_made_to_operate_acts_for_others(host):
    host.up(SHARED)
    ended = host.finished(host.alice.submit("true", "--time 5m"))["id"]
    waiting = host.alice.submit("true", "--time 2h")
    assert "only an operator" in host.bob.run("berth token --operate", code=1).stderr
    alice, bob, plain = map(token_of, (host.alice, host.bob, host.operator))
    operating = token_of(host.operator, "--operate")
    operating_id = operating.split("_")[1]

    with api_on(host) as ask:
        for token in (alice, bob, plain):
            for route in ("nodes/gpu1/drain", "nodes/gpu1/resume", f"jobs/{waiting}/approve"):
                assert "--operate" in ask(token, route, 403, "")["fix"]
        for token in (bob, plain):
            assert "belongs to alice" in ask(token, f"jobs/{ended}/requeue", 403, "")["error"]
        for token in (bob, plain, operating):
            assert "belongs to alice" in ask(token, f"jobs/{ended}/rerun", 403, "")["error"]
        assert host.show(ended)["run"] == 1 and host.show(waiting)["reason"] == "approval"

        ask(operating, f"jobs/{ended}/requeue", body="")
        ask(operating, f"jobs/{waiting}/approve", body="")
        assert host.finished(ended)["run"] == 2
        assert host.finished(waiting)["state"] == "completed"
        again = ask(alice, f"jobs/{waiting}/rerun", 201, "")["id"]
        assert (host.show(again)["user"], host.show(again)["reason"]) == ("alice", "approval")

        ask(operating, "nodes/gpu1/drain", body="a fan")
        log = (host.home / "log/audit.log").read_text()
        assert f"took token {operating_id}, which may operate" in log
        assert f"drain gpu1: a fan (with token {operating_id})" in log

        host.reload("")
        assert not ask(operating, "me")["may_operate"]
        assert "only an operator" in ask(operating, "nodes/gpu1/resume", 403, "")["error"]
        assert host.node("gpu1")["state"] == "drained"


def test_a_token_does_not_operate_through_a_host_that_is_not_trusted(network):
    head, gpu1 = network.cluster('operators = ["@admins"]\n', nodes=1)
    login = network.add("login")
    login.join(head, "--login")
    assert "may not work from" in login.operator.run("berth token --operate", code=1).stderr
    operating, roots = token_of(head.operator, "--operate"), token_of(head, "--operate")

    with api_on(login) as ask:
        assert not ask(operating, "me")["may_operate"]
        assert "may not work from login" in ask(operating, "nodes/gpu1/drain", 403, "")["error"]
    # Root on a node may drain that node by the command, but a server there is not root.
    with api_on(gpu1) as ask:
        ask(roots, "nodes/gpu1/drain", 403, "")
        ask(roots, "nodes", 403)
    with api_on(head) as ask:
        ask(operating, "nodes/gpu1/drain", body="")
    assert head.node("gpu1")["state"] == "drained"
