"""Setting up a cluster of several hosts, and whom each host may speak for."""

import re
import shutil

import pytest
from harness import wait_for
from hosts import HEAD, address_of


def test_one_command_makes_the_controller_and_one_joins_each_host(network):
    head, gpu1, login = network.add("head"), network.add("gpu1"), network.add("login")
    (line,) = re.findall(r"^ +(berth join .*)$", head.out("berth init --login"), re.MULTILINE)
    assert re.fullmatch(r"gpu1 has joined berth: 1 node, \d+ CPUs, .*, 2 GPUs\n", gpu1.out(line))
    assert "a login node" in login.join(head, "--login").stdout
    assert (head.node("login")["cpus"], head.node("login")["queues"]) == (0, [])
    assert login.alice.out("berth run --gpus 1 -- sh -c 'id -un; hostname'") == "alice\ngpu1\n"


def test_the_controllers_host_runs_jobs_unless_told_not_to(network):
    head = network.add("head")
    head.run("berth init")
    assert head.alice.out("berth run -- hostname") == "head\n"


def test_a_token_must_be_whole_fresh_and_this_clusters(network):
    (head,) = network.cluster(nodes=0)
    gpu1, other = network.add("gpu1"), network.add("stranger")
    other.run("berth init")
    pin, secret = head.out("berth invite").split()[-1].split(".")
    for address, token, complaint in [
        ("head", f"{pin}.{'0' * 32}", "token is unknown"),
        ("head", secret, "not a whole token"),
        ("stranger", f"{pin}.{secret}", "not this cluster's controller"),
        ("head:1", f"{pin}.{secret}", "Connection refused"),
        ("gpu2", f"{pin}.{secret}", "cannot join"),
    ]:
        assert complaint in gpu1.run(f"berth join {address} {token}", code=1).stderr
    assert secret not in head.run("grep -r '' /var/lib/berth/tls /var/lib/berth/log").stdout

    stale = head.out("berth invite --for 1s")
    wait_for(lambda: "too old" in gpu1.run(stale + " --name head", code=1).stderr)
    assert head.node("gpu1") is None


def test_a_login_token_works_once_and_no_host_takes_anothers_name(network):
    head, _ = network.cluster(nodes=1)
    login, stranger = network.add("login"), network.add("stranger")
    line = head.out("berth invite --login")
    login.run(line)
    assert "used" in stranger.run(line, code=1).stderr
    for name, complaint in [("gpu1", "already has"), ("head", "own name"), ("../x", "hosts")]:
        refusal = stranger.run(head.out("berth invite") + f" --name {name}", code=1).stderr
        assert complaint in refusal


def test_a_certificate_from_another_cluster_is_no_good(network):
    head, gpu1 = network.cluster(nodes=1)
    stranger, impostor = network.add("stranger"), network.add("gpu2")
    impostor.run(stranger.json("berth init --json")["join"] + " --name gpu1")
    impostor.run("berth down")
    gpu1.run("berth down")
    shutil.copy(gpu1.home / "network", impostor.home)
    impostor.run("berth up", code=1)
    assert head.node("gpu1")["state"] == "offline"


def test_a_node_is_removed_for_good(network):
    head, gpu1 = network.cluster(nodes=1)
    head.started(head.alice.submit(head.gate()))
    assert "still has jobs" in head.run("berth remove gpu1", code=1).stderr
    head.open_gate()
    head.drain()
    earlier = head.out("berth invite")
    head.run("berth remove gpu1")
    assert "token is unknown" in gpu1.run(earlier, code=1).stderr
    head.kill("controller")
    head.run("berth up")
    assert "has been removed" in gpu1.run("berth nodes", code=1).stderr
    assert head.node("gpu1") is None
    gpu1.join(head)
    assert head.node("gpu1")["state"] == "online"


def test_the_site_restricts_the_networks(network):
    head, gpu1 = network.cluster(f'networks = ["{address_of("gpu1")}/32"]\n', nodes=1)
    refusal = network.add("gpu2").run(head.out("berth invite"), code=1).stderr
    assert "networks" in refusal
    head.reload('networks = ["192.0.2.0/24"]\n' + HEAD)
    head.wait_for_state("gpu1", "offline")
    assert "cannot reach the controller" in gpu1.run("berth nodes", code=1).stderr


