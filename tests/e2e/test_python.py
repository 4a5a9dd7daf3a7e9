"""The Python package, through the command and through the API, and the API's submissions."""

import importlib.util
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import BUILD, ROOT, USER, wait_for
from real_slurm import real_slurm, user_of
from test_api import conforms
from web import Server
from webhooks import Receiver

import scripts

sys.path.insert(0, str(ROOT / "python/src"))
import berth


def become(user, monkeypatch):
    for name, value in user.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.chdir(user.work)


def use_every_method(user, cluster):
    user.write("job.sh", f'#!/bin/sh\necho "$1 $WORD $PWD"\n{user.gate()}\necho end >&2\nexit 3\n')
    job = cluster.submit("job.sh", "--a 'b'", name="first", env={"WORD": "é"}, folder=user.work)
    held = cluster.submit(["true"], hold=True, cpus=2, time="5m", requeue=False, queue=None)
    array = cluster.submit(["sh", "-c", "echo $BERTH_ARRAY_INDEX"], array="1-2")
    later = cluster.submit(["true"], after=[held.id, array.id])
    assert later.status().state == "pending"
    later.cancel()

    lines = job.logs(follow=True)
    assert next(line for line in lines if "berth:" not in line) == f"--a 'b' é {user.work}\n"
    assert [(one.id, one.user) for one in cluster.jobs(name="first")] == [(job.id, USER)]
    with pytest.raises(TimeoutError):
        job.wait(timeout=0)
    user.open_gate()
    assert "end\n" in list(lines)
    assert job.wait().exit_code == 3
    with pytest.raises(berth.JobFailed, match=f"job {job.id} exited with code 3"):
        job.wait(check=True)

    assert held.status().details["cpus"] == 2 and not list(held.logs())
    held.cancel()
    assert held.wait().state == "cancelled"
    held.cancel()
    assert [task.id for task in array.wait(check=True).tasks] == [f"{array.id}_{i}" for i in "12"]
    assert list(cluster.job(f"{array.id}_2").logs()) == ["2\n"]

    for mistake, said in [
        (lambda: cluster.submit(["true"], gpsu=1), "gpus"),
        (lambda: cluster.submit(["true"], mem=4), "has no unit"),
        (lambda: cluster.submit("nothing.sh"), "cannot read the script"),
        (lambda: cluster.job(999).status(), "999"),
        (lambda: cluster.job("--all").cancel(), "not a job id"),
    ]:
        with pytest.raises(berth.Error, match=said):
            mistake()


@pytest.mark.parametrize("through_api", [False, True])
def test_a_job_is_requeued_and_run_again(lab, monkeypatch, through_api):
    become(lab, monkeypatch)
    array = lab.submit("echo >> runs-$BERTH_ARRAY_INDEX; test $BERTH_ARRAY_INDEX = 1", "-a 1-2")
    with Server(lab) as web:
        cluster = berth.connect(**({"url": web.address, "token": web.token} if through_api else {}))
        cluster.job(array).wait()
        again = cluster.job(array).rerun(failed=True)
        assert [task.id for task in again.wait().tasks] == [f"{again.id}_2"]
        cluster.job(f"{array}_1").requeue()
        cluster.job(array).wait()
        assert lab.read("runs-1") == lab.read("runs-2") == "\n\n"
        with pytest.raises(berth.Error, match="no task that has failed"):
            cluster.job(f"{array}_1").rerun(failed=True)


def test_through_the_command(lab, monkeypatch):
    become(lab, monkeypatch)
    use_every_method(lab, berth.connect())

    for script in ("echo '[]'", "echo broken >&2; exit 9"):
        (lab.work / lab.write("liar", f"#!/bin/sh\n{script}\n")).chmod(0o755)
        with pytest.raises(berth.Error, match=r"gave no JSON|broken"):
            berth.connect(program="./liar").jobs()


def test_on_top_of_slurm(tmp_path, monkeypatch):
    with (
        real_slurm("--tuned", "--nodes", "2") as slurm,
        user_of(slurm, tmp_path) as user,
    ):
        become(user, monkeypatch)
        site = user.write("site.toml", scripts.TWO_NODES + '[engine]\nkind = "slurm"\n')
        use_every_method(user, berth.connect(site, program=f"{BUILD}/bin/berth"))


