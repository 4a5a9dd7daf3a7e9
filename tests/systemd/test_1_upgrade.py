"""From the latest release and its units to the package. It needs a guest that has had neither."""

import pytest

INSTALL_RELEASE = """
cd /root/release
sed -i -E 's,/[^ :=]+/(bin/berth|share/doc),/usr/\\1,' lib/systemd/system/*
cp -r bin lib libexec share /usr/
"""

# As that release's manual has it.
SET_UP_RELEASE = """
berth init
berth down
systemctl enable --now berth-controller berth-agent
"""


def test_a_running_job_keeps_its_limits_through_the_upgrade(guest):
    if not guest.succeeds("test -d /root/release"):
        pytest.skip("the release cannot be built here: scripts/build-release")
    guest.run(INSTALL_RELEASE + SET_UP_RELEASE)
    guest.wait_until("berth nodes --json | grep -q '\"online\"'")
    job, pid = guest.start("released", "--mem 64M")
    before = guest.cgroups_of(pid)
    assert f"/berth-jobs.service/berth-{job}-" in before["memory"]

    guest.run("dpkg --install /root/berth.deb; berth down; berth up")
    assert guest.cgroups_of(pid) == before
    assert guest.property("berth-agent", "Delegate") == "yes"

    # The jobs' unit is still the one that the release started, with a main process.
    guest.run(f"kill -9 {guest.property('berth-jobs', 'MainPID')}")
    guest.wait_until("systemctl show --property=MainPID berth-jobs | grep -qx MainPID=0")
    if guest.cgroups == "v2":
        assert guest.property("berth-jobs", "SubState") == "running"
    later, later_pid = guest.start("upgraded", "--mem 64M")
    assert "/berth-jobs.service/" in guest.cgroups_of(later_pid)["units"]
    assert guest.cgroups_of(pid) == before
    assert guest.show(job)["state"] == "running"
    guest.cancel(job, later)
