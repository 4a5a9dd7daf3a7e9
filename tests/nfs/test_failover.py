"""Failing over on real NFSv4. The times are printed, and are those of an emulated CPU."""

from machine import wait_for
from nfs_cluster import FOLDER, FOLDER_ON_SERVER, INTEGRITY_CHECK, LEASE, Host, Workload

KILL_CONTROLLER = "kill -KILL $(cat /var/lib/berth/run/controller.pid)"
CHECKSUMS = f"cd {FOLDER_ON_SERVER}; sha256sum leader state/berth.db*"


def assert_prompt(failover):
    if failover.lease_ended:
        print(f"a lease of {LEASE} s ended after {failover.lease_ended:.1f} s")
    print(f"the standby served after {failover.served:.1f} s")
    print(f"the guest's CPUs were {failover.busy:.0%} busy")
    # Every host and the NFS server share one emulated thread, which may be all that is measured.
    assert failover.served < 5 or failover.busy > 0.5


def test_the_leader_is_killed(cluster):
    leader, standby = cluster.roles()
    with Workload(cluster):
        failover = cluster.time_failover(leader.line(KILL_CONTROLLER))

    leader.run("berth up")
    assert cluster.roles() == [standby, leader]
    assert_prompt(failover)


def test_failing_over_with_no_other_work(cluster):
    """For times in which the emulator's slowness counts for less."""
    leader, standby = cluster.roles()
    print(f"a submission takes {cluster.time_failover('true').served:.1f} s")
    killed = cluster.time_failover(leader.line(KILL_CONTROLLER))
    leader.run("berth up")
    assert cluster.roles() == [standby, leader]

    died = cluster.time_failover(standby.dying(), lease_of=standby)
    standby.revive()
    assert_prompt(killed)
    assert_prompt(died)


def test_the_leaders_host_dies(cluster):
    leader, standby = cluster.roles()
    with Workload(cluster):
        failover = cluster.time_failover(leader.dying(), lease_of=leader)

    leader.revive()
    assert cluster.roles() == [standby, leader]
    assert_prompt(failover)


def test_the_leader_is_frozen_past_the_lease_and_thawed(cluster, guest):
    leader, standby = cluster.roles()
    # The kernel would renew the lease for a stopped process, so the host is cut off as well.
    freeze = f"{leader.cutting('storage', 'cluster')}; {leader.signalling('STOP')}"
    with Workload(cluster):
        failover = cluster.time_failover(freeze, lease_of=leader)
        leader.heal()
        guest.run(leader.signalling("CONT"))
        assert cluster.roles() == [standby, leader]
    assert_prompt(failover)


def test_a_leader_that_was_cut_off_from_the_storage_writes_nothing(cluster, guest):
    leader, standby = cluster.roles()
    with Workload(cluster):
        failover = cluster.time_failover(leader.cutting("storage"), lease_of=leader)

    # With no other controller, no lock is in the old leader's way, and only it could change a file.
    standby.run(f"berth remove {leader.name}; berth down")
    before = guest.out(CHECKSUMS)
    leader.heal()
    wait_for(lambda: "removed from the controllers" in leader.log(), "the old leader to step down")
    assert guest.out(CHECKSUMS) == before
    assert guest.out(INTEGRITY_CHECK) == "ok"

    standby.run("berth up")
    leader.run(f"berth standby {FOLDER}")
    assert cluster.roles() == [standby, leader]
    assert_prompt(failover)


def test_the_leader_keeps_its_lock_when_the_server_restarts(cluster):
    roles = cluster.roles()
    epoch = cluster.epoch()
    with Workload(cluster):
        served = cluster.time_failover("systemctl restart nfs-server.service").served
    print(f"the leader served {served:.1f} s after a restart with a grace of {LEASE} s")
    assert (cluster.roles(), cluster.epoch()) == (roles, epoch)


def test_doctor_refuses_a_mount_with_local_locks(cluster):
    leader, standby = cluster.roles()
    epoch = cluster.epoch()
    assert "is on NFSv4" in standby.run("berth doctor", code=None)
    standby.run("berth down")
    standby.mount("vers=3,nolock")
    standby.run("berth up", code=None)
    assert "mounted with 'nolock'" in standby.run("berth doctor", code=1)
    wait_for(lambda: "locks do not work between hosts" in leader.run("berth nodes"), "a complaint")

    standby.run("berth down")
    standby.mount()
    standby.run("berth up")
    assert (cluster.roles(), cluster.epoch()) == ([leader, standby], epoch)


def test_setting_up_under_systemd(guest):
    folder = "/shared/with-units"
    guest.run("mount -t nfs -o vers=4.2 10.2.0.1:/srv/squashed /shared; chmod 1777 /srv/squashed")
    assert "no_root_squash" in guest.out(f"berth init --shared {folder}", code=1)
    guest.run("umount /shared; mount -t nfs -o vers=4.2 10.2.0.1:/srv/shared /shared")

    guest.run(f"berth init; berth init --shared {folder}")
    Host(guest, "spare").with_storage().run(f"berth standby {folder}")
    controller = guest.property("berth-controller", "MainPID")
    job, process = guest.start("across")
    for successor in ("spare", "guest"):
        guest.wait_until("berth nodes | grep 'standby, ready'")
        assert guest.out("berth handover").endswith(f"{successor} leads")
    assert guest.property("berth-controller", "MainPID") == controller

    # systemd starts a controller that was killed again.
    guest.wait_until("berth nodes | grep 'standby, ready'")
    guest.run(f"kill -KILL {controller}")
    wait_for(lambda: guest.property("berth-controller", "NRestarts") == "1", "a restart")
    guest.wait_until("berth nodes | grep 'standby, ready'")
    guest.run(f"kill -0 {process}")
    guest.cancel(job)
