"""Faults among several hosts, under jobs that span them."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PATIENCE, faketime_preload, is_alive, wait_for

QUICK = 'contact_timeout = "3s"\nkill_grace = "1s"\n'


def start_job(head, options):
    """Notes each run, and would exit 99 if it met itself."""
    line = f"exec 9>>lock; flock -n 9 || exit 99; echo $(hostname) $$ >>runs; {head.gate()}; exit 5"
    job = int(head.alice.out(["sbatch", "--parsable", *options.split(), "--wrap", line]))
    head.wait_for_text("runs")
    head.started(job)
    return job


def runs(head):
    return [line.split()[0] for line in head.read("runs").splitlines()]


def out_of_contact(head, job):
    shown = head.wait_until(job, lambda shown: shown["reason"] == "out_of_contact")
    assert shown["state"] == "running" and "out of contact" in shown["status"]


def test_daemons_are_killed_under_a_job_that_spans_three_hosts(network):
    head, *nodes = network.cluster(QUICK)
    job = start_job(head, "-N3 --gres=gpu:1")
    for host, daemon in [(head, "controller"), *((node, f"node-{node.name}") for node in nodes)]:
        host.kill(daemon)
        host.run("berth up")
    assert [len(node.supervisors()) for node in nodes] == [1, 1, 1]
    head.kill("controller")
    head.open_gate()
    head.run("berth up")
    assert (head.finished(job)["exit_code"], runs(head)) == (5, ["gpu1"])
    wait_for(lambda: not any(node.supervisors() for node in nodes))


@pytest.mark.parametrize("which", [0, 1], ids=["the script's node", "another"])
def test_a_link_is_cut_and_healed(network, which):
    head, *nodes = network.cluster(QUICK)
    job = start_job(head, "-N2 --requeue")
    nodes[which].cut()
    out_of_contact(head, job)
    assert head.bob.out("berth run --gpus 2 -- echo ran") == "ran\n"
    head.open_gate()
    nodes[which].heal()
    assert (head.finished(job)["exit_code"], runs(head)) == (5, ["gpu1"])


@pytest.mark.parametrize(("option", "state"), [("--requeue", "failed"), ("", "node_failed")])
@pytest.mark.parametrize("which", [0, 1], ids=["the script's node", "another"])
def test_a_lost_nodes_jobs_wait_until_it_is_known_to_be_dead(network, which, option, state):
    head, *nodes = network.cluster(QUICK)
    job = start_job(head, f"-N2 {option}")
    lost = nodes[which]
    assert "in contact" in head.run(f"berth declare-dead {lost.name}", code=1).stderr
    lost.cut()
    lost.power_off()
    out_of_contact(head, job)
    head.run(f"berth declare-dead {lost.name}")
    if option:
        wait_for(lambda: len(runs(head)) == 2)
        head.open_gate()
    shown = head.finished(job)
    assert (shown["state"], shown["restarts"]) == (state, len(runs(head)) - 1)
    assert shown["exit_code"] == (5 if option else None)
    lost.heal()
    lost.run("berth up")
    head.wait_for_state(lost.name, "online")


def test_a_node_that_restarts_gives_up_its_jobs(network):
    head, gpu1, *_ = network.cluster(QUICK)
    job = start_job(head, "-N2 --requeue")
    gpu1.power_off()
    gpu1.run("berth up")
    wait_for(lambda: len(runs(head)) == 2)
    head.open_gate()
    assert head.finished(job)["exit_code"] == 5


@pytest.mark.parametrize("agent_dies", [False, True])
def test_with_a_lease_a_cut_off_node_stops_its_job_before_it_runs_elsewhere(network, agent_dies):
    head, gpu1, *_ = network.cluster(QUICK + 'lease = "4s"\n')
    job = start_job(head, "--requeue")
    gpu1.cut()
    if agent_dies:
        gpu1.kill("node-gpu1")
    wait_for(lambda: len(runs(head)) == 2)
    head.open_gate()
    assert (head.finished(job)["exit_code"], runs(head)) == (5, ["gpu1", "gpu2"])


def test_a_lease_is_renewed_while_the_node_is_in_contact(network):
    head, _ = network.cluster(QUICK + 'lease = "4s"\n', nodes=1)
    job = start_job(head, "")
    head.wait_until(job, lambda shown: shown["elapsed_s"] > 6 or shown["ended"])
    assert head.show(job)["state"] == "running"


def test_a_node_wrongly_declared_dead_ends_its_old_job_before_it_takes_a_new_one(network):
    head, gpu1 = network.cluster(QUICK, nodes=1)
    job = start_job(head, "--requeue")
    gpu1.cut()
    out_of_contact(head, job)
    head.run("berth declare-dead gpu1")
    gpu1.heal()
    wait_for(lambda: len(runs(head)) == 2)
    head.open_gate()
    assert head.finished(job)["exit_code"] == 5


@pytest.mark.parametrize("which", [0, 2], ids=["the script's node", "another"])
def test_a_killed_supervisor_ends_the_job_on_every_node(network, which):
    head, *nodes = network.cluster(QUICK)
    job = start_job(head, "-N3")
    os.kill(nodes[which].supervisors()[0], signal.SIGKILL)
    assert head.finished(job)["state"] == "node_failed"
    assert not is_alive(int(head.read("runs").split()[1]))
    wait_for(lambda: not any(node.supervisors() for node in nodes))


@pytest.mark.parametrize("offset", ["-400d", "+400d"])
def test_clocks_may_differ(network, offset):
    (head,) = network.cluster(QUICK + 'lease = "30s"\n', nodes=0)
    gpu1 = network.add("gpu1")
    gpu1.env |= {"LD_PRELOAD": faketime_preload(), "FAKETIME": offset, "DONT_FAKE_MONOTONIC": "1"}
    gpu1.env |= {"NO_FAKE_STAT": "1", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    gpu1.join(head)
    head.alice.run("berth run --time 1s -- sleep 600", code=143)
    assert 1 <= head.show(1)["elapsed_s"] < 10
    assert "from the controller's" in gpu1.run("berth doctor", code=None).stdout


def test_commands_ride_out_a_restart_and_otherwise_fail_clearly(network):
    head, _ = network.cluster(QUICK, nodes=1)
    login = network.add("login")
    login.join(head, "--login")
    run = login.alice.start(["berth", "run", "--", "sh", "-c", f"echo >on; {head.gate()}; exit 6"])
    head.wait_for_text("on")
    head.kill("controller")
    with login.alice.start("sbatch -H --wrap true", stdout=subprocess.PIPE) as submission:
        head.run("berth up")
        assert submission.stdout.read() == b"Submitted batch job 2\n"
    login.cut()
    refusal = login.alice.run("sbatch --wrap true", code=1).stderr
    assert "cannot reach the controller" in refusal and "may or may not" not in refusal
    head.open_gate()
    login.heal()
    assert run.wait(60) == 6
    assert len(head.jobs()) == 2


# Silent, garbled, and half-way through a handshake; then it waits to be dropped.
BAD_PEERS = """
import socket
held = [socket.create_connection(("head", 7464)) for _ in range(600)]
for number, peer in enumerate(held[-200:]):
    peer.send(b"\\x16\\x03\\x01\\x02\\x00\\x01" if number % 2 else bytes(range(256)) * 9)
