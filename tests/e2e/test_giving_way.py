"""Preemption, and guests on another queue's idle nodes."""

import pytest
from builds import compile_c
from harness import SITE

LEVELS = """
[scheduling]
preempt_grace = "{}"

[[qos]]
name = "low"
priority = -1

[[qos]]
name = "normal"
preempts = ["low"]
"""

SCARCE = """
kill_grace = "1s"

[[nodes]]
names = "n1"
cpus = 4
memory = "8G"
gpus = 1

[[nodes]]
names = "n2"
cpus = 4
memory = "8G"
gpus = 2

[[queues]]
name = "usual"
nodes = "n1"

[[queues]]
name = "scarce"
nodes = "n2"
guest_time = "1h"
"""


def restarted(user, job):
    return user.wait_until(job, lambda shown: shown["restarts"] == 1)


def test_a_job_is_warned_saves_its_work_and_runs_again(user):
    user.up(SITE + LEVELS.format("1h"))
    script = (
        f"trap 'echo saved >state; exit' TERM; [ -e state ] && exit; echo >ready; {user.gate()}"
    )
    low = user.submit(script, "--gpus 2 --qos low -o log")
    user.wait_for_text("ready")
    assert user.out("berth run --gpus 1 -- cat state") == "saved\n"
    ended = user.finished(low)
    assert (ended["state"], ended["restarts"], ended["preemptions"]) == ("completed", 1, 1)


def test_one_that_ignores_the_warning_is_requeued_after_the_grace(user):
    user.up(SITE + LEVELS.format("1s"))
    low = user.submit(f"trap '' TERM; echo >ready; {user.gate()}", "--gpus 2 --qos low -o log")
    user.wait_for_text("ready")
    usual = user.submit(user.gate(), "--gpus 2")
    user.wait_for_text("log", f"must give way to job {usual}, and will be requeued within 1s")
    user.kill("controller")
    user.run("berth up")
    user.started(usual)
    assert user.show(low)["state"] == "pending"


def test_a_job_that_finishes_during_its_grace_does_not_run_again(user):
    user.up(SITE + LEVELS.format("1h"))
    low = user.submit(f"trap '' TERM; echo ran >>runs; {user.gate()}", "--gpus 2 --qos low -o log")
    user.wait_for_text("runs")
    usual = user.submit("true", "--gpus 2")
    user.wait_for_text("log", "must give way")
    user.open_gate()
    ended = user.finished(low)
    assert (ended["state"], ended["restarts"], ended["preemptions"]) == ("completed", 0, 0)
    assert user.finished(usual)["state"] == "completed"
    assert user.read("runs") == "ran\n"


def test_a_job_gets_the_signal_that_it_asked_for(user):
    user.up(SITE + LEVELS.format("1h"))
    script = f"trap 'echo >heard' USR1; echo >ready; {user.gate()}"
    user.run(["sbatch", "-G2", "-qlow", "-t60", "--signal=B:USR1@60", "--wrap", script])
    user.wait_for_text("ready")
    waiting = user.submit("true", "--gpus 1")
    user.wait_for_text("heard")
    assert user.show(waiting)["state"] == "pending"


def test_one_that_must_not_run_twice_is_cancelled(user):
    user.up(SITE + LEVELS.format("1h"))
    low = int(
        user.out(["sbatch", "--parsable", "-G2", "-qlow", "--no-requeue", "--wrap", user.gate()])
    )
    user.started(low)
    user.run("berth run --gpus 1 -- true")
    assert user.show(low)["status"] == f"was cancelled: it gave way to job {low + 1}"


def test_nobody_is_preempted_in_vain(user):
    user.up(SITE + LEVELS.format("1s"))
    low = user.started(user.submit(user.gate(), "--gpus 1 --qos low"))["id"]
    user.started(user.submit(user.gate(), "--gpus 1"))
    user.submit("true", "--gpus 2")
    assert "giving way" not in user.show(low)["status"] and user.show(low)["restarts"] == 0


def test_a_job_that_will_preempt_books_the_moment_at_which_it_can(user):
    user.up(SITE.replace("count = 2", "count = 3") + LEVELS.format("1s"))
    user.started(user.submit(user.gate(), "--gpus 1 --qos low -t 10h"))
    user.started(user.submit(user.gate(), "--gpus 1 -t 10m"))
    large = user.submit("true", "--gpus 3")
    assert user.show(user.submit("true", "--gpus 1 -t 9h"))["state"] == "pending"
    assert "(in 10h)" not in user.out(f"berth why {large}").partition("starts")[2]


def test_room_in_another_of_its_queues_comes_before_preempting(user):
    user.up(SCARCE.replace('guest_time = "1h"', "") + LEVELS.format("1s"))
    low = user.started(user.submit(user.gate(), "--gpus 1 --qos low"))["id"]
    assert user.out("berth run -q usual,scarce --gpus 1 -- printenv BERTH_NODE") == "n2\n"
    assert (user.show(low)["state"], user.show(low)["restarts"]) == ("running", 0)


def test_a_qos_preempts_whatever_its_victims_do(user):
    top = '[[qos]]\nname = "top"\npriority = 1\npreempts = ["normal"]\n'
    user.up(SITE + LEVELS.format("1s") + top)
    user.started(user.submit(user.gate(), "--gpus 2 --qos low"))
    assert user.out("berth run --gpus 1 --qos top -- echo ran") == "ran\n"


