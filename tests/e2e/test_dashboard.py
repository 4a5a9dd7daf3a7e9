"""The dashboard's views, in headless browsers, on an emulated site with real jobs."""

import shlex

import pytest
from browser import Page, in_both_browsers
from harness import ROOT, SITE, wait_for
from web import Server, load

MARKUP = "<img src=x onerror=\"document.title='pwned'\"><b>bold</b>"
MORE_OF_SITE = """
[[accounts]]
name = "vision"
[[accounts]]
name = "speech"

[[rules]]
name = "long"
max_time = "100h"
action = "hold"
"""


@pytest.fixture
def web(user):
    user.up(f"notes = '''{MARKUP}'''\n{SITE}{MORE_OF_SITE}")
    with Server(user) as started:
        yield started


@in_both_browsers
def test_the_three_answers_follow_the_cluster(user, page):
    assert "token" not in page.browser.current_url
    page.sees("2 of 2 free")
    user.submit(f"{load(85, 4096)}; {user.gate()}", "--gpus 2 --time 2h")
    user.submit("true", "--gpus 1 --time 1h --name next")
    page.sees("None free").sees("85% busy").sees("In 2h").sees("4G", ".gpu")
    page.press("2").sees("next", ".booking.planned")
    page.press("3").sees("waiting for resources", "td")
    page.press("4").sees("Idle GPU-hours")
    user.open_gate()
    page.press("1").sees("2 of 2 free")


@in_both_browsers
def test_a_job_is_found_read_and_cancelled_from_the_keyboard(user, page):
    user.submit("true", "--hold --name other")
    job = user.submit(
        f"{load(60, 100)}; echo first; {user.gate()}; echo second; sleep 600",
        "--gpus 1 --name wanted",
    )
    page.press("3").sees("2 jobs").press("/wanted\x1b").sees("1 job in").press("j\n")
    page.sees("first", "job-log").sees("GPU utilisation").sees("GPU memory")
    user.open_gate()
    page.sees("second", "job-log").press("\t\t\t").sees("Cancel…", ":focus")
    page.press("\n").sees("Keep it", ":focus").press("\n").sees("Cancel…")
    assert user.show(job)["state"] == "running"
    page.click("[data-ask=cancel]").click("[data-action=cancel]")
    assert user.finished(job)["state"] == "cancelled"
    page.sees("cancelled", "h1 + .pill")


def test_a_waiting_job_says_why_and_can_be_held(user, page):
    user.submit(user.gate(), "--gpus 1 --time 1h")
    longer = user.submit(user.gate(), "--gpus 1 --time 2h")
    job = user.submit("true", "--gpus 2 --time 1h")
    page.open(f"job/{job}").sees("Why it waits").sees("job 1 of").sees("job 2 of")
    user.run(f"berth cancel {longer}")
    page.sees_no("job 2 of").sees("--gpus 1")
    page.click("[data-action=hold]").sees("held", ".pill").sees("held", "[data-key=Events] td")
    assert user.show(job)["reason"] == "held"


def test_a_waiting_job_shows_its_likely_start_beside_the_latest(user, page):
    options = "--name trial --gpus 2 --time 10h"
    user.finished(user.submit("true", options))
    user.started(user.submit(user.gate(), options))
    job = user.submit("true", "--gpus 2")
    page.press("3").sees("h", "td .muted[title='If jobs run to their limits']")
    page.open(f"job/{job}").sees("if jobs run as long as those like them have")


def test_a_running_array_says_why_its_other_tasks_wait_and_each_is_counted(user, page):
    job = user.submit(user.gate(), "--gpus 1 --time 1h --array 1-40")
    page.sees("and 37 more after it").open("queue").sees("40 jobs")
    page.open(f"job/{job}").sees("38 pending", ".pill").sees("2 running", ".pill")
    page.sees("Why it waits").click("[data-action=hold]").sees("38 held", ".pill").sees("Release")
    page.open("job/%").sees("'%' is not a job id").open("job/").sees("40 jobs")
    page.open("job/99").sees("no job 99")


def test_an_arrays_failures_are_grouped_by_cause_and_can_be_run_again(user, page):
    line = """case $BERTH_ARRAY_INDEX in
        3|5|9) echo "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB"; exit 1;;
        4) no-such-program;;
    esac"""
    job = user.submit(line, "--array 1-12")
    page.open(f"job/{job}").sees("8 completed", ".pill").sees("4 failed", ".pill")
    page.sees("3 tasks", ".finding").sees("1 task", ".finding")
    first, second = page.texts("[data-key='Why tasks failed'] .finding")
    assert "memory" in first and "3,5,9" in first and "no-such-program" in second

    page.click(".finding a").sees("Why it ended").sees("CUDA out of memory", "job-log")
    page.open(f"job/{job}").click("[data-ask=requeue]").sees("all 12 tasks").press("\n")
    page.click("[data-ask=rerun-failed]").sees("the 4 failed tasks").click(
        "[data-action=rerun-failed]"
    )
    page.sees("submitted again", "#outcome").click("#outcome a")
    # The first array's page, which has 4 failed tasks too, stays until the new one has loaded.
    page.sees_no("completed", "h1 ~ .pill").sees("4 failed", ".pill")
    assert not page.has("completed", "h1 ~ .pill")


