"""One guest, with one cluster in it, which every test here shares.

The daemons' logs are left at the end of the guest's `transcript`, in pytest's temporary folder.
"""

import sys
import tarfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "systemd"))
from machine import Machine, guest_image, make_deb
from nfs_cluster import HOSTS_FILE, SET_UP_SERVER, Cluster


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    """An NFS server, with berth installed."""
    image = guest_image()
    folder = tmp_path_factory.mktemp("nfs")
    with tarfile.open(folder / "files.tar", "w") as archive:
        archive.add(make_deb(folder), "berth.deb")

    machine = Machine(image, "v2", folder / "files.tar", folder)
    try:
        machine.wait_for_boot()
        machine.write("/etc/hosts", HOSTS_FILE)
        machine.run(SET_UP_SERVER)
        yield machine
        logs = "/proc/$(cat $holder)/root/var/lib/berth/log/*.log"
        machine.run(f"for holder in /root/*.holder; do tail -vn 200 {logs}; done", code=None)
    finally:
        machine.close()


@pytest.fixture(scope="session")
def cluster(guest):
    return Cluster(guest)
