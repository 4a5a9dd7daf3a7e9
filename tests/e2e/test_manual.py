"""The manual says what the programs do. docs/internals/writing-the-manual.md explains how."""

import re
from collections.abc import Iterable

import manual
import pytest
from harness import BUILD, ROOT, Cluster

REFERENCE = ROOT / "docs/reference"

# The other pages wait for time limits, need more programs, or start several hosts.
# `manual.py` follows them all.
QUICK_PAGES = [
    "tutorials/first-job.md",
    "tutorials/first-cluster.md",
    "researchers/submitting.md",
    "researchers/slurm-pbs-lsf.md",
    "researchers/checking.md",
    "researchers/arrays.md",
    "researchers/dependencies.md",
    "administrators/setting-up.md",
    "administrators/moving-the-controller.md",
    "administrators/policy.md",
]

# berth passes these between its own processes.
PRIVATE_VARIABLES = """
    BERTH_CHECK_INVARIANTS BERTH_JOB_CONTAINER_COMMAND BERTH_JOB_CONTAINER_FILE BERTH_JOB_DEFAULTS
    BERTH_MODULE_INIT BERTH_NODE_GPUS BERTH_NODE_MODULES BERTH_SSH_SERVER BERTH_TERM_FAILURE
    BERTH_TRACER
""".split()  # noqa: SIM905


def source(*patterns: str) -> str:
    return "".join(file.read_text() for one in patterns for file in (ROOT / "src").glob(one))


def missing_from(page: str, names: Iterable[str], at_least: int) -> set[str]:
    assert len(set(names)) >= at_least, "the names are no longer found in the source"
    return set(names) - set(re.findall(r"`([\w-]+)`", (REFERENCE / page).read_text()))


def documented_site_keys() -> dict[str, list[str]]:
    """For each table of the site file, the lines that open it and the keys that the page lists."""
    openings = {"At the top": "", "A node's `gpus`": '[[nodes]]\nnames = "n1"\n[nodes.gpus]'}
    tables = {}
    for section in (REFERENCE / "site-file.md").read_text().split("\n## ")[1:]:
        heading = section.partition("\n")[0]
        if keys := re.findall(r"(?m)^\| `(\w+)` \|", section):
            tables[openings.get(heading, heading.strip("`"))] = keys
    return tables


@pytest.mark.parametrize("page", QUICK_PAGES)
def test_the_commands_print_what_the_page_shows(page: str) -> None:
    for command, printed in manual.differences(manual.DOCS / page):
        pytest.fail(manual.describe(command, printed), pytrace=False)


def test_only_what_varies_between_runs_is_left_out_of_the_comparison() -> None:
    shown = "2  train  running  3s / 1h  until 12:41 (in 59m55s)\n"
    assert manual.matches(shown, "2 train running 12s / 1h until 09:00 (in 1h)\n")
    assert manual.matches("first\n...\nlast\n", "first\nsecond\nthird\nlast\n")
    for old, new in [("2 ", "3 "), ("running", "pending"), ("/ 1h", "/ 2h"), ("\n", "\nmore\n")]:
        assert not manual.matches(shown, shown.replace(old, new, 1))


def test_the_generated_reference_is_current(user: Cluster) -> None:
    done = user.run([ROOT / "scripts/make-reference", "--check"], env={"BERTH_BUILD": str(BUILD)})
    assert done.stderr == ""


def test_the_page_of_site_keys_has_those_that_the_parser_has(user: Cluster) -> None:
    tables = documented_site_keys()
    for opening, keys in tables.items():
        user.write("probe.toml", opening + "".join(f"\n{key} = 1" for key in keys))
        assert "has no key" not in user.run("berth site guide probe.toml", code=None).stderr

    # The parser gives each table its keys as {"a", "b"} or as items("a b", " ").
    parser = re.sub(r'"\s+"(?=[a-z])', "", source("config/site/*.cpp"))
    lists = re.findall(r'"(?:\[+\w+\]+|gpus)",\s*\{([^}]+)\}', parser)
    lists += re.findall(r'items\(\s*"([\w ]+)",\s*" "\)', parser)
    assert len(lists) >= 20, "the lists of keys are no longer found in the source"

    tables[""] += re.findall(r"(?m)^## `\[+(\w+)", (REFERENCE / "site-file.md").read_text())
    for text in lists:
        keys = set(re.findall(r"\w+", text))
        undocumented = min((keys - set(known) for known in tables.values()), key=len)
        assert undocumented == set()


def test_every_check_is_described() -> None:
    names = re.findall(r'case RuleId::\w+: return "([\w-]+)"', source("model/rule_id.cpp"))
    assert missing_from("checks.md", names, at_least=70) == set()


def test_every_kind_of_event_is_described() -> None:
    names = re.findall(r'"(\w+)"', source("model/event.cpp").partition("});")[0])
    assert missing_from("events-and-metrics.md", names, at_least=30) == set()


def test_every_variable_is_described() -> None:
    names = set(re.findall(r'"(BERTH_\w+[A-Z])"', source("**/*.cpp", "**/*.h")))
    assert missing_from("variables.md", names - set(PRIVATE_VARIABLES), at_least=45) == set()


def test_every_json_key_of_jobs_nodes_and_events_is_described() -> None:
    text = source(*(f"client/views/json/{name}.cpp" for name in ("jobs", "nodes", "events")))
    names = set(re.findall(r'\["(\w+)"\] =', text) + re.findall(r'\{"(\w+)", ', text))
    only_in_the_api = {"now", "more"}
    assert missing_from("json.md", names - only_in_the_api, at_least=150) == set()
