"""State that the release stored opens, whole, in today's build."""

import re

from comparisons import differences
from harness import USER
from web import Server
from workload import USAGE, Workload

# These change by themselves for as long as a job is unfinished.
MOVING_KEYS = {
    "elapsed_s",
    "cpu_time_ms",
    "peak_memory_mib",
    "efficiency",
    "priority",
    "estimated_start",
    "committed",
}
# As in "14:03:59", "(in 59m58s)" and nodestat's "0.07".
CLOCK_OR_LOAD = re.compile(r"\d+:\d\d(:\d\d)?|\(in \w+\)|\d+\.\d\d$", re.MULTILINE)


# Listings that have been brought nearer to the real scheduler's, and the lines that were corrected.
# The other lines must all be there still, in any order and with any spacing.
CORRECTED_LINES = {
    "qstat -x -f": r"comment|exec_(host|vnode)|Exit_status|project|Resource_List\.(place|select)",
    "qstat -f": r"project|Resource_List\.(place|select)",
    "qstat -a -n": r" R |^ ",
    "qstat -Q": r"^main",
    "pbsnodes -a": r"jobs =",
    "bjobs -l": r"Command <|Submitted from",
    "bqueues": r"$^",
}


def lost_lines(question, old, new):
    start = next((start for start in CORRECTED_LINES if question.startswith(start)), None)
    if start is None:
        return [] if old == new else [old, new]
    kept = [line.split() for line in new.splitlines()]
    return [
        line
        for line in old.splitlines()
        if line.split() not in kept and not re.search(CORRECTED_LINES[start], line)
    ]


def json_answers(workload):
    answers = {question: workload.lab.json(question) for question in workload.json_questions()}

    # The running jobs' bills grow, which also changes the order of the rows.
    rows = answers[USAGE]["usage"]
    rows.sort(key=lambda row: (row["account"], row["queue"], str(row["model"])))
    for row in rows:
        if row["account"] == "present":
            row.update(gpu_hours=0, cpu_hours=0, gigabyte_hours=0, billed=0)
    return answers


def text_answers(workload):
    lab = workload.lab
    return {
        **{question: lab.out(question) for question in workload.history_questions()},
        **{
            question: CLOCK_OR_LOAD.sub("*", lab.out(question))
            for question in workload.queue_questions()
        },
    }


def test_every_answer_is_the_same_after_the_upgrade(user):
    workload = Workload(user)
    old_json, old_text = json_answers(workload), text_answers(workload)
    jobs = old_json["berth queue --json --all"]["jobs"]
    states = {"pending", "running", "completed", "failed", "cancelled", "timed_out"}
    reasons = {"resources", "held", "dependency", "array_limit", "approval", "start_time"}
    assert {job["state"] for job in jobs} == states
    assert {job["reason"] for job in jobs} >= reasons
    assert old_json[USAGE]["budgets"][0]["spent"] > 0
    assert [question for question, text in old_text.items() if not text.strip()] == []

    user.upgrade()
    new_json, new_text = json_answers(workload), text_answers(workload)
    assert differences(old_json, new_json, MOVING_KEYS) == []
    for job in workload.finished.values():
        question = f"berth show --json {job}"
        assert differences(old_json[question], new_json[question]) == []
    for question, text in old_text.items():
        assert lost_lines(question, text, new_text[question]) == [], question


def test_tokens_and_samples_outlast_the_upgrade(user):
    workload = Workload(user)
    route = f"jobs/{workload.finished['completed']}/history"
    with Server(user, "--no-link") as web:
        history = web.api(route, token=workload.token)
    assert history["samples"]

    user.upgrade()
    with Server(user, "--no-link") as web:
        assert web.api("me", token=workload.token)["user"] == USER
        web.api("me", 401, token=workload.revoked_token)
        assert differences(history, web.api(route, token=workload.token)) == []

        # The release promised that its tokens start no job.
        for action in ("rerun", "requeue"):
            route = f"jobs/{workload.finished['completed']}/{action}"
            assert "older berth" in web.api(route, 403, token=workload.token, body="")["error"]


def test_pending_jobs_run_once_with_their_scripts_and_environments(user):
    workload = Workload(user)
    pending, throttled = workload.pending, workload.running["throttled"]
    highest_id = max(map(int, user.out("sacct -nX -o JobIDRaw").split()))

    user.upgrade()
    assert user.submit("true") > highest_id
    user.run(f"qrls {pending['held']}")
    user.run(f"berth approve {pending['unapproved']}")
    user.run(f"scontrol update JobId={pending['deferred']} StartTime=now")
    user.open_gate()
    user.drain()

    tasks = [f"{throttled}_{index}" for index in (1, 2, 3)]
    tasks += [f"{pending['sweep']}_{index}" for index in (2, 4, 6)]
    jobs = [job for name, job in pending.items() if name != "sweep"]
    assert sorted(user.read("runs").splitlines()) == sorted(f"{job} kept" for job in tasks + jobs)
    assert {user.show(job)["state"] for job in tasks + jobs} == {"completed"}


def test_a_finished_job_is_requeued_from_its_stored_script(lab):
    job = lab.finished(lab.submit("echo ran >>runs"))["id"]
    lab.upgrade()
    lab.run(f"berth requeue {job}")
    lab.drain()
    assert lab.read("runs") == "ran\nran\n"


def test_the_releases_backup_is_restored(lab):
    failed = lab.finished(lab.submit("exit 3"))
    held = lab.submit("exit 4", "--hold")
    lab.run("berth backup saved")
    lab.run("berth down --cancel")

    lab.install_today()
    lab.run("berth restore saved")
    lab.run("berth up")
    assert differences(failed, lab.show(failed["id"])) == []
    lab.run(f"berth release {held}")
    assert lab.finished(held)["exit_code"] == 4
