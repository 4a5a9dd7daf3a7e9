"""Runs every test here once for each release in releases.txt."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
from hosts import Network
from installations import Release, installed_cluster, released_versions


@pytest.fixture(scope="session", params=released_versions())
def release(request):
    return Release(request.param)


@pytest.fixture
def user(release, tmp_path):
    """A user who has the release installed, and no cluster yet."""
    with installed_cluster(release.installed, tmp_path) as cluster:
        yield cluster


@pytest.fixture
def lab(user):
    """The release, running one emulated node: 16 CPUs, 64G and two GPUs."""
    return user.up()


@pytest.fixture
def network():
    with Network() as made:
        yield made
