"""The options of submit, queue, logs, cancel, requeue and wait that a day's work needs."""

import subprocess

from harness import PATIENCE, SITE, wait_for


def ids(user, options):
    return sorted({job["id"] for job in user.json(f"berth queue --json {options}")["jobs"]})


def test_variables_and_file_names_in_every_dialect(anyone):
    value = "a 'b', $(c)"
    for number, header in enumerate(["", "#SBATCH --export=NONE", "#PBS -N p", "#BSUB -J l"]):
        script = f'#!/bin/bash\n{header}\n# berth: env FROM_LINE="x y"\necho "$FROM_LINE $GIVEN"\n'
        options = ["--env", f"GIVEN={value}", "--array", "1-2", "--output", "logs/%A-%a.txt"]
        job = int(anyone.out(["berth", "submit", *options, anyone.write(f"job{number}", script)]))
        anyone.run(f"berth wait {job}")
        assert [anyone.read(f"logs/{job}-{task}.txt") for task in (1, 2)] == [f"x y {value}\n"] * 2

    job = anyone.submit("echo plain", "--output out-%j.txt")
    array = anyone.submit("echo $BERTH_JOB_ID", "--array 4-5")
    anyone.run(f"berth wait {job} {array}")
    assert anyone.out(f"berth logs {array}") == f"{array}_4\n{array}_5\n"
    assert anyone.read(f"out-{job}.txt") == "plain\n"


def test_dependencies_waiting_and_failed_tasks(anyone):
    line = "[ $BERTH_ARRAY_INDEX = 1 ] || [ -e mended ] || exit 1$BERTH_ARRAY_INDEX"
    sweep = anyone.submit(line, "--array 1-3 --name sweep")
    report = anyone.submit("echo reported", f"--dependency afterany:{sweep},singleton")
    waited = anyone.run(f"berth wait sweep {report}", code=13)
    assert f"job {sweep}_2 " in waited.stderr
    assert anyone.out("berth logs") == "reported\n"
    assert ids(anyone, "--state failed --name 'sw*'") == [sweep]

    again = int(anyone.out(f"berth rerun {sweep} --failed --hold"))
    assert anyone.show(again)["array_tasks"] == "2-3"
    assert len(anyone.json(f"berth requeue --failed --json {sweep}")["results"]) == 2
    anyone.write("mended", "")
    anyone.run("berth cancel --name sweep")
    assert anyone.finished(again)["state"] == "cancelled"
    assert "no unfinished job named 'swep'" in anyone.run("berth cancel --name swep", code=1).stderr
    assert "no job 9999" in anyone.run("berth wait 9999", code=1).stderr


def test_wait_fails_as_soon_as_any_of_its_jobs_can_never_start(lab):
    held = lab.submit("true", "--hold")
    failing = lab.submit(f"{lab.gate()}; false")
    doomed = lab.submit("true", f"--dependency afterok:{failing}")
    first = lab.submit("false")
    waiting = lab.start(f"berth wait {first} {held} {doomed}", stderr=subprocess.PIPE, text=True)
    assert f"job {first} exited" in waiting.stderr.readline()
    lab.open_gate()
    assert f"job {doomed} cannot start" in waiting.communicate(timeout=PATIENCE)[1]
    assert waiting.returncode == 1
    assert f"job {doomed} cannot start" in lab.run(f"berth wait {held} {doomed}", code=1).stderr


def test_the_last_lines_and_the_labels_of_logs(anyone):
    job = anyone.submit("seq 100000; printf 'end %s' $BERTH_ARRAY_INDEX", "--array 1-2 --name long")
    anyone.run(f"berth wait {job}")
    assert anyone.out(f"berth logs --tail 2 {job}_2") == "100000\nend 2"
    assert anyone.out("berth logs -n 1 --label long") == "[1] end 1\n[2] end 2\n"
    assert anyone.out(f"berth logs --tail 0 {job}") == ""
    assert len(anyone.out(f"berth logs --tail 50000 {job}_1").splitlines()) == 50000

    job = anyone.submit(f"seq 3; {anyone.gate()}; seq 4 6")
    wait_for(lambda: anyone.out(f"berth logs {job}") == "1\n2\n3\n")
    with anyone.start("berth logs -f --tail 1", stdout=subprocess.PIPE, text=True) as follower:
        assert follower.stdout.readline() == "3\n"
        anyone.open_gate()
        assert follower.stdout.read() == "4\n5\n6\n"


def test_the_queue_has_one_row_for_an_array_and_filters(user):
    user.up(SITE.replace('"n1"', '"n[1-2]"'))
    assert user.out("berth run --nodes 2 --gpus 1 -- printenv BERTH_NUM_NODES") == "2\n"
    line = f"[ $BERTH_ARRAY_INDEX != 1 ] || exit 1; {user.gate()}"
    array = user.submit(line, "--array 1-100%2 --name sweep")
    user.started(f"{array}_3")

    _, row = user.out("berth queue").splitlines()
    assert row.split()[:3] == [str(array), "sweep", "running"]
    assert "97 pending (" in row
    assert "2 running" in row
    assert "1 failed" in user.out("berth queue --all")
    assert len(user.out("berth queue --tasks").splitlines()) == 4

    doomed = user.submit("true", f"--after {array}_1")
    assert "can never be met" in user.run(f"berth wait {doomed}", code=1).stderr

    assert ids(user, "--state completed") == [1]
    assert ids(user, "--since 1h --name printenv --name other") == [1]
    assert ids(user, "--until 1h") == ids(user, "--since 2000-01-01 --until 2000-01-02") == []
    assert "did you mean 'running'" in user.run("berth queue --state runing", code=1).stderr


def test_logs_need_no_shared_home(network):
    head, node = network.cluster("", nodes=1)
    home = head.alice.env["HOME"]
    node.run(f"mount -t tmpfs -o uid=61001 tmpfs {home}")

    line = "seq 200000; echo oops >&2"
    done = head.alice.run(["berth", "run", "--gpus", "1", "--", "sh", "-c", line])
    assert (len(done.stdout.splitlines()), done.stderr) == (200000, "oops\n")
    assert head.run(f"ls -A {home}").stdout == ""
    assert head.alice.out("berth logs --tail 1") == "200000\n"
    head.alice.run("berth run --gpus 1 -- python3 -c 1/0", code=1)
    assert "ZeroDivisionError" in head.alice.out("berth why")
    assert "belongs to alice" in head.bob.run("berth logs 1", code=1).stderr

    node.run("berth down")
    head.wait_for_state(node.name, "offline")
    assert "which is out of contact" in head.alice.run("berth logs 1").stderr


def test_the_queue_can_be_narrowed_to_held_jobs(lab):
    held = lab.out("sbatch --parsable --hold --wrap true").strip()
    later = lab.out("sbatch --parsable --begin=now+1day --wrap true").strip()

    def listed(states):
        return {str(job["id"]) for job in lab.json(f"berth queue --json --state {states}")["jobs"]}

    assert listed("held") == {held}
    assert listed("pending") == listed("held,pending") == {held, later}