def test_a_requeued_job_shows_its_runs_steps_and_events(user, page):
    script = user.write("job.sh", f"#!/bin/sh\nsrun --job-name prepare true\n{user.gate()}\n")
    job = int(user.out(f"sbatch --parsable {script}"))
    page.open(f"job/{job}").sees("prepare", "[data-key=Steps] td")
    page.click("[data-ask=requeue]").click("[data-action=requeue]")
    page.sees("Run 2", "h2").sees("requeued", "[data-key=Runs] .pill")
    page.sees("requeued", "[data-key=Events] td")
    user.open_gate()
    page.sees("completed", "h1 + .pill").sees("Ran on").click("dd a").sees("n1", "h1")


def test_a_job_that_writes_only_to_stderr_or_never_launches_is_not_misdescribed(user, page):
    job = user.submit(f"echo only here >&2; {user.gate()}")
    page.open(f"job/{job}").sees("only here", "job-log")
    job = user.submit("true", "--output site.toml/log")
    page.open(f"job/{job}").sees("could not start").sees("Was tried on")
    assert not page.has("Used", "dt") and not page.texts(".plot")


def test_a_running_jobs_plots_outlast_a_restart(user, web):
    route = f"jobs/{user.submit(user.gate())}/history"
    first = wait_for(lambda: web.api(route)["samples"])[0]
    user.run("berth down")
    user.run("berth up")
    assert web.api(route)["samples"][0] == first


def test_jobs_that_come_and_go_between_two_updates_are_shown(user, page):
    page.open("queue?which=failed").sees("No finished job")
    job = user.submit("exit 3", "--name brief")
    page.sees("brief", "td").click("td a")
    for run in (2, 3):
        page.click("[data-ask=requeue]").click("[data-action=requeue]")
        page.sees(f"Run {run}", "h2").sees("failed", "h1 + .pill")
    user.run(f"berth requeue {job}")
    page.sees("Run 4", "h2")


def test_a_search_finds_the_job_with_that_id_first_and_then_those_with_it_in_their_names(
    user, page
):
    for name in ("first", "second", "seed2"):
        user.finished(user.submit("true", f"--name {name}"))
    page.open("queue?q=2").sees("seed2", "td").sees("second", "td")
    assert page.texts("td.name") == ["second", "seed2"]


def test_every_planned_task_of_an_array_is_on_the_timeline(user, page):
    user.submit(user.gate(), "--gpus 2 --time 1h")
    user.submit("true", "--gpus 1 --time 1h --array 1-6 --name sweep")
    page.open("timeline").sees("sweep [6]", ".booking.planned")
    assert len(page.texts(".booking.planned")) == 6
    assert not page.has("no place yet")
    last = page.value(
        "[...document.querySelectorAll('.planned')].find((e) => e.text.includes('[6]')).title"
    )
    page.open("job/2_6").sees(f"at about {last.rpartition('; ')[2].partition(' to ')[0]}", "dd")
    starts = [user.json(f"berth why --json 2_{task}")["estimated_start"] for task in (1, 2, 3, 6)]
    assert starts[0] == starts[1] < starts[2] < starts[3]


def test_reserved_nodes_are_not_called_free(user, page):
    user.run("berth reserve driver --maintenance --for 4h --reason 'new driver'")
    page.sees("All reserved").sees("new driver", ".answer").sees("reserved", ".gpu")
    page.open("timeline").sees("new driver", ".booking.reserved")
    page.open("node/n1").sees("reserved", "h1 + .pill").sees("new driver")
    for command in ("berth nodes", "berth top"):
        shown = user.out(command)
        assert "reserved for maintenance" in shown and "new driver" in shown
        assert " free" not in shown.replace("0 of 2 GPUs free", "")
    user.run("berth unreserve driver")
    page.open("").sees("2 of 2 free")


def test_usage_adds_up_by_anything_and_agrees_with_the_command(user, page):
    for account in ("vision", "speech"):
        user.finished(user.submit("true", f"--gpus 1 --account {account}"))
    page.open("usage").sees("By user", "h2")
    for key, value in [("queue", "main"), ("model", "a100"), ("account", "speech")]:
        page.choose("by", key).sees(value, f"[data-key='By {key}'] td")
    assert len(page.texts("[data-key='By account'] tbody tr")) == 2

    folder = user.work / "downloads"
    page.browser.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)}
    )
    page.click("[data-action=download]")
    saved = user.wait_for_text("downloads/lab-usage-by-account.csv")
    assert saved == user.out("berth usage --by account --csv")


