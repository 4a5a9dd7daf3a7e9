"""A node's fault sends the job back and takes the node out. A job's fault fails that job alone."""

import os
import resource
import shutil

import pytest
from directory import Directory
from harness import SITE, wait_for
from hosts import HEAD, UIDS
from hung_mount import hung_mount

QUICK = 'contact_timeout = "3s"\n'


def share_homes(network):
    """Returns the mount point of the homes, and the folder that stands for their server."""
    homes, server = network.folder / "homes", network.folder / "server"
    homes.mkdir()
    for name, uid in UIDS.items():
        (server / name).mkdir(parents=True)
        shutil.chown(server / name, uid, uid)
    for host in network.hosts:
        passwd = host.folder / "passwd"
        passwd.write_text(passwd.read_text().replace(f"::{network.folder}/", f"::{homes}/"))
    return homes, server


def mount_homes(network, *hosts):
    for host in hosts:
        host.run(f"mount --bind {network.folder}/server {network.folder}/homes")


def submit(user, options, line="hostname"):
    words = ["sbatch", "--parsable", "--no-requeue", *options.split(), "--wrap", line]
    return int(user.out(words, env={"BERTH_IGNORE": "missing-path"}))


def problem_of(head, name):
    return wait_for(lambda: head.node(name)["problem"], f"{name} to be taken out")


def nodes_of(job):
    return [held["node"] for held in job["allocation"]]


def assert_all_in_service(head):
    assert {node["state"] for node in head.json("berth nodes --json")["nodes"]} == {"online"}


def assert_waits_and_then_runs(head, job, mend):
    waiting = head.wait_until(job, lambda shown: shown["state"] != "running")
    assert (waiting["state"], waiting["restarts"]) == ("pending", 0)
    mend()
    finished = head.finished(job)
    assert (finished["state"], finished["restarts"]) == ("completed", 0)


def test_a_node_without_the_homes_eats_no_job_and_returns_by_itself(network):
    head, gpu1, gpu2 = network.cluster(QUICK, nodes=2)
    homes, server = share_homes(network)
    mount_homes(network, head, gpu2)
    submit(head.alice, f"-a 1-20 -D {homes}/alice")
    head.drain()

    assert {(job["state"], job["restarts"], *nodes_of(job)) for job in head.jobs()} == {
        ("completed", 0, "gpu2")
    }
    assert len(list(server.glob("alice/*.out"))) == 20
    reason = problem_of(head, "gpu1")
    assert "the home of alice" in reason
    for listing in (head.out("berth nodes"), gpu1.run("berth doctor", code=None).stdout):
        assert reason in listing
    assert "the home of alice" in head.out("sinfo -R")

    mount_homes(network, gpu1)
    head.wait_for_state("gpu1", "online")


def test_an_interactive_job_passes_a_node_without_the_homes_by(network):
    head, _, gpu2 = network.cluster(QUICK, nodes=2)
    homes, _ = share_homes(network)
    mount_homes(network, head, gpu2)
    assert head.alice.out(f"env -C {homes}/alice srun hostname") == "gpu2\n"
    assert "the home of alice" in problem_of(head, "gpu1")


@pytest.mark.parametrize("sick", [0, 1], ids=["the script's node", "another"])
def test_a_job_on_two_nodes_waits_for_the_one_without_the_homes(network, sick):
    head, *nodes = network.cluster(QUICK, nodes=2)
    homes, _ = share_homes(network)
    mount_homes(network, head, nodes[1 - sick])
    job = submit(head.alice, f"-N2 -D {homes}/alice", "srun true")
    assert "the home of alice" in problem_of(head, nodes[sick].name)
    assert_waits_and_then_runs(head, job, lambda: mount_homes(network, nodes[sick]))


@pytest.mark.parametrize("evidence", ["it was mounted", "fstab"])
def test_the_only_node_knows_that_its_homes_should_be_mounted(network, host, evidence):
    homes, _ = share_homes(network)
    mount_homes(network, host)
    if evidence == "fstab":
        host.write("fstab", f"server:/homes {homes} nfs defaults 0 0\n")
        if host.run("mount --bind fstab /etc/fstab", code=None).returncode != 0:
            pytest.skip("this machine has no /etc/fstab to cover")
        host.run(f"umount {homes}")
        host.up()
    else:
        host.up()
        host.run(f"umount {homes}")

    job = submit(host.alice, f"-D {homes}/alice")
    assert problem_of(host, "gpu1") == f"nothing is mounted at '{homes}'"
    assert_waits_and_then_runs(host, job, lambda: mount_homes(network, host))


def test_a_line_of_fstab_that_no_node_uses_takes_none_out(network):
    head, *nodes = network.cluster(QUICK, nodes=2)
    old = network.folder / "old"
    old.mkdir()
    head.write("fstab", f"server:/old {old} nfs defaults 0 0\n")
    for node in nodes:
        if node.run("mount --bind fstab /etc/fstab", code=None).returncode != 0:
            pytest.skip("this machine has no /etc/fstab to cover")

    assert "could not start" in head.finished(submit(head.alice, f"-D {old}/typo"))["status"]
    assert_all_in_service(head)


