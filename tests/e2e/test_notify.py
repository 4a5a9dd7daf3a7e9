"""--notify, on berth's own cluster and on top of a real Slurm."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import SITE, USER, wait_for
from hosts import UIDS
from real_slurm import real_slurm, user_of
from remote import remote_host
from test_mail import Mailbox
from web import load
from webhooks import SECRET, Receiver

import scripts

RAISES = "python3 -c 'raise ValueError(\"a \\\\ <b>\")'"
IDLE = '[idle]\nwarm_up = "0s"\nwindow = "2s"\n'
CALLERS_UID = """
import socket
connection, (_, port) = socket.create_server(("127.0.0.1", 9)).accept()
sockets = [line.split() for line in open("/proc/net/tcp")]
print(next(fields[7] for fields in sockets if fields[1].endswith(f":{port:04X}")))
"""
KEYS = "event cluster job name user at exit_code cause evidence tasks text"


@pytest.fixture
def hooks():
    with Receiver() as receiver:
        yield receiver


def set_default(user, *targets):
    config = user.user_home / ".config/berth/config.toml"
    config.parent.mkdir(parents=True, exist_ok=True)
    sites = config.read_text() if config.exists() else ""
    config.write_text(f"notify = {json.dumps(targets)}\n{sites}")


def processes():
    """Each process's uid and arguments."""
    listed = subprocess.check_output(["ps", "-eww", "-o", "uid=,args="], errors="replace")
    return [line.split(None, 1) for line in listed.splitlines()]


def every_form(hooks):
    urls = [hooks.url("json"), f"slack:{hooks.url('slack')}", f"ntfy:{hooks.url('ntfy')}"]
    return [f"--notify={url}" for url in urls]


def check_every_form(hooks, job):
    (news,) = hooks.news("json", 1)
    assert " ".join(news) == KEYS
    assert (news["event"], news["job"], news["exit_code"]) == ("failed", str(job), 1)
    assert (news["name"], news["user"]) == ('<!channel> "é"', USER)
    assert (news["cause"], news["evidence"]) == ("python-exception", "ValueError: a \\ <b>")
    assert f"job {job} (&lt;!channel&gt; " in hooks.news("slack", 1)[0]["text"]
    (post,) = hooks.to("ntfy", 1)
    assert (post.body, post.headers["Title"]) == (news["text"], f"job {job}: failed")


def check_array(hooks, user, options=""):
    user.submit(
        "[ $BERTH_ARRAY_INDEX = 4 ]", f"--array 1-4%2 --notify {hooks.url('array')} {options}"
    )
    wait_for(lambda: any(news["tasks"] for news in hooks.news("array")), "the array's end")
    first, last = sorted(hooks.news("array", 2), key=lambda news: bool(news["tasks"]))
    assert first["event"] == "failed" and "_" in first["job"]
    assert last["tasks"] == {"total": 4, "succeeded": 1}


def check_retry_and_rerun(hooks, user, options=""):
    user.write("hook", hooks.url("retry"))
    job = user.submit("exit 3", f"--retry 1 --notify @hook {options}")
    assert [news["exit_code"] for news in hooks.news("retry", 1)] == [3]
    assert user.finished(f"{job} {options}")["restarts"] == 1

    user.write("hook", hooks.url("changed"))
    user.run(f"berth rerun {job} --retry 0 {options}")
    user.run(f"berth rerun {job} --retry 0 --notify @hook {options}")
    assert len(hooks.news("changed", 1)) == 1 and len(hooks.news("retry", 2)) == 2


def test_each_form_gets_the_cause_and_an_array_does_not_flood(user, hooks):
    box = Mailbox(user)
    user.up(f'{SITE}[notify]\nhosts = ["{hooks.host}"]\n[mail]\nsendmail = "{box.program}"\n')
    options = ["--name", '<!channel> "é"', "--notify", "a@example.net", *every_form(hooks)]
    user.run(["berth", "run", *options, "--", "sh", "-c", RAISES], code=1)
    check_every_form(hooks, 1)
    (mail,) = box.read(1)
    assert "exited with code 1" in mail["Subject"] and "raised ValueError" in mail.get_content()
    check_array(hooks, user)
    check_retry_and_rerun(hooks, user)


