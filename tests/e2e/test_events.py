"""The record of events, each job's runs, the metrics that follow from them, and the notice."""

import json
import re
import shutil
import subprocess

import pytest
from harness import BUILD, SITE, USER, wait_for
from web import Server

PREEMPTION = """
[scheduling]
preempt_grace = "1s"

[[qos]]
name = "low"

[[qos]]
name = "high"
priority = 100
preempts = ["low"]
"""


def events(cluster, options=""):
    return cluster.json(f"berth events --json {options}")["events"]


def kinds(cluster, options=""):
    return [event["kind"] for event in events(cluster, options)]


def test_a_jobs_life_is_told_and_outlasts_a_crash(lab):
    job = lab.submit("exit 3", "--hold --time 1h")
    lab.submit("true", "--hold")
    lab.run(f"berth change {job} --time 2h")
    lab.run(f"berth release {job}")
    lab.finished(job)
    lab.kill("controller")
    lab.run("berth up")

    told = [(one["kind"], one["by"], one["text"]) for one in events(lab, f"--job {job}")]
    assert told[1:] == [
        ("changed", USER, "time limit from 1h to 2h"),
        ("released", USER, None),
        ("started", None, None),
        ("ended", None, "exited with code 3"),
    ]
    assert told[0][:2] == ("submitted", USER)
    assert f"job {job} of {USER} on n1: exited with code 3" in lab.out("berth events")


def test_events_are_chosen_by_task_node_user_and_time(lab):
    lab.run("sbatch --wait -o /dev/null -a 1-3 --wrap true")
    assert kinds(lab, "--job 1_2") == ["submitted", "started", "ended"]
    assert sorted(kinds(lab, "--node n1")) == ["ended"] * 3 + ["started"] * 3
    assert len(events(lab, f"--user {USER} --since 1h")) == 7
    for options in ("--node n", "--user nobody", "--since 2099-01-01", "--job 99"):
        assert events(lab, options) == []
    assert "not a date" in lab.run("berth events --since 2027-02-30", code=1).stderr


def test_more_events_than_a_page_holds_come_whole_and_in_order(lab):
    lab.run("sbatch -H -a 1-1300 --wrap true")
    lab.run(["scancel", *(f"1_{task}" for task in range(1, 1301))])
    serials = [event["serial"] for event in events(lab, "--job 1")]
    assert serials == sorted(set(serials)) and len(serials) == 1301


def test_following_goes_on_through_a_restart(lab):
    lab.submit("true", "--hold")
    with lab.start("berth events --follow --json", stdout=subprocess.PIPE) as follower:
        try:
            assert json.loads(follower.stdout.readline())["events"][0]["kind"] == "submitted"
            lab.kill("controller")
            lab.run("berth up")
            lab.run("scancel 1")
            assert json.loads(follower.stdout.readline())["events"][0]["kind"] == "ended"
        finally:
            follower.terminate()


def test_old_events_are_forgotten(user):
    user.up('event_history = "2s"\n' + SITE)
    user.submit("true", "--hold")
    wait_for(lambda: events(user) == [], "the events to be forgotten")
    user.run("scancel 1")
    assert [event["serial"] for event in events(user)] == [2]


def test_others_see_that_a_job_failed_but_not_its_paths(host):
    host.up()
    host.alice.run("sbatch -o /etc/secret --wrap true", env={"BERTH_IGNORE": "missing-path"})
    host.finished(1)
    assert "/etc/secret" in host.alice.out("berth events")
    assert events(host.bob)[-1]["text"] == "could not start"


def test_a_nodes_troubles_are_told_with_who_and_when(network):
    head, gpu1 = network.cluster('contact_timeout = "2s"\n', nodes=1)
    head.run("berth drain gpu1 --reason fan")
    assert re.fullmatch(r"fan +root +\d{4}-\S+ gpu1\n", head.out("sinfo -hR"))
    head.run("berth resume gpu1")
    gpu1.cut()
    wait_for(lambda: "node_lost" in kinds(head))
    gpu1.heal()
    head.wait_for_state("gpu1", "online")
    told = kinds(head, "--node gpu1")
    assert told == ["node_drained", "node_resumed", "node_lost", "node_returned"]


