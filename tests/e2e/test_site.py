"""site.toml."""

import pytest
from harness import ROOT, SITE


@pytest.mark.parametrize(
    ("right", "wrong", "line", "hint"),
    [
        ("cpus = 16", "cpu = 16", 6, "did you mean 'cpus'?"),
        ('memory = "64G"', "memory = 64G", 7, "double quotes"),
        ('memory = "64G"', "memory = 64", 7, '"64G"'),
        ("count = 2", "cuont = 2", 8, "did you mean 'count'?"),
        ("[[nodes]]", "[nodes]", 4, "[[nodes]]"),
        ("default = true", 'nodes = "n2"', 12, "n1"),
        ("default = true", 'default = "yes"', 12, "without quotes"),
        ('name = "short"', 'name = "main"', 15, "rename"),
        ('"n1"', '"../n1"', 5, "gpu[01-04]"),
        ('"n1"', "équipe", 5, "double quotes"),
        ("[[nodes]]", "[[", 4, "key = value"),
        pytest.param("cpus", "a." * 1_000_000 + "cpus", 6, "break it", id="endless key"),
    ],
)
def test_a_mistake_gets_its_line_and_a_suggestion(user, right, wrong, line, hint):
    user.write("site.toml", SITE.replace(right, wrong))
    refusal = user.run("berth up --site site.toml --emulate", code=1).stderr
    assert refusal.startswith(f"site.toml:{line}: error: ")
    assert hint in refusal.partition("fix: ")[2]


@pytest.mark.parametrize(
    "content",
    [
        SITE.replace("\n", "\r\n").encode("utf-8-sig"),
        SITE.encode("utf-16"),
        SITE.replace('"lab"', "“lab”").encode(),
    ],
    ids=["windows", "utf-16", "pasted quotes"],
)
def test_it_reads_the_same_however_it_was_saved(user, content):
    clean = user.up().json("berth nodes --json")
    assert user.up(content).json("berth nodes --json") == clean


@pytest.mark.parametrize("site", sorted(path.stem for path in (ROOT / "sites").glob("*.toml")))
def test_the_sites_that_ship_run_by_name(user, site):
    assert (
        user.out(f"berth run --site {site} --emulate -A general.prj --gpus 2 -- echo ran")
        == "ran\n"
    )


def test_another_hosts_node_needs_emulation(user):
    assert "--emulate" in user.run("berth up --site demo", code=1).stderr


def test_queues_supply_defaults(user):
    user.up(SITE + 'default_time = "10m"\ndefault_memory_per_cpu = "2G"\n')
    job = user.finished(user.submit("true", "--queue short --cpus 3"))
    assert (job["walltime_s"], job["allocation"][0]["memory_mib"]) == (600, 6144)


def test_jobs_live_through_a_change_of_site_and_a_bad_one_changes_nothing(lab):
    lab.started(lab.submit(lab.gate(), "--gpus 2"))
    lab.write("bad.toml", "nodez = 1\n")
    lab.run("berth up --site bad.toml --emulate", code=1)
    assert "still has jobs" in lab.run("berth up --site detected", code=1).stderr
    lab.up(SITE.replace("count = 2", "count = 3"))
    assert lab.out("berth run --gpus 1 -- printenv CUDA_VISIBLE_DEVICES") == "2\n"
    lab.open_gate()
    assert lab.finished(1)["state"] == "completed"


def test_a_job_whose_queue_was_removed_says_so(lab):
    job = lab.submit("true", "--hold --queue short")
    lab.up(SITE.replace('"short"', '"brief"'))
    lab.run(f"berth release {job}")
    assert lab.show(job)["reason"] == "queue_removed"
