"""Terminals, steps, displays and ports, from a login node to nodes on other hosts."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import is_alive, wait_for
from hosts import UIDS, address_of
from terminal import Terminal

SITE = """
kill_grace = "1s"
operators = ["@admins"]

[[commands]]
name = "gpush"
run = "berth shell --gpus 1"
"""

SERVER = """
import http.server as h
server = h.HTTPServer(("127.0.0.1", 8888), h.SimpleHTTPRequestHandler)
print("serving", flush=True)
server.serve_forever()
"""
FETCH = "import sys, urllib.request as u; print(len(u.urlopen(sys.argv[1]).read()))"


@pytest.fixture
def hosts(network):
    """The controller's host, a login node and two compute nodes."""
    head, *nodes = network.cluster(SITE, nodes=2)
    login = network.add("login")
    login.join(head, "--login")
    return head, login, *nodes


def named(host, name):
    return [pid for pid in host.processes() if host.name_of(pid) == name]


def test_a_shell_is_on_its_node_as_its_user_and_inside_its_fence(hosts):
    _, login, gpu1, _ = hosts
    shell = Terminal(login.alice, "berth gpush")
    assert (
        shell.ask("hostname; id -un; id -Gn; stat -c %U $(tty)") == "gpu1 alice alice vision alice"
    )
    if gpu1.node("gpu1")["confines"]["gpus"]:
        assert shell.ask("for n in 0 1; do true </dev/nvidia$n && echo $n; done 2>/dev/null") == "1"
    shell.setwinsize(40, 100)
    wait_for(lambda: shell.ask("stty size") == "40 100")
    owners = {
        Path(f"/proc/{pid}/status").read_text().split("Uid:")[1].split()[0]
        for pid in named(gpu1, "berth-porter")
    }
    assert owners == {str(UIDS["alice"])}
    assert shell.leave(6) == 6
    wait_for(lambda: not named(gpu1, "berth-porter") and not named(login, "berth-dial"))


def test_steps_span_hosts_from_inside_and_outside(hosts):
    head, login, *_ = hosts
    assert sorted(login.alice.out("srun -N2 hostname").split()) == ["gpu1", "gpu2"]
    assert sorted(head.alice.out("salloc -N2 srun -l cat", stdin="x\n").splitlines()) == [
        "0: x",
        "1: x",
    ]
    script = "#PBS -l select=2 -l place=scatter\npbs_tmrsh gpu2 'pbs_tmrsh gpu1 hostname; hostname'"
    assert login.alice.out("berth run -", stdin=script) == "gpu1\ngpu2\n"
    assert len(login.alice.out("srun head -c 30M /dev/zero")) == 30 << 20


def test_the_controllers_own_host_can_be_one_of_the_nodes(network):
    head, gpu1 = network.add("head"), network.add("gpu1")
    gpu1.run(head.json("berth init --json")["join"])
    line = "srun sh -c 'echo $(hostname) $BERTH_HEAD_ADDR'"
    for first, other in [("head", "gpu1"), ("gpu1", "head")]:
        script = f"#SBATCH -N2 -w {first},{other}\n{line}\n"
        assert set(head.alice.out("berth run -", stdin=script).splitlines()) == {
            f"{name} {address_of(first)}" for name in (first, other)
        }


def test_a_session_outlives_every_daemon_and_its_own_tunnels(hosts):
    head, login, gpu1, _ = hosts
    shell = Terminal(login.alice, "srun -N2 --pty bash")
    pid = shell.ask("echo $$")
    head.kill("controller")
    assert shell.ask("srun hostname | sort") == "gpu1 gpu2"
    login.kill("node-login")
    gpu1.kill("node-gpu1")
    assert shell.ask("echo $$") == pid
    for host in (head, login, gpu1):
        host.run("berth up")

    shell.sendline("seq 200000 | tr '\\n' ,; echo")
    shell.sees("1,2,3,")
    for porter in named(gpu1, "berth-porter"):
        os.kill(porter, signal.SIGKILL)
    shell.sees(",200000,")
    assert shell.before == ",".join(map(str, range(4, 200000)))
    assert shell.leave() == 0
    assert head.finished(1)["state"] == "completed"