print(flush=True)
for peer in held:
    try:
        while peer.recv(4096):
            pass
    except ConnectionError:
        pass
"""


def relay_but_lose_the_first_reply(listener, controller):
    """Passes one request on, and then the same request again."""
    for passes_reply_on in (False, True):
        with listener.accept()[0] as command, socket.socket(socket.AF_UNIX) as upstream:
            upstream.connect(str(controller))
            upstream.sendall(command.recv(65536))
            reply = upstream.recv(65536)
            if passes_reply_on:
                command.sendall(reply)


def test_an_operation_whose_reply_is_lost_succeeds_and_is_done_once(network):
    head, _ = network.cluster(nodes=1)
    head.run("berth reserve r --maintenance --for 1h")
    relayed = head.work / "relayed"
    (relayed / "run").mkdir(parents=True)
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor() as threads:
        listener.settimeout(PATIENCE)
        listener.bind(str(relayed / "run/controller.sock"))
        listener.listen()
        for operation in ("unreserve r", "rename gpu1 gpu9", "remove gpu9"):
            controller = head.home / "run/controller.sock"
            relay = threads.submit(relay_but_lose_the_first_reply, listener, controller)
            head.run(f"env BERTH_HOME={relayed} berth {operation}")
            relay.result()
            assert "there is no" in head.run(f"berth {operation}", code=1).stderr


def test_a_slow_silent_or_garbled_peer_stalls_nobody(network):
    head, gpu1, gpu2 = network.cluster(QUICK, nodes=2)
    stalled = gpu1.pid("node-gpu1")
    os.kill(stalled, signal.SIGSTOP)
    with gpu2.start([sys.executable, "-c", BAD_PEERS], stdout=subprocess.PIPE) as peers:
        peers.stdout.readline()
        network.add("gpu3").join(head)
        assert head.alice.out("berth run -", stdin="#SBATCH -w gpu2\nhostname") == "gpu2\n"
        assert peers.wait(60) == 0
    head.wait_for_state("gpu1", "offline")
    os.kill(stalled, signal.SIGCONT)
    head.wait_for_state("gpu1", "online")


def test_a_lease_holds_though_the_agent_and_the_supervisor_both_die(network):
    head, gpu1, _ = network.cluster(QUICK + 'lease = "4s"\n', nodes=2)
    job = start_job(head, "--requeue")
    gpu1.kill("node-gpu1")
    os.kill(gpu1.supervisors()[0], signal.SIGKILL)
    wait_for(lambda: len(runs(head)) == 2 or head.show(job)["ended"])
    head.open_gate()
    assert head.finished(job)["exit_code"] == 5
    gpu1.run("berth up")  # which clears the job's cgroups away


def test_a_node_with_a_full_disk_passes_its_jobs_on(network):
    head, gpu1, _ = network.cluster(QUICK, nodes=2)
    gpu1.run("berth down")
    gpu1.run("mount -t tmpfs -o size=4k,mode=711 tmpfs /var/lib/berth/spool")
    gpu1.run("berth up")
    assert head.alice.out("berth run -- hostname") == "gpu2\n"
