"""Storage areas: their folders, their quotas, and the variables that point into them."""

import os

import pytest
from builds import findings, verdicts
from harness import SITE, USER
from terminal import Terminal

AREAS = """
[[storage]]
name = "home"
path = "{{home}}"
quota = "4M"
backed_up = true

[[storage]]
name = "scratch"
path = "{0}/{1}"
link = "~/scratch"

[environment]
HF_HOME = "{{scratch}}/hf"
"""


@pytest.fixture
def stored(user):
    (user.work.parent / "disk").mkdir()
    return user.up(SITE + AREAS.format(user.work.parent / "disk", "{user}"))


def areas(user, options=""):
    return {area["name"]: area for area in user.json(f"berth quota --json {options}")["areas"]}


@pytest.mark.parametrize("dialect", ["slurm", "pbs", "lsf"])
def test_a_default_gives_way_to_the_users_own_value(stored, dialect):
    command = f"berth run --dialect {dialect} {stored.write('job.sh', 'echo $HF_HOME')}"
    assert stored.out(command).startswith(f"{stored.work.parent}/disk/{USER}/hf\n")
    stored.write("job.sh", "#PBS -V\necho $HF_HOME")
    assert stored.out(command, env={"HF_HOME": "/mine"}).startswith("/mine\n")


def test_folders_and_links_are_made_on_first_use_for_their_owners(host):
    disk = host.network.folder / "disk"
    disk.mkdir(mode=0o755)
    host.up(AREAS.format(disk, "{account}"))
    host.alice.run("berth run -A vision -- sh -c 'mkdir $HF_HOME'")
    host.bob.run("berth run -A own -- true")
    made = {
        path.name: (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o7777)
        for path in disk.iterdir()
    }
    assert made == {"vision": (61001, 62000, 0o2770), "own": (61002, 61002, 0o700)}
    link = host.network.folder / "alice/scratch"
    assert (link.readlink(), link.lstat().st_uid) == (disk / "vision", 61001)
    # Naming a project takes nothing from those who have it, and leads nowhere else.
    for account in ("vision", "../escape", ".", "a/b"):
        host.bob.run(f"berth run -A {account} -- true")
    assert (disk / "vision").stat().st_uid == 61001
    assert sorted(os.listdir(disk)) == ["own", "vision"] and not (disk.parent / "escape").exists()


def test_what_has_the_links_name_is_left_alone(stored):
    stored.write(stored.user_home / "scratch/mine", "kept")
    stored.run("berth run -- true")
    assert os.listdir(stored.user_home / "scratch") == ["mine"]


def test_use_is_counted_remembered_and_told_before_a_job_queues(stored):
    assert areas(stored)["scratch"]["used_mib"] is None
    stored.write(stored.user_home / "big", os.urandom(5 << 20))
    os.link(stored.user_home / "big", stored.user_home / "same")
    assert areas(stored)["home"]["used_mib"] == 1
    assert areas(stored, "--scan")["home"] == {
        "name": "home",
        "path": str(stored.user_home),
        "backed_up": True,
        "used_mib": 6,
        "limit_mib": 4,
        "source": "scan",
    }
    assert "150%" in stored.out("berth quota")
    assert verdicts(stored, "-- true") == {}
    stored.write("job.sh", "#PBS -N in-home\ntrue\n")
    Terminal(stored, "qsub job.sh").sees("has used 6M of its 4M [full-area]").exit_code()


def test_a_long_scan_shows_progress_and_stops_in_time(stored):
    for number in range(2500):
        (stored.user_home / str(number)).touch()
    Terminal(stored, "berth quota").sees("counting: 2000 files").exit_code()
    assert areas(stored, "--for 0s")["home"]["source"] == "partial_scan"


def test_caches_headed_for_a_small_home(stored):
    def check(body, env=None):
        return findings(stored, stored.write("job.sh", body), env)

    assert "/hf" in check("export HF_HOME=~/hf")["cache-in-home"]["fix"]
    assert list(check("true", {"HF_HOME": f"{stored.user_home}/hf"})) == ["cache-in-home"]
    assert "UV_CACHE_DIR is not set" in check("uv sync")["cache-in-home"]["message"]
    for body in ("export HF_HOME=~/scratch/hf", "hf download x", "UV_CACHE_DIR=/data/uv uv sync"):
        assert check(body) == {}
