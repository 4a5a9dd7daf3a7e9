"""Two controllers on shared storage: failing over, handing over, and setting them up.

Most tests share one cluster. Either controller may lead when a test begins, and each test leaves
both running. `pytest-3 -rP` shows the times that they measure.
"""

import contextlib
import fcntl
import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import FINISHED, PATIENCE, is_alive, wait_for
from hosts import Network
from shared_storage import FOLDER, SharedMount
from web import Server

SITE = """\
contact_timeout = "3s"
kill_grace = "1s"
operators = ["operator"]
"""
LOGIN_HEAD = '[[nodes]]\nnames = "localhost"\nrole = "login"\n'


def state_of(host):
    return host.json("berth nodes --json")


def controllers(host):
    return {each["name"]: each["state"] for each in state_of(host)["controllers"]}


def wait_until_settled(host):
    """Until one controller leads, the other is ready, and every agent is in contact."""

    def is_settled():
        state = state_of(host)
        states = sorted(each["state"] for each in state["controllers"])
        node_states = {node["state"] for node in state["nodes"]}
        return states == ["leading", "ready"] and node_states == {"online"}

    wait_for(is_settled, "a leader and a ready standby")


def log_of(host):
    return (host.home / "log/controller.log").read_text()


def assert_prompt(seconds, limit, what):
    print(f"{what}: {seconds:.2f} s")
    is_overloaded = os.getloadavg()[0] > 2 * len(os.sched_getaffinity(0))
    assert seconds < (PATIENCE if is_overloaded else limit), what


@contextlib.contextmanager
def network_with_storage():
    """Yields the network, and a function that adds a host which mounts the storage."""
    mounts = []
    with Network() as network:

        def add_with_storage(name, **options):
            host = network.add(name)
            host.storage = SharedMount(host, **options)
            mounts.append(host.storage)
            return host

        try:
            yield network, add_with_storage
        finally:
            # A test that has failed may have left something stopped.
            for mount in mounts:
                mount.host.thaw()
                mount.unmount()


class Site:
    """Two controllers that run no jobs, a login node and two compute nodes."""

    def __init__(self, network, add_with_storage):
        self.heads = [add_with_storage("head"), add_with_storage("head2")]
        self.login = network.add("login")

        head, head2 = self.heads
        head.write("site.toml", SITE + LOGIN_HEAD)
        head.run(f"berth init --site site.toml --shared {FOLDER}")
        # These join first, so they learn of the standby only from the leader.
        network.add("gpu1").join(head)
        self.login.join(head, "--login")
        head2.run(f"berth standby {FOLDER}")
        network.add("gpu2").join(head2)

    def roles(self):
        """The leader, and then the standby."""
        states = controllers(self.login.alice)
        return sorted(self.heads, key=lambda host: states[host.name] != "leading")

    def assert_takes_over(self, standby, since, limit=5):
        self.login.alice.run(["berth", "cancel", str(self.login.alice.submit("true", "--hold"))])
        assert_prompt(time.monotonic() - since, limit, "until the standby served")
        assert controllers(self.login.alice)[standby.name] == "leading"


class Workload:
    """A user who submits and cancels jobs all through a fault, beside a job that runs throughout.

    Every command must succeed. At the end, the queue must have each job once, and each must have
    run once unless it was cancelled.
    """

    numbers = itertools.count()

    def __init__(self, user):
        self.user = user
        self.name = f"load{next(self.numbers)}"
        self.submitted = {}  # the id of each job, by its name
        self.cancelled = set()
        self.longest_pause = 0
        self.is_over = threading.Event()

    def __enter__(self):
        self.submit("long", self.user.gate(f"{self.name}.gate"))
        self.user.wait_for_text(f"{self.name}.runs")
        self.threads = ThreadPoolExecutor()
        self.stream = self.threads.submit(self.send_commands)
        self.wait_for_progress()
        return self

    def __exit__(self, failure, *_):
        try:
            if failure is None:
                self.wait_for_progress()
        finally:
            self.is_over.set()
            self.threads.shutdown()
            self.user.open_gate(f"{self.name}.gate")
        if failure is None:
            self.stream.result()
            self.check()

    @contextlib.contextmanager
    def timed(self):
        start = time.monotonic()
        yield
        self.longest_pause = max(self.longest_pause, time.monotonic() - start)

    def submit(self, suffix, then="true", options=""):
        name = f"{self.name}-{suffix}"
        line = f"echo {name} >>{self.name}.runs; {then}"
        with self.timed():
            self.submitted[name] = self.user.submit(line, f"--name {name} {options}")
        return name

    def send_commands(self):
        while not self.is_over.is_set():
            name = self.submit(len(self.submitted), options="--hold")
            with self.timed():
                self.user.run(f"berth cancel {self.submitted[name]}")
            self.cancelled.add(name)
            self.submit(len(self.submitted))

    def wait_for_progress(self):
        enough = len(self.submitted) + 4
        wait_for(lambda: len(self.submitted) >= enough or self.stream.done(), "more submissions")

    def jobs(self):
        return [job for job in self.user.jobs() if job["name"].startswith(f"{self.name}-")]

    def check(self):
        wait_for(lambda: all(job["state"] in FINISHED for job in self.jobs()), "the jobs to end")
        jobs = self.jobs()
        assert sorted((job["name"], job["id"], job["state"]) for job in jobs) == sorted(
            (name, job, "cancelled" if name in self.cancelled else "completed")
            for name, job in self.submitted.items()
        )
        runs = self.user.read(f"{self.name}.runs").split()
        assert sorted(runs) == sorted(self.submitted.keys() - self.cancelled)