def test_a_session_moves_to_another_host(hosts):
    head, login, *_ = hosts
    first = Terminal(login.alice, "berth shell")
    pid = first.ask("echo $$")
    login.cut()
    assert Terminal(head.alice, "berth attach").ask("echo $$") == pid
    login.heal()
    assert first.exit_code() == 1


def test_only_the_owner_enters_a_job(hosts):
    head, login, gpu1, _ = hosts
    login.alice.started(login.alice.submit(login.gate()))
    for user in (login.bob, head.operator, head):
        for command in (
            "berth shell 1 -- id",
            "berth forward 1 80",
            "berth ssh 1",
            "srun --jobid=1 id",
        ):
            assert "belongs to alice" in user.run(command, code=1).stderr
    folder = {"BERTH_JOB_FOLDER": "/var/lib/berth/spool/gpu1/1.1"}
    assert "Permission denied" in gpu1.bob.run("berth-rsh gpu1 id", code=255, env=folder).stderr
    gpu1.bob.run("cat /var/lib/berth/spool/gpu1/1.1.secret", code=1)

    (gpu1.home / "spool/gpu1/1.1.secret").write_text("0" * 64)
    assert "not accept the job's ticket" in login.alice.run("berth shell 1 -- id", code=1).stderr


def test_an_operator_cannot_enter_a_trusted_host_from_another(network):
    head, login = network.add("head"), network.add("login")
    head.run(f"berth init --site {head.write('site.toml', SITE)}")
    login.join(head, "--login")
    head.operator.started(head.operator.submit(head.gate()))
    assert (
        "cannot be entered from login" in login.operator.run("berth shell 1 -- id", code=1).stderr
    )
    assert head.operator.out("berth shell 1 -- hostname") == "head\n"


def test_a_node_that_cannot_be_reached_fails_the_step_and_says_so(hosts):
    _, login, _, gpu2 = hosts
    login.alice.run("salloc --no-shell -N2")
    gpu2.kill("node-gpu2")
    failed = login.alice.run("srun --jobid=1 sleep 600", code=143)
    assert f"gpu2: cannot reach the job at {address_of('gpu2')}:7465" in failed.stderr


def test_forward_brings_a_port_to_its_owner_only(hosts):
    _, login, *_ = hosts
    login.write("page", b"x" * 3_000_000)
    login.alice.run(
        ["sbatch", "-N2", "--wrap", f"srun -w gpu2 python3 {login.write('s.py', SERVER)}"]
    )
    login.wait_for_text("slurm-1.out", "serving")
    forward = Terminal(login.alice, "berth forward 1 8888 --node gpu2").sees(
        "http://127.0.0.1:8888/"
    )
    fetch = ["python3", "-c", FETCH, "http://127.0.0.1:8888/page"]
    assert [login.alice.out(fetch) for _ in range(2)] == ["3000000\n"] * 2
    login.bob.run(fetch, code=1)
    forward.sees(f"refused a connection from uid {UIDS['bob']}")

    wrong = Terminal(login.alice, "berth forward 1 8888")
    wrong.expect(r"http://127.0.0.1:\d+/")
    login.alice.run([*fetch[:-1], wrong.after], code=1)
    wrong.sees("nothing listens on port 8888 of gpu1")
    login.alice.run("scancel 1")
    assert (forward.exit_code(), wrong.exit_code()) == (0, 0)


def test_forward_and_ssh_follow_a_job_to_another_host(hosts):
    head, login, *_ = hosts
    alice = login.alice
    login.write("page", b"x")
    job = alice.submit(f"exec python3 {login.write('s.py', SERVER)}", "--name web --gpus 1")
    forward = Terminal(alice, "berth forward web 8888").sees("port 8888 of gpu1")
    head.run("berth drain gpu1")
    alice.run(f"berth requeue {job}")
    forward.sees("has restarted; the same address leads to port 8888 of gpu2")
    fetch = ["python3", "-c", FETCH, "http://127.0.0.1:8888/page"]
    wait_for(lambda: alice.out(fetch, code=None) == "1\n", "the server")

    if not Path("/usr/sbin/sshd").exists():
        pytest.skip("sshd is not installed: scripts/setup system")
    shell = Terminal(alice, "berth ssh web")
    assert shell.ask("id -un; hostname; tty | cut -c 1-8") == "alice gpu2 /dev/pts"
    assert shell.leave(3) == 3


