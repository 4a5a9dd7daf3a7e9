"""Stopping queues and nodes, raising a job, and what a queue gives and admits."""

import pytest
from harness import SITE

NODE = '[[nodes]]\nnames = "n[1-2]"\ncpus = 32\nmemory = "128G"\ngpus = 4\n'


def state_in_sinfo(cluster, queue):
    return cluster.out(f"sinfo -h -p {queue} -o %a").strip()


@pytest.mark.parametrize(
    ("stop", "resume"),
    [
        ("berth stop main --reason 'new file server'", "berth resume --queue main"),
        ("scontrol update PartitionName=main State=DOWN", "scontrol update part=main state=up"),
    ],
)
def test_a_stopped_queue_takes_jobs_and_starts_none(lab, stop, resume):
    running = lab.submit(lab.gate())
    lab.started(running)
    lab.run(stop)
    waiting = lab.submit("true")
    assert lab.finished(lab.submit("true", "-q short"))["state"] == "completed"
    assert (lab.show(running)["state"], lab.show(waiting)["reason"]) == ("running", "queue_stopped")
    assert lab.out(f"squeue -h -j {waiting} -o %r") == "PartitionDown\n"
    assert "the queue main has been stopped" in lab.out(f"berth why {waiting}")

    lab.kill("controller")
    lab.run("berth up")
    lab.run("berth reload site.toml")
    assert state_in_sinfo(lab, "main") == "down"
    assert "Open:Inact" in lab.out("bqueues main")
    assert "started = False" in lab.out("qstat -Qf main")

    lab.run(resume)
    assert lab.finished(waiting)["state"] == "completed"


def test_a_drained_queue_runs_what_it_has_and_lets_nothing_in(lab):
    waiting, other = lab.submit("true", "--hold"), lab.submit("true", "--hold -q short")
    lab.run("berth drain --queue main --reason 'use short'")
    assert state_in_sinfo(lab, "main") == "drain"
    for command in ("sbatch --wrap true", "bsub true", f"berth move {other} main"):
        refusal = lab.run(command, code=None)
        assert refusal.returncode != 0 and "takes no new jobs: use short" in refusal.stderr

    lab.run(f"berth change {waiting} --time 5m")
    lab.run(f"berth release {waiting}")
    assert lab.finished(waiting)["state"] == "completed"


def test_a_job_for_several_queues_uses_the_one_that_is_up(lab):
    lab.run("berth stop main")
    lab.run("sbatch -p main,short --wrap true")
    assert lab.finished(1)["queue"] == "short"


def test_a_new_state_in_the_site_file_replaces_the_operators(lab):
    lab.run("berth stop short --drain")
    assert state_in_sinfo(lab, "short") == "inact"
    lab.run("berth reload " + lab.write("site.toml", SITE + 'state = "drain"\n'))
    assert state_in_sinfo(lab, "short") == "drain"


def test_mistakes_change_no_queue(lab):
    assert "main" in lab.run("berth stop short mian", code=1).stderr
    assert "site file" in lab.run("scontrol update PartitionName=short MaxTime=5", code=1).stderr
    assert state_in_sinfo(lab, "short") == "up"


def test_root_on_a_node_drains_and_resumes_that_node_and_does_no_more(network):
    head, gpu1, _ = network.cluster(nodes=2)
    gpu1.run("berth drain gpu1 --reason patching")
    assert head.node("gpu1")["drain_reason"] == "patching"
    gpu1.alice.run("berth resume gpu1", code=1)
    for command in ("drain gpu2", "drain gpu1 gpu2", "drain --queue main", "remove gpu1"):
        gpu1.run(f"berth {command}", code=1)
    gpu1.run("scontrol update nodename=gpu1 state=resume")
    assert head.node("gpu1")["state"] == "online"


def test_only_an_operator_stops_a_queue_or_raises_a_job(host):
    host.up()
    host.alice.run("sbatch -H --nice=-5 --wrap true")
    assert host.out("squeue -h -o %y") == "0\n"
    for command in ("berth stop main", "berth change 1 --nice=-5", "scontrol update job=1 Nice=-5"):
        assert "operator" in host.alice.run(command, code=1).stderr


@pytest.mark.parametrize(
    "command", ["berth change 3 --nice=-9999", "scontrol update job=3 Nice=-9999"]
)
def test_a_raised_job_starts_first(lab, command):
    lab.started(lab.submit(lab.gate(), "--gpus 2"))
    for name in ("second", "third"):
        lab.submit(f"echo {name} >>order", "--gpus 2")
    lab.run(command)
    lab.open_gate()
    lab.drain()
    assert lab.read("order").split() == ["third", "second"]


def test_raising_a_job_is_refused_where_it_would_do_nothing(user):
    user.up(SITE + '[scheduling]\norder = "arrival"\n')
    user.submit("true", "--hold")
    assert "order of arrival" in user.run("berth change 1 --nice=-1", code=1).stderr


@pytest.mark.parametrize(
    ("options", "cpus", "memory"),
    [
        ("--gres=gpu:4", 24, "64G"),
        ("-N2 --gres=gpu:2", 24, "64G"),
        ("--gpus 3", 18, "48G"),
        ("-n2 --gpus-per-task 1", 12, "32G"),
        ("--gres=gpu:4 -c 2 --mem 1G", 2, "1G"),
        ("", 1, "2G"),
    ],
)
def test_defaults_for_each_gpu(user, options, cpus, memory):
    user.up(
        NODE + '[[queues]]\nname = "main"\ndefault_memory_per_cpu = "2G"\n'
        'default_cpus_per_gpu = 6\ndefault_memory_per_gpu = "16G"\n'
    )
    user.run(f"sbatch --wait {options} --wrap true")
    given = user.out("sacct -nXP -j 1 -o alloctres").strip().split(",")
    assert {f"cpu={cpus}", f"mem={memory}"} <= set(given)


ACCOUNTS = """
[[queues]]
name = "main"

[[queues]]
name = "vision"
accounts = ["vision"]

[[accounts]]
name = "vision"

[[accounts]]
name = "faces"
parent = "vision"

[[accounts]]
name = "speech"
"""


def test_a_queue_for_some_accounts_admits_their_children_and_no_others(user):
    user.up(NODE + ACCOUNTS)
    user.run("sbatch -H -p vision -A faces --wrap true")
    user.run("sbatch -H -A speech --wrap true")
    for command in (
        "sbatch -p vision --wrap true",
        "sbatch -p vision -A speech --wrap true",
        "berth change 1 --account speech",
        "berth move 2 vision",
    ):
        assert "only for the accounts: vision" in user.run(command, code=1).stderr


QOS_RULES = """
[[qos]]
name = "debug"

[[rules]]
name = "short-debugging"
qos = ["debug"]
max_time = "30m"

[[rules]]
name = "one-at-a-time"
when = "qos == debug"
max_running_jobs = 1
per = "qos"
"""


def test_rules_may_test_the_qos(user):
    user.up(NODE + QOS_RULES)
    assert "short-debugging" in user.run("sbatch -q debug -t 60 --wrap true", code=1).stderr
    long_job = user.submit(user.gate(), "--time 1h")
    first, second = (user.submit(user.gate(), "--qos debug") for _ in range(2))
    for job in (long_job, first):
        user.started(job)
    assert user.show(second)["reason"] == "over_limit"
