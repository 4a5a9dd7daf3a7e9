"""Priority, billing, reservations, and the explanation of a wait."""

import csv
import datetime
import io
import shlex

import pytest
from harness import SITE, USER, estimated_by_qstat

TWO_NODES = """
name = "lab"
kill_grace = "1s"

[[nodes]]
names = "n1"
cpus = 16
memory = "64G"
gpus = { model = "a100", count = 2, memory = "80G" }

[[nodes]]
names = "n2"
cpus = 16
memory = "64G"
gpus = { model = "h100", count = 2, memory = "80G" }

[[queues]]
name = "a"
nodes = "n1"

[[queues]]
name = "h"
nodes = "n2"
default_time = "3h"

[billing]
cpu = 0
models = { h100 = 3600 }
"""

LEVELS = """
[[qos]]
name = "urgent"
priority = 50000

[[qos]]
name = "theirs"
allow = ["nobody"]
"""


def why(user, job):
    return user.json(f"berth why --json {job}")


def hold_gpus(user, options):
    return user.started(user.submit(user.gate(), options))["id"]


def order_of_starts(user, jobs):
    user.open_gate()
    user.drain()
    return sorted(jobs, key=lambda job: user.show(job)["started"])


def test_the_user_who_has_had_less_goes_first(host):
    host.up()
    gate = host.alice.gate()
    first = host.alice.started(host.alice.submit(gate, "--gpus 2"))["id"]
    again = host.alice.submit("true", "--gpus 2")
    other = host.bob.submit("true", "--gpus 2")
    lines = host.bob.out("sshare -a -n -P -o User,FairShare").split()
    assert lines == ["alice|0.250000", "bob|0.750000"]
    assert [why(host.bob, job)["place"] for job in (again, other)] == [2, 1]
    assert why(host.bob, again)["remedies"] == []
    assert order_of_starts(host.alice, [first, again, other]) == [first, other, again]


def test_accounts_share_by_their_shares(user):
    user.up(SITE + '[[accounts]]\nname = "a"\nshares = 3\n[[accounts]]\nname = "b"\n')
    first = hold_gpus(user, "--gpus 2 -A a")
    jobs = [user.submit("true", f"--gpus 2 -A {account}") for account in "ab"]
    assert user.out("sshare -n -P -o Account,User,RawShares,NormShares").splitlines() == [
        "a||3|0.750000",
        f" a|{USER}|1|1.000000",
        "b||1|0.250000",
        f" b|{USER}|1|1.000000",
    ]
    assert order_of_starts(user, [first, *jobs]) == [first, jobs[1], jobs[0]]


def test_qos_and_nice_count_and_sprio_shows_the_parts(user):
    user.up(SITE + LEVELS)
    hold_gpus(user, "--gpus 2")
    options = ("--nice=500", "", "--qos urgent")
    jobs = [int(user.out(f"sbatch --parsable -G 2 {one} --wrap true")) for one in options]
    rows = [line.split() for line in user.out("sprio -h -o '%n %Q %N %Y %F %A %J'").splitlines()]
    assert [row[:3] for row in rows] == [
        ["normal", "0", "500"],
        ["normal", "0", "0"],
        ["urgent", "50000", "0"],
    ]
    for _, qos, nice, total, *parts in rows:
        assert int(total) == int(qos) - int(nice) + sum(map(int, parts))
    assert "Invalid qos" in user.run("sbatch --qos urgnet --wrap true", code=1).stderr
    assert "only for: nobody" in user.run("berth submit --qos theirs -- true", code=1).stderr
    assert order_of_starts(user, jobs) == jobs[::-1]


