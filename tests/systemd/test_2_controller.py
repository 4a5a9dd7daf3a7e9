"""A host that has the controller and runs jobs, set up and looked after as the manual says."""

import re

import pytest

SSH = "ssh -n -i /etc/ssh/ssh_host_ed25519_key -oStrictHostKeyChecking=no"
STATES = "systemctl show --value --property=ActiveState,UnitFileState berth-controller berth-agent"
DAEMONS = "cat /var/lib/berth/run/*.pid"


@pytest.fixture(scope="module")
def head(host):
    assert host.json("berth init --json")["changed"] is True
    return host


def kill_process_of_jobs_unit(head):
    listing = "ps -o pid=,unit= -u root | awk '$2 == \"berth-jobs.service\" { print $1 }'"
    line = f"for pid in $({listing}); do grep -qx sleep /proc/$pid/comm && echo $pid; done; true"
    (pid,) = head.out(line).split()
    head.run(f"kill -9 {pid}")
    head.wait_until(f"! test -e /proc/{pid}")


def test_init_and_up_leave_the_daemons_to_systemd_and_change_nothing_again(head):
    assert head.out(STATES).split() == ["active", "enabled"] * 2
    daemons = head.out(DAEMONS).split()
    assert daemons == [
        head.property(f"berth-{unit}", "MainPID") for unit in ("controller", "agent")
    ]

    assert head.json("berth init --json")["changed"] is False
    assert head.out("berth up").endswith("(nothing changed)")
    assert head.out(DAEMONS).split() == daemons


def test_doctor_finds_nothing_wrong(head):
    findings = head.findings()
    assert findings["confinement"]["message"] == "jobs can be held to their cores, memory and GPUs"
    assert {rule for rule, found in findings.items() if found["severity"] != "note"} <= {"gpus"}
    assert {"systemd", "shared-memory"} <= set(findings)


@pytest.mark.only_under("v2")
def test_a_reload_needs_no_site_file(head):
    head.run("systemctl reload berth-controller")
    assert "no site file" in head.out("berth reload")


def test_a_job_reads_its_own_limit_and_writes_in_a_home_on_nfs(head):
    limit = {
        "v2": "/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/memory.max",
        "v1": "/sys/fs/cgroup/memory$(grep :memory: /proc/self/cgroup | cut -d: -f3)"
        "/memory.limit_in_bytes",
    }[head.cgroups]
    job = head.submit(f"cat {limit}; nproc; stat -f -c %T .", "--mem 64M --output limit.out")
    head.wait_for_state(job, "completed")
    assert head.out("cat /srv/homes/alice/limit.out").split() == [str(64 << 20), "1", "nfs"]


def test_a_job_stays_in_its_cgroups_through_a_reload_of_systemd_and_a_restart(head):
    job, pid = head.start("stays", "--mem 64M")
    before = head.cgroups_of(pid)
    assert "/berth-jobs.service/" in before["units"]
    assert all(f"/berth-{job}-" in before[name] for name in ("memory", "devices", "cpuset"))

    head.run("systemctl daemon-reload; systemctl restart berth-controller berth-agent")
    assert head.cgroups_of(pid) == before
    head.cancel(job)


def test_jobs_outlive_the_process_of_their_unit_and_new_ones_stay_in_it(head):
    job, pid = head.start("outlives", "--mem 64M")
    before = head.cgroups_of(pid)
    kill_process_of_jobs_unit(head)
    second, second_pid = head.start("second", "--mem 64M")
    assert head.cgroups_of(pid) == before
    assert "/berth-jobs.service/" in head.cgroups_of(second_pid)["units"]

    # The unit is left empty, so systemd starts it afresh. The next job waits for that.
    head.cancel(job, second)
    third, third_pid = head.start("third", "--mem 64M")
    cgroups = head.cgroups_of(third_pid)
    assert "/berth-jobs.service/" in cgroups["units"]
    assert f"/berth-jobs.service/berth-{third}-" in cgroups["memory"]
    assert head.show(third)["restarts"] == 0
    head.cancel(third)


def test_stopping_the_jobs_unit_requeues_a_job_and_none_starts_until_it_is_back(head):
    job, _ = head.start("stopped", "--requeue")
    assert "refused" in head.out("systemctl stop berth-jobs", code=4)
    head.write(
        "/run/systemd/system/berth-jobs.service.d/test.conf", "[Unit]\nRefuseManualStop=no\n"
    )
    head.run("systemctl daemon-reload; rm /tmp/stopped.pid; systemctl stop berth-jobs")
    head.wait_until("berth nodes | grep -q 'berth-jobs.service is not running'")
    assert head.show(job)["state"] == "pending"

    head.run("rm -r /run/systemd/system/berth-jobs.service.d")
    assert head.json("berth up --json")["changed"] is True
    assert f"/berth-jobs.service/berth-{job}-" in head.cgroups_of(head.pid_of("stopped"))["memory"]
    assert head.show(job)["restarts"] == 1
    head.cancel(job)


@pytest.mark.only_under("v2")
def test_a_jobs_shared_memory_outlasts_its_owners_logout(head):
    job, _ = head.start("loader", first="touch /dev/shm/batch")
    assert "session-" in head.out(f"{SSH} alice@127.0.0.1 cat /proc/self/cgroup")
    head.run("loginctl terminate-user alice || true")
    head.wait_until("! test -e /run/systemd/users/$(id -u alice)")
    # logind answers this only after it has finished with the user.
    assert "alice" not in head.out("loginctl list-users")
    assert head.succeeds("test -e /dev/shm/batch")
    head.cancel(job)


