"""A job's nodes each have a name of their own and a TMPDIR of one name, emulated or not."""

import os
import signal
from pathlib import Path

import pytest
from harness import SITE, wait_for

TWO_NODES = SITE.replace('"n1"', '"n[1-2]"')


def emulating(host, who):
    """Root needs only its own powers, and anyone else a user namespace."""
    user = host if who == "root" else host.alice
    if who != "root" and user.run("unshare --map-current-user --uts true", code=None).returncode:
        pytest.skip("this kernel gives users no namespaces")
    return user.up(TWO_NODES, emulate=True)


def in_job(user, lines, directives="#SBATCH -N2"):
    return user.out("berth run -", stdin=f"#!/bin/bash\n{directives}\n{lines}\n")


@pytest.mark.parametrize("who", ["root", "alice"])
def test_each_emulated_node_has_a_name_that_resolves(host, who):
    user = emulating(host, who)
    lines = """
        hostname; srun hostname | sort; id -un
        python3 -c '
import socket, subprocess
server = socket.create_server((socket.gethostname(), 0))
call = f"echo hello from $(hostname) >/dev/tcp/n1/{server.getsockname()[1]}"
subprocess.run(["srun", "-w", "n2", "-N1", "-n1", "bash", "-c", call], check=True)
print(server.accept()[0].makefile().read(), end="")'
        getent hosts n1 n2 | cut -d' ' -f1 | sort -u | wc -l
    """
    assert in_job(user, lines).splitlines() == ["n1", "n1", "n2", who, "hello from n2", "2"]
    assert user.out("hostname") == "gpu1\n" and "n2" not in user.out("cat /etc/hosts")


@pytest.mark.parametrize("who", ["root", "alice"])
def test_berth_inside_an_emulated_job_finds_the_same_cluster(host, who):
    user = emulating(host, who)
    assert in_job(user, "env -u BERTH_HOME berth run -- hostname", "#SBATCH -n1") == "n1\n"
    assert [job["state"] for job in map(user.finished, (1, 2))] == ["completed"] * 2


def test_the_job_runs_where_the_kernel_gives_no_namespaces(host):
    host.launcher = [*host.launcher, "setpriv", "--bounding-set=-sys_admin"]
    host.up(TWO_NODES, emulate=True)
    assert in_job(host, "srun sh -c 'test -d $TMPDIR && hostname'") == "gpu1\ngpu1\n"


@pytest.mark.parametrize("who", ["root", "alice"])
def test_each_emulated_node_has_its_own_files_under_the_one_tmpdir(host, who):
    lines = 'echo $TMPDIR; srun sh -c "mkdir $TMPDIR/\\$(hostname); ls $TMPDIR" | sort'
    user = emulating(host, who)
    folder, *listed = in_job(user, lines).split()
    assert listed == ["n1", "n2"]
    user.drain()
    assert not list(Path(folder).parent.glob(Path(folder).name + "*"))


def test_tmpdir_has_one_name_on_separate_hosts_and_goes_with_the_job(network):
    head, *_ = network.cluster(nodes=2)
    lines = "srun sh -c 'touch $TMPDIR/$(hostname); stat -c \"%U %a %n\" $TMPDIR'"
    first, second = in_job(head.alice, lines).splitlines()
    owner, mode, folder = first.split()
    assert (second, owner, mode) == (first, "alice", "700")
    head.alice.drain()
    assert not list(Path(folder).parent.glob(Path(folder).name + "*"))


@pytest.mark.parametrize("squat", ["mkdir -m 777 {name}", "ln -s {work} {name}"])
def test_a_name_that_another_user_has_taken_is_not_used(host, squat):
    """The second node's folder shows the name, while the first node's agent is stopped."""
    (host.work / "tmp").mkdir()
    (host.work / "tmp").chmod(0o1777)
    host.up(f'tmp = "{host.work}/tmp"\n' + TWO_NODES, emulate=True)
    agent = host.pid("node-n1")
    os.kill(agent, signal.SIGSTOP)
    try:
        host.alice.run(["sbatch", "-N2", "--wrap", "stat -c %U:%n $TMPDIR"])
        (common,) = wait_for(lambda: list((host.work / "tmp").glob("berth.1.????????")))
        wait_for(lambda: common.stat().st_uid != 0, "the folder to be handed over")
        common.rmdir()
        host.bob.run(squat.format(name=common, work=host.work))
    finally:
        os.kill(agent, signal.SIGCONT)
    host.alice.finished(1)
    assert host.alice.read("slurm-1.out").startswith(f"alice:{common}.")
    assert (host.work / "site.toml").exists()