def test_every_run_is_kept(user):
    user.up(SITE + PREEMPTION)
    job = user.submit(f"{user.gate()}; exit 4", "--qos low --gpus 2")
    user.started(job)
    user.finished(user.submit("true", "--qos high --gpus 2"))
    user.wait_until(job, lambda shown: shown["restarts"] == 1 and shown["stdout"])
    user.run(f"scontrol requeue {job}")
    user.wait_until(job, lambda shown: shown["restarts"] == 2 and shown["stdout"])
    user.open_gate()
    user.finished(job)
    user.run(f"scontrol requeue {job}")

    runs = user.finished(job)["runs"]
    assert [run["state"] for run in runs] == ["preempted", "requeued", "failed", "failed"]
    assert [run["exit_code"] for run in runs[1:]] == [None, 4, 4]
    assert {tuple(run["allocation"][0]["gpus"]) for run in runs} == {(0, 1)}
    states = f"sacct -j {job} -nXP -o state"
    assert user.out(states + " -D").split() == ["PREEMPTED", "REQUEUED", "FAILED", "FAILED"]
    assert user.out(states).split() == ["FAILED"]
    assert user.out(f"bhist -l {job}").count("Started on") == 4
    assert kinds(user, f"--job {job}")[:5] == [
        "submitted",
        "started",
        "preempted",
        "requeued",
        "started",
    ]


def test_the_alerts_fire_for_a_node_that_fails_launches(network, host, tmp_path):
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed: scripts/setup browser")
    tmp = network.folder / "tmp"
    tmp.mkdir()
    host.up(f'tmp = "{tmp}"\n')

    def scrape():
        script = "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())"
        text = host.out(["python3", "-c", script, web.address + "metrics"])
        return dict(line.rsplit(" ", 1) for line in text.splitlines() if line.startswith("berth"))

    with Server(host) as web:
        before = scrape()
        tmp.rmdir()
        host.alice.submit("true")
        wait_for(lambda: "launch_failed" in kinds(host))
        host.wait_for_state("gpu1", "unhealthy")
        after = scrape()

    firing = 'ALERTS{{alertname="{}",alertstate="firing",node="gpu1",severity="warning"{}}}'.format
    expected = [
        firing("BerthNodeFailsLaunches", ""),
        firing("BerthNodeUnhealthy", ',state="unhealthy"'),
    ]
    test = {
        "interval": "1m",
        "input_series": [
            {"series": name, "values": " ".join([before[name]] * 5 + [after[name]] * 5)}
            for name in before
        ],
        "promql_expr_test": [
            {"expr": "ALERTS", "eval_time": "4m", "exp_samples": []},
            {
                "expr": "ALERTS",
                "eval_time": "9m",
                "exp_samples": [{"labels": labels, "value": 1} for labels in expected],
            },
        ],
    }
    rules = str(BUILD / "share/berth/alerts.yml")
    (tmp_path / "test.json").write_text(json.dumps({"rule_files": [rules], "tests": [test]}))
    subprocess.run(["promtool", "check", "rules", rules], check=True)
    subprocess.run(["promtool", "test", "rules", tmp_path / "test.json"], check=True)


def test_counters_of_jobs(lab):
    lab.finished(lab.submit("false"))
    lab.run("scontrol requeue 1")
    lab.finished(1)
    lab.finished(lab.submit("true"))
    with Server(lab) as web:
        lines = web.fetch("metrics", token="")[1].splitlines()
    for name, count in (("started", 3), ("failed", 2), ("requeued", 1)):
        assert f"berth_jobs_{name}_total {count}" in lines


def test_a_notice_reaches_every_submission_until_it_is_cleared(host):
    def at_terminal(command):
        return host.alice.out(["script", "-qec", command, "/dev/null"])

    host.up()
    assert "operator" in host.alice.run("berth notice mine", code=1).stderr
    host.run("berth notice 'no scratch on Friday'")
    host.run("berth down")
    host.run("berth up")
    for command in ("sbatch --wrap true", "bsub true", "qsub -- /bin/true", "berth submit -- true"):
        assert "no scratch on Friday" in at_terminal(command)
    assert host.alice.run("sbatch --wrap true").stderr == ""
    assert host.alice.json("berth notice --json") == {"notice": "no scratch on Friday"}

    host.run("berth notice --clear")
    assert "Friday" not in at_terminal("sbatch --wrap true")
