"""The dashboard, in headless Chromium, on an emulated site with real jobs."""

import shlex

import pytest
from harness import SITE, wait_for
from web import Server, chromium, load

MARKUP = "<img src=x onerror=\"document.title='pwned'\"><b>bold</b>"


class Page:
    def __init__(self, browser, server):
        self.browser = browser
        self.server = server

    def open(self, place):
        self.browser.get(f"{self.server.address}#/{place}")
        return self

    def texts(self, selector):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)",
            selector,
        )

    def sees(self, text, selector="body"):
        wait_for(
            lambda: any(text in one for one in self.texts(selector)), f"{text!r} in {selector}"
        )
        return self

    def press(self, keys):
        from selenium.webdriver import ActionChains, Keys

        ActionChains(self.browser).send_keys(
            keys.replace("\n", Keys.ENTER).replace("\x1b", Keys.ESCAPE)
        ).perform()
        return self

    def click(self, selector):
        wait_for(lambda: self.texts(selector), selector)
        self.browser.find_element("css selector", selector).click()
        return self


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(user, browser):
    user.up(f"notes = '''{MARKUP}'''\n{SITE}")
    with Server(user) as server:
        browser.get(server.link)
        browser.get_log("browser")
        yield Page(browser, server).sees("Is a GPU free?")
        sources = browser.execute_script(
            "return performance.getEntriesByType('resource').map((e) => e.name)"
        )
        assert all(source.startswith(server.address) for source in sources)
        assert not [entry for entry in browser.get_log("browser") if entry["source"] != "network"]
        browser.get("about:blank")


def test_the_three_answers_follow_the_cluster(user, page):
    assert "token" not in page.browser.current_url
    page.sees("2 of 2 free")
    user.submit(f"{load(85, 4096)}; {user.gate()}", "--gpus 2 --time 2h")
    user.submit("true", "--gpus 1 --time 1h --name next")
    page.sees("None free").sees("85% busy").sees("In 2h").sees("4G", ".gpu")
    page.press("2").sees("next", ".stay.planned")
    page.press("3").sees("waiting for resources", "td")
    page.press("4").sees("Idle GPU-hours")
    user.open_gate()
    page.press("1").sees("2 of 2 free")


def test_a_job_is_found_read_and_cancelled_from_the_keyboard(user, page):
    user.submit("true", "--hold --name other")
    job = user.submit(
        f"{load(60, 100)}; echo first; {user.gate()}; echo second; sleep 600",
        "--gpus 1 --name wanted",
    )
    page.press("3").sees("2 jobs").press("/wanted\x1b").sees("1 job").press("j\n")
    page.sees("first", ".log").sees("GPU utilisation").sees("GPU memory")
    user.open_gate()
    page.sees("first\nsecond", ".log").press("\t\n").sees("Keep it", ":focus")
    page.press("\n").sees("Cancel…", ":focus").press("\n").sees("Keep it")
    assert user.show(job)["state"] == "running"
    page.click("[data-action=cancel]")
    assert user.finished(job)["state"] == "cancelled"
    page.sees("cancelled", ".pill")


def test_a_waiting_job_says_why_and_can_be_held(user, page):
    user.submit(user.gate(), "--gpus 1 --time 1h")
    job = user.submit("true", "--gpus 2 --time 1h")
    page.open(f"job/{job}").sees("Why it waits").sees("job 1 of").sees("--gpus 1")
    page.click("[data-action=hold]").sees("held", ".pill")
    assert user.show(job)["reason"] == "held"


def test_a_running_array_says_why_its_other_tasks_wait_and_each_is_counted(user, page):
    job = user.submit(user.gate(), "--gpus 1 --time 1h --array 1-40")
    page.sees("and 37 more after it").open("queue").sees("40 jobs")
    page.open(f"job/{job}").sees("Why it waits").click("[data-action=hold]").sees("Release")
    page.open("job/%").sees("'%' is not a job id").open("job/").sees("40 jobs")


def test_names_logs_and_the_guide_stay_text(user, page):
    job = user.submit(
        f"echo {shlex.quote(MARKUP)}; {user.gate()}", f"--gpus 1 --name {shlex.quote(MARKUP)}"
    )
    for place, selector in [
        ("queue", "td"),
        ("timeline", ".stay"),
        (f"job/{job}", ".log"),
        ("guide", ".prose"),
    ]:
        page.open(place).sees("<b>bold</b>", selector)
        assert not page.texts("main img") and "bold" not in page.texts("main b")


def test_a_pasted_script_is_checked(page):
    page.press("6").sees("Paste a Slurm").press("/#SBATCH -p mian\ntrue\n\t\t\n")
    page.sees("It would be refused").sees("did you mean 'main'?").sees(
        "#SBATCH -p mian", ".finding pre"
    )


def test_a_check_that_cannot_be_made_leaves_no_verdict(page):
    page.press("6").sees("Paste a Slurm").press("/true\t\t\n").sees("", ".pill")
    page.click("[name=folder]").press("/nope\n").sees("/nope", "#notice")
    assert not page.texts(".pill")


def test_light_and_dark(page):
    def background():
        return page.browser.execute_script("return getComputedStyle(document.body).backgroundColor")

    before = background()
    page.press("t")
    assert background() != before


def test_a_lost_controller_and_a_revoked_token(user, page):
    user.run("berth down")
    page.sees("Out of date", "#notice").sees("2 of 2 free")
    user.run("berth up")
    user.run("berth token --revoke all")
    page.sees("Sign in").press(f"/{user.out('berth token')}").sees("2 of 2 free")


def test_a_long_queue_is_drawn_a_page_at_a_time(user, page):
    user.run(["sh", "-c", "seq 120 | xargs -P2 -I{} berth submit --hold --name job{} -- true"])
    page.open("queue").sees("1–50 of 120").click("[data-page='1']").sees("51–100 of 120")
    assert len(page.texts("tbody tr")) == 50