@pytest.fixture(scope="module")
def shared_site():
    with network_with_storage() as made:
        yield Site(*made)


@pytest.fixture
def site(shared_site):
    wait_until_settled(shared_site.login.alice)
    yield shared_site
    # pytest shows this if the test has failed.
    for host in shared_site.heads:
        print(host.name, *log_of(host).splitlines()[-10:], sep="\n  ", file=sys.stderr)


@pytest.fixture
def add_host():
    """Adds a host with the storage to a network of the test's own."""
    with network_with_storage() as (_, add_with_storage):
        yield add_with_storage


def test_the_leader_is_killed(site):
    leader, standby = site.roles()
    epoch = state_of(leader)["epoch"]
    with Workload(site.login.alice):
        start = time.monotonic()
        leader.kill("controller")
        site.assert_takes_over(standby, start)

    # Its agent has outlived it, and relays to the new leader.
    assert state_of(leader)["epoch"] > epoch
    assert controllers(leader) == {leader.name: "not_ready", standby.name: "leading"}
    assert f"the standby {leader.name} is not ready" in standby.out("berth doctor", code=None)
    assert "no standby is ready" in standby.run("berth handover", code=1).stderr
    leader.run("berth up")


def test_the_leaders_host_loses_power(site):
    leader, standby = site.roles()
    with Workload(site.login.alice):
        leader.freeze()
        start = time.monotonic()
        leader.storage.expire()
        site.assert_takes_over(standby, start)

    leader.storage.unmount()
    leader.power_off()
    leader.heal()
    leader.storage.mount()
    leader.run("berth up")
    wait_until_settled(leader)
    assert site.roles() == [standby, leader]


def test_a_leader_that_hangs_is_killed_by_its_watchdog(site):
    leader, standby = site.roles()
    controller = leader.pid("controller")
    with Workload(site.login.alice):
        os.kill(controller, signal.SIGSTOP)
        wait_for(lambda: not is_alive(controller), "the watchdog")
        site.assert_takes_over(standby, time.monotonic())

    assert "the controller has hung" in log_of(leader)
    leader.run("berth up")


def test_a_leader_that_thaws_without_its_lock_becomes_a_standby(site):
    leader, standby = site.roles()
    controller = leader.pid("controller")
    with Workload(site.login.alice) as workload:
        leader.freeze()
        leader.storage.expire()
        workload.wait_for_progress()
        leader.storage.reconnect()
        leader.thaw()
        wait_until_settled(site.login.alice)

    assert site.roles() == [standby, leader]
    assert leader.pid("controller") == controller


def test_a_leader_that_is_cut_off_from_the_nodes_hands_over(site):
    leader, standby = site.roles()
    with Workload(site.login.alice):
        leader.cut()
        wait_for(lambda: controllers(standby)[standby.name] == "leading", "the handover")

    assert "since no other host is in contact" in log_of(leader)
    leader.heal()


def test_a_leader_that_is_cut_off_from_the_storage_commits_nothing(site):
    leader, standby = site.roles()
    # Its own host's commands can still reach it.
    with Workload(site.login.alice), Workload(leader.bob):
        start = time.monotonic()
        leader.storage.expire()
        site.assert_takes_over(standby, start)
        leader.storage.reconnect()
        wait_until_settled(site.login.alice)

    assert site.roles() == [standby, leader]


def test_an_outage_of_the_storage_itself_changes_no_leader(site):
    leader, standby = site.roles()
    epoch = state_of(leader)["epoch"]
    log = site.login.home / "log/node-login.log"
    with Workload(site.login.alice), leader.storage.hung(), standby.storage.hung():
        before = len(log.read_text())
        wait_for(lambda: "no leader at" in log.read_text()[before:], "the agent to give up")

    wait_until_settled(leader)
    assert state_of(leader)["epoch"] == epoch


