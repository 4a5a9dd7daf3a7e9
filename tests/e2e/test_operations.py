"""Draining, hooks, check-ups and backups."""

import pytest
from harness import SITE, wait_for

THREE_NODES = SITE.replace('"n1"', '"n[1-3]"')


def with_hook(user, kind, body):
    hook = user.work / user.write("hook", f"#!/bin/sh\ncd {user.work}\n{body}\n")
    hook.chmod(0o755)
    return user.up(
        f'{THREE_NODES}[hooks]\n{kind} = "{hook}"\ntimeout = "1s"\nhealth_interval = "1s"\n'
    )


def states(user):
    return [node["state"] for node in user.json("berth nodes --json")["nodes"]]


def test_a_drained_node_finishes_its_jobs_and_starts_no_more(lab):
    lab.started(lab.submit(lab.gate()))
    lab.run("berth drain n1 --reason 'new driver'")
    lab.kill("controller")
    lab.run("berth up")
    waiting = lab.submit("true")
    lab.open_gate()
    assert lab.finished(1)["state"] == "completed"
    assert lab.show(waiting)["reason"] == "nodes_unavailable"
    assert "n1: drained: new driver" in lab.out("berth nodes")
    assert "no node 'n2'" in lab.run("berth resume n[1-2]", code=1).stderr
    assert states(lab) == ["drained"]
    lab.run("berth resume n1")
    assert lab.finished(waiting)["state"] == "completed"


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("echo no scratch; exit 3", "code 3: no scratch"), ("sleep 600", "did not end within 1s")],
)
@pytest.mark.parametrize("nodes", [1, 2])
def test_a_prolog_that_fails_or_hangs_drains_its_node_and_requeues_the_job(
    user, fault, reason, nodes
):
    with_hook(user, "prolog", f"if [ $BERTH_NODE = n{nodes} ]; then {fault}; fi")
    user.run(f"sbatch -W -N{nodes} --wrap 'echo >>runs'")
    assert user.read("runs") == "\n"
    assert states(user).index("drained") == nodes - 1
    assert reason in user.out("berth nodes")


def test_a_job_that_breaks_node_after_node_is_held(user):
    with_hook(user, "prolog", "[ $BERTH_JOB_ID != 1 ]")
    job = user.wait_until(user.submit("true"), lambda shown: shown["reason"] == "held_by_operator")
    assert "n1 and n2 failed under it" in job["status"]
    assert states(user) == ["drained", "drained", "online"]
    assert user.out("berth run -- echo ran") == "ran\n"


def test_an_epilog_that_fails_drains_its_node_and_the_job_keeps_its_result(user):
    with_hook(user, "epilog", "exit 1")
    assert user.out("berth run --requeue -- echo once") == "once\n"
    assert states(user) == ["drained", "online", "online"]


def test_a_job_is_not_run_again_if_its_supervisor_dies_in_the_epilog(user):
    with_hook(user, "epilog", "kill -9 $PPID")
    assert user.out("berth run --requeue -- echo once") == "once\n"
    assert "was interrupted" in user.out("berth nodes")


def test_a_prolog_may_outlast_the_lease(user):
    hook = user.work / user.write("hook", "#!/bin/sh\nsleep 5\n")
    hook.chmod(0o755)
    user.up(f'contact_timeout = "3s"\nlease = "4s"\n[hooks]\nprolog = "{hook}"\n')
    assert user.out("berth run -- echo ran") == "ran\n"


def test_a_node_takes_no_job_until_its_first_health_check_has_passed(user):
    with_hook(user, "health_check", user.gate())
    job = user.submit("true")
    assert user.show(job)["state"] == "pending"
    user.open_gate()
    assert user.finished(job)["state"] == "completed"


