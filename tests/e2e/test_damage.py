"""Files that are removed or cut short, under the daemons or behind their backs."""

import os
import shutil
import subprocess

import pytest
from harness import BUILD, is_alive, wait_for

DAEMONS = ("controller", "node-n1")


def salvage(lab):
    """Does what the refusal says."""
    refusal = lab.run("berth up", code=1).stderr
    fix = f"berth restore {lab.home}/state"
    assert fix in refusal
    lab.run(fix)
    lab.run("berth up")
    return refusal


@pytest.mark.parametrize("harm", ["emptied", "removed", "cut short"])
def test_a_wal_that_lost_commits_is_refused_and_nothing_runs_twice(lab, harm):
    wal = lab.home / "state/berth.db-wal"
    lab.run("berth down")  # which empties the WAL into the database
    lab.run("berth up")
    first = int(lab.out("sbatch --parsable --begin now+1hour --wrap 'echo >>runs'"))
    length = wal.stat().st_size
    lab.run(f"scontrol update job={first} starttime=now")
    lab.finished(first)
    last = lab.submit("true", "--hold")
    lab.kill(*DAEMONS)
    if harm == "removed":
        wal.unlink()
    else:
        os.truncate(wal, 0 if harm == "emptied" else length)

    assert "has lost its last" in salvage(lab)
    if harm == "cut short":
        assert lab.show(first)["reason"] == "held_by_operator"
    assert lab.finished(lab.submit("true"))["id"] > last
    assert lab.read("runs") == "\n"


def test_a_wal_that_is_put_back_after_the_refusal_loses_nothing(lab):
    wal = lab.home / "state/berth.db-wal"
    lab.submit("true", "--hold")
    lab.kill(*DAEMONS)
    saved = wal.rename(lab.work / "wal")
    lab.run("berth up", code=1)
    saved.replace(wal)
    lab.run("berth up")
    assert len(lab.jobs()) == 1


def test_a_state_folder_that_has_gone_is_never_an_empty_queue(lab):
    last = lab.submit("true", "--hold")
    lab.run("berth down")
    shutil.rmtree(lab.home / "state")
    assert "has run before" in salvage(lab)
    assert lab.submit("true") > last


LIVE_HARMS = {
    "the WAL is removed": "rm state/berth.db-wal",
    "the database is removed": "rm state/berth.db",
    "the folder is removed": "rm -r state",
    "the folder is replaced": "mv state other; mv old state",
}


@pytest.mark.parametrize("harm", LIVE_HARMS)
def test_state_removed_under_a_live_controller_is_written_again(lab, harm):
    shutil.copytree(lab.home / "state", lab.home / "old")
    lab.submit("true", "--hold")
    subprocess.run(["sh", "-ec", LIVE_HARMS[harm]], cwd=lab.home, check=True)
    lab.submit("true", "--hold")
    lab.kill(*DAEMONS)
    lab.run("berth up")
    assert [job["id"] for job in lab.jobs()] == [1, 2]


def test_an_idle_controller_writes_its_state_again_too(lab):
    lab.submit("true", "--hold")
    shutil.rmtree(lab.home / "state")
    wait_for((lab.home / "state/berth.db").exists)
    lab.run("berth down")
    lab.run("berth up")
    assert len(lab.jobs()) == 1


def test_a_wal_emptied_under_a_live_controller_stops_it(lab):
    last = lab.submit("true", "--hold")
    controller = lab.pid("controller")
    os.truncate(lab.home / "state/berth.db-wal", 0)
    assert lab.run("sbatch -H --wrap true", code=1).stdout == ""
    wait_for(lambda: not is_alive(controller))
    assert "cut short under the controller" in (lab.home / "log/controller.log").read_text()
    salvage(lab)
    assert lab.submit("true") > last


def start_two_on_the_same_gpus(lab):
    """The second waits for the first, and exits 99 if it meets it."""
    line = (
        "exec 9>>lock; flock -n 9 || exit 99; echo $BERTH_JOB_ID >>runs; {}; echo >>ended; exit 5"
    )
    lab.started(lab.submit(line.format(lab.gate()), "--gpus 2 --requeue"))
    lab.wait_for_text("runs")
    lab.submit(line.format("true"), "--gpus 2")


