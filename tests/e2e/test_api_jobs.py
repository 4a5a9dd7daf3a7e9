"""What the API says of one job: an array's tasks, what it used, its steps and its events."""

import pytest
from harness import wait_for
from test_api_actions import api_on, token_of
from test_confinement import confined
from web import load

SWEEP = """
    import os, sys
    index = int(os.environ["BERTH_ARRAY_INDEX"])
    if index in (2, 5, 9):
        {}["lr"]
    if index in (3, 4):
        sys.exit("torch.OutOfMemoryError: CUDA out of memory.")
    if index == 7:
        print("<b>giving up</b>")
        sys.exit(4)
"""


def counts_in(report):
    return {one["state"]: one["count"] for one in report["counts"]}


def test_an_arrays_failures_are_grouped_by_cause_as_in_show_and_why(lab, web):
    lab.write("sweep.py", SWEEP)
    array = lab.submit("python3 sweep.py", "--array 1-12 --hold")
    lab.run(f"berth release {array}_[1-10]")
    wait_for(
        lambda: counts_in(web.api(f"jobs/{array}/tasks")).keys() == {"completed", "failed", "held"}
    )

    report = web.api(f"jobs/{array}/tasks")
    assert (report["total"], report["unread"]) == (12, 0)
    assert counts_in(report) == {"completed": 4, "failed": 6, "held": 2}
    groups = report["failures"]
    assert [(one["cause"], one["count"], one["tasks"], one["example"]) for one in groups] == [
        ("python-exception", 3, "2,5,9", f"{array}_2"),
        ("gpu-memory", 2, "3-4", f"{array}_3"),
        ("", 1, "7", f"{array}_7"),
    ]
    assert (groups[0]["evidence"], groups[2]["message"]) == ("KeyError: 'lr'", "exited with code 4")
    for group, stream in zip(groups, ("stderr", "stderr", "stdout"), strict=True):
        why = web.api(f"jobs/{group['example']}/why")
        assert (why["cause"], why["fix"]) == (group["cause"], group["fix"])
        assert why["evidence_stream"] == group["evidence_stream"] == stream
    assert web.api(f"jobs/{array}_1/why")["evidence_stream"] is None

    assert lab.json(f"berth why --json {array}")["array"] == report
    assert "array" not in lab.json(f"berth why --json {array}_2")
    paragraphs = lab.out(f"berth why {array}").partition("4 completed, 6 failed, 2 held\n")[2]
    assert paragraphs.startswith("3 tasks: Python raised KeyError at sweep.py:4 [python-exception]")
    assert f"log of {array}_7: <b>giving up</b>" in paragraphs
    shown = lab.out(f"berth show {array}")
    assert "4 completed, 6 failed, 2 held" in shown and paragraphs in shown

    quick = web.api(f"jobs/{array}/tasks?causes=false")
    assert quick == report | {"failures": [], "unread": 6}
    whole = web.api(f"jobs/{array}")
    assert whole == lab.show(array) and whole["task_counts"] == report["counts"]
    del whole["array_jobs"]
    assert web.api(f"jobs/{array}?tasks=false") == whole


def test_only_so_many_logs_are_read_and_a_rare_ending_is_among_them(lab, web):
    line = 'echo "CUDA out of memory" >&2; exit $((BERTH_ARRAY_INDEX == 77 ? 9 : 1))'
    array = lab.submit(line, "--array 1-130")
    lab.drain()
    report = web.api(f"jobs/{array}/tasks")
    assert report["unread"] == 30
    assert [(one["cause"], one["count"], one["unread"]) for one in report["failures"]] == [
        ("gpu-memory", 100, 0),
        ("", 30, 30),
    ]
    assert report["failures"][1]["message"] == "exited with code 1"
    assert "the logs of 30 of them were not read" in lab.out(f"berth show {array}")


def test_a_log_that_cannot_be_read_counts_as_unread(lab, web):
    array = lab.submit("exit 3", "--array 1-3 -o log-%a")
    lab.drain()
    (lab.work / "log-2").unlink()
    (lab.work / "log-3").unlink()
    (lab.work / "log-3").mkdir()

    report = web.api(f"jobs/{array}/tasks")
    assert report["unread"] == 2
    assert [(one["tasks"], one["unread"]) for one in report["failures"]] == [("2-3", 2), ("1", 0)]
    assert lab.json(f"berth why --json {array}")["array"] == report


def test_why_goes_by_the_last_run_of_a_retried_job_as_the_command_does(lab, web):
    line = "[ $BERTH_JOB_RUN = 2 ] || echo 'CUDA out of memory'; exit 3"
    job = lab.finished(lab.submit(line, "--retry 1"))["id"]
    why = web.api(f"jobs/{job}/why")
    assert why["cause"] != "gpu-memory"
    assert why == lab.json(f"berth why --json {job}")