def remove_user(host, name):
    passwd = host.folder / "passwd"
    whole = passwd.read_text()
    passwd.write_text("".join(line for line in whole.splitlines(True) if not line.startswith(name)))
    return lambda: passwd.write_text(whole)


def test_a_node_that_lacks_a_user_is_taken_out(network):
    head, gpu1, _ = network.cluster(QUICK, nodes=2)
    put_back = remove_user(gpu1, "alice")
    job = submit(head.alice, "-w gpu1")
    assert "'alice'" in problem_of(head, "gpu1")
    assert_waits_and_then_runs(head, job, put_back)


def test_a_failing_directory_is_the_nodes_fault_even_on_the_only_node(network):
    head = network.add("head")
    gpu1 = network.add("gpu1")
    carol = Directory(head).carol
    directory = Directory(gpu1)
    head.run(f"berth init --site {head.write('site.toml', HEAD)}")
    gpu1.join(head)

    directory.become("failing")
    job = submit(carol, "-o /dev/null")
    assert "name service" in problem_of(head, "gpu1")
    assert_waits_and_then_runs(head, job, lambda: directory.become("well"))


def test_a_user_whom_few_nodes_know_takes_none_out(network):
    head, gpu1, gpu2, gpu3 = network.cluster(QUICK)
    remove_user(gpu1, "alice")
    remove_user(gpu2, "alice")
    job = submit(head.alice, "-w gpu1")
    held = head.wait_until(job, lambda shown: shown["reason"] == "held_by_operator")
    assert "has no account on gpu1" in held["status"]

    for node in (gpu1, gpu2, gpu3):
        remove_user(node, "bob")
    job = submit(head.bob, "")
    held = head.wait_until(job, lambda shown: shown["reason"] == "held_by_operator")
    assert "'bob' has no account" in held["status"]
    assert_all_in_service(head)


@pytest.mark.parametrize("nodes", [1, 2])
def test_a_users_own_mistakes_fail_those_jobs_alone(network, nodes):
    head, *others = network.cluster(QUICK, nodes=nodes)
    # Only the last node has this folder, and bob has a home nowhere.
    local = network.folder / "local"
    local.mkdir()
    others[-1].run(f"sh -c 'mount -t tmpfs tmpfs {local}; mkdir -m 700 {local}/data'")
    (network.folder / "bob").rmdir()
    mistakes = [
        (head.alice, "-D /no/such/folder"),
        (head.alice, "-a 1-5 -o /etc/log"),
        (head.alice, "-i /no/such/input"),
        (head.alice, f"-N {nodes} -D {local}/data"),
        (head.bob, f"-D {network.folder}/bob"),
    ]
    for user, options in mistakes:
        submit(user, options)
    homeless = submit(head.bob, "-o new/folder/log")
    head.drain()

    jobs = head.jobs()
    assert [job["id"] for job in jobs if "could not start" not in job["status"]] == [homeless]
    assert head.show(homeless)["state"] == "completed"
    assert_all_in_service(head)


def test_a_users_own_process_limit_fails_that_job_alone(network):
    # The limit counts every process of a uid, so no other test has this one.
    host = network.add("gpu1", {"bob": 61008})
    host.run("prlimit --nproc=8 berth up")
    sleepers = [host.bob.start("sleep 600") for _ in range(9)]
    try:
        wait_for(lambda: all(host.name_of(sleeper.pid) == "sleep" for sleeper in sleepers))
        assert "ulimit -u" in host.finished(submit(host.bob, ""))["status"]
        assert_all_in_service(host)
    finally:
        for sleeper in sleepers:
            sleeper.kill()
            sleeper.wait()


def test_a_personal_cluster_that_is_short_of_processes_runs_every_task(network):
    # The limit counts every process of a uid, so no other test has this one.
    alice = network.add("gpu1", {"alice": 61040}).alice
    alice.env["BERTH_HOME"] = str(alice.work / "berth")
    alice.run(f"prlimit --nproc=40 berth up --emulate --site {alice.write('site.toml', SITE)}")
    alice.submit("sleep 0.3; echo >>runs", "--array 1-16")
    alice.drain()
    assert {(job["state"], job["restarts"]) for job in alice.jobs()} == {("completed", 0)}
    assert alice.read("runs") == "\n" * 16
    alice.run("berth down")


