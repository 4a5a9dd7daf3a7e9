"""The site's submit hook, which may refuse or amend each request."""

import subprocess

import pytest
from harness import SITE, USER, variables, wait_for


def up_with_hook(user, body, more=""):
    path = user.work / "hook"
    path.write_text(f"#!/bin/sh\ncd {user.work}\n{body}\n")
    path.chmod(0o755)
    return user.up(f'{SITE}\n[hooks]\nsubmit = "{path}"\n{more}')


def test_the_hook_sees_each_request_once_and_its_words_stay_text(user):
    up_with_hook(user, "env > seen; echo >> runs")
    name = "$(touch owned); `id`"
    user.run(["sbatch", "-J", name, "--gres=gpu:2", "-c", "4", "-t", "30", "--wrap", "true"])
    seen = variables(user.read("seen"))
    expected = {"NAME": name, "USER": USER, "NUM_GPUS": "2", "NUM_CPUS": "4", "SECONDS": "1800"}
    assert {key: seen[f"BERTH_JOB_{key}"] for key in expected} == expected
    assert user.read("runs") == "\n" and not (user.work / "owned").exists()


@pytest.mark.parametrize("command", ["sbatch --wrap true", "qsub -- /bin/true", "bsub true"])
def test_a_refusal_reaches_the_user_and_queues_nothing(user, command):
    up_with_hook(user, "echo 'name your grant with --comment' >&2; exit 1")
    done = user.run(command, code=None)
    assert done.returncode != 0 and "name your grant" in done.stderr
    assert not user.jobs()


def test_an_amended_job_is_still_held_to_the_sites_limits(user):
    up_with_hook(user, "echo queue=short; echo time=$(cat time); echo cpus=3; echo note=moved")
    user.write("time", "20m")
    receipt = user.json("berth submit --json --hold -- true")
    job = user.show(receipt["id"])
    assert (job["queue"], job["walltime_s"], job["cpus"]) == ("short", 1200, 3)
    assert [one["message"] for one in receipt["findings"] if one["rule"] == "submit-hook"] == [
        "moved"
    ]
    user.write("time", "2h")
    assert "1h" in user.run("berth submit -- true", code=1).stderr


def test_a_hook_that_repeats_the_jobs_size_changes_nothing(user):
    up_with_hook(user, "echo cpus=$BERTH_JOB_NUM_CPUS; echo gpus=$BERTH_JOB_NUM_GPUS")
    job = user.show(user.out("sbatch --parsable -H -n 4 -c 2 --gpus=2 --wrap true").strip())
    assert (job["tasks"], job["cpus"], job["gpus"]) == (4, 8, 2)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("echo colour=red", "wrong line"),
        ("echo hello", "KEY=VALUE"),
        ("kill -KILL $$", "submit hook"),
        ("exec /no/such/program", "submit hook"),
        ("yes note=x", "submit hook"),
        ("exec sleep 600", "submit hook"),
    ],
)
def test_a_broken_hook_lets_no_job_through(user, body, complaint):
    up_with_hook(user, body, 'submit_timeout = "1s"')
    refusal = user.run("berth submit -- true", code=1).stderr
    assert complaint in refusal and "administrator" in refusal
    assert not user.jobs()


def test_the_controller_serves_others_while_hooks_run(user):
    up_with_hook(user, f"echo >> runs; {user.gate()}", 'submit_timeout = "10m"')
    commands = [
        user.start(f"sbatch -H -J {number} --wrap true", stdout=subprocess.DEVNULL)
        for number in range(20)
    ]
    wait_for(lambda: (user.work / "runs").exists() and len(user.read("runs")) == 4)
    assert not user.jobs()
    user.open_gate()
    assert [command.wait() for command in commands] == [0] * 20
    assert len(user.jobs()) == 20


def test_a_user_cannot_change_a_job_into_what_the_hook_refuses(host):
    hook = host.hook("submit", '[ "$BERTH_JOB_NUM_GPUS" -lt 2 ] || { echo "one GPU" >&2; exit 1; }')
    host.up(f'[hooks]\nsubmit = "{hook}"')
    job = host.alice.submit("true", "--hold --gpus 1")
    assert "one GPU" in host.alice.run(f"berth change {job} --gpus 2", code=1).stderr
    assert host.show(job)["gpus"] == 1
    host.run(f"berth change {job} --gpus 2")
    assert host.show(job)["gpus"] == 2
