"""GET live, and the lists that the controller filters and pages."""

import contextlib
import time

import pytest
from harness import SITE, USER
from test_clocks import Date
from web import Server


def next_with(events, key):
    return next(data for _, data in events if key in data)


def test_a_page_is_sent_whole_and_then_only_what_changes(lab, web):
    jobs = [lab.submit("true", f"--hold --name job{number}") for number in range(5)]
    events = web.events("pages=top&top.limit=3&top.q=job")
    first = next_with(events, "pages")["pages"]["top"]
    assert (first["total"], first["rows"]) == (5, jobs[:3])
    assert [one["job"] for one in first["changed"]] == web.api("jobs?limit=3")["jobs"]

    lab.submit("true", "--hold --name job5")
    assert next_with(events, "pages")["pages"]["top"] == {
        "total": 6,
        "tasks": 6,
        "endings": 0,
        "changed": [],
    }

    lab.submit("true", "--hold --name unwanted")
    lab.run(f"berth cancel {jobs[0]}")
    news = next_with(events, "pages")["pages"]["top"]
    assert (news["total"], news["endings"], news["rows"]) == (5, 1, jobs[1:4])
    assert [one["row"] for one in news["changed"]] == [jobs[3]]


def test_only_the_nodes_that_change_are_sent_again(user):
    user.up('[[nodes]]\nnames = "n[1-3]"\ncpus = 2\nmemory = "4G"\n')
    with Server(user) as web:
        events = web.events("nodes=true")
        first = next_with(events, "nodes")["nodes"]
        assert first == {"whole": True, "changed": web.api("nodes")["nodes"]}

        user.run("berth drain n2 --reason fan")
        news = next_with(events, "nodes")["nodes"]
        assert not news["whole"]
        assert [(node["name"], node["state"]) for node in news["changed"]] == [("n2", "drained")]


def test_a_reservation_is_pushed_when_its_time_comes(lab, web):
    events = web.events("nodes=true")
    start = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() + 3))
    lab.run(f"berth reserve soon --maintenance --from {start} --for 1h")
    while not (node := next_with(events, "nodes")["nodes"]["changed"][0])["reservation"]:
        pass
    assert [(gpu["state"], gpu["free"]) for gpu in node["gpus"]] == [("reserved", False)] * 2
    assert 'state="free"} 0' in web.fetch("metrics")[1]


def test_a_quiet_stream_has_a_heartbeat_and_ends_with_its_token(lab, web):
    events = web.events("")
    assert [list(next(events)[1]) for _ in range(2)] == [["now"], ["now"]]
    lab.run("berth token --revoke all")
    name, error = list(events)[-1]
    assert (name, error["status"]) == ("error", 401)


def test_a_page_longer_than_one_update_comes_whole(lab, web):
    job = lab.submit("true", "--hold --array 1-700")
    lab.run(["scancel", *(f"{job}_{task}" for task in range(1, 401))])
    for task in range(401, 701, 100):
        lab.run(["scontrol", "update", f"job={job}_[{task}-{task + 99}]", "TimeLimit=5"])
    lab.run(["sh", "-c", "seq 300 | xargs -P2 -I{} berth submit --hold -- true"])

    everything = web.api("jobs?all=1&limit=10000")
    assert everything["tasks"] == 1000 and len(everything["jobs"]) == everything["total"]
    pieces = [web.api(f"jobs?all=1&limit=250&offset={offset}") for offset in range(0, 1000, 250)]
    assert [job for piece in pieces for job in piece["jobs"]] == everything["jobs"]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("pages=a&a.limit=10001", "a.limit"),
        ("pages=a&a.state=runing", "did you mean 'running'"),
        ("pages=a&a.job=x", "not a job id"),
        ("pages=a&a.q=" + "+".join("abcdefghijklmnopq"), "at most 16 words"),
        ("pages=" + ",".join("abcdefghi"), "at most 8 pages"),
        ("nodes=maybe", "nodes"),
    ],
)
def test_a_bad_subscription_is_refused_with_its_cause(web, query, words):
    refusal = web.api(f"live?{query}", 400)
    assert words in f"{refusal['error']} {refusal['fix']}"


def test_many_open_streams_leave_room_for_other_requests(web):
    with contextlib.ExitStack() as stack:
        for _ in range(400):
            next(stack.enter_context(contextlib.closing(web.events(""))))
        assert "400 live pages" in web.api("live", 429)["error"]
        assert web.api("me")["user"] == USER


def test_one_user_cannot_take_all_the_streams(host):
    host.up()
    hers, his = (user.out("berth token").strip() for user in (host.alice, host.bob))
    # The server is on the host's own network.
    with Server(host, "--no-link") as web:
        hold_streams = f"""
import urllib.request, urllib.error
def status(token):
    request = urllib.request.Request("{web.address}api/v1/live")
    request.add_header("Authorization", "Bearer " + token)
    try:
        streams.append(urllib.request.urlopen(request))
        return 200
    except urllib.error.HTTPError as refusal:
        return refusal.code
streams = []
print([status("{hers}") for _ in range(65)][-2:], status("{his}"))
"""
        assert host.out(["python3", "-c", hold_streams]) == "[200, 429] 200\n"


def test_a_held_job_with_a_start_time_is_listed_after_those_in_line(lab, web):
    lab.started(lab.submit(lab.gate(), "--gpus 2 --time 1h"))
    held = int(lab.out("sbatch --parsable --hold --begin=now+10minutes --wrap true"))
    in_line = lab.submit("true", "--gpus 1 --time 1h")
    later = int(lab.out("sbatch --parsable --begin=now+30minutes --wrap true"))
    assert [job["id"] for job in web.api("jobs?state=pending")["jobs"]] == [later, in_line, held]


def test_a_job_that_ended_long_ago_is_found_by_id_or_name(user):
    with contextlib.closing(Date(user.work)) as date:
        date.step("-8d")
        user.write("site.toml", SITE)
        user.run("berth up --site site.toml --emulate", env=date.env)
        old = user.submit("true", "--name Ancient-run")
        user.finished(old)
        user.run("berth down")
    user.run("berth up")
    recent = user.submit("false", "--name recent-run")
    user.finished(recent)

    with Server(user) as web:

        def found(query):
            return [job["id"] for job in web.api(query)["jobs"]]

        assert found("jobs?all=1") == [recent]
        assert found("finished?q=ancient") == found(f"finished?job={old}") == [old]
        assert found("finished?q=run") == [recent, old]
        assert found("finished?state=failed") == [recent]
        assert web.api("finished?limit=1")["more"] and not web.api("finished?limit=2")["more"]