def test_a_huge_waiting_array_and_a_plain_job_are_counted(lab, web):
    lab.submit(lab.gate(), "--gpus 2 --time 1h")
    array = lab.submit("true", "--array 1-1000000 --gpus 1 --time 1h")
    lab.run(f"berth hold {array}_[1-10]")
    assert counts_in(web.api(f"jobs/{array}/tasks")) == {"held": 10, "pending": 999_990}
    assert counts_in(web.api(f"jobs/{array}_[9-12]/tasks")) == {"held": 2, "pending": 2}
    assert web.api(f"jobs/{array}_11?tasks=false")["estimated_start"]

    assert counts_in(web.api("jobs/1/tasks")) == {"running": 1}
    assert "task_counts" not in web.api("jobs/1?tasks=false")
    for route in ("99/tasks", "99?tasks=false", "99/steps", "99/events"):
        web.api(f"jobs/{route}", 404)
    web.api("jobs/1?tasks=maybe", 400)


def test_another_users_array_shows_its_counts_and_nothing_private(host):
    host.up()
    array = host.alice.submit("echo 'KeyError: private' >&2; exit 3", "--array 1-2")
    host.drain()
    with api_on(host) as ask:
        bob = token_of(host.bob)
        report = ask(bob, f"jobs/{array}/tasks")
        assert (counts_in(report), report["unread"]) == ({"failed": 2}, 2)
        assert [one["message"] for one in report["failures"]] == ["exited with code 3"]
        assert "private" not in str([report, ask(bob, f"jobs/{array}?tasks=false")])
        assert "private" in str(ask(token_of(host.alice), f"jobs/{array}/tasks"))


@pytest.mark.parametrize("wait", [0, 5], ids=["at once", "after some samples"])
def test_a_job_that_is_killed_for_its_memory_shows_its_peak(host, wait):
    confined(host, "memory")
    job = host.alice.submit(f"sleep {wait}; head -c 2G /dev/zero | tail", "--mem 300M")
    assert host.finished(job)["state"] == "out_of_memory"
    with api_on(host) as ask:
        token = token_of(host.alice)
        shown = ask(token, f"jobs/{job}")
        memory = [one["memory_mib"] for one in ask(token, f"jobs/{job}/history")["samples"]]

    # A job that fills its memory at once may be ahead of the first sample.
    assert memory[0] < 50 or wait == 0
    assert memory[-1] == shown["peak_memory_mib"] == pytest.approx(300, abs=8)
    assert (shown["ran_on"], shown["would_fit"]) == ("gpu1", None)
    assert "of 300M" in shown["used"] and shown["used"] in host.alice.out(f"berth show {job}")


def test_a_spike_between_two_samples_is_in_the_history(host):
    confined(host, "memory")
    job = host.alice.submit(f"head -c 150M /dev/zero | tail >/dev/null; {host.gate()}", "--mem 1G")
    with api_on(host) as ask:
        token = token_of(host.alice)

        def memory():
            return [one["memory_mib"] for one in ask(token, f"jobs/{job}/history")["samples"]]

        wait_for(
            lambda: (seen := memory()) and max(seen) > 140 and seen[-1] < 50, "a spike to pass"
        )


def test_would_fit_has_the_words_of_show(user):
    user.up()
    job = user.submit(f"{load(90, 2048)}; {user.gate()}", "--gpus 1 --cpus 8 --time 9h")
    user.wait_until(job, lambda shown: shown["gpu_busy_percent"])
    assert user.show(job)["used"] is user.show(job)["ran_on"] is None
    user.open_gate()
    shown = user.finished(job)
    assert "--time 5m" in shown["would_fit"] and shown["ran_on"] == "n1 (GPU 0)"
    assert shown["would_fit"] in user.out(f"berth show {job}")


def test_steps_are_listed_as_they_run_and_end(lab, web):
    lab.write(
        "job.sh", "#!/bin/sh\nsrun -n 2 -J first true\nsrun -n 1 false\nsrun -n 1 sleep 600\n"
    )
    job = int(lab.out("sbatch --parsable -n 2 job.sh"))

    def steps(query=""):
        return web.api(f"jobs/{job}/steps{query}")["steps"]

    wait_for(lambda: [one["state"] for one in steps()] == ["completed", "failed", "running"])
    first, second, third = steps()
    assert (first["name"], first["nodes"], first["tasks"], first["cpus"]) == ("first", "n1", 2, 2)
    assert (second["exit_code"], third["exit_code"], third["ended"]) == (1, None, None)
    assert [one["number"] for one in steps("?first=1")] == [1, 2]

    lab.run(f"berth cancel {job}")
    lab.finished(job)
    assert steps()[2]["state"] == "cancelled" and steps()[2]["ended"]
    array = lab.submit("true", "--hold --array 1-2")
    assert f"{array}_1" in web.api(f"jobs/{array}/steps", 400)["fix"]
    assert web.api(f"jobs/{array}_1/steps") == {"steps": [], "more": False}


def test_events_are_the_latest_hundred_of_the_commands(lab, web):
    array = lab.submit("true", "--array 1-60")
    lab.drain()
    lab.run("berth drain n1 --reason fan")

    for route, options in [(f"jobs/{array}", f"--job {array}"), ("nodes/n1", "--node n1")]:
        everything = lab.json(f"berth events --json {options}")["events"]
        assert web.api(f"{route}/events") == {"events": everything[-100:], "more": True}
        newer = web.api(f"{route}/events?after={everything[-3]['serial']}")
        assert newer == {"events": everything[-2:], "more": False}

    task = web.api(f"jobs/{array}_1/events")
    assert [one["kind"] for one in task["events"]] == ["submitted", "started", "ended"]
    assert not task["more"]
    web.api("nodes/n9/events", 404)
