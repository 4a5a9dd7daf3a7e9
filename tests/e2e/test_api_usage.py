"""Usage through the API, which must agree with `berth usage`."""

import contextlib
import sqlite3
from datetime import datetime, timedelta, timezone

import pytest
from harness import USER, wait_for
from web import Server

HOURS = {"ana": 1, "bo": 2, "cy": 3, "di": 4, "ed": 5, "flo": 6, '=cmd|"x",y': 7, USER: 0.5}


def days_ago(count):
    today = datetime.now(timezone.utc).replace(hour=0, minute=0, second=0, microsecond=0)
    return today - timedelta(days=count)


@pytest.fixture
def web(lab):
    """Each user has had their HOURS of two models, on every day for 400 days."""
    lab.run("berth down")
    rows = [
        (int(days_ago(age).timestamp() * 1000), user.encode(), account, model, hours)
        for age in range(400)
        for user, hours in HOURS.items()
        for account, model in ((b"vision", b"a100"), (b"speech", b"h100"))
    ]
    with contextlib.closing(sqlite3.connect(lab.home / "state/berth.db")) as database, database:
        database.executemany(
            "INSERT INTO charges VALUES "
            "(?1, ?2, ?3, CAST('main' AS BLOB), ?4, 1, 8, ?5, 16, ?5, ?5 / 4.0)",
            rows,
        )
    lab.run("berth up")
    with Server(lab) as server:
        yield server


@pytest.mark.parametrize("days", [1, 30, 366])
def test_the_last_days_are_those_of_the_command(lab, web, days):
    usage = web.api(f"usage?days={days}&by=user")
    assert usage["rows"] == lab.json(f"berth usage --since {days}d --by user --json")["usage"]
    assert (usage["first_day"], usage["days"]) == (days_ago(days).strftime("%F"), days + 1)

    each_day = 2 * sum(HOURS.values())
    assert usage["daily"] == [
        {"day": days_ago(age).strftime("%F"), "gpu_hours": each_day, "idle_gpu_hours": each_day / 4}
        for age in range(days, -1, -1)
    ]
    for name in ("rows", "usage"):
        assert sum(row["gpu_hours"] for row in usage[name]) == each_day * (days + 1)


@pytest.mark.parametrize("by", ["", "account", "model,user", "user,account,queue,model"])
def test_rows_and_csv_are_the_commands(lab, web, by):
    command = "berth usage" + (f" --by {by}" if by else "")
    usage = web.api(f"usage?by={by}")
    assert {"usage": usage["rows"], "budgets": usage["budgets"]} == lab.json(f"{command} --json")
    assert usage["rows"][0]["idle_gpu_hours"] == usage["rows"][0]["gpu_hours"] / 4

    status, text, headers = web.fetch(f"api/v1/usage.csv?by={by}")
    assert (status, text) == (200, lab.out(f"{command} --csv"))
    assert headers["Content-Type"].startswith("text/csv") and "\n=" not in text


def test_brief_keeps_the_six_heaviest_users_and_the_caller(web):
    whole, brief = web.api("usage?days=7"), web.api("usage?days=7&brief=true")
    assert "rows" not in whole and "usage" not in brief and brief["daily"] == whole["daily"]
    assert len(whole["share_history"]) == 8 * len(HOURS)
    for one in whole["share_history"]:
        assert one["used_share"] == pytest.approx(HOURS[one["user"]] / sum(HOURS.values()))
    assert brief["share_history"] == [one for one in whole["share_history"] if one["user"] != "ana"]

    assert "model" in web.api("usage?by=modle", 400)["fix"]
    web.api("usage.csv?days=367", 400)


def test_a_running_job_counts_once_among_many_bills(lab, web):
    lab.started(lab.submit(lab.gate(), "--gpus 1 --queue short"))

    def short_queue():
        rows = web.api("usage?days=366&by=queue&brief=true")["rows"]
        return next(row for row in rows if row["queue"] == "short")

    wait_for(lambda: short_queue()["gpu_hours"] > 0)
    assert short_queue()["jobs"] == 1
