import pytest
from harness import Cluster
from hosts import Network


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


@pytest.fixture
def network():
    """Somewhere to make hosts."""
    with Network() as made:
        yield made


@pytest.fixture
def host(network):
    """One host with two GPUs and several users, on which nothing is running yet."""
    return network.add("gpu1")
