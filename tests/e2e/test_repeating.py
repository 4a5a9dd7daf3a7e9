"""Administrators' commands are safe to repeat, and say whether they changed anything."""

import pytest


def changes(host, line, times=2):
    return [host.json(f"{line} --json")["changed"] for _ in range(times)]


def test_up_down_and_restore(user):
    assert changes(user, "berth down", 1) == [False]
    assert changes(user, "berth up --site demo --emulate") == [True, False]
    user.run("berth backup saved")
    assert changes(user, "berth down") == [True, False]
    assert user.out("berth down") == "the cluster is down (nothing changed)\n"
    assert changes(user, "berth restore saved") == [True, False]
    assert len(list(user.home.glob("state.until-*"))) == 1

    user.submit("true", "--hold")
    user.run("berth down")
    assert changes(user, "berth restore saved", 1) == [True]
    user.run("berth up")
    assert user.jobs() == []
    assert changes(user, "berth down --cancel") == [True, False]


@pytest.mark.parametrize("kind", ["", "--login"], ids=["good token", "spent token"])
def test_joining_again_keeps_the_agent(network, kind):
    head, node = network.add("head"), network.add("gpu1")
    head.run("berth init --login")
    line = head.out(f"berth invite {kind}").strip()
    assert changes(node, line, 1) == [True]
    agent = node.pid("node-gpu1")
    assert changes(node, line, 1) == [False]
    assert node.pid("node-gpu1") == agent

    node.run("berth down")
    assert changes(node, line) == [True, False]


def test_init_again_keeps_a_site_file_that_was_loaded_since(network):
    head = network.add("head")
    assert changes(head, "berth init --login") == [True, False]
    head.run("berth reload")
    head.reload('name = "later"\n[[nodes]]\nnames = "head"\nrole = "login"\n')
    assert changes(head, "berth init --login", 1) == [False]
    assert head.out("berth up").startswith("later is up")

    head.reload('[[nodes]]\nnames = "head"\n')
    assert "without a site file" in head.run("berth init --login", code=1).stderr


def test_a_reload_without_a_site_file_has_nothing_to_do(user):
    user.run("berth up")
    assert "nothing to reload" in user.out("berth reload")