def remove(lab, patterns):
    subprocess.run(f"rm -r {patterns}", shell=True, cwd=lab.home, check=True)


@pytest.mark.parametrize("files", ["spool/n1/1.*", "spool"])
@pytest.mark.parametrize("daemons", ["restarted", "left running", "away until it has ended"])
def test_a_job_outlives_the_removal_of_its_spool(lab, files, daemons):
    start_two_on_the_same_gpus(lab)
    if daemons != "left running":
        lab.kill(*DAEMONS)
    remove(lab, files)
    if daemons == "away until it has ended":
        lab.open_gate()
        lab.wait_for_text("ended")
    else:
        lab.run("berth up")
        assert lab.finished(lab.submit("true"))["state"] == "completed"
        assert [lab.show(job)["state"] for job in (1, 2)] == ["running", "pending"]

    lab.run("berth up")
    lab.open_gate()
    assert [lab.finished(job)["exit_code"] for job in (1, 2)] == [5, 5]
    assert lab.read("runs").split() == ["1", "2"]


@pytest.mark.parametrize("files", ["spool", "spool links"])
def test_a_job_whose_spool_was_removed_can_be_cancelled(lab, files):
    start_two_on_the_same_gpus(lab)
    lab.kill(*DAEMONS)
    remove(lab, files)
    lab.run("berth up")
    lab.run("berth cancel 1")
    assert (lab.finished(1)["state"], lab.finished(2)["exit_code"]) == ("cancelled", 5)


@pytest.mark.parametrize("files", ["spool/n1/1.* links/spool/n1/1.*", "spool links"])
def test_a_job_with_no_record_left_keeps_its_gpus_and_is_not_run_again(lab, files):
    start_two_on_the_same_gpus(lab)
    lab.kill(*DAEMONS)
    remove(lab, files)
    lab.run("berth up")
    assert lab.finished(lab.submit("true"))["state"] == "completed"
    assert [lab.show(job)["state"] for job in (1, 2)] == ["running", "pending"]

    lab.open_gate()
    assert (lab.finished(1)["state"], lab.finished(2)["exit_code"]) == ("node_failed", 5)
    assert lab.read("runs").split() == ["1", "2"]


@pytest.mark.parametrize("files", ["run", "run links", "run/*.pid links"])
@pytest.mark.parametrize("command", ["down", "up"])
def test_up_and_down_find_the_daemons_after_run_was_cleaned(lab, files, command):
    start_two_on_the_same_gpus(lab)
    before = [lab.pid(daemon) for daemon in DAEMONS]
    remove(lab, files)
    lab.run(f"berth {command}")
    if command == "up":
        before = [pid for pid in before if pid not in map(lab.pid, DAEMONS)]
    assert not any(map(is_alive, before))

    lab.run("berth up")
    lab.open_gate()
    assert [lab.finished(job)["exit_code"] for job in (1, 2)] == [5, 5]


def test_the_daemons_of_a_cluster_below_the_home_are_left_alone(lab):
    inner = {"BERTH_HOME": str(lab.home / "inner")}
    lab.run("berth up --site site.toml --emulate", env=inner)
    try:
        controller = int((lab.home / "inner/run/controller.pid").read_text())
        lab.run("berth down")
        assert is_alive(controller)
    finally:
        lab.run("berth down", env=inner)


def test_commands_reach_the_same_daemons_after_run_was_cleaned(lab):
    before = [lab.pid(daemon) for daemon in DAEMONS]
    remove(lab, "run")
    wait_for(lambda: len(list(lab.home.glob("run/*"))) == 4)
    assert lab.out("sbatch --parsable --wrap true") == "1\n"
    assert [lab.pid(daemon) for daemon in DAEMONS] == before


def test_nothing_starts_beside_a_daemon_whose_pid_file_has_gone(lab):
    lab.run("berth backup saved")
    remove(lab, "links run")
    assert "running already" in lab.run(f"{BUILD}/bin/berthd agent n1", code=1).stderr
    assert "controller is running" in lab.run("berth restore saved", code=1).stderr
