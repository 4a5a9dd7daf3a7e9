"""Backups, and what a restore does with the jobs that began after one."""

import os
import re
import signal
import socket
import subprocess
import time

import pytest
from harness import BUILD, PATIENCE, SITE, is_alive, wait_for
from hung_mount import hung_mount
from web import Server


def events(cluster, kind):
    found = cluster.json("berth events --json")["events"]
    return [event for event in found if event["kind"] == kind]


def restore(cluster):
    cluster.run("berth down")
    cluster.run("berth restore saved")
    cluster.run("berth up")


def test_a_restore_adopts_the_jobs_that_began_after_the_backup(lab):
    waiting = lab.submit(f"echo waiting >>runs; {lab.gate()}", "--gpus 1 --hold")
    lab.run("berth backup saved")
    lab.run(f"berth release {waiting}")
    newer = lab.submit(f"echo newer >>runs; {lab.gate('never')}", "--gpus 1 --time 1h")
    array = lab.submit(f"echo task >>runs; {lab.gate()}", "--array 1-2")
    ending = lab.submit(f"echo $$ >pid; echo ending >>runs; {lab.gate('early')}; exit 3")
    for job in (waiting, newer, f"{array}_1", f"{array}_2", ending):
        lab.started(job)
    lab.run(f"scontrol update job={newer} timelimit=3:00:00")
    lab.run(f"srun --jobid {newer} true")
    before = lab.show(newer)

    lab.run("berth down")
    lab.open_gate("early")
    pid = int(lab.wait_for_text("pid"))
    wait_for(lambda: not is_alive(pid))
    restore(lab)
    wait_for(lambda: len(events(lab, "adopted")) == 5, "five adoptions")

    assert lab.finished(ending)["exit_code"] == 3
    after = lab.started(newer)
    for key in ("state", "started", "walltime_s", "stdout", "gpus"):
        assert after[key] == before[key]
    blocked = lab.submit("true", "--gpus 1")
    assert lab.show(blocked)["state"] == "pending"
    assert lab.out(f"srun --jobid {newer} printenv SLURM_JOB_ID") == f"{newer}\n"
    for command in (f"scontrol requeue {newer}", f"berth rerun {ending}"):
        assert "its script is lost" in lab.run(command, code=1).stderr

    lab.run(f"berth cancel {newer}")
    lab.open_gate()
    lab.drain()
    states = [lab.show(job)["state"] for job in (waiting, newer, array, blocked)]
    assert states == ["completed", "cancelled", "completed", "completed"]
    assert sorted(lab.read("runs").split()) == ["ending", "newer", "task", "task", "waiting"]
    assert sum(row["jobs"] for row in lab.json("berth usage --json")["usage"]) == 6
    wait_for(lambda: os.listdir(lab.home / "spool/n1") == ["identity"], "an empty spool")


def test_a_job_on_more_nodes_than_keep_its_record_is_adopted_and_its_last_node_knows_them_all(user):
    wide = user.up('[[nodes]]\nnames = "n[1-10]"\ncpus = 2\nmemory = "4G"\ngpus = 2\n')
    wide.run("berth backup saved")
    job = wide.submit(wide.gate(), "--nodes 10 --gpus 2")
    wide.started(job)
    restore(wide)
    wait_for(lambda: events(wide, "adopted"), "the adoption")

    from_last_node = f"srun --jobid {job} --overlap -N1 -n1 -w n10 srun --overlap -N2 -n2 -w n2,n9"
    names = wide.out(f"{from_last_node} printenv SLURMD_NODENAME SLURM_JOB_NODELIST")
    assert sorted(names.split()) == ["n2", "n9", "n[1-10]", "n[1-10]"]
    wide.open_gate()
    assert wide.finished(job)["state"] == "completed"
    assert not events(wide, "not_adopted")


def test_an_interactive_job_outlives_a_restore(lab):
    lab.run("berth backup saved")
    line = "echo >began; read word; echo $word; exit 4"
    with lab.start(
        ["srun", "sh", "-c", line], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as srun:
        lab.wait_for_text("began")
        restore(lab)
        wait_for(lambda: events(lab, "adopted"), "the adoption")
        assert srun.communicate(b"still here\n")[0] == b"still here\n"
    assert srun.returncode == 4
    assert lab.finished(1)["exit_code"] == 4


def test_a_command_that_waits_for_its_job_is_patient_until_the_node_is_back(network):
    head, gpu1 = network.cluster(nodes=1)
    head.run("berth backup saved")
    words = ["berth", "run", "--", "sh", "-c", f"echo >began; {head.gate()}; exit 4"]
    with head.alice.start(words) as run:
        head.wait_for_text("began")
        gpu1.run("berth down")
        restore(head)
        assert "there is no job" in head.run("berth show 1", code=1).stderr
        gpu1.run("berth up")
        head.open_gate()
    assert run.returncode == 4


def test_nodes_bring_a_job_back_one_by_one_and_cannot_make_one_up(network):
    head, gpu1, gpu2 = network.cluster(nodes=2)
    head.run("berth backup saved")
    wide = int(
        head.alice.out(["sbatch", "--parsable", "-N2", "--gpus-per-node=2", "--wrap", head.gate()])
    )
    altered = int(
        head.alice.out(
            ["sbatch", "--parsable", "-w", "gpu2", "-J", "genuine", "--wrap", head.gate()]
        )
    )
    head.started(wide)
    head.started(altered)

    gpu1.run("berth down")
    record = gpu2.home / f"spool/gpu2/{altered}.1.launch"
    record.write_bytes(record.read_bytes().replace(b"genuine", b"altered"))
    head.power_off()
    head.run("rm -r /var/lib/berth")
    head.run("berth restore saved")
    head.run("berth up")

    (refusal,) = wait_for(lambda: events(head, "not_adopted"), "the refusal")
    assert "has not signed" in refusal["text"]
    assert head.show(wide)["reason"] == "out_of_contact"
    gpu1.run("berth up")
    head.started(wide)
    assert head.alice.out(f"srun --jobid {wide} -N2 hostname").count("gpu") == 2

    head.open_gate()
    assert head.finished(wide)["state"] == "completed"
    assert [job["id"] for job in head.jobs()] == [wide]


def schedule(folder, more=""):
    return f'\n[backups]\nfolder = "{folder}"\n{more}\n'


def reload(lab, folder, more):
    lab.run(["berth", "reload", lab.write("site.toml", SITE + schedule(folder, more))])


def backups_in(folder):
    return sorted(path.parent.name for path in folder.glob("*Z/scheduled"))


def diagnosis(cluster):
    findings = cluster.json("berth doctor --json", code=None)["findings"]
    return next(finding for finding in findings if finding["rule"] == "backups")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "backups").mkdir(mode=0o700)
    return tmp_path / "backups"