def test_a_default_reaches_every_dialect_and_tells_of_a_late_start_and_of_idleness(user, hooks):
    user.up(f'{SITE}{IDLE}[notify]\nhosts = ["{hooks.host}"]\nlong_wait = "1s"\n')
    set_default(user, hooks.url("default"))
    user.run("berth run --notify none -- true")
    user.run("sbatch --wait", stdin="#!/bin/sh\n# berth: notify none\n")
    user.run(f"berth cancel {user.submit('true', '--hold')}")
    user.run("sbatch --hold --gres=gpu:1", stdin=f"#!/bin/sh\n{load(0, 0)}\n{user.gate()}\n")
    user.write("hook", f"# my phone\n{hooks.url('file')}\n")
    user.run("bsub -K", stdin="# berth: notify @hook\nsleep 1\n")
    user.run("berth release 4")

    assert [news["event"] for news in hooks.news("default", 2)] == ["started", "idle"]
    user.run("scontrol requeue 4")
    user.open_gate()
    assert hooks.news("default", 3)[2]["text"].startswith("[lab] job 4 (sbatch) exited with code 0")
    user.run("qsub", stdin="true")
    assert [news["job"] for news in hooks.news("default", 4)] == ["4", "4", "4", "6"]
    assert hooks.news("file")[-1]["event"] == "ended"


def test_only_listed_hosts_are_called_and_bad_targets_are_refused(user, hooks):
    user.up(f'{SITE}[notify]\nhosts = ["127.0.0.1", "*.{hooks.host}"]\n')
    for target, problem in [
        (hooks.url("a"), "not on a host that this cluster may call"),
        (f"http://127.0.0.1@{hooks.host}/{SECRET}", "has a user name or a password"),
        (f"file:///{SECRET}", "does not start with https://"),
        (f'{hooks.url("a")}"\nurl = "b', "character that a URL may not have"),
        ("-oQ@example.net", "neither a mail address nor a URL"),
        ("a@example.net", "sends no mail"),
        ("@nowhere", "nowhere"),
    ]:
        said = user.run(["berth", "submit", f"--notify={target}", "--", "true"], code=1).stderr
        assert problem in said and SECRET not in said

    set_default(user, hooks.url("a"))
    shown = user.finished(user.submit("true"))
    assert [finding["rule"] for finding in shown["findings"]] == ["not-notified"]
    assert SECRET not in str(shown) and not hooks.posts


def test_a_url_stays_secret_and_its_news_outlasts_failures_and_a_restart(user, hooks):
    user.up(f'{SITE}[notify]\nhosts = ["{hooks.host}"]\n')
    hooks.answers = {"slow": "hang", "down": 503, "moved": 302}
    run = user.start(["berth", "run", "--notify", hooks.url("slow"), "--", "sh", "-c", user.gate()])
    user.wait_until(wait_for(user.jobs)[0]["id"], lambda shown: shown["stdout"])
    assert SECRET not in Path(f"/proc/{run.pid}/cmdline").read_text()
    user.open_gate()
    assert run.wait() == 0

    hooks.to("slow", 1, "hang")
    callers = [(uid, line) for uid, line in processes() if "--user-agent berth" in line]
    assert callers and all(uid != "0" and SECRET not in line for uid, line in callers)
    lines = f"# berth: notify {hooks.url('down')}\n# berth: notify {hooks.url('moved')}\n"
    user.run("bsub -K -o report", stdin=f"{lines}true\n")
    del hooks.answers["slow"]
    hooks.to("down", 1, 503)
    wait_for(lambda: "302, and redirects are not followed" in user.out("berth events"))

    user.kill("controller")
    hooks.answers.clear()
    user.run("berth up")
    assert hooks.news("slow", 1)[0]["job"] == "1" and hooks.news("down", 1)[0]["job"] == "2"
    assert not hooks.to("elsewhere") and not hooks.to("moved")

    shown = [user.out(line) for line in ("sacct -P -o SubmitLine", "bjobs -l 2", "berth events")]
    shown += [log.read_text() for log in (user.work / "report", *user.home.glob("log/*"))]
    assert SECRET not in str([shown, user.jobs()])