def test_a_job_runs_in_whichever_of_its_queues_has_room_with_that_ones_defaults(user):
    user.up(TWO_NODES)
    hold_gpus(user, "--gpus 2 -q a")
    blocker = user.started(user.submit(user.gate("other"), "--gpus 2 -q h"))["id"]
    job = user.out("sbatch --parsable -p a,h -G 1 -o out --wrap 'echo $SLURM_JOB_PARTITION'")
    assert user.out("squeue -h -p h -t PD -o %P") == "a,h\n"
    user.run(f"berth cancel {blocker}")
    ended = user.finished(job)
    assert (ended["queue"], ended["walltime_s"], user.read("out")) == ("h", 10800, "h\n")


def test_usage_is_billed_by_model_and_outlives_a_restart(user):
    user.up(TWO_NODES)
    for options in ("-q a --gpus 1", "-q h --gpus 2 -A '=evil,\"x'", "-q a"):
        user.run(f"berth run {options} -- true")
    user.kill("controller")
    user.run("berth up")
    rows = {row["model"]: row for row in user.json("berth usage --by model --json")["usage"]}
    assert {model: row["jobs"] for model, row in rows.items()} == {"a100": 1, "h100": 1, None: 1}
    assert rows["h100"]["billed"] == pytest.approx(3600 * rows["h100"]["gpu_hours"])
    assert rows["h100"]["gpu_hours"] == pytest.approx(2 * rows["h100"]["cpu_hours"])
    sheet = list(csv.DictReader(io.StringIO(user.out("berth usage --by account,queue --csv"))))
    assert [(row["account"], row["queue"]) for row in sheet] == [("'=evil,\"x", "h"), ("", "a")]
    assert user.json("berth usage --json --since 2020-01-01 --until 2020-12-31")["usage"] == []
    assert "'model'" in user.run("berth usage --by modle", code=1).stderr


def test_a_budget_holds_back_only_its_own_account(user):
    user.up(SITE + '[billing]\ncpu = 0\n[[accounts]]\nname = "small"\nbudget = 1.5\n')
    hold_gpus(user, "--gpus 1 -A small -t 1h")
    second = user.submit("true", "--gpus 1 -A small -t 1h")
    assert "the budget of small has 0.50 left of 1.5" in user.out(f"berth why {second}")
    assert user.out("berth run --gpus 1 -- echo ran") == "ran\n"
    assert user.json("berth usage --json")["budgets"][0]["committed"] == 1
    for options, words in (("", "needs a time limit"), ("-t 2h", "whole budget")):
        assert words in user.run(f"berth submit -g 1 -A small {options} -- true", code=1).stderr
    user.open_gate()
    assert user.finished(second)["state"] == "completed"


def test_only_what_ends_in_time_starts_before_maintenance(lab):
    lab.run("berth reserve upgrade --maintenance --from +1h --for 2h --reason 'new driver'")
    lab.kill("controller")
    lab.run("berth up")
    assert lab.out("berth run -t 30m -- echo ran") == "ran\n"
    job = lab.submit("true", "-t 2h")
    answer = why(lab, job)
    (listed,) = lab.json("berth reservations --json")["reservations"]
    assert (answer["cause"], answer["estimated_start"]) == ("reserved", listed["until"])
    assert "new driver" in answer["message"]
    assert answer["remedies"][0]["command"] == f"berth change {job} --time 55m"
    assert "Flags=MAINT" in lab.out("scontrol show reservation upgrade")
    lab.run("berth unreserve upgrade")
    assert lab.finished(job)["state"] == "completed"


def test_a_reservation_is_for_its_people_until_it_ends(host):
    host.up()
    assert "operator" in host.bob.run("berth reserve x --users bob --for 1h", code=1).stderr
    host.run("berth reserve course --users @vision --for 1h")
    outsider = host.bob.submit("true")
    assert host.alice.out("srun --reservation course echo ran") == "ran\n"
    assert host.bob.show(outsider)["reason"] == "reserved"
    assert "for others" in host.bob.run("bsub -U course true", code=None).stderr
    host.run("berth reserve course --users @vision --for 1s")
    assert host.bob.finished(outsider)["state"] == "completed"
    assert host.bob.json("berth reservations --json")["reservations"] == []