def test_a_deposed_leader_renews_no_lease(site):
    leader, standby = site.roles()
    alice = site.login.alice
    leader.reload('lease = "4s"\n' + SITE + LOGIN_HEAD)
    line = f"exec 9>>lease.lock; flock -n 9 || exit 99; echo $$ >>leased; {alice.gate('lease')}"
    job = alice.submit(line, "--requeue")
    first_run = int(alice.wait_for_text("leased"))

    # The node can reach only the old leader, which has not been told that its lock is gone.
    standby.cut()
    leader.storage.expire()
    wait_for(lambda: not is_alive(first_run), "the lease to run out")

    standby.heal()
    leader.storage.reconnect()
    wait_for(lambda: len(alice.read("leased").split()) == 2, "the job to run again")
    alice.open_gate("lease")
    assert alice.finished(job)["state"] == "completed"
    standby.reload(SITE + LOGIN_HEAD)


def test_a_submission_whose_reply_is_lost_with_the_leader_is_queued_once(site):
    leader, standby = site.roles()
    alice = site.login.alice
    first = alice.submit("true", "--name retried")
    alice.finished(first)
    hook = leader.hook("slow-hook", f"echo >{alice.work}/in-hook; {alice.gate('hook')}")
    leader.reload(f'{SITE}{LOGIN_HEAD}[hooks]\nsubmit = "{hook}"\n')

    def queued(host):
        return {job["id"] for job in host.jobs() if job["name"] == "retried"} - {first}

    with ThreadPoolExecutor() as threads:
        # A rerun asks for no preview first, so the request that waits in the hook is the real one.
        submission = threads.submit(alice.out, f"berth rerun {first}")
        alice.wait_for_text("in-hook")
        site.login.cut()
        alice.open_gate("hook")
        committed = wait_for(lambda: queued(leader), "the commit")
        leader.cut()
        leader.kill("controller")
        site.login.heal()
        assert {int(submission.result())} == committed == queued(standby)

    leader.heal()
    leader.run("berth up")
    standby.reload(SITE + LOGIN_HEAD)


def test_a_leader_whose_lock_file_is_removed_steps_down(site):
    leader, _ = site.roles()
    epoch = state_of(leader)["epoch"]
    with Workload(site.login.alice):
        leader.run(f"rm {FOLDER}/leader")
        wait_for(lambda: state_of(leader)["epoch"] > epoch, "a new term")


def test_both_controllers_are_restarted_without_downtime(site):
    with Workload(site.login.alice) as workload:
        for host in site.roles():
            host.run("berth down")
            host.run("berth up")
            wait_until_settled(host)
    assert_prompt(workload.longest_pause, 2, "the slowest command")


def test_a_reinstalled_standby_takes_its_old_place(site):
    leader, standby = site.roles()
    standby.run("berth down")
    shutil.rmtree(standby.home)
    assert standby.json(f"berth standby --json {FOLDER}")["changed"] is True
    assert controllers(standby) == {leader.name: "leading", standby.name: "ready"}


def test_the_leader_has_locked_each_file_that_it_commits_to(site):
    """NFS stops a deposed leader's writes only to the files that it had locked."""
    for name in ("leader", "state/berth.db", "state/berth.db-wal"):
        path = site.heads[0].storage.files / "berth" / name
        with path.open("r+") as file, pytest.raises(BlockingIOError):
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_users_do_not_notice_a_handover(site):
    alice = site.login.alice
    line = f"echo >>waiting; {alice.gate('handed')}; echo done; exit 6"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    waiting = [
        alice.start([*command, "sh", "-c", line], stdin=subprocess.DEVNULL, **pipes)
        for command in (["berth", "run", "--"], ["srun"])
    ]
    alice.wait_for_text("waiting", "\n\n")

    with Workload(alice) as workload:
        for asked in (0, 1):
            roles = site.roles()
            assert roles[asked].out("berth handover") == f"{roles[1].name} leads\n"
            wait_until_settled(alice)
        alice.open_gate("handed")

    assert_prompt(workload.longest_pause, 2, "the slowest command")
    for command in waiting:
        output, complaints = command.communicate(timeout=PATIENCE)
        assert (command.returncode, output) == (6, "done\n"), complaints


def test_both_controllers_hosts_have_the_same_rights_whichever_leads(site):
    for leader, host in itertools.product(site.heads, repeat=2):
        host.operator.run(f"berth handover {leader.name}")
        wait_until_settled(host)
        host.operator.run("berth drain gpu1 --reason test")
        host.bob.run("berth resume gpu1", code=1)
        host.run("berth resume gpu1")
        assert host.bob.out("berth run -- id -un") == "bob\n"
        host.bob.run("berth handover", code=1)
    assert "operator_hosts" in site.login.operator.run("berth handover", code=1).stderr


