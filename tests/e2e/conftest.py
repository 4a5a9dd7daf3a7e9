import contextlib
import functools

import pytest
from browser import Page, chromium
from harness import Cluster
from hosts import Network
from real_slurm import real_slurm, user_of
from web import Server

import scripts


@pytest.fixture
def user(tmp_path):
    """A user who has no cluster yet."""
    cluster = Cluster(tmp_path)
    yield cluster
    cluster.close()


@pytest.fixture
def lab(user):
    """A user with one emulated node: 16 CPUs, 64G and two GPUs."""
    return user.up()


@pytest.fixture(scope="module")
def start_browser():
    """Starts each kind only once."""
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda kind: stack.enter_context(kind()))


@pytest.fixture
def browser(request, start_browser):
    return start_browser(getattr(request, "param", chromium))


@pytest.fixture
def web(lab):
    with Server(lab) as started:
        yield started


@pytest.fixture
def page(web, browser):
    """The dashboard, signed in."""
    with Page.signed_in(browser, web.address, web.token) as opened:
        yield opened


@pytest.fixture
def network():
    """Somewhere to make hosts."""
    with Network() as made:
        yield made


@pytest.fixture
def host(network):
    """One host with two GPUs and several users, on which nothing is running yet."""
    return network.add("gpu1")


@pytest.fixture(scope="module")
def quick_slurm():
    # A requeued job waits for its credential to expire, which takes two minutes by default.
    options = ["--set", "KillWait=5", "--credential-life", "5"]
    options += [
        "--set",
        "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1",
    ]
    with real_slurm("--tuned", "--nodes", "2", *options) as cluster:
        yield cluster


@pytest.fixture
def anyones_folder(tmp_path):
    """Where `anyone` has their home and their work. A module may have a fixture of its own."""
    return tmp_path


@pytest.fixture(params=["berth", "slurm"])
def anyone(request, anyones_folder):
    """A user of berth's own cluster, and then of a real Slurm. `anyone.engine` says which."""
    if request.param == "berth":
        user = Cluster(anyones_folder).up()
        user.engine = "berth"
        yield user
        user.close()
        return

    with user_of(request.getfixturevalue("quick_slurm"), anyones_folder) as user:
        site = anyones_folder / "hpc.toml"
        site.write_text(scripts.TWO_NODES + '[engine]\nkind = "slurm"\n')
        user.env["BERTH_SITE"] = str(site)
        user.engine = "slurm"
        yield user
