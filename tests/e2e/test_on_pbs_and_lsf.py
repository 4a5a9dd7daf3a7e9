"""The PBS and LSF engines. Neither scheduler can be installed, so berth's drop-ins stand in."""

import pytest
from harness import wait_for
from terminal import Terminal

import scripts


@pytest.fixture(params=["pbs", "lsf"])
def ana(request, user):
    user.up(scripts.TWO_NODES)
    user.kind = request.param
    site = user.write("far.toml", scripts.TWO_NODES + f'[engine]\nkind = "{request.param}"\n')
    user.env["BERTH_SITE"] = site
    yield user
    del user.env["BERTH_SITE"]


def test_scripts_of_every_dialect_run(ana):
    for script, output in [
        (scripts.SLURM_RANKS, scripts.SLURM_RANKS_OUTPUT),
        (scripts.PBS_GPU_JOB, scripts.PBS_GPU_OUTPUT),
    ]:
        assert ana.out(f"berth run {ana.write('job', script)}") == output
    shown = ana.out(f"berth run {ana.write('job', scripts.LSF_ARRAY)}")
    assert all(line in shown for line in scripts.LSF_OUTPUTS.values())
    assert {
        job["dialect"]
        for job in ana.json("berth queue --all --json", env={"BERTH_SITE": ""})["jobs"]
    } == {ana.kind}


def test_a_command_and_its_exit_code(ana):
    done = ana.run("berth run --gpus 1 -- sh -c 'pwd; echo bad >&2; exit 3'", code=3)
    assert (done.stdout, done.stderr) == (f"{ana.work}\n", "bad\n")


def test_listing_holding_and_cancelling(ana):
    job = ana.submit(f"echo up; {ana.gate()}", "--gpus 2 --name first --time 1h")
    shown = ana.started(job)
    assert (shown["name"], shown["gpus"], shown["walltime_s"]) == ("first", 2, 3600)
    wait_for(lambda: ana.out(f"berth logs {job}") == "up\n")
    assert "2 / 2 fake" in ana.out("berth nodes")
    array = ana.submit("echo $BERTH_ARRAY_INDEX", f"--array 1-4 --after {job}")
    assert ana.show(array)["array_tasks"] == "1-4"
    assert f"job {job}" in ana.out(f"berth why {array}")
    ana.run(f"berth cancel {array}_2")
    ana.run(f"berth hold {array}")
    ana.open_gate()
    assert ana.finished(job)["exit_code"] == 0
    assert "held" in ana.out("berth queue")
    ana.run("berth release --all")
    assert sorted(ana.out(f"berth logs -f {array}").split()) == ["1", "3", "4"]
    assert ana.show(f"{array}_2")["state"] == "cancelled"


def test_the_schedulers_refusal_is_shown(ana):
    ana.write("far.toml", f'[engine]\nkind = "{ana.kind}"\n')
    said = {"pbs": "qsub: Unknown queue", "lsf": "No such queue. Job not submitted."}[ana.kind]
    assert said in ana.run("berth submit -q nope -- true", code=1).stderr


def test_a_lost_reply_does_not_double_the_job(ana):
    command = {"pbs": "qsub", "lsf": "bsub"}[ana.kind]
    ana.write(
        f"bin/{command}",
        f'#!/bin/sh\nberth {command} "$@" >/dev/null; echo Connection timed out >&2; exit 1\n',
    )
    (ana.work / "bin" / command).chmod(0o755)
    ana.env["PATH"] = f"{ana.work}/bin:{ana.env['PATH']}"
    job = ana.submit("true", "--hold")
    assert [one["id"] for one in ana.jobs()] == [job]


def test_a_shell(ana):
    shell = Terminal(ana, "berth shell --gpus 2")
    assert shell.ask("echo $CUDA_VISIBLE_DEVICES") == "0,1"
    assert shell.leave() == 0


def test_import(ana):
    ana.run(f"berth site import {ana.kind} -o new.toml", env={"BERTH_SITE": ""})
    for line in ('name = "pair"', 'names = "n[1-2]"', "cpus = 64", "count = 2", 'max_time = "48h"'):
        assert line in ana.read("new.toml")
    assert ana.out("berth run --site new.toml --gpus 1 -- echo ran") == "ran\n"