def test_the_commands_show_who_leads_and_are_safe_to_repeat(site):
    leader, standby = site.roles()
    head, head2 = site.heads
    epoch = state_of(leader)["epoch"]
    for host in site.heads:
        report = host.out("berth doctor", code=None)
        assert f"{leader.name} leads, in epoch {epoch}" in report
        assert f"{standby.name} is ready to take over" in report
        assert host.json("berth up --json")["changed"] is False
    assert "standby, ready" in site.login.alice.out("berth nodes")
    with Server(standby) as web:
        metrics = standby.out(f"curl --silent {web.address}metrics").splitlines()
    assert f'berth_controller_state{{controller="{leader.name}",state="leading"}} 1' in metrics
    assert "berth_standbys_ready 1" in metrics
    assert f"berth_leader_epoch {epoch}" in metrics

    assert head.json(f"berth init --json --shared {FOLDER}")["changed"] is False
    assert head2.json(f"berth standby --json {FOLDER}")["changed"] is False
    assert standby.json(f"berth handover --json {leader.name}")["changed"] is False
    assert state_of(leader)["epoch"] == epoch


def test_a_running_cluster_gets_a_standby_and_can_do_without_its_first_controller(add_host):
    head, head2 = add_host("head"), add_host("head2")
    gpu1, gpu2 = head.network.add("gpu1"), head.network.add("gpu2")
    # As Debian's installer has it.
    for host in (head, head2):
        hosts = (host.folder / "hosts").read_text()
        (host.folder / "hosts").write_text(f"127.0.1.1 {host.name}\n{hosts}")
    head.write("site.toml", SITE)
    early_invitation = head.json("berth init --json --site site.toml")["join"]
    gpu1.run(early_invitation)
    head2.run(early_invitation)

    line = f"echo $(hostname) >>runs; {head.gate()}"
    everywhere = int(
        head.alice.out(["sbatch", "--parsable", "-N3", "--wrap", f"srun sh -c '{line}'"])
    )
    wait_for(lambda: len(head.wait_for_text("runs").split()) == 3)
    held = head.alice.submit("true", "--hold")

    assert head.json(f"berth init --json --shared {FOLDER}")["changed"] is True
    assert head2.json(f"berth standby --json {FOLDER}")["changed"] is True
    assert not (head.home / "state/berth.db").exists()
    assert head2.json(f"{early_invitation} --json")["changed"] is False
    head.reload('certificate_lifetime = "4s"\n' + SITE + '[[queues]]\nname = "added"\n')
    invitation = head.out("berth invite")
    head.run("berth handover")
    wait_until_settled(head2)

    # Each host reaches a job on each controller's host.
    for host in (head, head2, gpu1):
        names = host.alice.out(f"srun --jobid {everywhere} --overlap -N3 hostname").split()
        assert sorted(names) == ["gpu1", "head", "head2"]
    head.open_gate()
    assert head2.finished(everywhere)["state"] == "completed"
    assert sorted(head.read("runs").split()) == ["gpu1", "head", "head2"]

    # The new leader has the queue, the site, the invitation and the authority.
    assert head2.show(held)["reason"] == "held"
    assert "added" in head2.out("sinfo")
    gpu2.run(invitation)
    first = (gpu2.home / "tls/node.crt").read_text()
    wait_for(lambda: (gpu2.home / "tls/node.crt").read_text() != first, "a renewal")
    head2.run("berth reload")

    head2.run("berth remove head2", code=1)
    head2.run("berth remove head")
    assert controllers(head2) == {"head2": "leading"}
    assert "removed" in head.run("berth drain gpu1", code=1).stderr
    wait_for(lambda: "removed from the controllers" in log_of(head))
    assert head2.alice.out("srun -w gpu2 hostname") == "gpu2\n"


def test_storage_whose_locks_are_local_is_refused(add_host):
    head, head2 = add_host("head", locks="local"), add_host("head2", locks="local")
    head.run(f"berth init --shared {FOLDER}")
    assert "locks do not work between hosts" in head2.run(f"berth standby {FOLDER}", code=1).stderr
    assert controllers(head) == {"head": "leading"}


def test_a_standby_whose_locks_become_local_does_not_take_over(site):
    leader, standby = site.roles()
    epoch = state_of(leader)["epoch"]
    standby.run("berth down")
    standby.storage.reconnect(locks="local")
    standby.run("berth up", code=None)

    assert "locks do not work between hosts" in standby.out("berth doctor", code=1)
    wait_for(lambda: "locks do not work between hosts" in leader.out("berth nodes"))
    assert state_of(leader)["epoch"] == epoch

    standby.run("berth down")
    standby.storage.reconnect()
    standby.run("berth up")


def test_a_folder_that_others_can_change_is_refused(add_host):
    head = add_host("head")
    head.storage.files.chmod(0o777)
    assert "others can change" in head.run(f"berth init --shared {FOLDER}", code=1).stderr
