"""Deadlocked jobs, with tests/nvml_stand_in in the place of NVIDIA's library."""

import pytest
from gpus import node, plug, with_gpus
from harness import wait_for

CARDS = "gpu GPU-a 1 81559 NVIDIA H100\ngpu GPU-b 2 81559 NVIDIA H100\n"
SITE = 'confine = false\nkill_grace = "1s"\n[hung]\nwindow = "2s"\n'
SILENT = "exec sleep 600"


def load(gpu, busy, memory_busy, watts):
    return f"busy GPU-{gpu} {busy} 0 {memory_busy}\npower GPU-{gpu} {watts} 700\n"


WORKING = load("a", 98, 45, 640) + load("b", 98, 45, 640)
SPINNING = load("a", 100, 0, 125) + load("b", 100, 0, 125)


@pytest.fixture
def station(user):
    return with_gpus(user, CARDS + WORKING).remember_site(SITE)


def hung_events(user, job):
    events = user.json(f"berth events --json --job {job}")["events"]
    return [event for event in events if event["kind"] == "hung"]


def test_a_deadlocked_job_is_named_and_left_running(station):
    job = station.submit(SILENT, "--gpus 2 -o log")
    wait_for(lambda: node(station)["gpus"][0]["busy_percent"] == 98)
    # One rank has crashed out of the collective, and the other waits for it.
    plug(station, CARDS + load("a", 100, 0, 125) + load("b", 0, 0, 110))
    (event,) = wait_for(lambda: hung_events(station, job))
    assert "100% busy with no memory traffic, at 125 W where its work drew 640 W" in event["text"]
    shown = station.show(job)
    assert (shown["state"], shown["restarts"], station.read("log")) == ("running", 0, "")
    assert "hung" in shown["status"]

    plug(station, CARDS + WORKING)
    station.wait_until(job, lambda shown: "hung" not in shown["status"])


def test_a_job_that_asks_is_restarted_and_one_that_prints_is_not(station):
    plug(station, CARDS + SPINNING)
    printing = "while sleep 0.2; do echo step; done >own-log"
    talker = station.submit(printing, "--gpus 1 --if-hung restart")
    station.started(talker)
    once = f"[ -e ran ] && exit; touch ran; {SILENT}"
    hung = station.submit(once, "--gpus 1 --if-hung restart -o log")
    ended = station.finished(hung)
    assert (ended["state"], ended["restarts"]) == ("completed", 1)
    assert "is hung: for 2s it has printed nothing" in station.read("log")
    assert hung_events(station, talker) == []
