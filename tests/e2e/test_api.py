"""The JSON API, its tokens, and the metrics."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import SITE, USER, wait_for
from web import Server, load

TYPES = {
    "string": str,
    "integer": int,
    "number": (int, float),
    "boolean": bool,
    "object": dict,
    "array": list,
    "null": type(None),
}


@pytest.fixture
def web(user):
    user.up(SITE + '[idle]\nwarm_up = "0s"\nwindow = "2s"\n')
    with Server(user) as server:
        yield server


def conforms(value, schema, schemas, where):
    if "$ref" in schema:
        schema = schemas[schema["$ref"].rpartition("/")[2]]
    kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    assert isinstance(value, tuple(TYPES[kind] for kind in kinds)), where
    for key, inner in schema.get("properties", {}).items():
        if key in value or key not in schema.get("x-sometimes", ()):
            conforms(value[key], inner, schemas, f"{where}.{key}")
    for item in value if isinstance(value, list) else []:
        conforms(item, schema["items"], schemas, where)


def test_every_route_needs_a_token_and_answers_as_described(user):
    user.up(SITE + '[[rules]]\nname = "long"\nmax_time = "1h"\naction = "hold"\n')
    failed = user.finished(user.submit("echo 'CUDA out of memory'; exit 1", "--array 1 --time 1h"))
    running = user.submit(f"{load(50, 1000)}; srun echo hi; {user.gate()}", "--gpus 2 --time 1h")
    waiting = user.submit("true", "--gpus 1 --time 2h")
    subjects = {"why": waiting, "tasks": failed["id"], "rerun": failed["id"], "requeue": running}
    # Each action needs the job or the token to be as the one before has left it.
    actions = ["approve", "hold", "release", "cancel", "sign-out"]

    with Server(user, "--operate") as web:
        wait_for(lambda: web.api(f"jobs/{running}/history")["samples"])
        wait_for(lambda: web.api(f"jobs/{running}/steps")["steps"])
        description = web.api("openapi.json")
        # test_python.py has the route that submits.
        routes = [(path, *next(iter(item.items()))) for path, item in description["paths"].items()]

        def turn(route):
            name = route[0].rpartition("/")[2]
            return route[1], actions.index(name) if name in actions else -1

        for path, method, operation in sorted(routes, key=turn):
            job = subjects.get(path.rpartition("/")[2], waiting if method == "post" else running)
            needed = [one for one in operation.get("parameters", ()) if one.get("required")]
            query = "&".join(f"{one['name']}={one['example']}" for one in needed)
            route = path[1:].format(job=job, node="n1") + (f"?{query}" if query else "")
            body = {"get": None, "post": "true" if path == "/check" else ""}[method]
            for token in ("", "berth_00000000_" + "0" * 64):
                web.api(route, 401, token=token, body=body)

            status = 201 if "201" in operation["responses"] else 200
            content = operation["responses"][str(status)]["content"].get("application/json")
            if content:
                answer = web.api(route, status, body=body)
                conforms(answer, content["schema"], description["components"]["schemas"], path)
    assert user.show(waiting)["state"] == "cancelled"


def test_gpus_show_their_holder_and_load_and_idle_hours_are_booked(user, web):
    user.submit(f"{load(80, 2048)}; {user.gate()}", "--gpus 1")
    user.submit(f"{load(0, 512)}; {user.gate()}", "--gpus 1")

    def gpus():
        return web.api("nodes")["nodes"][0]["gpus"]

    wait_for(lambda: gpus()[1]["idle"] and gpus()[0]["busy_percent"])
    assert [(gpu["user"], gpu["busy_percent"], gpu["memory_used_mib"]) for gpu in gpus()] == [
        (USER, 80, 2048),
        (USER, 0, 512),
    ]
    wait_for(lambda: len(web.api("jobs/1/history")["samples"]) > 1)
    user.open_gate()
    user.drain()
    user.run("berth down")
    user.run("berth up")
    assert web.api("jobs/1/history")["samples"][-1]["gpus"] == [
        {"busy_percent": 80, "memory_mib": 2048}
    ]
    days = web.api("usage?days=2")["usage"]
    assert sum(day["idle_gpu_hours"] for day in days) == pytest.approx(
        sum(day["gpu_hours"] for day in days) / 2, rel=0.2
    )


def test_the_timeline_puts_a_planned_job_after_the_one_that_ends_first(user, web):
    for hours in (3, 1):
        user.submit(user.gate(), f"--gpus 1 --time {hours}h")
    user.submit("true", "--gpus 1 --time 1h")
    lanes = web.api("timeline")["lanes"]
    assert [[(job["job"], job["planned"]) for job in lane["jobs"]] for lane in lanes] == [
        [("1", False)],
        [("2", False), ("3", True)],
    ]


def test_paging_and_filters(user, web):
    for name in ("alpha", "beta", "Alphabet"):
        user.submit("true", f"--hold --name {name}")
    page = web.api("jobs?q=alpha&offset=1&limit=1")
    assert (page["total"], [job["name"] for job in page["jobs"]]) == (2, ["Alphabet"])
    assert web.api("jobs?state=running")["total"] == 0
    assert "limit" in web.api("jobs?limit=-1", 400)["error"]
    assert "pending" in web.api("jobs?state=PENDING", 400)["fix"]
    web.api("jobs?all=yes", 400)
    web.api("jobs/99", 404)
    web.api("jobs/x", 400)
    web.api("jobs/1/cancel", 404)
    assert user.show(1)["state"] == "pending"


def test_a_log_is_read_in_pieces_that_cut_no_character(user, web):
    job = user.submit("yes ééé€ | head -n 50000; echo bad >&2")
    user.finished(job)
    text, offset = "", 0
    while (piece := web.api(f"jobs/{job}/log?offset={offset}"))["text"]:
        text, offset = text + piece["text"], piece["next"]
    assert text == "ééé€\n" * 50000
    assert web.api(f"jobs/{job}/log")["text"].startswith("ééé€\n")
    assert web.api(f"jobs/{job}/log?stream=stderr")["text"] == "bad\n"


def test_a_log_that_ends_in_a_long_progress_bar_or_half_a_character(user, web):
    job = user.submit(r"printf '\rstep %d ...........' $(seq 9000); echo; printf 'last\351' >&2")
    user.finished(job)
    assert web.api(f"jobs/{job}/log")["text"].endswith("\rstep 9000 ...........\n")
    piece = web.api(f"jobs/{job}/log?stream=stderr")
    assert piece["next"] == piece["size"] == 5


def test_a_body_that_is_encoded_is_refused_and_not_taken_for_empty(web):
    web.api("check", 411, body="true", headers={"Content-Encoding": "gzip"})


def test_token_does_one_thing_at_a_time(user, web):
    assert "one at a time" in user.run("berth token --list --revoke all", code=2).stderr


def test_a_log_that_has_become_a_pipe_holds_nothing_up(user, web):
    job = user.finished(user.submit("true", "-o log"))["id"]
    (user.work / "log").unlink()
    os.mkfifo(user.work / "log")
    assert web.api(f"jobs/{job}/log")["text"] == ""


def test_a_pasted_script_is_checked_with_its_owners_files(user, web):
    user.write("here.py", "")
    script = "#SBATCH -p mian\npython3 here.py\npython3 gone.py\n"
    findings = web.api(f"check?folder={user.work}", body=script)["findings"]
    assert [(one["line"], one["rule"]) for one in findings] == [
        (1, "unknown-queue"),
        (3, "missing-file"),
    ]
    web.api("check?folder=~", body="true")
    assert "/~ana'" in web.api("check?folder=~ana", 400, body="true")["error"]
    web.api("check", 413, body="x", headers={"Content-Length": str(2 << 20)})


def test_tokens_expire_are_revoked_and_are_not_stored(user, web):
    brief, revoked, kept = (
        user.out(f"berth token --for {life}").strip() for life in ("2s", "1h", "1h")
    )
    user.run(f"berth token --revoke {revoked}")
    web.api("me", 401, token=revoked)
    wait_for(lambda: web.fetch("api/v1/me", token=brief)[0] == 401)
    user.kill("controller")
    web.api("me", 503, token=kept)
    assert "berth_up 0" in web.fetch("metrics")[1]
    user.run("berth up")
    assert web.api("me", token=kept)["user"] == USER
    assert len(user.json("berth token --list --json")["tokens"]) == 2
    stored = b"".join(path.read_bytes() for path in user.home.rglob("*") if path.is_file())
    assert kept.rpartition("_")[2].encode() not in stored
    user.run("berth token --revoke all")
    web.api("me", 401, token=kept)
    assert "365" in user.run("berth token --for 999d", code=1).stderr


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://elsewhere.example"}, {"Sec-Fetch-Site": "same-site"}]
)
def test_another_origin_cannot_act(user, web, headers):
    job = user.submit("true", "--hold")
    status, _, answer = web.fetch(f"api/v1/jobs/{job}/cancel", body="", headers=headers)
    assert status == 403 and not answer["Access-Control-Allow-Origin"] and not answer["Set-Cookie"]
    assert user.show(job)["state"] == "pending"


def test_it_is_unprivileged_and_keeps_its_port_to_itself(user, web):
    assert re.search(
        r"^Uid:(\s+[1-9]\d*){4}$", Path(f"/proc/{web.process.pid}/status").read_text(), re.MULTILINE
    )
    assert "cannot listen" in user.run(f"berth web --listen {web.address[7:-1]}", code=1).stderr
    assert len(user.json("berth token --list --json")["tokens"]) == 1


def test_the_metrics_have_totals_and_no_names(user, web):
    user.submit(f"{load(50, 1)}; {user.gate()}", "--gpus 1 --name secret")
    user.submit("true", "--gpus 2 --array 1-3")
    text = wait_for(
        lambda: 'busy{model="a100"} 0.5' in (text := web.fetch("metrics", token="")[1]) and text
    )
    for line in (
        'berth_gpus{model="a100",state="free"} 1',
        'berth_jobs{queue="main",state="pending"} 3',
        'berth_gpus_wanted{queue="main"} 6',
    ):
        assert line in text.splitlines()
    assert "secret" not in text and USER not in text
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed: scripts/setup browser")
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)


def test_a_token_gives_its_owners_rights_and_no_more(host):
    host.up('operators = ["@admins"]\n')
    job = host.alice.submit(
        f"echo private; ln -sf {host.home}/state/berth.db log.next; sleep 600", "-o log"
    )
    host.alice.started(job)
    tokens = {name: getattr(host, name).out("berth token").strip() for name in ("alice", "bob")}
    server = host.start("berth web --no-link", stdout=subprocess.PIPE, text=True)
    address = server.stdout.readline().strip()

    def status(name, route, method="GET"):
        words = [
            "curl",
            "--noproxy",
            "*",
            "-sX",
            method,
            "-w",
            "%{http_code}",
            "-H",
            f"Authorization: Bearer {tokens[name]}",
        ]
        answer = host.out([*words, f"{address}api/v1/jobs/{job}{route}"])
        return int(answer[-3:]), answer

    try:
        wait_for(lambda: "private" in status("alice", "/log")[1])
        assert "private" not in status("bob", "")[1]
        assert status("bob", "/log")[0] == status("bob", "/cancel", "POST")[0] == 403
        host.alice.run("mv log.next log")
        assert status("alice", "/log")[0] == 403
        assert "no token" in host.bob.run(f"berth token --revoke {tokens['alice']}", code=1).stderr
        assert status("alice", "/cancel", "POST")[0] == 200
    finally:
        server.terminate()