def test_on_a_shared_cluster_the_call_is_made_as_the_owner_and_root_sees_no_url(host):
    host.write("site.toml", '[notify]\nhosts = ["127.0.0.1:9"]\n')
    host.run("berth up --site site.toml")
    marks = ["# berth: notify", "#berth: notify", "#BERTH --NOTIFY", "## berth: notfy"]
    marks += ["#SBATCH -J a # berth: notify", "# berth: --env A=http://b --notify"]
    script = "#!/bin/sh\n" + "".join(f"{mark} http://127.0.0.1:9/{SECRET}\n" for mark in marks)
    script += "# See https://example.org/berth\n: https://example.org/data # berth notifies us\n"
    host.alice.run("sbatch --hold", stdin=script)
    assert SECRET in host.alice.out("scontrol write batch_script 1 -")
    shown = host.out("scontrol write batch_script 1 -")
    assert "notify http://***" in shown and SECRET not in shown
    assert "https://example.org/berth" in shown and "https://example.org/data" in shown
    host.alice.run("scontrol release 1")
    assert int(host.out(["python3", "-c", CALLERS_UID])) == UIDS["alice"]


@pytest.mark.parametrize("kind", ["pbs", "lsf"])
def test_pbs_and_lsf_refuse_a_webhook(user, hooks, kind):
    site = user.write("far.toml", f'[engine]\nkind = "{kind}"\n')
    said = user.run(f"berth submit --site {site} --notify {hooks.url('a')} -- true", code=1).stderr
    assert f"cannot call a webhook for a job on {kind.upper()}" in said


def test_on_top_of_slurm(tmp_path, hooks):
    with (
        real_slurm("--tuned", "--nodes", "2") as slurm,
        remote_host() as far,
        user_of(slurm, tmp_path) as user,
    ):
        site = f'{scripts.TWO_NODES}{IDLE}[engine]\nkind = "slurm"\n[notify]\nlong_wait = "1s"\n'
        user.write("near.toml", site)
        user.write("bin/nvidia-smi", "#!/bin/sh\necho 0\n")
        (user.work / "bin/nvidia-smi").chmod(0o755)
        user.env["PATH"] = f"{user.work}/bin:{user.env['PATH']}"
        user.write("job", f"#!/bin/sh\n# berth: notify {hooks.url('late')}\n{user.gate()}\n")
        late = int(user.out("berth submit --site near.toml --hold --gpus 1 job"))
        assert SECRET not in user.out(f"scontrol write batch_script {late} -")
        assert SECRET not in user.out(f"scontrol show job {late}")
        (kept,) = (user.user_home / ".local/state/berth/notify").iterdir()
        assert os.stat(kept).st_mode & 0o077 == 0

        far.profile({"SLURM_CONF": slurm.env["SLURM_CONF"]})
        far.introduce(user)
        options = ["--site", "far", "--name", '<!channel> "é"', *every_form(hooks)]
        options += ["--notify", "a@example.net"]
        job = int(user.out(["berth", "submit", *options, "--", "sh", "-c", RAISES]))
        assert "MailUser=a@example.net MailType=END,FAIL" in user.out(f"scontrol show job {job}")
        hooks.to("json", 1)
        user.run(f"scontrol release {late}")
        check_every_form(hooks, job)

        set_default(user, hooks.url("unused"))
        check_array(hooks, user, "--site far")
        assert [news["event"] for news in hooks.news("late", 2)] == ["started", "idle"]
        user.run(f"scancel {late}")
        assert "was cancelled" in hooks.news("late", 3)[2]["text"]