@pytest.mark.only_under("v2")
def test_doctor_catches_a_site_that_turns_removeipc_on(head):
    setting = "/etc/systemd/logind.conf.d/site.conf"
    head.write(setting, "[Login]\nRemoveIPC=yes\n")
    head.run("systemctl restart systemd-logind")
    finding = head.findings(code=1)["shared-memory"]
    head.run(f"rm {setting}; systemctl restart systemd-logind")
    assert finding["severity"] == "error"
    assert "RemoveIPC=no" in finding["fix"]


def test_the_manuals_pam_lines_admit_root_and_owners_of_jobs(head):
    manual = head.out("cat /usr/share/doc/berth/docs/administrators/confinement.md")
    lines = re.search(r"```\n(account .*?admit-login\n)```", manual, re.DOTALL)[1]
    original = head.out("grep -v '^#' /etc/pam.d/sshd") + "\n"
    job, _ = head.start("login")
    try:
        head.write("/etc/pam.d/sshd", original + lines)
        cgroups = head.out(f"{SSH} alice@127.0.0.1 cat /proc/self/cgroup")
        assert f"/berth-{job}-" in cgroups
        assert re.search(r"^\d+:(name=systemd)?:.*/berth-jobs.service/", cgroups, re.MULTILINE)
        assert "has no job on guest" in head.out(f"{SSH} bob@127.0.0.1 true", code=255)

        # A wrong path must not shut root out.
        head.write("/etc/pam.d/sshd", original + lines.replace("/usr/bin/", "/usr/local/bin/"))
        assert head.out(f"{SSH} root@127.0.0.1 whoami").endswith("root")
        assert head.findings(code=1)["pam"]["fix"] == "write /usr/bin/berthd in its place"
    finally:
        head.write("/etc/pam.d/sshd", original)
        head.cancel(job)


@pytest.mark.only_under("v1")
def test_the_daemons_log_to_the_journal_with_levels(head):
    head.run("rm /var/lib/berth/run/agents.sock")
    journal = "journalctl --unit berth-controller --output cat --priority"
    head.wait_until(f"{journal} warning..warning | grep -q 'has been put back'")
    assert "node guest is online" in head.out(f"{journal} info..info").splitlines()
    assert "has been put back" in head.out("cat /var/lib/berth/log/controller.log")


@pytest.mark.only_under("v2")
def test_the_dashboard_has_a_unit(head):
    head.run("systemctl enable --now berth-web")
    head.wait_until("curl --silent --fail http://127.0.0.1:7466/metrics | grep -q ^berth_")
    assert head.out(f"ps -o user= -p {head.property('berth-web', 'MainPID')}") == "nobody"
    head.run("systemctl disable --now berth-web")


def test_the_manuals_restore(head):
    job, pid = head.start("restored")
    head.run("berth backup /root/saved")
    assert "berth down" in head.out("berth restore /root/saved", code=1)

    for line in ["berth down", "berth restore /root/saved"]:
        assert [head.json(f"{line} --json")["changed"] for _ in range(2)] == [True, False]
        assert head.out(STATES).split() == ["inactive", "enabled"] * 2
    assert head.json("berth up --json")["changed"] is True
    assert head.show(job)["state"] == "running"
    assert head.succeeds(f"test -e /proc/{pid}")
    head.cancel(job)


@pytest.mark.only_under("v1")
def test_up_says_why_a_unit_fails_and_takes_over_a_daemon_started_by_hand(head):
    head.run("berth down; cd /var/lib/berth; mv tls/authority.key key; mkdir tls/authority.key")
    complaint = head.out("berth up", code=1)
    head.run("berth down; cd /var/lib/berth; rmdir tls/authority.key; mv key tls/authority.key")
    assert "berth-controller.service stopped as it started" in complaint
    assert "authority.key" in complaint
    assert "authority.key" in head.out("journalctl --unit berth-controller --priority err")

    head.run("setsid berthd agent >/dev/null 2>&1 &")
    head.wait_until("test -s /var/lib/berth/run/node-guest.pid")
    assert "started outside systemd" in head.out("berth doctor", code=1)
    head.run("berth up")
    agent = head.out("cat /var/lib/berth/run/node-guest.pid")
    assert agent == head.property("berth-agent", "MainPID")


@pytest.mark.only_under("v1")
def test_a_failing_systemctl_is_reported_and_no_daemon_is_started_without_it(head):
    head.write("/root/broken/systemctl", "#!/bin/sh\necho Failed to connect to bus >&2; exit 1\n")
    head.run("chmod +x /root/broken/systemctl")
    daemons = head.out(DAEMONS)
    for command in ("down", "up"):
        complaint = head.out(f"PATH=/root/broken:$PATH berth {command}", code=1)
        assert "'systemctl show' failed: Failed to connect to bus" in complaint
    assert head.out(DAEMONS) == daemons


def test_a_shutdown_requeues_the_jobs_that_asked_for_it(head):
    again, _ = head.start("again", "--requeue")
    once, _ = head.start("once")
    waiting = head.submit("true")
    head.run("rm /tmp/again.pid")
    head.reboot()

    head.pid_of("again")
    assert head.show(again)["restarts"] == 1
    assert "told to stop" in head.wait_for_state(once, "node_failed")["status"]
    assert head.wait_for_state(waiting, "completed")["restarts"] == 0
    # The supervisors were told first, while the agent and the controller were still running.
    ending = head.out("journalctl --boot -1 --unit berth-agent --output cat")
    assert "ending 2 jobs" in ending
