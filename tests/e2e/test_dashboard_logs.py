"""The dashboard's <job-log> element, in headless Chromium, with real jobs."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import wait_for
from web import Server

HERE = Path(__file__).parent
RECORDED = HERE / "recorded/terminal"

MODULES = """
    const names = ["terminal", "terminal-style", "log-window"];
    const modules = Object.assign({}, ...await Promise.all(names.map((n) => import(`./${n}.js`))));
"""

# The contrast of each coloured span with its background, as WCAG defines it.
CONTRASTS = """
    const canvas = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
    const luminance = (...layers) => {
      for (const [colour, opacity] of layers) {
        Object.assign(canvas, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
      }
      const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => (v / 255) ** 2.2);
      return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const page = [getComputedStyle(document.querySelector(".log-box")).backgroundColor, 1];
    return [...document.querySelectorAll(".log-row span")].map((span) => {
      const { color, backgroundColor, opacity } = getComputedStyle(span);
      const paper = luminance(page, [backgroundColor, 1]);
      const ink = luminance(page, [backgroundColor, 1], [color, Number(opacity)]);
      return [Math.max(ink / paper, paper / ink), span.textContent];
    });
"""


class Viewer:
    """The element by itself, with the attributes that a job's page would give it."""

    def __init__(self, browser, user):
        self.browser = browser
        self.user = user

    def run(self, script, *arguments):
        return self.browser.execute_script(
            f"return (async (...args) => {{ {script} }})(...arguments)", *arguments
        )

    def show(self, job):
        shown = self.user.show(job)
        attributes = {name: shown[name] or "" for name in ("state", "stdout", "stderr")}
        self.run(
            """
            await import("./log.js");
            if (!document.querySelector("job-log")) {
              const sheet = document.createElement("link");
              document.head.append(Object.assign(sheet, { rel: "stylesheet", href: "log.css" }));
              await new Promise((resolve) => sheet.addEventListener("load", resolve));
              document.body.replaceChildren(document.createElement("job-log"));
            }
            for (const [name, value] of Object.entries(args[0])) {
              document.querySelector("job-log").setAttribute(name, value);
            }
            """,
            attributes | {"job": job},
        )
        return self

    def show_output(self, content):
        job = self.user.finished(self.user.submit("true", "-o log"))["id"]
        self.user.write("log", content.encode())
        return self.show(job)

    def text(self, selector="job-log"):
        return self.run("return document.querySelector(args[0])?.innerText ?? ''", selector)

    def sees(self, text, selector="job-log"):
        wait_for(lambda: text in self.text(selector), f"{text!r} in {selector}")
        return self

    def lines(self):
        text = self.run("return document.querySelector('.log-rows').textContent")
        return [line.rstrip() for line in text.splitlines()]

    def lines_in_view(self):
        return self.run(
            """
            const box = document.querySelector(".log-box").getBoundingClientRect();
            return [...document.querySelectorAll(".log-row")].filter((row) => {
              const { top, bottom } = row.getBoundingClientRect();
              return top >= box.top && bottom <= box.bottom;
            }).map((row) => row.textContent.trim());
            """
        )

    def scroll_to(self, pixels):
        self.run("document.querySelector('.log-box').scrollTop = args[0]", pixels)
        return self

    def press(self, label):
        path = f"//job-log//button[.='{label}' or @aria-label='{label}']"
        self.browser.find_element("xpath", path).click()
        return self

    def search(self, text):
        field = self.browser.find_element("css selector", "job-log input")
        field.clear()
        field.send_keys(text + "\n")
        return self

    def reads(self):
        """When the page has asked about a log, in milliseconds."""
        return self.run(
            """return performance.getEntriesByType("resource")
                 .filter(({ name }) => /\\/log[/?]/.test(name)).map(({ startTime }) => startTime)"""
        )


@pytest.fixture
def viewer(lab, browser):
    with Server(lab) as server:
        # This is a page of the server's, under its content policy, in which no view is running.
        browser.get(f"{server.address}base.css")
        made = Viewer(browser, lab)
        made.run(
            """
            (await import("./api.js")).keepToken(args[0]);
            const sheet = document.createElement("link");
            document.head.append(Object.assign(sheet, { rel: "stylesheet", href: "base.css" }));
            """,
            server.token,
        )
        browser.get_log("browser")
        yield made
        assert not [entry for entry in browser.get_log("browser") if entry["source"] != "network"]
        browser.get("about:blank")


def as_tmux_shows(path, folder):
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed: scripts/setup browser")
    tmux = ["tmux", "-u", "-f", "/dev/null", "-S", folder / "tmux"]
    command = ["sh", "-c", 'cat "$0"; printf "\\033[99;1HTHE END"; exec cat', path]
    subprocess.run([*tmux, "new-session", "-d", "-x", "200", "-y", "100", *command], check=True)
    try:
        capture = [*tmux, "capture-pane", "-p"]
        screen = wait_for(
            lambda: "THE END" in (text := subprocess.check_output(capture, text=True)) and text
        )
    finally:
        subprocess.run([*tmux, "kill-server"], check=True)
    return [line.rstrip() for line in screen.replace("THE END", "").rstrip().splitlines()]


def append(user, text):
    with (user.work / "log").open("a") as log:
        log.write(text)


def numbered(first, end):
    return "".join(f"line {number}\n" for number in range(first, end))


@pytest.mark.parametrize("name", ["nested_tqdm", "rich_progress"])
@pytest.mark.parametrize("part", [0.37, 0.71, 1])
def test_real_progress_bars_look_as_they_do_in_tmux(lab, viewer, tmp_path, name, part):
    output = (RECORDED / f"{name}.txt").read_bytes().decode()
    if part < 1:
        output = output[: output.index("\r", int(len(output) * part))]
    viewer.show_output(output)
    wait_for(viewer.lines)
    assert "\n".join(viewer.lines()).rstrip().split("\n") == as_tmux_shows(
        lab.work / "log", tmp_path
    )


@pytest.mark.parametrize(
    ("name", "seeds"),
    [
        ("anyBytesGiveBoundedTextHoweverTheyAreCut", 2000),
        ("readingBackwardsGivesTheSamePicture", 1000),
        ("aWindowShowsConsecutiveLinesWhereverItGoes", 4),
    ],
)
def test_a_property_holds_for_random_output(viewer, name, seeds):
    # The content policy lets the page import nothing but the server's own files.
    properties = re.sub(r"(?m)^export ", "", (HERE / "log_properties.js").read_text())
    check = f"""
        for (let seed = 1; seed <= {seeds}; seed += 1) {{
          const problem = await {name}(modules, seed);
          if (problem) return `with seed ${{seed}}: ${{problem}}`;
        }}
        return "holds";
    """
    assert viewer.run(MODULES + properties + check) == "holds"


def test_markup_links_and_binary_bytes_stay_text(viewer):
    markup = "<img src=x onerror=alert(1)><b>bold</b>"
    link = "\x1b]8;;https://example.org\x1b\\a link\x1b]8;;\x1b\\\x1b]0;a title\x07"
    viewer.show_output(f"{markup}\n{link}\n\0\x1b]never ended\nabc\bX\x1b[8m shown\n").sees("shown")
    assert viewer.lines() == [markup, "a link", "", "abX shown"]
    assert viewer.run("return document.querySelector('.log-rows :not(span)')") is None


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_colour_can_be_read(viewer, theme):
    codes = [f"38;5;{n}" for n in range(256)] + [f"48;5;{n}" for n in range(256)]
    codes += [f"{ink};{paper}" for ink in range(30, 38) for paper in range(40, 48)]
    codes += ["1", "2", "7", "7;33", "2;90", "38;2;255;255;255", "38;2;0;0;0"]
    viewer.show_output("".join(f"\x1b[{code}m{code}\x1b[0m " for code in codes)).sees("38;2;0;0;0")
    viewer.run("document.documentElement.dataset.theme = args[0]", theme)
    contrasts = viewer.run(CONTRASTS)
    assert len(contrasts) == len(codes)
    assert min(contrasts)[0] >= 3, sorted(contrasts)[:10]

    colour = "return getComputedStyle(document.querySelectorAll('.log-row span')[args[0]]).color"
    assert len({viewer.run(colour, number) for number in range(1, 7)}) == 6


def test_a_long_bar_does_not_hide_what_came_before_it(viewer):
    viewer.show_output("before\n" + "\r 50%|█████     | 5/10" * 4_000_000 + "\rdone\x1b[K\n")
    assert viewer.sees("done").lines() == ["before", "done"]
    assert len(viewer.reads()) < 12

    viewer.show_output("first\n" + "\router\n\rinner\x1b[A" * 300_000 + "\n\nlast\n")
    assert viewer.sees("last").lines() == ["first", "outer", "inner", "last"]
    assert "not shown" not in viewer.text()


def test_one_huge_line_is_shown_in_part(viewer):
    viewer.show_output("x" * 100_000_000 + "END").sees("Earlier output is not shown (95.3 MiB)")
    assert "".join(viewer.lines()).endswith("xxEND")


def test_earlier_output_is_loaded_without_moving_the_view_and_within_bounds(viewer):
    viewer.show_output(numbered(0, 100_000)).sees("Earlier output is not shown")
    assert viewer.lines_in_view()[-1] == "line 99999"

    while "Later output is not shown" not in viewer.text():
        first = viewer.scroll_to(0).lines()[0]
        viewer.press("Show earlier")
        wait_for(lambda first=first: viewer.lines()[0] != first, "earlier lines")
        assert first in viewer.lines_in_view()
    lines = viewer.lines()
    start = int(lines[0].split()[1])
    assert len(lines) <= 5000 and lines == numbered(start, start + len(lines)).splitlines()

    viewer.press("Show later").sees(f"line {start + len(lines)}\n")
    viewer.press("Start").sees("line 0\n")
    assert viewer.lines_in_view()[0] == "line 0"
    viewer.press("End").sees("line 99999")


def test_a_search_goes_to_each_match_in_the_whole_log(viewer):
    parts = [numbered(0, 30_000), "a \x1b[31mNaN\x1b[0m here\n", numbered(0, 30_000)]
    parts += ["loss nan\rloss 0.5\n", numbered(0, 30_000), "last nan\n"]
    viewer.show_output("".join(parts)).sees("last nan")

    viewer.search("nan").sees("NaN", "mark")
    assert "a NaN here" in viewer.lines_in_view()
    viewer.press("Next match").sees("drawn over this match: loss nan")
    assert "loss 0.5" in viewer.lines_in_view()
    viewer.press("Next match").sees("last nan", ".log-marked")
    viewer.press("Next match").sees("gone on from the log's start").sees("here", ".log-marked")
    viewer.press("Previous match")
    viewer.sees("gone on from the log's end").sees("last", ".log-marked")
    viewer.search("absent").sees("does not have that text")
    assert viewer.text("mark") == ""


def test_the_end_is_followed_only_while_the_user_is_there(lab, viewer):
    job = lab.started(lab.submit(lab.gate(), "-o log"))["id"]
    viewer.show(job).sees("The job has written nothing here yet")
    append(lab, numbered(0, 200) + "10%\x1b[3")
    viewer.sees("10%")
    append(lab, "2m\r20%")
    viewer.sees("20%", ".ansi-ink")
    assert viewer.lines_in_view()[-2:] == ["line 199", "20%"]

    viewer.scroll_to(0)
    append(lab, "\n" + numbered(200, 300))
    viewer.sees("line 299")
    assert viewer.lines_in_view()[0] == "line 0"

    viewer.scroll_to(10**6)
    append(lab, numbered(300, 200_000))
    viewer.sees("line 199999")
    assert viewer.lines_in_view()[-1] == "line 199999" and len(viewer.lines()) <= 5000

    while len(viewer.lines()) < 3000:
        count = len(viewer.lines())
        viewer.press("Show earlier")
        wait_for(lambda count=count: len(viewer.lines()) > count, "earlier lines")
    append(lab, "meanwhile\n")
    viewer.sees("Later output is not shown").scroll_to(10**6).sees("meanwhile")

    lab.write("log", "afresh\n")
    assert viewer.sees("truncated or replaced").lines() == ["afresh"]
    (lab.work / "log").unlink()
    viewer.sees("has been deleted or moved")


def test_polls_slow_down_while_the_log_is_quiet_and_stop_when_nobody_looks(lab, viewer):
    viewer.run(
        """
        // The page's pauses are noted, and last until the test ends them.
        window.pauses = new Map();
        let count = 0;
        window.setTimeout = (task, delay) => (pauses.set(++count, { task, delay }), count);
        window.clearTimeout = (id) => pauses.delete(id);
        """
    )
    pauses = "return [...pauses.values()].map(({ delay }) => delay)"

    def next_pause():
        (delay,) = wait_for(lambda: viewer.run(pauses), "a pause")
        viewer.run("[...pauses.values()][0].task()")
        return delay

    def hide(is_hidden):
        viewer.run(
            """Object.defineProperty(document, "hidden", { value: args[0], configurable: true });
               document.dispatchEvent(new Event("visibilitychange"));""",
            is_hidden,
        )

    job = lab.started(lab.submit(f"echo one; {lab.gate()}; echo last", "-o log"))["id"]
    lab.wait_for_text("log")
    viewer.show(job).sees("one")
    delays = [next_pause() for _ in range(12)]
    assert delays == sorted(delays) and (delays[0], delays[-1]) == (3000, 15000)

    wait_for(lambda: viewer.run(pauses), "a pause")
    hide(True)
    assert viewer.run(pauses) == []
    hide(False)
    wait_for(lambda: viewer.run(pauses), "a pause")

    lab.open_gate()
    lab.finished(job)
    viewer.show(job).sees("last")
    assert viewer.run(pauses) == []


@pytest.mark.parametrize(
    ("line", "stream"),
    [
        ("echo out; echo oops >&2; false", "stderr"),
        ("echo out; echo a warning >&2", "stdout"),
        ("echo out; false", "stdout"),
        ("echo out; python3 -c 1/0; true", "stderr"),
        ("python3 -c 1/0 2>&1; echo a warning >&2; false", "stdout"),
    ],
)
def test_it_opens_on_the_stream_that_has_the_error(lab, viewer, line, stream):
    viewer.show(lab.finished(lab.submit(line))["id"])
    wait_for(viewer.lines)
    assert viewer.text("[aria-pressed=true]") == stream


def test_it_turns_to_stderr_when_the_job_fails_and_the_user_can_turn_back(lab, viewer):
    job = lab.started(lab.submit(f"echo going; {lab.gate()}; echo oops >&2; false"))["id"]
    viewer.show(job).sees("going")
    lab.open_gate()
    lab.finished(job)
    viewer.show(job).sees("oops").press("stdout").sees("going")


def test_it_says_why_there_is_no_log(lab, viewer):
    job = lab.submit("true", "--hold")
    viewer.show(job).sees("The job has not started yet.")
    lab.run(f"berth cancel {job}")
    viewer.show(job).sees("since it was cancelled before it started")
    viewer.show(lab.finished(lab.submit("true", "-o /dev/null"))["id"]).sees("goes to /dev/null")
    assert "Download" not in viewer.text()


def test_the_earlier_runs_of_a_requeued_job_can_be_shown(lab, viewer):
    job = lab.submit(f"echo run $BERTH_JOB_RUN; {lab.gate()}", "--requeue -o log")
    lab.wait_for_text("log", "run 1")
    lab.run(f"berth requeue {job}")
    lab.wait_for_text("log", "run 2")
    lab.started(job)
    assert viewer.show(job).sees("before this run").sees("run 2").lines() == ["run 2"]
    viewer.press("Show the whole file").sees("run 1")


def test_an_outage_is_told_and_following_goes_on_after_it(lab, viewer):
    job = lab.started(lab.submit(f"echo one; {lab.gate()}", "-o log"))["id"]
    viewer.show(job).sees("one")
    lab.kill("controller")
    viewer.sees("This may be out of date: the controller does not answer")
    lab.run("berth up")
    append(lab, "two\n")
    assert viewer.sees("two").lines() == ["one", "two"]
    assert "out of date" not in viewer.text()


def test_the_whole_log_is_downloaded(viewer, tmp_path):
    behaviour = {"behavior": "allow", "downloadPath": str(tmp_path / "saved")}
    viewer.browser.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
    output = "\x1b[1m" + numbered(0, 200_000)
    viewer.show_output(output).sees("line 199999").press("Download")
    saved = tmp_path / "saved/job-1-stdout.log"
    wait_for(lambda: saved.exists() and saved.read_text() == output, "the download")


def test_it_fits_a_phone_and_stays_at_the_end_when_narrowed(viewer):
    wide = "x" * 500 + "\n"
    viewer.show_output(wide + numbered(0, 9000) + wide * 9 + "last\n").sees("Earlier output")
    viewer.run("document.body.style.width = '366px'")
    wait_for(lambda: viewer.lines_in_view()[-1:] == ["last"], "the end to stay in view")

    rightmost = """return Math.max(...[...document.querySelectorAll("job-log, job-log *")]
                     .map((element) => element.getBoundingClientRect().right))"""
    assert viewer.press("Start").sees("line 0\n").run(rightmost) <= 366