@pytest.fixture
def desktop(hosts):
    """Alice on the login node, at an X server that no other host can reach."""
    if not all(map(shutil.which, ["Xvfb", "xauth", "xdpyinfo"])):
        pytest.skip("Xvfb, xauth or xdpyinfo is missing: scripts/setup system")
    login = hosts[1]
    login.run("sh -c 'mkdir -pm1777 /tmp/.X11-unix; mount -t tmpfs tmpfs /tmp/.X11-unix'")
    login.alice.run(f"xauth add :0 . {'5a' * 16}")
    options = f"-nolisten tcp -screen 0 321x123x8 -auth {login.alice.env['HOME']}/.Xauthority"
    server = login.alice.start(f"Xvfb -displayfd 1 {options}", stdout=subprocess.PIPE)
    assert server.stdout.readline() == b"0\n"
    login.alice.env["DISPLAY"] = ":0"
    yield login.alice
    server.terminate()
    server.communicate()


def test_x11(desktop):
    size = "xdpyinfo | grep -m1 -o 321x123"
    commands = ["srun --x11 --pty bash", "salloc --x11", "qsub -I -X", "bsub -XF -Is bash"]
    for command in [*commands, "berth gpush -X"]:
        shell = Terminal(desktop, command)
        assert shell.ask(f"hostname; {size}") == "gpu1 321x123", command
        cookie = shell.ask("xauth list | awk '{ print $3 }'")
        assert len(cookie) == 32 and cookie != "5a" * 16
        assert shell.ask("XAUTHORITY=/dev/null xdpyinfo >/dev/null 2>&1; echo $?") == "1"
        assert shell.leave() == 0

    shell = Terminal(desktop, "salloc -N2 --x11")
    assert shell.ask(f"srun -w gpu2 sh -c 'hostname; {size}'") == "gpu2 321x123"
    shell.die()
    blind = Terminal(desktop, "berth attach", env={"DISPLAY": ":7"}).sees("X11 is not forwarded")
    assert blind.ask("hostname") == "gpu1"
    assert Terminal(desktop, "berth attach").ask(size) == "321x123"
    assert "nothing answers" in desktop.run("srun --x11 true", code=1, env={"DISPLAY": ":7"}).stderr


def test_exact_steps_keep_to_their_own_cores(host):
    host.up()
    if host.node("gpu1")["cpus"] < 2 or not host.node("gpu1")["confines"]["cores"]:
        pytest.skip("this needs two CPUs and a cpuset")
    step = "touch $$.in; until [ $(ls *.in | wc -l) = 2 ]; do sleep 0.01; done; taskset -cp $$"
    loop = f"for i in 1 2; do srun --exact -n1 sh -c '{step}' & done; wait"
    lines = host.alice.out(["salloc", "-n2", "sh", "-c", loop]).splitlines()
    cores = {line.split(": ")[1] for line in lines}
    assert len(cores) == 2 and all(map(str.isdigit, cores))


def test_a_client_learns_that_its_node_has_died(hosts):
    _, login, gpu1, _ = hosts
    shell = Terminal(login.alice, "berth shell")
    pid = int(shell.ask("echo $$"))
    os.kill(gpu1.supervisors()[0], signal.SIGKILL)
    assert shell.sees("job 1 was lost").exit_code() != 0
    assert not is_alive(pid) and not shell.is_raw()


def test_a_ticket_goes_with_its_host(hosts):
    head, login, gpu1, _ = hosts
    job = head.alice.submit(head.gate())
    head.started(job)
    step = ["srun", f"--jobid={job}", "sh", "-c", f"echo >on; {head.gate()}"]
    srun = login.alice.start(step, stdin=subprocess.DEVNULL)
    head.wait_for_text("on")
    head.run("berth remove login")
    assert srun.wait(60) != 0
    wait_for(lambda: not named(gpu1, "berth-porter"))
    assert head.alice.out(f"srun --jobid={job} hostname") == "gpu1\n"

    login.join(head, "--login")
    wait_for(lambda: login.alice.run(f"srun --jobid={job} true", code=None).returncode == 0)
