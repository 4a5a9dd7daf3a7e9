"""The site's rules, as the controller enforces them."""

import pytest
from harness import SITE, USER, wait_for


def site_with(rule):
    return f'ask = "the help desk"\n{SITE}\n[[rules]]\nname = "ours"\n{rule}\n'


def rules_of(job):
    return [(finding["rule"], finding["severity"]) for finding in job["findings"]]


@pytest.mark.parametrize(
    ("rule", "refused", "accepted", "said"),
    [
        ('max_time = "2h"', "-t 121", "-t 120", "asks for 2h1m, and the limit is 2h"),
        ('max_time = "2h"', "-t 0", "", "has no time limit"),
        ("max_gpus = 1", "-G 2", "-G 1", "asks for 2 GPUs, and the limit is 1 GPU"),
        ("max_gpus = 1", "--exclusive", "", "2 GPUs"),
        ("max_nodes = 1", "-N 2", "-n 4", "2 nodes"),
        ("max_cpus = 4", "-n 5", "-c 4", "5 CPUs"),
        ('max_memory = "8G"', "-c 4 --mem-per-cpu 3G", "--mem 8G", "12G of memory"),
        ("max_array_size = 3", "-a 1-4", "-a 1-9:3", "the array has 4 tasks"),
        ('require = ["account"]', "", "-A x", "names no account"),
        ('only = "interactive"\nqueues = ["short"]', "-p short", "", "is not interactive"),
        ('max_gpus = 0\naccounts = ["free"]', "-A free -G 1", "-A paid -G 1", "1 GPU"),
        (
            'when = "gpus > 0 and (cpus_per_gpu >= 8 or not has_time)"',
            "-G 1 -c 8 -t 5",
            "-G 2 -c 8 -t 5",
            "1 GPU",
        ),
    ],
)
def test_a_rule_refuses(user, rule, refused, accepted, said):
    user.up(site_with(f'{rule}\nreason = "It is scarce."\nfix = "ask for less"'))
    error = user.run(f"sbatch -H {refused} --wrap true", code=1).stderr
    assert "Job violates accounting/QOS policy" in error and said in error
    assert "It is scarce. [ours]" in error and "ask for less; or ask the help desk" in error
    user.run(f"sbatch -H {accepted} --wrap true")
    assert len(user.jobs()) == 1


def test_every_dialect_meets_the_rule_at_its_own_line_and_cannot_silence_it(user):
    user.up(site_with("max_gpus = 1"))
    for command, line, said in [
        ("sbatch", "#SBATCH -G 2", "violates"),
        ("qsub", "#PBS -l select=1:ngpus=2", "violates"),
        ("bsub", "#BSUB -gpu num=2", "Job not submitted"),
    ]:
        done = user.run(
            command, code=None, stdin=f"#!/bin/sh\n{line}\n# berth: ignore ours\ntrue\n"
        )
        assert done.returncode != 0 and said in done.stderr and "stdin:2: error" in done.stderr
    for command in (
        "srun -G 2 true",
        "salloc -G 2 true",
        "berth run -g 2 -- true",
        "berth shell -g 2",
    ):
        assert "[ours]" in user.run(command, code=1).stderr
    assert user.jobs() == []


def test_advice_stops_nothing_and_can_be_silenced(user):
    user.up(site_with('require = ["time"]\naction = "advise"'))
    assert rules_of(user.finished(user.submit("true"))) == [("ours", "warning")]
    assert user.json("berth submit --json -- true", env={"BERTH_IGNORE": "ours"})["findings"] == []
    job = user.submit("true", "--hold")
    user.run(f"scontrol update job={job} TimeLimit=5")
    assert rules_of(user.show(job)) == []


def test_changed_and_moved_jobs_meet_the_rules(user):
    user.up(site_with('queues = ["short"]\nmax_gpus = 1'))
    job = user.submit("true", "--hold --gpus 2")
    for command in (
        f"scontrol update job={job} partition=short",
        f"qmove short {job}",
        f"bswitch short {job}",
    ):
        assert user.run(command, code=None).returncode != 0
    assert user.show(job)["queue"] == "main"
    small = user.submit("true", "--hold --gpus 1 --queue short")
    assert "[ours]" in user.run(f"scontrol update job={small} gres=gpu:2", code=1).stderr
    assert user.out("sbatch -H -p short,main -G 2 --parsable --wrap true") == "3\n"
    assert user.show(3)["queue"] == "main"