SPOOL = "/var/lib/berth/spool/gpu1"
# How to break a node, how to mend it, and what it then says.
BREAKAGES = {
    "tmp is read-only": ("mount -t tmpfs -o ro tmpfs {tmp}", "umount {tmp}", "Read-only"),
    "tmp is full": (
        "mount -t tmpfs -o size=4k tmpfs {tmp}; echo >{tmp}/filler",
        "rm {tmp}/filler",
        "is full",
    ),
    "tmp is missing": ("rmdir {tmp}", "mkdir {tmp}", "No such file"),
    "the spool is read-only": (f"mount -o bind,ro {SPOOL} {SPOOL}", f"umount {SPOOL}", "Read-only"),
    "no supervisor": ("mv {program} {program}.x", "mv {program}.x {program}", "berth-supervisor"),
    "no cgroups": (
        "mount -o remount,bind,ro /sys/fs/cgroup/memory",
        "mount -o remount,bind,rw /sys/fs/cgroup/memory",
        "/sys/fs/cgroup",
    ),
}


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_a_node_that_cannot_launch_keeps_the_job_waiting_unbilled(network, host, breakage):
    tmp = network.folder / "tmp"
    tmp.mkdir()
    program = network.folder / "libexec/berth/berth-supervisor"
    harm, mend, reason = (part.format(tmp=tmp, program=program) for part in BREAKAGES[breakage])
    host.up(f'tmp = "{tmp}"\n')
    if breakage == "no cgroups" and not host.node("gpu1")["confines"]["memory"]:
        pytest.skip("jobs have no memory cgroup here")
    if host.run(["sh", "-ec", harm], code=None).returncode != 0:
        pytest.skip(f"this cannot be done here: {harm}")

    job = submit(host.alice, "--gpus 1")
    assert reason in problem_of(host, "gpu1")
    assert "alice" not in host.out("berth usage")
    assert_waits_and_then_runs(host, job, lambda: host.run(["sh", "-ec", mend]))
    assert "alice" in host.out("berth usage")


def test_an_agent_that_is_out_of_descriptors_keeps_the_job_waiting(host):
    agent = host.up().pid("node-gpu1")
    limits = resource.prlimit(agent, resource.RLIMIT_NOFILE)
    resource.prlimit(
        agent, resource.RLIMIT_NOFILE, (len(os.listdir(f"/proc/{agent}/fd")), limits[1])
    )
    job = submit(host.alice, "")
    assert "Too many open files" in problem_of(host, "gpu1")
    assert_waits_and_then_runs(
        host, job, lambda: resource.prlimit(agent, resource.RLIMIT_NOFILE, limits)
    )


def test_a_node_whose_tmp_hangs_says_so_and_goes_on_with_its_jobs(network, host):
    tmp = network.folder / "tmp"
    tmp.mkdir()
    host.up(f'{QUICK}tmp = "{tmp}"\n')
    running = submit(host.alice, "", f"trap 'echo >signalled' USR1; echo >on; {host.gate()}")
    host.wait_for_text("on")
    with hung_mount(host, tmp):
        job = submit(host.alice, "")
        assert problem_of(host, "gpu1") == f"'{tmp}' does not answer within 3s"
        host.run(f"scancel -b -s USR1 {running}")
        host.wait_for_text("signalled")
    host.open_gate()
    assert [host.finished(one)["state"] for one in (running, job)] == ["completed"] * 2


def test_a_node_whose_homes_hang_and_then_fail_says_so(network, host):
    homes, _ = share_homes(network)
    mount_homes(network, host)
    (host.work / "link").symlink_to(homes / "alice")
    host.up(QUICK)
    job = submit(host.alice, f"--hold -D {host.work}/link")
    with hung_mount(host, homes, then_unmount=False):
        host.run(f"berth release {job}")
        assert f"'{homes}' does not answer" in problem_of(host, "gpu1")
    wait_for(lambda: "not connected" in problem_of(host, "gpu1"))
    assert_waits_and_then_runs(host, job, lambda: host.run(f"umount -cl {homes}"))


def test_a_node_whose_storage_area_hangs_says_so(network, host):
    scratch = network.folder / "scratch"
    scratch.mkdir()
    host.up(f'{QUICK}[[storage]]\nname = "scratch"\npath = "{scratch}/{{user}}"\n')
    job = submit(host.alice, "--hold")
    with hung_mount(host, scratch):
        host.run(f"berth release {job}")
        assert f"'{scratch}' does not answer" in problem_of(host, "gpu1")
    assert host.finished(job)["state"] == "completed"


@pytest.mark.parametrize("place", ["alice/remote", "alice"], ids=["in the home", "over the home"])
def test_a_users_own_dead_mount_takes_no_node_out(network, place):
    head, gpu1, _ = network.cluster(QUICK, nodes=2)
    folder = network.folder / place
    folder.mkdir(exist_ok=True)
    with hung_mount(gpu1, folder, mounted_by=UIDS["alice"], then_unmount=False):
        pass
    job = submit(head.alice, f"-w gpu1 -D {folder}")
    assert "could not start" in head.finished(job)["status"]
    assert_all_in_service(head)