def test_an_operator_drains_resumes_and_approves_only_with_a_token_for_that(user, web, page):
    job = user.submit("true", "--time 200h --name long")
    page.open(f"job/{job}").sees("Why it waits")
    assert not page.texts("[data-action=approve]")
    page.open("node/n1").sees("berth token --operate")

    page.browser.get(f"{web.address}#token={user.out('berth token --operate').strip()}")
    page.sees("Is a GPU free?").open("node/n1").click("[data-ask=drain]").press("bad fan\n")
    page.sees("bad fan", "[data-key=Faults]").sees("node drained", "[data-key=Events]")
    assert user.json("berth nodes --json")["nodes"][0]["drain_reason"] == "bad fan"
    page.click("[data-action=resume]").sees("online", "h1 + .pill")

    page.open("queue").choose("which", "approval").sees("1 job in").click("td a")
    page.click("[data-action=approve]").sees("completed", "h1 + .pill")


def test_shared_cards_and_slices_are_shown(user, browser):
    user.up((ROOT / "sites/demo-shared.toml").read_text())
    for name in ("one", "two"):
        user.submit(user.gate(), f"--gpu-share 20G --time 1h --name {name}")
    user.submit(user.gate(), "--gpus 3g.40gb:1 --time 1h --name sliced")
    with Server(user) as web, Page.signed_in(browser, web.address, web.token) as page:
        page.sees("2 jobs", ".gpu").sees("40G left", ".gpu")
        page.sees("in 3 slices", ".slices").sees("3g.40gb", ".slices a.gpu")
        page.open("node/n1").sees("with a share of 20G").sees("tmp: 0 of 2T")
        page.open("timeline").sees("two", ".booking")
        assert len(page.texts(".track + .track")) == 1
        page.open("queue").sees("20G", "td.number")


def test_names_logs_reasons_and_the_guide_stay_text(user, page):
    job = user.submit(
        f"echo {shlex.quote(MARKUP)}; {user.gate()}", f"--gpus 1 --name {shlex.quote(MARKUP)}"
    )
    user.started(job)
    user.run(["berth", "drain", "n1", "--reason", MARKUP])
    for place, selector in [
        ("", ".remark"),
        ("queue", "td"),
        ("timeline", ".booking"),
        (f"job/{job}", "job-log"),
        ("node/n1", ".finding"),
        ("guide", ".prose"),
    ]:
        page.open(place).sees("<b>bold</b>", selector)
        assert not page.texts("main img") and "bold" not in page.texts("main b")


def test_a_verdict_goes_when_its_script_changes(page):
    page.press("6").sees("Paste a Slurm").press("/#SBATCH -p mian\ntrue\n\t\t\n")
    page.sees("It would be refused").sees("did you mean 'main'?")
    page.sees("#SBATCH -p mian", ".finding pre")
    page.click("textarea").press("x").sees("has changed since the last check")
    assert not page.texts(".pill")


def test_a_check_that_cannot_be_made_leaves_no_verdict(page):
    page.press("6").sees("Paste a Slurm").press("/true\t\t\n").sees("", ".pill")
    page.click("[name=folder]").press("/nope\n").sees("/nope", "#outcome")
    assert not page.texts(".pill")


def test_light_and_dark(page):
    def background():
        return page.value("getComputedStyle(document.body).backgroundColor")

    before = background()
    page.press("t")
    assert background() != before


def test_a_long_queue_is_drawn_a_page_at_a_time(user, page):
    user.run(["sh", "-c", "seq 120 | xargs -P2 -I{} berth submit --hold --name job{} -- true"])
    page.open("queue").sees("1–50 of 120").click("[data-page='1']").sees("51–100 of 120")
    wait_for(lambda: page.texts("td.id")[0] == "51")
    assert len(page.texts("tbody tr")) == 50
    page.browser.refresh()
    page.sees("51–100 of 120")


def test_every_view_fits_a_phone(user, page):
    name = "a-long-name-for-a-job-" * 4
    job = user.submit(f"{load(50, 100)}; {user.gate()}", f"--gpus 2 --time 1h --name {name}")
    array = user.submit("true", "--gpus 1 --time 1h --array 1-3")
    metrics = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": False}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    try:
        for place, selector in [
            ("", ".gpu"),
            ("timeline", ".booking"),
            ("queue", "td"),
            ("usage", ".plot"),
            ("guide", "table"),
            ("check", "textarea"),
            ("node/n1", "td"),
            (f"job/{array}", ".progress"),
            (f"job/{job}", ".plot"),
        ]:
            page.open(place).sees("", selector)
            too_wide = page.value(
                "[document.documentElement, ...document.querySelectorAll('.card:not(.scrolls)')]"
                ".filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.textContent)"
            )
            assert not too_wide, place
        label = "document.querySelector('.x-labels span').getBoundingClientRect().height"
        assert page.value(label) >= 14
    finally:
        page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