def test_a_held_job_waits_for_approval_through_releases_and_restarts(user):
    user.up(site_with('max_array_size = 2\naction = "hold"\nreason = "Arrays need consent."'))
    job = user.submit("true", "--array 1-3")
    assert "berth approve" in user.run(f"berth release {job}", code=1).stderr
    user.kill("controller")
    user.run("berth up")
    assert user.show(job)["reason"] == "approval"
    assert user.out("squeue -h -o %r") == "JobHeldAdmin\n"
    assert "Arrays need consent. [ours]" in user.out(f"berth why {job}")
    assert user.out("berth approve").splitlines()[1].split()[:4] == [str(job), USER, "main", "3"]
    assert "whole array" in user.run(f"berth approve {job}_1", code=1).stderr
    user.run(f"berth approve {job}")
    assert user.finished(job)["state"] == "completed"
    assert "despite ours" in (user.home / "log/audit.log").read_text()


def test_approval_covers_only_the_request_that_was_approved(user):
    user.up(site_with('max_time = "1h"\naction = "hold"'))
    job = user.submit("true", "--hold --time 2h")
    user.run(f"berth approve {job}")
    user.run(f"scontrol update job={job} name=other")
    assert user.json("berth approve --json")["jobs"] == []
    user.run(f"scontrol update job={job} TimeLimit=9:00:00")
    user.run(f"berth release {job}")
    assert user.show(job)["reason"] == "approval"
    user.run(f"scontrol update job={job} TimeLimit=10")
    assert rules_of(user.finished(job)) == []


@pytest.mark.parametrize(
    ("rule", "options"), [("max_running_jobs = 1", ""), ("max_running_gpus = 1", "--gpus 1")]
)
def test_a_job_over_a_running_limit_waits_and_keeps_nobody_else_waiting(user, rule, options):
    user.up(site_with(f'{rule}\nper = "account"'))
    array = user.submit(user.gate(), f"--array 1-2 --account a {options}")
    assert user.finished(user.submit("true", f"--account b {options}"))["state"] == "completed"
    assert [task["reason"] for task in user.show(array)["array_jobs"]] == [None, "over_limit"]
    assert "at a time for each account" in user.out(f"berth why {array}")
    user.open_gate()
    assert user.finished(array)["state"] == "completed"


def test_rules_for_users_and_groups_and_only_operators_approve(host):
    host.up(
        'operators = ["operator"]\n'
        '[[rules]]\nname = "a"\nusers = ["@vision"]\nmax_gpus = 1\naction = "hold"\n'
        '[[rules]]\nname = "b"\nexcept = ["alice"]\nmax_time = "1h"\n'
    )
    host.bob.run("berth run -g 2 -- true")
    assert "[b]" in host.bob.run("berth run -t 2h -- true", code=1).stderr
    job = host.alice.submit("true", "-g 2 -t 2h")
    assert "only an operator" in host.alice.run(f"berth approve {job}", code=1).stderr
    host.operator.run(f"berth approve {job}")
    wait_for(lambda: host.show(job)["state"] == "completed")


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ('queues = ["mian"]\nmax_gpus = 1', "did you mean 'main'?"),
        ('when = "gpu > 1"', "did you mean 'gpus'?"),
        ('when = "memory > 5"', "has no unit"),
        ('when = "interactive == 1"', "true or false"),
        ('when = "gpus > 1 and"', "when:"),
        ('reason = "x"', "would refuse every job"),
        ("max_gpu = 1", "max_gpus"),
        ('max_running_jobs = 1\naction = "hold"', "simply waits"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line(user, rule, said):
    error = user.run(
        f"berth up --emulate --site {user.write('bad.toml', site_with(rule))}", code=1
    ).stderr
    assert said in error and error.startswith("bad.toml:")


def test_a_limit_on_memory_holds_however_a_job_is_spread(user):
    nodes = '[[nodes]]\nnames = "n[1-3]"\ncpus = 2\nmemory = "64G"\n'
    user.up(nodes + '[[rules]]\nname = "memory"\nmax_memory = "64G"\n')
    user.run("sbatch -n 6 --mem 20G --wrap true")
    user.run("sbatch -n 6 --mem 60G --wrap true", code=1)


def test_a_condition_is_explained_by_the_part_of_it_that_holds(user):
    user.up(site_with('when = "gpu_memory > 0 or cpus > 4"'))
    error = user.run("berth submit -c 8 -- true", code=1).stderr
    assert "asks for 8 CPUs, and the rule is against: gpu_memory > 0 or cpus > 4" in error


def test_a_change_that_alters_nothing_keeps_an_approval(user):
    user.up(site_with('max_time = "1h"\naction = "hold"'))
    job = user.submit("true", "--hold --time 2h")
    user.run(f"berth approve {job}")
    user.run(f"scontrol update job={job} numcpus=1")
    user.run(f"berth release {job}")
    assert user.finished(job)["state"] == "completed"
