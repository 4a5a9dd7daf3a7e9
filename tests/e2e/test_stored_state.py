"""State that a release wrote opens, whole, in every later one.

states/format-N.sql is a dump of a database in that format, and format-N.json is what
`berth show --json` said of its jobs. Once released, neither ever changes.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

STATES = sorted((Path(__file__).parent / "states").glob("format-*.sql"))


def open_database(user):
    (user.home / "state").mkdir(parents=True, exist_ok=True)
    return closing(sqlite3.connect(user.home / "state/berth.db"))


def known_part(shown, stored):
    """Later releases may add keys at any depth."""
    if isinstance(stored, dict):
        return {key: known_part(shown[key], value) for key, value in stored.items()}
    if isinstance(stored, list):
        return [known_part(*pair) for pair in zip(shown, stored, strict=True)]
    return shown


@pytest.mark.parametrize("state", STATES, ids=lambda path: path.stem)
def test_old_state_opens_and_its_jobs_run(user, state):
    with open_database(user) as database:
        database.executescript(state.read_text())
    user.up()
    stored = json.loads(state.with_suffix(".json").read_text())
    for job in stored:
        assert known_part(user.show(job["id"]), job) == job
    user.run("berth release --all")
    user.drain()
    # Each waiting job exits with a code that it takes from its stored environment.
    waiting = [job["id"] for job in stored if job["state"] == "pending"]
    assert {user.show(job)["exit_code"] for job in waiting} == {42}
    assert user.submit("true") > max(job["id"] for job in stored)


def test_the_present_format_has_a_sample(lab):
    lab.run("berth down")
    with open_database(lab) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
    assert f"format-{version}" in [state.stem for state in STATES]


def test_state_from_a_newer_release_is_refused(lab):
    lab.run("berth down")
    with open_database(lab) as database:
        database.execute("PRAGMA user_version = 999")
    assert "newer berth" in lab.run("berth up", code=1).stderr


def test_stored_steps_open_too(user):
    with open_database(user) as database:
        database.executescript(STATES[0].with_name("format-5.sql").read_text())
    listed = user.up().out("sacct -nP -S 2020-01-01 -a --name=steps -o JobName,State")
    assert listed == "steps|COMPLETED\nbatch|COMPLETED\ntrue|COMPLETED\nfalse|FAILED\n"
