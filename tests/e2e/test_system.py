"""With the system's own sshd, PAM and systemd."""

import shutil
import subprocess

import pytest
from harness import BUILD, wait_for


def require(program):
    if not shutil.which(program, path="/usr/bin:/usr/sbin"):
        pytest.skip(f"{program} is not installed: scripts/setup system")


@pytest.fixture
def sshd(host):
    """Listens on the loopback of the host's own network namespace."""
    require("sshd")
    hook = f"pam_exec.so stdout {host.network.folder}/bin/berthd admit-login"
    (host.folder / "pam.d").mkdir()
    (host.folder / "pam.d/sshd").write_text(
        f"auth required pam_permit.so\naccount required {hook}\nsession required {hook}\n"
    )
    key = host.folder / "key"
    host.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key])
    (host.folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1\nHostKey {key}\nAuthorizedKeysFile {key}.pub\n"
        "UsePAM yes\nStrictModes no\nPidFile none\n"
    )
    host.run(f"sh -ec 'mount --bind {host.folder}/pam.d /etc/pam.d; mount -t tmpfs tmpfs /run'")
    host.run("mkdir -m 755 /run/sshd")
    server = host.start(f"/usr/sbin/sshd -D -f {host.folder}/sshd_config")
    options = [
        "-F/dev/null",
        "-i",
        key,
        "-oStrictHostKeyChecking=no",
        "-oUserKnownHostsFile=/dev/null",
    ]
    wait_for(
        lambda: host.run(["ssh", *options, "root@127.0.0.1", "true"], code=None).returncode == 0
    )
    yield lambda user, line: ["ssh", *options, f"{user}@127.0.0.1", line]
    server.terminate()
    server.wait()


def test_ssh_is_refused_without_a_job_and_otherwise_lands_in_it(host, sshd):
    if not host.up().node("gpu1")["confines"]["gpus"]:
        pytest.skip("jobs cannot be confined here")
    host.started(host.alice.submit(host.gate(), "--gpus 1"))
    assert "has no job on gpu1" in host.run(sshd("bob", "true"), code=255).stderr
    line = "cat /proc/self/cgroup; (: </dev/nvidia1) && ! (: </dev/nvidia0)"
    assert "/berth-1-" in host.out(sshd("alice", line))

    with host.start(sshd("alice", "echo; sleep 600"), stdout=subprocess.PIPE) as login:
        login.stdout.readline()
        host.open_gate()
        assert login.wait(60) != 0
    assert host.finished(1)["state"] == "completed"
    host.run(sshd("alice", "true"), code=255)


def test_an_installation_runs_and_its_units_are_sound(user, tmp_path):
    require("systemd-analyze")
    prefix = tmp_path / "prefix"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True)
    units = sorted((prefix / "lib/systemd/system").iterdir())
    verdict = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert (len(units), verdict.returncode) == (4, 0), verdict.stderr
    assert "berth" not in verdict.stderr
    assert user.out(f"{prefix}/bin/berth run -- echo ran") == "ran\n"


def test_the_daemons_run_in_the_foreground_as_their_units_start_them(network):
    head, gpu1 = network.cluster(nodes=1)
    head.started(head.alice.submit(f"{head.gate()}; exit 4"))
    for host, task in [(head, "controller"), (gpu1, "agent")]:
        host.run("berth down")
        host.daemon = host.start(f"{network.folder}/bin/berthd --home /var/lib/berth {task}")
    head.open_gate()
    assert head.finished(1)["exit_code"] == 4
    for host in (head, gpu1):
        host.daemon.terminate()
        assert host.daemon.wait(60) == 0


def pretend_systemd(host, systemctl):
    """Makes the host seem to have systemd and berth's units. `systemctl` is a line of sh."""
    units = "/run/systemd/system"
    host.run(f"sh -ec 'mount -t tmpfs tmpfs /run; mkdir -p {units}'")
    host.run(f"touch {units}/berth-agent.service {units}/berth-controller.service")
    program = host.folder / "tools/systemctl"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\n{systemctl}\n")
    program.chmod(0o755)
    host.env["PATH"] = f"{program.parent}:{host.env['PATH']}"


def test_a_systemctl_that_hangs_is_given_up_and_no_daemon_starts(host):
    require("faketime")
    pretend_systemd(host, "exec sleep 100000")
    refusal = host.run(["faketime", "-f", "+0 x30", "berth", "up"], code=1).stderr
    assert "does not answer within 30s" in refusal
    assert "systemctl list-jobs" in refusal
    assert ".pid" not in host.out("ls /var/lib/berth/run")


def test_the_units_of_another_installation_are_left_alone(host):
    calls = host.folder / "calls"
    pretend_systemd(host, f"echo $1 >>{calls}; echo 'ExecStart={{ path=/opt/other/berthd ; }}'")
    host.run("berth up")
    assert host.out("berth run -- echo ran") == "ran\n"
    host.run("berth down")
    assert set(calls.read_text().split()) == {"show"}
