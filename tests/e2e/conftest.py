import pytest
from harness import Cluster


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
