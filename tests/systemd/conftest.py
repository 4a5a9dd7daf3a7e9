"""One guest for each version of cgroups, which every test here shares.

A boot is slow, so the tests are grouped by the state that the guest must be in, and each state is a
fixture that lasts for a module. With --numprocesses=2 --dist=loadgroup the guests run side by side.
"""

import subprocess
import tarfile

import pytest
from machine import CANNOT_BUILD, CGROUP_OPTIONS, ROOT, Machine, guest_image, make_deb

# Homes are served over the guest's own loopback, and root has no rights in them.
PREPARE = """
tar -xf /dev/vda -C /root
echo '127.0.0.1 localhost guest' >/etc/hosts
mkdir -p /srv/homes /etc/nfs.conf.d
for user in alice bob; do
  useradd --no-log-init --password '*' --home-dir /home/$user $user
  install -d -m 700 -o $user -g $user /srv/homes/$user
done
printf '[nfsd]\\ngrace-time=10\\nlease-time=10\\n' >/etc/nfs.conf.d/quick.conf
echo '/srv/homes 127.0.0.1(rw,root_squash,no_subtree_check)' >/etc/exports
echo '127.0.0.1:/srv/homes /home nfs4 x-systemd.requires=nfs-server.service' >/etc/fstab
systemctl daemon-reload
systemctl restart nfs-server.service
systemctl start home.mount
cd /etc/ssh
echo 'AuthorizedKeysFile /etc/ssh/ssh_host_ed25519_key.pub' >sshd_config.d/test.conf
systemctl reload ssh.service
"""

REMOVE_CLUSTER = """
berth down --cancel || berth down
systemctl disable berth-controller berth-agent
rm -rf /var/lib/berth
"""


def pytest_configure(config):
    meaning = "cgroups make no difference to this test, so to save time only this guest runs it"
    config.addinivalue_line("markers", f"only_under(version): {meaning}")


def pytest_collection_modifyitems(items):
    def is_wanted(item):
        mark = item.get_closest_marker("only_under")
        return mark is None or mark.args[0] == item.callspec.params["guest"]

    items[:] = filter(is_wanted, items)


def make_archive(folder):
    """The .deb, and the latest release's installation if that can be had."""
    release = subprocess.run([ROOT / "scripts/build-release"], capture_output=True, text=True)
    assert release.returncode in (0, CANNOT_BUILD), release.stderr

    with tarfile.open(folder / "files.tar", "w") as archive:
        archive.add(make_deb(folder), "berth.deb")
        if release.returncode == 0:
            archive.add(release.stdout.strip(), "release")
    return folder / "files.tar"


@pytest.fixture(
    scope="session",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in CGROUP_OPTIONS],
)
def guest(request, tmp_path_factory):
    """A host with two users, NFS homes and sshd, and with berth.deb in /root."""
    image = guest_image()
    folder = tmp_path_factory.mktemp(request.param)

    machine = Machine(image, request.param, make_archive(folder), folder)
    try:
        machine.wait_for_boot()
        machine.run(PREPARE)
        yield machine
    finally:
        machine.close()


@pytest.fixture(scope="module")
def host(guest):
    """The guest with the package installed, and no cluster."""
    guest.run("dpkg --status berth >/dev/null 2>&1 || dpkg --install /root/berth.deb")
    guest.run(f"if test -d /var/lib/berth; then {REMOVE_CLUSTER} fi")
    return guest
