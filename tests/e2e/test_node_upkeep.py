"""Rebooting, reinstalling and renaming nodes."""

import shutil
import uuid

from harness import wait_for


def hooks(network, body='touch "$(dirname "$0")/work/rebooting-$BERTH_NODE"', more=""):
    """Without a reboot hook, these hosts would reboot the machine that runs the tests."""
    path = network.folder / "reboot"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return f'[hooks]\nreboot = "{path}"\n{more}\n'


def was_told_to_reboot(host):
    return (host.work / f"rebooting-{host.name}").exists()


def reboot(host):
    host.power_off()
    (host.folder / "boot_id").write_text(f"{uuid.uuid4()}\n")
    host.run(f"mount --bind {host.folder}/boot_id /proc/sys/kernel/random/boot_id")
    host.run("berth up")


def kinds_of_event(head, node):
    return [event["kind"] for event in head.json(f"berth events --node {node} --json")["events"]]


def test_nodes_reboot_as_each_falls_idle_and_return_to_service(network):
    head, gpu1, gpu2 = network.cluster(hooks(network), nodes=2)
    running = int(head.alice.out(["sbatch", "--parsable", "-w", "gpu1", "--wrap", head.gate()]))
    head.started(running)
    assert "operator" in head.alice.run("berth reboot gpu1", code=1).stderr

    head.run("berth reboot --all --reason 'new driver'")
    waiting = head.alice.submit("true")
    wait_for(lambda: was_told_to_reboot(gpu2))
    assert not was_told_to_reboot(gpu1) and head.show(waiting)["state"] == "pending"
    assert "rebooting: new driver|root" in head.out("sinfo -R -h -N -o '%E|%u'")
    assert "Unknown" not in head.out("sinfo -R")
    assert "REBOOT_REQUESTED" in head.out("scontrol show node gpu1")

    reboot(gpu2)
    assert head.finished(waiting)["state"] == "completed"
    head.open_gate()
    wait_for(lambda: was_told_to_reboot(gpu1))
    assert head.show(running)["state"] == "completed"
    reboot(gpu1)
    head.wait_for_state("gpu1", "online")
    told = [kind for kind in kinds_of_event(head, "gpu1") if "reboot" in kind]
    assert told == ["node_reboot_planned", "node_rebooting", "node_rebooted"]


def test_a_planned_reboot_outlasts_the_controller_and_can_leave_the_node_drained(network):
    head, gpu1 = network.cluster(hooks(network), nodes=1)
    head.started(head.alice.submit(head.gate()))
    head.run("scontrol reboot ASAP nextstate=DOWN reason=firmware gpu1")
    head.run("berth down")
    head.run("berth up")
    head.open_gate()
    wait_for(lambda: was_told_to_reboot(gpu1))
    reboot(gpu1)
    head.wait_for_state("gpu1", "drained")
    assert "firmware" in head.out("sinfo -R")


def test_a_reboot_can_be_called_off(network):
    head, gpu1 = network.cluster(hooks(network), nodes=1)
    first = head.alice.submit(head.gate())
    head.started(first)
    head.run("berth reboot gpu1")
    head.run("berth reboot --cancel gpu1")
    head.open_gate()
    head.finished(first)
    assert head.finished(head.alice.submit("true"))["state"] == "completed"
    assert not was_told_to_reboot(gpu1)
    assert "no node is named" in head.run("berth reboot ''", code=2).stderr


def test_a_node_that_does_not_reboot_is_drained_and_says_why(network):
    body = '[ "$BERTH_NODE" = gpu2 ] || { echo "BMC refuses" >&2; exit 1; }'
    head, *_ = network.cluster(hooks(network, body, 'reboot_timeout = "2s"'), nodes=2)
    head.run("berth reboot --all")
    for name in ("gpu1", "gpu2"):
        head.wait_for_state(name, "drained")
    reasons = head.out("sinfo -hN -o '%N %E'").splitlines()
    assert "BMC refuses" in reasons[0] and "still up" in reasons[1]


def test_an_emulated_node_is_not_rebooted(lab):
    assert "emulated" in lab.run("berth reboot n1", code=1).stderr


def test_a_reinstalled_host_takes_over_its_node_and_drain(network):
    head, gpu1 = network.cluster(nodes=1)
    for_others = head.out("berth invite")
    head.run("berth drain gpu1 --reason 'new disk'")
    gpu1.power_off()
    old_state = gpu1.folder / "old-state"
    shutil.move(gpu1.home, old_state)

    assert "--replace" in gpu1.run(for_others, code=1).stderr
    replacement = head.out("berth invite --replace gpu1")
    gpu1.run(replacement)
    head.wait_for_state("gpu1", "drained")
    assert "new disk" in head.out("sinfo -R")
    assert "node_reinstalled" in kinds_of_event(head, "gpu1")
    head.run("berth resume gpu1")
    assert head.finished(head.alice.submit("true"))["state"] == "completed"

    # The invitation was for one host, and the one for others still holds.
    gpu2 = network.add("gpu2")
    gpu2.run(replacement, code=1)
    gpu2.run(for_others)
    head.wait_for_state("gpu2", "online")


def test_a_node_is_renamed_once_it_has_no_jobs(network):
    head, gpu1, _ = network.cluster(nodes=2)
    job = int(head.alice.out(["sbatch", "--parsable", "-w", "gpu1", "--wrap", head.gate()]))
    head.started(job)
    assert "job" in head.run("berth rename gpu1 h100-1", code=1).stderr
    head.open_gate()
    head.finished(job)
    assert "gpu2" in head.run("berth rename gpu1 gpu2", code=1).stderr
    head.run("berth drain gpu1 --reason moving")

    head.run("berth rename gpu1 h100-1")
    head.wait_for_state("h100-1", "drained")
    assert head.node("gpu1") is None
    head.run("berth resume h100-1")
    assert head.alice.out("srun -w h100-1 printenv SLURMD_NODENAME") == "h100-1\n"
    gpu1.run("berth down")
    gpu1.run("berth up")
    assert head.alice.out("srun -w h100-1 printenv SLURMD_NODENAME") == "h100-1\n"