def test_a_brief_job_is_a_guest_until_the_queues_own_work_comes(user):
    user.up(SCARCE)
    user.started(user.submit(user.gate(), "--gpus 1"))
    long, brief = (user.submit(user.gate(), f"--gpus 1 -t {time}") for time in ("2h", "1h"))
    guest = user.started(brief)
    assert (guest["queue"], guest["guest"], guest["allocation"][0]["node"]) == (
        "scarce",
        True,
        "n2",
    )
    assert user.show(long)["state"] == "pending"
    user.run(f"scontrol update job={brief} comment=changed")
    own = user.submit(user.gate(), "--gpus 2 -q scarce")
    user.started(own)
    back = restarted(user, brief)
    assert (back["state"], back["queue"], back["guest"]) == ("pending", "usual", False)


def test_no_guest_starts_while_the_queues_own_work_waits(user):
    user.up(SCARCE)
    user.started(user.submit(user.gate(), "--gpus 1"))
    user.started(user.submit(user.gate(), "--gpus 1 -q scarce -t 5h"))
    own = user.submit("true", "--gpus 2 -q scarce")
    brief = user.submit("true", "--gpus 1 -t 10m")
    assert user.show(brief)["state"] == "pending"
    user.run(f"berth cancel {own}")
    assert user.finished(brief)["guest"]


@pytest.mark.parametrize(("more", "bob_is_one"), [("", False), ('guests = ["*"]', True)])
def test_guests_are_those_whom_the_queue_allows_unless_it_says(host, more, bob_is_one):
    host.up(f'{SCARCE}allow = ["@vision"]\n{more}\n', emulate=True)
    host.alice.started(host.alice.submit(host.alice.gate(), "--gpus 1"))
    bobs = host.bob.submit("true", "--gpus 1 -t 1m")
    assert host.alice.finished(host.alice.submit("true", "--gpus 1 -t 1m"))["guest"]
    assert host.bob.show(bobs)["guest"] == bob_is_one


@pytest.fixture
def kir(user):
    user.run("berth up --site kir-gh200 --emulate")
    for _ in range(2):
        user.started(user.submit(user.gate(), "--gpus 4"))
    return user


def test_a_job_goes_to_another_architecture_only_when_it_is_moved(kir):
    job = kir.submit("echo $BERTH_NODE", "--gpus 1 -t 30m -o out")
    assert "as a guest of queue gpu_kir, on gh200, if its programs run on aarch64" in kir.out(
        f"berth why {job}"
    )
    assert "guest" in kir.out(f"berth move {job}")
    assert kir.finished(job)["guest"] and kir.read("out") == "gh200\n"
    rows = kir.json("berth usage --by model --json")["usage"]
    (gh200,) = (row for row in rows if row["model"] == "GH200")
    assert gh200["billed"] > 4 * gh200["gpu_hours"]


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("berth submit --any-architecture", ""),
        ("sbatch", "# berth: any-architecture"),
        ("sbatch -C 'x86_64|aarch64'", ""),
    ],
)
def test_a_job_may_opt_in_beforehand(kir, command, line):
    kir.write("job.sh", f"#!/bin/sh\n#SBATCH -G 1 -t 30\n{line}\ntrue\n")
    assert kir.finished(kir.out(f"{command} job.sh").split()[-1])["guest"]


def test_a_move_is_checked_against_the_new_nodes(kir):
    compile_c(kir.work / "train", "-static")
    kir.write("job.sh", "#!/bin/sh\n#SBATCH -G 1 -t 30\n./train\n")
    job = int(kir.out("sbatch --parsable job.sh"))
    assert "[wrong-architecture]" in kir.run(f"berth move {job} gpu_kir", code=1).stderr
    kir.run(f"scontrol update job={job} partition=gpu_kir account=gpu_kir.prj")
    assert "other-architecture" in [finding["rule"] for finding in kir.show(job)["findings"]]


@pytest.mark.parametrize("who", ["nobody-here", "@no-such-group"])
def test_nodes_are_not_reserved_for_those_who_do_not_exist(lab, who):
    assert "there is no" in lab.run(f"berth reserve course --users {who} --for 1h", code=1).stderr


OWNED = """
kill_grace = "1s"

[scheduling]
preempt_grace = "1s"

[[nodes]]
names = "theirs"
cpus = 2
memory = "8G"
owners = ["@vision"]

[[nodes]]
names = "common"
cpus = 2
memory = "8G"
"""


def test_owners_preempt_on_their_own_nodes_and_nowhere_else(host):
    host.up(OWNED, emulate=True)

    def start(user, node):
        return int(user.out(["sbatch", "--parsable", "-w", node, "-c2", "--wrap", host.gate()]))

    visitor, at_home = start(host.bob, "theirs"), start(host.bob, "common")
    host.started(visitor)
    host.started(at_home)
    elsewhere = start(host.alice, "common")
    owner = start(host.alice, "theirs")
    host.started(owner)
    assert host.show(visitor)["preemptions"] == 1
    assert (host.show(at_home)["state"], host.show(elsewhere)["state"]) == ("running", "pending")

    # Owners do not preempt each other.
    second = start(host.alice, "theirs")
    assert host.show(second)["state"] == "pending"
    host.open_gate()
    host.drain()
    assert host.show(owner)["preemptions"] == host.show(at_home)["preemptions"] == 0