def test_through_the_api(lab, monkeypatch):
    become(lab, monkeypatch)
    token = lab.out("berth token --submit").strip()
    with Server(lab) as web, Receiver() as other:
        use_every_method(lab, berth.connect(url=web.address, token=token))
        with pytest.raises(berth.Error, match="may not submit jobs"):
            berth.connect(url=web.address, token=web.token).submit(["true"])

        other.answers = {"api/v1/jobs": 302}
        with pytest.raises(berth.Error, match="status 302"):
            berth.connect(url=other.url(""), token=token).submit(["true"])


def test_a_key_queues_a_job_once(lab):
    token = lab.out("berth token --submit").strip()
    assert [one["may_submit"] for one in lab.json("berth token --list --json")["tokens"]] == [True]
    (lab.work / "gone").mkdir()
    job = {"script": "#SBATCH --gres=gpu:1\ntrue\n", "folder": f"{lab.work}/gone"}

    with Server(lab) as web:

        def post(job, key="a"):
            body = job if isinstance(job, str) else json.dumps(job)
            status, text, _ = web.fetch("api/v1/jobs", token, body, {"Idempotency-Key": key})
            return status, json.loads(text)

        with ThreadPoolExecutor() as pool:
            assert {answer["id"] for _, answer in pool.map(post, [job] * 4)} == {1}
        assert lab.finished(1)["gpus"] == 1
        (lab.work / "gone").rename(lab.work / "moved")
        lab.kill("controller")
        lab.run("berth up")
        status, answer = wait_for(
            lambda: (got := post(dict(reversed(job.items()))))[0] != 503 and got
        )
        assert (status, answer["id"]) == (200, 1)
        schemas = web.api("openapi.json")["components"]["schemas"]
        conforms(answer, schemas["Receipt"], schemas, "receipt")
        assert post({"command": ["true"]})[0] == 422

        for bad, said in [
            (job, "cannot start in"),
            ("[" * 100_000, "nests too deeply"),
            ({}, "either a script or a command"),
            ({"command": "true"}, "not a list"),
            ({"command": ["true"], "options": {"site": "far"}}, "not an option of a job"),
            ({"command": ["true"], "options": {"gpus": 9}}, "GPU"),
            ({"command": ["true"], "environment": {"A=B": ""}}, "variable's name"),
        ]:
            status, answer = post(bad, "b")
            assert status == 400 and said in answer["error"]
        assert len(lab.jobs()) == 1


def test_pip_installs_it_with_no_network(tmp_path):
    if importlib.util.find_spec("pip") is None:
        pytest.skip("pip is not installed: scripts/setup test")
    pip = [sys.executable, "-B", "-m", "pip", "install", "--quiet", "--no-index"]
    subprocess.run([*pip, "--target", tmp_path, ROOT / "python"], check=True)
    version = subprocess.check_output([BUILD / "bin/berth", "--version"], text=True).split()[1]
    assert (tmp_path / f"berth-{version}.dist-info").is_dir()
    assert (tmp_path / "berth/py.typed").exists()
    subprocess.run([sys.executable, "-c", "from berth import connect"], cwd=tmp_path, check=True)


def test_on_a_shared_cluster_a_job_is_its_tokens_owners(host):
    host.run("berth up")
    token = host.alice.out("berth token --submit").strip()
    server = host.start("berth web --no-link", stdout=subprocess.PIPE)
    try:
        server.stdout.readline()

        def post(job):
            url, header = "http://127.0.0.1:7466/api/v1/jobs", f"Authorization: Bearer {token}"
            return host.json(["curl", "-s", "--noproxy", "*", "-H", header, "-d", job, url])

        assert post('{"command": ["id", "-un"], "folder": "/tmp"}')["id"] == 1
        assert host.alice.finished(1)["user"] == "alice"
        assert host.alice.out("berth logs 1") == "alice\n"
        assert (
            "takes no snapshot"
            in post('{"command": ["id"], "options": {"snapshot": true}}')["error"]
        )
    finally:
        server.terminate()
        server.wait()
