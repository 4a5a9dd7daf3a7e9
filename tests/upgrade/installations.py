"""A released build, and clusters whose installation can be replaced under them."""

import contextlib
import copy
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT, Cluster, is_alive, wait_for

NO_HISTORY = 77  # the exit code of scripts/build-release


def build_release(*arguments):
    done = subprocess.run(
        [ROOT / "scripts/build-release", *arguments], capture_output=True, text=True
    )
    if done.returncode == NO_HISTORY:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def released_versions():
    versions = build_release("--list").split()
    assert versions
    return versions


class Release:
    def __init__(self, version):
        self.installed = Path(build_release(version))
        self.source = Path(build_release("--source", version))


def install(build, prefix):
    """As a package manager does: every file is a new one, and running programs go on.

    It copies, because the build may be in a folder that only its owner can enter.
    """
    if prefix.exists():
        shutil.rmtree(prefix)
    for part in ("bin", "libexec", "share/berth"):
        shutil.copytree(build / part, prefix / part, symlinks=True)
    return prefix


def search_path(prefix):
    return f"{prefix}/libexec/berth/drop-ins:{prefix}/bin:/usr/bin:/bin:/usr/sbin:/sbin"


def with_commands_of(user, prefix):
    """The same user and cluster, with another installation's commands on PATH."""
    other = copy.copy(user)
    other.env = user.env | {"PATH": search_path(prefix)}
    return other


def add_host(network, name, build):
    """A host with an installation of its own."""
    host = network.add(name)
    host.prefix = install(build, host.folder / "usr")
    for user in (host, host.alice):
        user.env["PATH"] = search_path(host.prefix)
    return host


def manual_pages(user):
    """Each command, as it is typed, and its page."""
    pages = {}
    for name in user.out("berth help man").split():
        page = user.out(f"berth help man {name}").replace("\\&", "").replace("\\-", "-")
        pages[re.search(r"SYNOPSIS\n\\fB(.*?)\\fR", page)[1]] = page
    return pages


def was_replaced(pid):
    """Whether a process runs a program that install() has replaced since it started."""
    return os.readlink(f"/proc/{pid}/exe").endswith(" (deleted)")


class InstalledCluster(Cluster):
    """A cluster that runs from an installation of its own."""

    def __init__(self, build, folder):
        super().__init__(folder)
        self.folder = folder
        self.prefix = install(build, folder / "usr")
        self.env["PATH"] = search_path(self.prefix)
        self.services = []

    def install_today(self):
        install(BUILD, self.prefix)

    def upgrade(self):
        """As the manual says: install over the release, and restart the daemons."""
        self.install_today()
        self.run("berth down")
        self.run("berth up")
        assert not any(was_replaced(self.pid(name)) for name in ("controller", "node-n1"))

    def restart_controller(self):
        self._restart("controller", "controller")

    def restart_agent(self, node="n1"):
        self._restart(f"node-{node}", f"agent {node}")

    def _restart(self, daemon, mode):
        """One daemon alone, as systemd does. `berth up` restarts all when the version changes."""
        stopped = self.pid(daemon)
        os.kill(stopped, signal.SIGTERM)
        wait_for(lambda: not is_alive(stopped), f"the {daemon} to stop")

        service = self.start(f"berthd --home {self.home} {mode}")
        self.services.append(service)
        pid_file = self.home / f"run/{daemon}.pid"
        wait_for(
            lambda: pid_file.exists() and pid_file.read_text().strip() == str(service.pid),
            f"the {daemon} to start",
        )
        wait_for(self._nodes_are_online, "the nodes to reconnect")

    def _nodes_are_online(self):
        nodes = self.json("berth nodes --json", code=None).get("nodes")
        return nodes and all(node["state"] == "online" for node in nodes)

    def close(self):
        super().close()
        for service in self.services:
            service.wait()
        shutil.rmtree(self.prefix)


def installed_cluster(build, folder):
    return contextlib.closing(InstalledCluster(build, folder))
