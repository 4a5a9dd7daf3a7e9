"""A compute node. Its controller is on the same guest, in a state folder that has no unit."""

import pytest

HEAD = "BERTH_HOME=/srv/head"


@pytest.fixture(scope="module")
def node(host):
    line = host.json(f"{HEAD} berth init --json --login --listen 127.0.0.1")["join"]
    host.join = f"{line} --name gpu1 --json"
    assert host.json(host.join)["changed"] is True
    return host


def test_a_cluster_in_another_folder_is_not_given_to_systemd(node):
    controller = node.out("cat /srv/head/run/controller.pid")
    assert "debug-shell.service" in node.cgroups_of(controller)["units"]
    assert node.property("berth-controller", "ActiveState") == "inactive"
    assert node.property("berth-controller", "UnitFileState") == "disabled"


def test_joining_again_leaves_systemds_agent_alone(node):
    agent = node.property("berth-agent", "MainPID")
    assert node.out("cat /var/lib/berth/run/node-gpu1.pid") == agent
    assert node.property("berth-agent", "UnitFileState") == "enabled"

    assert node.json(node.join)["changed"] is False
    assert node.property("berth-agent", "MainPID") == agent
    assert node.findings()["confinement"]["severity"] == "note"


def test_joining_again_starts_an_agent_that_is_down(node):
    assert node.out("berth down") == "this node is down"
    assert node.property("berth-agent", "ActiveState") == "inactive"
    assert node.json(node.join)["changed"] is True
    assert node.property("berth-agent", "ActiveState") == "active"