def test_certificates_renew_themselves_and_a_lapsed_one_is_refused(network):
    head, gpu1 = network.cluster('certificate_lifetime = "4s"\n', nodes=1)
    seen = set()
    wait_for(lambda: seen.add((gpu1.home / "tls/node.crt").read_text()) or len(seen) >= 4)
    assert head.alice.out("berth run -- hostname") == "gpu1\n"
    gpu1.run("berth down")
    wait_for(lambda: "expired at" in gpu1.run("berth doctor", code=1).stdout)
    assert "has expired" in gpu1.run("berth up", code=1).stderr


def test_a_compute_node_speaks_only_for_the_owners_of_its_jobs(network):
    head, gpu1 = network.cluster(nodes=1)
    for user in (gpu1, gpu1.alice):
        assert "has no job on it" in user.run("sbatch --wrap true", code=1).stderr
    head.alice.run("berth run -- sbatch -H --wrap true")
    assert [(job["user"], job["state"]) for job in head.jobs()] == [
        ("alice", "completed"),
        ("alice", "pending"),
    ]
    head.started(head.alice.submit(head.gate()))
    assert "has no job on it" in gpu1.bob.run("berth queue", code=1).stderr


def test_a_login_node_speaks_for_operators_only_if_the_site_names_it(network):
    head, _ = network.cluster('operators = ["operator"]\n', nodes=1)
    login = network.add("login")
    login.join(head, "--login")
    login.alice.submit("true", "--hold")
    assert "system account" in login.run("sbatch --wrap true", code=1).stderr
    assert "operator_hosts" in login.operator.run("berth drain gpu1", code=1).stderr
    assert "belongs to alice" in login.operator.run("berth cancel 1", code=1).stderr
    head.reload('operators = ["operator"]\noperator_hosts = "login"\n' + HEAD)
    login.operator.run("berth cancel 1")
    assert "on login: cancel job 1 of alice" in (head.home / "log/audit.log").read_text()


@pytest.mark.parametrize("odd", ["login", "gpu1"])
def test_a_uid_that_differs_between_hosts_is_refused_clearly(network, odd):
    (head,) = network.cluster(nodes=0)
    gpu1, login = (network.add(n, {"bob": 61999} if n == odd else {}) for n in ("gpu1", "login"))
    gpu1.join(head)
    login.join(head, "--login")
    refusal = login.bob.run("berth run -- touch ran", code=1).stderr
    assert all(part in refusal for part in ["61002", "61999", odd, "same uid"])
    assert not (head.work / "ran").exists()
    assert login.alice.out("berth run -- echo ran") == "ran\n"


def test_the_site_reloads_live_and_a_bad_one_changes_nothing(network):
    head, gpu1 = network.cluster(nodes=1)
    head.started(head.alice.submit(head.gate()))
    daemons = head.pid("controller"), gpu1.pid("node-gpu1")
    head.reload(HEAD + '[[nodes]]\nnames = "gpu1"\ngpus = 1\nfeatures = ["big"]\n')
    wait_for(lambda: len(head.node("gpu1")["gpus"]) == 1)
    before = head.node("gpu1")
    assert ":1: error: " in head.reload("nodez = 1\n", code=1).stderr
    head.run("berth reload", code=1)
    head.run("berth up")
    assert (head.pid("controller"), gpu1.pid("node-gpu1")) == daemons
    assert head.node("gpu1") == before and before["features"] == ["big"]
    assert head.show(1)["state"] == "running"


def test_an_operators_rights_cannot_be_had_by_a_name_or_by_a_job(network):
    head, login, gpu1 = (network.add(name) for name in ("head", "login", "gpu1"))
    head.write("site.toml", 'operators = ["operator"]\noperator_hosts = "desk"\n')
    line = head.json("berth init --json --site site.toml")["join"]
    assert "operators' hosts" in gpu1.run(line + " --name desk", code=1).stderr
    gpu1.run(line)
    login.join(head, "--login")
    login.operator.run("sbatch -w head --wrap true", code=1)
    assert (
        "operators may not work from gpu1"
        in login.operator.run("berth run -- berth drain head", code=1).stderr
    )