@pytest.mark.parametrize("command", ["unreserve x", f"reserve x --users {USER} --for 1h"])
def test_a_job_follows_its_reservation(lab, command):
    lab.run(f"berth reserve x --users {USER} --from +9d --for 1h")
    job = lab.submit("true", "--reservation x")
    assert lab.show(job)["reason"] == "start_time"
    lab.run(f"berth {command}")
    assert lab.finished(job)["state"] == "completed"


def test_a_budget_goes_by_the_dearest_gpu_and_covers_a_job_that_just_fits(user):
    user.up(TWO_NODES + '[[queues]]\nname = "any"\n[[accounts]]\nname = "x"\nbudget = 0.3\n')
    assert "cheaper" in user.run("berth submit -q any -A x -g 1 -t 18m -- true", code=1).stderr
    user.run("berth run -q any -A x -g a100:1 -t 18m -- true")


def test_a_job_with_no_limit_does_not_escape_a_new_budget(user):
    site = SITE + '[[accounts]]\nname = "x"\n'
    job = user.up(site).submit("true", "-A x --hold")
    user.run(f"berth reload {user.write('site.toml', site + 'budget = 1')}")
    user.run(f"berth release {job}")
    assert "needs a time limit" in why(user, job)["message"]


def test_why_offers_fewer_nodes_and_no_start_behind_a_job_with_no_limit(user):
    user.up(TWO_NODES + '[[queues]]\nname = "any"\n')
    hold_gpus(user, "-q a --gpus 2")
    wide = int(user.out("sbatch --parsable -p any -N2 -G4 -t 10 --wrap true"))
    behind = user.submit("true", "-q any --gpus 1")
    assert why(user, behind)["estimated_start"] is None
    user.run(f"berth cancel {behind}")
    (remedy,) = (one for one in why(user, wide)["remedies"] if one["kind"] == "nodes")
    user.run(remedy["command"])
    assert user.finished(wide)["gpus"] == 2


def test_a_reservation_names_the_jobs_that_are_in_its_way(lab):
    job = hold_gpus(lab, "-t 2h")
    assert f"job {job} of" in lab.run("berth reserve a --maintenance --from +1h --for 1h").stderr
    assert lab.run("berth reserve b --maintenance --from +3h --for 1h").stderr == ""


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--for 1h", "--maintenance"),
        ("--maintenance", "--for"),
        ("--maintenance --until 2020-01-01", "over before"),
        ("--maintenance --until 2031-02-30", "not a date"),
        ("--maintenance --for 1h --nodes n2", "no node 'n2'"),
        ("--users nobody-at-all --for 1h", "no user"),
    ],
)
def test_a_bad_reservation_is_refused(lab, options, words):
    assert words in lab.run(f"berth reserve x {options}", code=None).stderr
    assert lab.json("berth reservations --json")["reservations"] == []


def test_why_gives_every_reason(lab):
    holder = hold_gpus(lab, "--gpus 2 --mem 60G -t 1h")
    job = int(
        lab.out(f"sbatch --parsable -H -d afterok:{holder} -b now+1hour -G 1 --mem 8G --wrap true")
    )
    answer = why(lab, job)
    causes = [reason["cause"] for reason in answer["reasons"]]
    assert causes == ["held", "dependency", "start_time", "resources", "resources"]
    assert [
        (one["resource"], one["nodes"], one["needed"], one["free"]) for one in answer["shortages"]
    ] == [
        ("gpus", ["n1"], 1, 0),
        ("memory", ["n1"], 8192, 4096),
    ]
    assert [(one["job"], one["user"], one["gpus"]) for one in answer["holders"]] == [
        (str(holder), USER, 2)
    ]