def test_the_schedule_prunes_only_its_own_backups_and_they_restore(lab, folder):
    own = ["lab-20200101T000000Z", "lab-20200102T000000Z.partial"]
    kept = ["lab-20200103T000000Z-keep", "other-20200101T000000Z"]
    for name in own + kept:
        (folder / name).mkdir()
        (folder / name / "scheduled").touch()
    # Somebody is still copying the oldest elsewhere.
    size = 20 << 20
    (folder / own[0] / "berth.db").write_bytes(bytes(size))
    being_read = os.open(folder / own[0] / "berth.db", os.O_RDONLY)
    job = lab.submit("true", "--hold")
    reload(lab, folder, 'every = "1s"\nkeep = 2')
    kept.append("lab-20200104T000000Z")
    lab.run(f"berth backup {folder}/{kept[-1]}")

    wait_for(lambda: not any((folder / name).exists() for name in own), "the pruning")
    lab.run("berth down")
    assert all((folder / name).exists() for name in kept)
    assert os.fstat(being_read).st_size == size
    os.close(being_read)
    newest = max(set(backups_in(folder)) - set(kept))
    assert (folder / newest).stat().st_mode & 0o777 == 0o700
    lab.run(f"berth restore {folder}/{newest}")
    lab.run("berth up")
    assert lab.show(job)["state"] == "pending"


def test_a_failure_is_reported_until_it_passes_and_a_restart_keeps_the_schedule(lab, folder):
    moved = folder.rename(folder.with_name("moved"))
    reload(lab, folder, 'every = "1s"')
    assert "there is no folder" in wait_for(lambda: events(lab, "backup_failed"))[0]["text"]
    assert not folder.exists()
    moved.chmod(0o777)
    moved.rename(folder)
    wait_for(lambda: "chmod go-w" in diagnosis(lab)["fix"], "the doctor to name the fault")
    assert diagnosis(lab)["severity"] == "error"
    assert "a backup has failed" in (lab.home / "log/controller.log").read_text()
    assert not os.listdir(folder)

    folder.chmod(0o700)
    wait_for(lambda: diagnosis(lab)["severity"] == "note", "a good backup")
    reload(lab, folder, 'every = "1h"')
    lab.run("berth down")
    taken = backups_in(folder)
    lab.run("berth up")
    lab.finished(lab.submit("sleep 1.5"))  # the controller looks at the schedule every second
    assert backups_in(folder) == taken
    assert "last good backup" in diagnosis(lab)["message"]
    with Server(lab) as web:
        metrics = web.fetch("metrics", token="")[1]
    assert "berth_backup_failing 0\n" in metrics
    assert "berth_backup_interval_seconds 3600\n" in metrics
    last = re.search(r"(?m)^berth_backup_last_success_timestamp_seconds (\d+)$", metrics)
    assert 0 <= time.time() - int(last[1]) < 600


def test_a_scheduled_backup_ends_when_its_controller_steps_down(lab):
    """The test stands for the leader, whose process lives on while its sockets close."""
    folder = lab.work / "backups"
    folder.mkdir(mode=0o700)
    controller = lab.pid("controller")
    ours, theirs = socket.socketpair()
    os.kill(controller, signal.SIGSTOP)
    try:
        with ours, theirs:
            words = [BUILD / "bin/berthd", "scheduled-backup", lab.home, "lab", folder, "1"]
            helper = lab.start(words, stdin=theirs)
            wait_for(lambda: any(folder.iterdir()), "the backup to begin")
        assert helper.wait(PATIENCE) == -signal.SIGKILL
    finally:
        os.kill(controller, signal.SIGCONT)


def test_a_folder_that_hangs_or_is_full_delays_nobody(host):
    folder = host.folder / "backups"
    folder.mkdir(mode=0o700)
    site = 'operators = ["@admins"]\n' + schedule(folder, 'every = "1s"\ntimeout = "1s"')

    def failures():
        return " ".join(event["text"] for event in events(host, "backup_failed"))

    host.run(f"mount -t tmpfs -o size=32k,mode=700 tmpfs {folder}")
    with hung_mount(host, folder):
        host.up(site)
        wait_for(lambda: "took too long" in failures(), "the timeout")
        assert host.alice.out("berth run -- echo served") == "served\n"
        host.run("berth backup saved")
        wait_for(lambda: "is stuck" in failures(), "the next try")
    wait_for(lambda: "No space left" in failures(), "the full disk")

    refusal = host.operator.reload(site.replace(str(folder), "/tmp"), code=1)
    assert "only root may change [backups]" in refusal.stderr
    host.operator.reload('name = "renamed"\n' + site)