def test_an_unhealthy_node_returns_by_itself(user):
    with_hook(user, "health_check", "if [ -e sick ]; then echo too hot; exit 1; fi")
    (user.work / "sick").touch()
    wait_for(lambda: "n[1-3]: the health check" in user.out("berth nodes"))
    job = user.submit("true")
    assert "too hot" in user.out("berth nodes") and user.show(job)["state"] == "pending"
    (user.work / "sick").unlink()
    assert user.finished(job)["state"] == "completed"


def test_a_hook_that_others_could_change_is_not_run(user):
    with_hook(user, "prolog", "touch ran")
    (user.work / "hook").chmod(0o777)
    user.wait_until(user.submit("true"), lambda shown: shown["reason"] == "held_by_operator")
    assert "can be changed by other users" in user.out("berth nodes")
    assert not (user.work / "ran").exists()


def test_doctor_gives_fixes(network):
    head, gpu1 = network.cluster(nodes=1)

    def findings(code):
        found = gpu1.json("berth doctor --json", code=code)["findings"]
        assert all(finding["fix"] for finding in found if finding["severity"] != "note")
        return {finding["rule"] for finding in found if finding["severity"] == "error"}

    assert findings(0) == set()
    head.run("berth down")
    gpu1.plug("failed GPU-gpu1-a\n")
    gpu1.home.chmod(0o777)
    assert findings(1) == {"controller", "gpus", "folders"}


def test_a_restored_backup_reuses_no_id_and_runs_nothing_twice(lab):
    lab.finished(lab.submit("exit 3"))
    lab.started(lab.submit(f"echo 2 >>runs; {lab.gate('second')}", "--requeue --gpus 2"))
    lab.started(lab.submit(f"echo 3 >>runs; {lab.gate('third')}; exit 7"))
    lab.submit("echo 4 >>runs", "--gpus 1")
    lab.run("berth backup saved")
    lab.open_gate("second")
    lab.finished(4)
    later = lab.submit("true")
    lab.finished(later)

    assert "berth down" in lab.run("berth restore saved", code=1).stderr
    lab.run("berth down")
    lab.run("berth restore saved")
    lab.run("berth up")
    lab.open_gate("third")
    assert [lab.finished(job)["state"] for job in (1, 2)] == ["failed", "node_failed"]
    assert lab.finished(3)["exit_code"] == 7
    assert "restored from a backup" in lab.show(4)["status"]
    assert lab.submit("true") > later
    assert sorted(lab.read("runs").split()) == ["2", "3", "4"]


def test_a_backup_under_load_is_whole_and_a_bad_one_changes_nothing(lab):
    lab.submit("true", "--array 1-300")
    lab.run("berth backup saved")
    assert "exists" in lab.run("berth backup saved", code=1).stderr
    lab.run("berth down --cancel")
    lab.write("bad/berth.db", "not a database " * 100)
    before = (lab.home / "state/berth.db").read_bytes()
    assert "damaged" in lab.run("berth restore bad", code=1).stderr
    assert (lab.home / "state/berth.db").read_bytes() == before
    lab.run("berth restore saved")
    lab.run("berth up")
    assert len(lab.out("squeue -h -r -t all -o %K").split()) == 300


def test_a_controller_that_lost_its_disk_is_rebuilt_and_its_nodes_come_back(network):
    head, _ = network.cluster(nodes=1)
    head.run("berth backup saved")
    head.power_off()
    head.run("rm -r /var/lib/berth")
    head.run("berth restore saved")
    head.run("berth up")
    assert head.alice.out("berth run -- hostname") == "gpu1\n"


def test_a_reload_warns_of_what_may_not_have_been_meant(network):
    head = network.add("head")
    head.run("berth init --login")
    prolog = head.hook("prolog", "true")
    prolog.chmod(0o777)
    warnings = head.reload(f'[hooks]\nprolog = "{prolog}"\n').stderr
    assert "head is no longer a login node" in warnings
    assert f"{prolog} can be changed by other users" in warnings
    prolog.chmod(0o755)
    assert head.run("berth reload").stderr == ""
