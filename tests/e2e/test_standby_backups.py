"""A cluster whose state is shared: the ways of restoring a backup, and a time with no leader."""

import os
import shutil
import subprocess

import pytest
from harness import PATIENCE, is_alive, wait_for
from hosts import Network
from web import Server


@pytest.fixture
def hosts():
    """Two controllers and a node. One job was queued before the backup, and one started after."""
    with Network() as network:
        head, gpu1 = network.cluster(nodes=1)
        head2 = network.add("head2")
        network.shared = network.folder / "shared"
        # What an earlier `init --shared` may have left, if it was killed.
        for folder in (network.shared, network.shared / "tls"):
            folder.mkdir(mode=0o700)
        for name in (".lock-check-a1b2c3", "tls/authority.key.new"):
            (network.shared / name).touch()
        head.run(f"berth init --shared {network.shared}")
        head2.run(f"berth standby {network.shared}")

        network.before = head.alice.submit("true", "--hold")
        head2.run("berth backup saved")
        network.after = head.alice.submit(f"echo ran >>runs; {head.gate()}")
        head.wait_for_text("runs")
        yield head, head2, gpu1


def assert_has_both_jobs(host):
    network = host.network
    assert host.show(network.before)["state"] == "pending"
    wait_for(lambda: host.run(f"berth show {network.after}", code=None).returncode == 0)
    host.open_gate()
    assert host.finished(network.after)["state"] == "completed"
    assert host.read("runs") == "ran\n"


def test_a_backup_is_restored_to_a_shared_folder_that_was_lost(hosts):
    head, head2, gpu1 = hosts
    shared = head.network.shared
    gpu1.run(f"berth standby {shared}")
    gpu1.run("berth down")
    head2.run("berth down")
    assert "another host is running" in head2.run("berth restore saved", code=1).stderr
    head.run("berth down")

    shutil.rmtree(shared)
    assert "mount the shared storage" in head2.run("berth restore saved", code=1).stderr
    shared.mkdir(mode=0o700)
    head2.run("berth restore saved")
    assert head2.json("berth restore --json saved")["changed"] is False
    head2.run("berth up")
    assert head.out(f"berth standby {shared}") == "head2 leads; head is ready to take over\n"
    gpu1.run(f"berth standby {shared}")
    assert_has_both_jobs(head)
    assert head.alice.out("srun hostname") == "gpu1\n"


def test_a_standby_becomes_the_only_controller(hosts):
    head, head2, gpu1 = hosts
    head2.run("berth down")
    assert "another host is running" in head2.run("berth restore --alone saved", code=1).stderr
    head.power_off()

    head2.run("berth restore --alone saved")
    head2.run("berth up")
    assert_has_both_jobs(head2)
    assert head2.json("berth nodes --json")["controllers"] == []

    # The node joined by the other's address.
    gpu1.run("berth down")
    gpu1.run("berth up")
    assert head2.alice.out("srun hostname") == "gpu1\n"

    # The other host comes back as a node, and does not lead from the state that was left behind.
    head.run("berth up")
    wait_for(
        lambda: "removed from the controllers" in (head.home / "log/controller.log").read_text()
    )
    assert head.json("berth nodes --json")["controllers"] == []


def test_a_leader_that_hangs_while_it_reads_the_state_is_killed(hosts):
    head, head2, _ = hosts
    site = head.network.shared / "site.toml"
    saved = site.rename(site.with_name("saved"))
    os.mkfifo(site)
    head.kill("controller")
    hanging = head2.pid("controller")

    # Opening a pipe for writing waits for its reader, who then waits for the text.
    with site.open("w"):
        saved.rename(site)
        head.run("berth up", code=None)
        wait_for(lambda: not is_alive(hanging), "the watchdog", 30 + PATIENCE)
    assert_has_both_jobs(head)


def test_the_api_and_berth_check_wait_for_a_leader(hosts):
    head, head2, _ = hosts
    token = head.alice.out("berth token").strip()
    with Server(head) as web:
        head2.run("berth down")
        head.kill("controller")
        url = f"{web.address}api/v1/jobs/{head.network.before}"
        call = head.start(
            ["curl", "--silent", "--fail", "--oauth2-bearer", token, url], stdout=subprocess.DEVNULL
        )
        script = head.write("job.sh", "#!/bin/sh\ntrue\n")
        with head.start(f"berth check {script}", stderr=subprocess.PIPE) as check:
            # It says this after two seconds, which is longer than the API waits for a restart.
            assert b"a standby should soon take over" in check.stderr.readline()
            head.run("berth up")
        assert (call.wait(PATIENCE), check.returncode) == (0, 0)
