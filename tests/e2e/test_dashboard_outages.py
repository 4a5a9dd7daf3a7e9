"""What the dashboard says of itself when the controller or the server is down or stalled."""

import contextlib
import os
import signal

import pytest
from browser import in_both_browsers


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@in_both_browsers
def test_a_cancel_during_an_outage_is_said_not_to_have_happened(lab, page):
    job = lab.submit("true", "--hold")
    page.open(f"job/{job}").click("[data-ask=cancel]")
    lab.run("berth down")
    page.sees("the controller does not answer", "#outage").sees("held", "main.stale .pill")
    page.click("[data-action=cancel]").sees(f"Job {job} was not cancelled", "#outcome")

    lab.run("berth up")
    page.sees_no("does not answer").sees(f"Job {job} was not cancelled", "#outcome")
    assert not page.texts("main.stale")
    assert lab.show(job)["state"] == "pending"
    page.click("[data-ask=cancel]").click("[data-action=cancel]").sees("cancelled", ".pill")
    page.sees_no("was not cancelled")


@pytest.mark.parametrize("stalled", ["controller", "server"])
def test_a_stall_is_shown_while_it_lasts_and_no_longer(lab, web, page, stalled):
    with stopped(lab.pid("controller") if stalled == "controller" else web.process.pid):
        page.sees(f"the {stalled} does not answer", "#outage").sees("2 of 2 free", "main.stale")
        if stalled == "controller":
            page.browser.refresh()
            page.sees("the controller does not answer", "#outage")
    lab.submit(lab.gate(), "--gpus 1")
    page.sees("1 of 2 free").sees_no("Out of date")


def test_a_revoked_token_signs_out_and_its_owner_keeps_the_draft(lab, page):
    page.press("6").sees("Paste a Slurm").press("/my script")
    lab.run("berth token --revoke all")
    page.sees("expired or been revoked")
    assert not page.texts("textarea")
    page.click("[name=token]").press(lab.out("berth token")).sees("my script", "textarea")


def test_signing_out_revokes_the_token_and_leaves_nothing_behind(lab, web, page):
    page.press("6").sees("Paste a Slurm").press("/my script\t\t\n").sees("", ".pill")
    page.click("#sign-out").sees("your token has been revoked")
    web.api("me", 401)
    assert page.value("sessionStorage.length") == 0

    page.click("[name=token]").press(lab.out("berth token")).sees("Is a GPU free?")
    page.open("check").sees("Paste a Slurm")
    assert page.value("document.querySelector('textarea').value") == ""
