"""berth top, in tmux."""

import os
import shutil
import signal
import tempfile

import pytest
from harness import ROOT, USER, wait_for
from web import load

import scripts


class Tmux:
    def __init__(self, user, socket):
        self.user = user
        self.words = ["tmux", "-u", "-f", "/dev/null", "-S", socket]

    def run(self, *words):
        return self.user.out([*self.words, *words], env={"LANG": "C.UTF-8", "SHELL": "/bin/sh"})

    def open(self, command="berth top"):
        self.run("new-session", "-d", "-x", "80", "-y", "24", f"{command}; echo left with $?; cat")
        return self.sees("q quit")

    def lines(self):
        return self.run("capture-pane", "-p").splitlines()

    def sees(self, *parts):
        wait_for(lambda: any(all(part in line for part in parts) for line in self.lines()), parts)
        return self

    def press(self, *keys):
        self.run("send-keys", *keys)
        return self


@pytest.fixture
def tmux(user):
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed: scripts/setup browser")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        session = Tmux(user, f"{folder}/socket")
        yield session
        user.run([*session.words, "kill-server"], code=None)


def test_gpus_and_the_queue_update(lab, tmux):
    tmux.open().sees("2 of 2 GPUs free").sees("No job is running")
    lab.submit(f"{load(70, 20480)}; {lab.gate()}", "--gpus 2 --time 2h --name train")
    lab.submit("true", "--gpus 1 --time 1h --name next")
    tmux.sees("n1", USER, "███████···", "70%", "20G/80G").sees("next", "pending", "starts in 2h")
    tmux.press("q").sees("left with 0")
    assert "next" in lab.out("berth top") and "\x1b" not in lab.out("berth top")


def test_filter_log_why_and_cancel(lab, tmux):
    lab.submit(
        f"printf 'plain \\033]0;title\\007 \\033[2J\\n'; {lab.gate()}; echo more; sleep 600",
        "--gpus 2 --name first",
    )
    waiting = lab.submit("true", "--gpus 1 --name 'second\x1b[2J'")
    tmux.open().press("l").sees("plain")
    assert tmux.run("display", "-p", "#{pane_title}") != "title\n"
    lab.open_gate()
    tmux.sees("more").press("q", "/", "s", "e", "c", "Enter").sees("[sec]")
    assert not any("first" in line for line in tmux.lines())
    tmux.press("w").sees("held by", "job 1").press("q", "c").sees(f"Cancel job {waiting}?").press(
        "n"
    ).sees("q quit")
    assert lab.show(waiting)["state"] == "pending"
    tmux.press("c", "y")
    assert lab.finished(waiting)["state"] == "cancelled"


def test_wide_characters_keep_their_columns_and_colours_are_left_out(lab, tmux):
    lab.submit(rf"printf '{'語' * 48}END \033[32mgreen\033[0m!\n'; {lab.gate()}", "--name 訓練")
    lab.submit(lab.gate(), "--name 1234")
    tmux.open().sees("1234", "running").sees("訓練", "running")
    rows = [
        line.replace("訓練", "1234") for line in tmux.lines() if "1234" in line or "訓練" in line
    ]
    assert len({row.index("running") for row in rows}) == 1
    tmux.press("l").sees("語" * 8 + "END green!")


def test_it_outlasts_the_controller_and_any_size(lab, tmux):
    tmux.open()
    for columns, rows in [(20, 4), (1, 1), (200, 60)]:
        tmux.run("resize-window", "-x", str(columns), "-y", str(rows))
    wait_for(lambda: (lines := tmux.lines()) and "q quit" in lines[-1] and len(lines) == 60)
    lab.run("berth down")
    tmux.sees("no cluster is running")
    lab.run("berth up")
    tmux.sees("q quit")


def test_two_hundred_nodes_of_a_foreign_site(user, tmux):
    """They are a listing of pbsnodes's, so that no 200 agents need start."""
    block = "gpu{:03}\n     state = free\n     resources_available.ngpus = 8\n\n"
    user.write("nodes", "".join(block.format(number) for number in range(1, 201)))
    for command, line in [("pbsnodes", "cat nodes"), ("qstat", "true")]:
        (user.work / user.write(f"bin/{command}", f"#!/bin/sh\n{line}\n")).chmod(0o755)
    user.write("far.toml", '[engine]\nkind = "pbs"\n')
    tmux.open("PATH=$PWD/bin:$PATH berth top --site far.toml").sees("1600 of 1600 GPUs free").sees(
        "of 200"
    )
    tmux.press("Tab", "End").sees("gpu200", "free").press("/", "u", "0", "7", "7", "Enter").sees(
        "gpu077", "free"
    )
    assert not any("gpu200" in line for line in tmux.lines())


def test_a_foreign_sites_gpus_have_their_holders(user, tmux):
    user.up(scripts.TWO_NODES).started(user.submit(user.gate(), "--gpus 1"))
    user.write("far.toml", '[engine]\nkind = "lsf"\n')
    tmux.open("berth top --site far.toml").sees("3 of 4 GPUs free").sees("n1", USER, "not measured")


def test_a_long_queue_is_scrolled_and_filtered_a_part_at_a_time(lab, tmux):
    lab.run(["sh", "-c", "seq 400 | xargs -P2 -I{} berth submit --hold -- true"])
    lab.submit("true", "--hold --name last")
    tmux.open().sees("401 waiting").sees("of 401").press("End").sees("401", "last")
    lab.run("berth cancel 1")
    tmux.sees("400 waiting").press("c").sees("Cancel job 401?").press("n", "Home").sees(
        "1-", "of 400"
    )
    tmux.press("/", "l", "a", "s", "Enter").sees("[las]").sees("401", "last").sees("400 waiting")


def test_a_stalled_controller_is_noticed_and_keys_still_work(lab, tmux):
    tmux.open()
    controller = lab.pid("controller")
    os.kill(controller, signal.SIGSTOP)
    try:
        tmux.sees("out of date").press("/", "x").sees("Filter: x").press("Escape")
    finally:
        os.kill(controller, signal.SIGCONT)
    lab.submit(lab.gate(), "--gpus 1")
    tmux.sees("1 of 2 GPUs free").sees("q quit")


@pytest.mark.parametrize("name", ["nested_tqdm", "rich_progress"])
def test_progress_bars_are_shown_as_a_terminal_leaves_them(lab, tmux, name):
    recording = ROOT / f"tests/e2e/recorded/terminal/{name}.txt"
    lab.started(lab.submit(f"cat {recording} >&2; echo THE END >&2; {lab.gate()}"))
    tmux.run("new-session", "-d", "-x", "200", "-y", "50", f"cat {recording}; echo THE END; cat")
    expected = [line for line in tmux.sees("THE END").lines() if line]

    tmux.run("new-window", "berth top")
    shown = tmux.sees("q quit").press("l").sees("THE END").lines()
    assert [line for line in shown[shown.index("--- stderr ---") + 1 : -1] if line] == expected
