"""Commands, agents and controllers of the release and of today's build work with each other."""

import pytest
from harness import BUILD, wait_for
from hosts import HEAD
from installations import add_host, install, was_replaced, with_commands_of
from terminal import Terminal
from web import Server


def check_daily_work(user):
    """Submits, lists, changes and cancels jobs in every dialect, and runs a step and a shell."""
    assert user.run("berth run --gpus 1 -- sh -c 'echo hi; exit 3'", code=3).stdout == "hi\n"
    assert user.out("srun -l cat", stdin="typed\n") == "0: typed\n"
    shell = Terminal(user, "berth shell")
    assert shell.ask("tty").startswith("/dev/pts/")
    assert shell.leave(4) == 4

    slurm = int(user.out("sbatch --parsable -H -J daily --wrap 'exit 5'"))
    pbs = int(user.out("qsub -h -N daily", stdin="exit 6\n").partition(".")[0])
    lsf = int(user.out("bsub -H -J daily sleep 600").split("<")[1].partition(">")[0])
    assert sorted(map(int, user.out("squeue -h -n daily -o %i").split())) == [slurm, pbs, lsf]
    assert user.out("qstat").count("daily") == user.out("bjobs").count("daily") == 3
    assert user.json(f"berth why --json {slurm}")["state"] == "pending"

    user.run(f"scontrol update JobId={slurm} TimeLimit=30")
    user.run(f"scontrol release {slurm}")
    user.run(f"qrls {pbs}")
    user.run(f"bresume {lsf}")
    assert [user.finished(job)["exit_code"] for job in (slurm, pbs)] == [5, 6]
    assert user.show(slurm)["walltime_s"] == 1800
    assert user.out(f"sacct -nPX -j {slurm} -o State,ExitCode") == "FAILED|5:0\n"

    user.started(lsf)
    user.run(f"bkill {lsf}")
    assert user.finished(lsf)["state"] == "cancelled"


def check_administration(operator):
    operator.run("berth drain n1 --reason repairs")
    assert operator.json("berth nodes --json")["nodes"][0]["drain_reason"] == "repairs"
    operator.run("berth resume n1")
    operator.run("berth reserve course --maintenance --from +2h --for 1h")
    assert operator.json("berth reservations --json")["reservations"][0]["name"] == "course"
    operator.run("berth unreserve course")
    operator.run("berth reload")
    assert operator.json("berth token --json")["token"].startswith("berth_")
    assert operator.json("berth usage --json")["usage"]


@pytest.mark.parametrize(
    ("commands", "controller", "agent"),
    [
        ("new", "old", "old"),  # installed, and nothing restarted yet
        ("new", "new", "old"),  # the controller restarted first, as the manual says
        ("new", "old", "new"),
        ("old", "new", "new"),
    ],
    ids=lambda age: age,
)
def test_commands_controller_and_agent_on_one_host(lab, release, commands, controller, agent):
    running = lab.submit(f"echo once >>runs; {lab.gate()}; exit 7", "--gpus 1")
    lab.started(running)

    lab.install_today()
    if controller == "new":
        lab.restart_controller()
    if agent == "new":
        lab.restart_agent()
    user = lab if commands == "new" else with_commands_of(lab, release.installed)

    check_daily_work(user)
    check_administration(user)
    lab.open_gate()
    assert user.finished(running)["exit_code"] == 7
    assert lab.read("runs") == "once\n"

    # No command restarted a daemon along the way.
    assert was_replaced(lab.pid("controller")) == (controller == "old")
    assert was_replaced(lab.pid("node-n1")) == (agent == "old")


def test_an_old_controller_issues_no_weaker_token_and_still_has_its_arrays_counted(lab):
    array = lab.submit("exit $BERTH_ARRAY_INDEX", "--array 0-2")
    lab.drain()
    lab.install_today()

    for right in ("--operate", "--submit"):
        assert "older than this command" in lab.run(f"berth token {right}", code=1).stderr
    assert lab.json("berth token --list --json")["tokens"] == []
    assert "1 completed, 2 failed" in lab.out(f"berth why {array}")
    assert was_replaced(lab.pid("controller"))