def test_the_drop_ins_give_the_same_answer_as_why(lab):
    holder = hold_gpus(lab, "--gpus 2 -t 1h")
    first, second = (lab.submit("true", "--gpus 2 -t 30m") for _ in range(2))
    began = datetime.datetime.fromisoformat(lab.show(holder)["started"][:19])
    start = began + datetime.timedelta(minutes=90)
    answer = why(lab, second)
    assert (answer["place"], answer["queue_length"]) == (2, 2)
    assert answer["estimated_start"][:19] == start.isoformat()
    assert lab.out(f"squeue --start -h -j {second} -o %S") == start.isoformat() + "\n"
    assert estimated_by_qstat(lab, second, start)
    assert f"job {first} is ahead of it" in answer["message"]
    for reason in answer["reasons"]:
        assert reason["text"].partition(" (in ")[0] in lab.out(f"bjobs -p {second}")


@pytest.mark.parametrize(
    ("options", "kinds"),
    [
        ("-q a --gpus 1 -t 5h", ["time", "queue"]),
        ("-q a --gpus a100:2 -t 30m", ["gpus"]),
        ("-q a --cpus 16 -t 30m", ["cpus", "queue"]),
        ("-q a --gpus a100:1 --mem 40G -t 30m", ["memory"]),
        ("-q a --gpus a100:2 --cpus 16 --mem 64G -t 30m", ["gpus"]),
    ],
)
def test_each_change_that_why_offers_does_start_the_job(user, options, kinds):
    user.up(TWO_NODES)
    hold_gpus(user, "-q a --gpus 1 --mem 32G -t 1h")
    user.submit("true", "-q a --gpus 2 -t 1h")
    for index, kind in enumerate(kinds):
        job = user.submit("true", options)
        remedies = why(user, job)["remedies"]
        assert [remedy["kind"] for remedy in remedies] == kinds
        assert remedies[index]["command"] in user.out(f"berth why {job}"), kind
        user.run(shlex.split(remedies[index]["command"]))
        assert user.finished(job)["state"] == "completed"


def test_why_names_the_nodes_that_are_out_of_service(lab):
    lab.run("berth drain n1 --reason 'bad fan'")
    job = lab.submit("true")
    assert "n1: drained: bad fan" in lab.out(f"berth why {job}")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[[accounts]]\nname = "a"\nparent = "a"', "declared above"),
        ('[[accounts]]\nname = "a"\nshares = 0', "shares"),
        ('[[qos]]\nname = "a"\npreempts = ["normal"]', "lower priority"),
        ('[[qos]]\nname = "a"\npreempts = ["nromal"]', "'normal'"),
        ("[billing]\ngpu = -1", "zero or more"),
        ("[billing]\ngpu = nan", "zero or more"),
        ('[scheduling]\nhalf_life = "0s"', "too short"),
        ('[idle]\nexcept_queues = ["mian"]', "'main'"),
        ('[[queues]]\nname = "q"\nguests = ["*"]', "guest_time"),
        ('[[rules]]\nname = "r"\nmax_gpus = 1\nper = "user"', "max_running_gpus"),
        (
            '[[accounts]]\nname = "class"\n[[rules]]\nname = "r"\nwhen = "account != clas"',
            "'class'",
        ),
    ],
)
def test_a_mistake_in_the_policy_is_named(user, text, words):
    user.write("site.toml", SITE + text)
    assert words in user.run("berth site guide site.toml", code=1).stderr


def test_the_likely_start_goes_by_how_long_such_jobs_have_run(lab):
    options = "--name trial --gpus 2 --time 10h"
    lab.finished(lab.submit("true", options))
    lab.started(lab.submit(lab.gate(), options))
    waiting = lab.submit("true", "--gpus 2")

    why = lab.json(f"berth why --json {waiting}")
    likely, latest = (
        datetime.datetime.fromisoformat(why[key]) for key in ("likely_start", "estimated_start")
    )
    assert latest - likely > datetime.timedelta(hours=9)
    assert "if jobs run as long as those like them have" in lab.out(f"berth why {waiting}")