@pytest.mark.parametrize("controller", ["old", "new"])
def test_todays_log_routes_with_an_old_agent(lab, controller):
    job = lab.finished(lab.submit("seq 100000; echo 'CUDA out of memory'; exit 1", "-o log"))["id"]
    lab.install_today()
    if controller == "new":
        lab.restart_controller()

    route = f"jobs/{job}/log"
    with Server(lab) as web:
        assert web.api(route)["text"].endswith("100000\nCUDA out of memory\n")
        assert web.api(f"{route}?before=4")["text"] == "1\n2\n"
        assert web.api(f"{route}?offset=2&length=16")["next"] == 18
        assert web.fetch(f"api/v1/{route}/download")[1] == lab.read("log")
        assert web.api(f"jobs/{job}/why")["cause"] == "gpu-memory"
        if controller == "new":
            assert web.api(f"{route}/search?text=99999")["matches"][0]["line"] == "99999"
        else:
            assert "too old" in web.api(f"{route}/search?text=99999", 400)["error"]

        # A new controller that does not find the file turns to the job's node.
        (lab.work / "log").unlink()
        piece = web.api(route)
        if controller == "new":
            assert piece["status"] == "node_unavailable" and "too old" in piece["message"]
        else:
            assert piece["status"] == "missing"
        assert web.api(f"jobs/{job}/why")["cause"] != "gpu-memory"
    assert was_replaced(lab.pid("node-n1"))


def start_cluster(head, node):
    head.write("site.toml", 'kill_grace = "1s"\n' + HEAD)
    node.run(head.json("berth init --json --site site.toml")["join"])


def upgrade_host(host):
    install(BUILD, host.prefix)
    host.run("berth down")
    host.run("berth up")


@pytest.mark.parametrize("first", ["head", "gpu1"])
def test_hosts_are_upgraded_one_at_a_time_under_a_job_and_a_shell(network, release, first):
    hosts = {name: add_host(network, name, release.installed) for name in ("head", "gpu1")}
    head, gpu1 = hosts.values()
    start_cluster(head, gpu1)
    running = head.alice.submit(f"echo once >>runs; {head.gate()}; exit 7", "--gpus 1")
    head.alice.started(running)
    shell = Terminal(head.alice, f"berth shell {running}")
    pid = shell.ask("echo $$")

    upgrade_host(hosts.pop(first))
    head.wait_for_state("gpu1", "online")
    check_daily_work(head.alice)
    assert gpu1.alice.show(running)["state"] == "running"  # relayed by the node's agent

    upgrade_host(hosts.popitem()[1])
    head.wait_for_state("gpu1", "online")
    assert shell.ask("echo $$") == pid
    assert shell.leave(6) == 6
    assert head.alice.out(f"srun --jobid={running} hostname") == "gpu1\n"
    head.open_gate()
    assert head.alice.finished(running)["exit_code"] == 7
    assert head.read("runs") == "once\n"


@pytest.mark.parametrize("old", ["head", "gpu1"])
def test_a_host_joins_a_controller_of_the_other_build(network, release, old):
    head, gpu1 = (
        add_host(network, name, release.installed if name == old else BUILD)
        for name in ("head", "gpu1")
    )
    start_cluster(head, gpu1)
    wait_for(lambda: len(head.node("gpu1")["gpus"]) == 2, "the node's GPUs")
    assert head.alice.out("srun --gpus=2 hostname") == "gpu1\n"


def test_top_polls_an_old_controller_and_the_live_routes_say_that_it_is_old(lab):
    lab.submit("true", "--hold --name waiting")
    lab.install_today()

    top = Terminal(lab, "berth top", env={"TERM": "xterm"})
    top.sees("1 waiting")
    top.send("q")
    assert top.exit_code() == 0
    with Server(lab) as web:
        assert web.api("nodes")["nodes"][0]["name"] == "n1"
        for route in ("jobs", "timeline", "live"):
            assert "restart the controller" in web.api(route, 400)["fix"]
