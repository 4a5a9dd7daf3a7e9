"""Several hosts on one machine, each with its own name, network, users, /dev and /var/lib.

Each is a set of namespaces that a waiting `cat` keeps alive. They share a bridge, which is in a
namespace of its own, so nothing here touches the machine's network.
"""

import contextlib
import copy
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from gpus import stand_in_folder
from harness import BUILD, Cluster, is_alive, wait_for

UIDS = {"alice": 61001, "bob": 61002, "operator": 61003}
GROUPS = "root:x:0:\nvision:x:62000:alice\nadmins:x:62001:operator\n"
GROUPS += "".join(f"{name}:x:{uid}:\n" for name, uid in UIDS.items())
NAMES = ["head", "login", "gpu1", "gpu2", "gpu3", "stranger", "head2", "laptop"]

# The GPUs' files are copies of harmless devices. /dev/nvidia0 is the second card in PCI order.
SET_UP = """
hostname "$1"; ip link set lo up
for file in passwd group hosts; do mount --bind "$2/$file" "/etc/$file"; done
mount --bind "$2/var-lib" /var/lib
mount -t tmpfs -o mode=755 tmpfs "$2/dev"
cp -a /dev/null /dev/zero /dev/urandom /dev/tty /dev/fd /dev/std* "$2/dev"
cd "$2/dev"; mkdir infiniband pts; mkdir -m 1777 shm; ln -s pts/ptmx ptmx
mknod -m 666 nvidia0 c 1 7; mknod -m 666 nvidia1 c 1 8; mknod -m 666 infiniband/uverbs0 c 1 5
mount --bind "$2/dev" /dev
mount -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts
echo; exec cat
"""


def hold_namespaces(flags, script, *arguments):
    holder = subprocess.Popen(
        ["unshare", *flags, "sh", "-ec", script, "sh", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    if not holder.stdout.readline():
        holder.communicate()
        pytest.skip("network and mount namespaces cannot be made here")
    return holder


def address_of(name):
    return f"10.77.0.{NAMES.index(name) + 1}"


class Host(Cluster):
    """Root on one host. `host.alice` is the same host as that user."""

    def __init__(self, network, name, uids):
        super().__init__(network.folder)
        self.name = name
        self.network = network
        self.folder = network.folder / name
        for part in ("var-lib", "dev"):
            (self.folder / part).mkdir(parents=True)
        passwd = "root:x:0:0::/root:/bin/sh\nsshd:x:900:900::/:/bin/false\n"
        for user, uid in uids.items():
            passwd += f"{user}:*:{uid}:{uid}::{network.folder}/{user}:/bin/sh\n"
        (self.folder / "passwd").write_text(passwd)
        (self.folder / "group").write_text(GROUPS)
        (self.folder / "hosts").write_text("".join(f"{address_of(n)} {n}\n" for n in NAMES))
        self.plug()

        self.holder = hold_namespaces(["-n", "-u", "-m"], SET_UP, name, self.folder)
        self.entry = ["nsenter", f"-t{self.holder.pid}", "-n", "-u", "-m", "env", "-C", self.work]
        self.launcher = self.entry
        del self.env["BERTH_HOME"]
        self.env |= {
            "PATH": f"{network.folder}/libexec/berth/drop-ins:/usr/bin:/bin:/usr/sbin:/sbin",
            "HOME": "/root",
            "LD_LIBRARY_PATH": f"{network.folder}/nvml",
            "NVML_STAND_IN": str(self.folder / "cards"),
        }
        self.alice, self.bob, self.operator = (self.acting_as(user, uids[user]) for user in UIDS)

    def acting_as(self, name, uid):
        user = copy.copy(self)
        user.launcher = [
            *self.entry,
            "setpriv",
            f"--reuid={uid}",
            f"--regid={uid}",
            "--init-groups",
        ]
        user.env = self.env | {"HOME": f"{self.network.folder}/{name}"}
        return user

    @property
    def home(self):
        return self.folder / "var-lib/berth"

    def plug(self, more=""):
        cards = f"gpu GPU-{self.name}-b 9 81920 H100\ngpu GPU-{self.name}-a 1 81920 H100\n"
        (self.folder / "cards.new").write_text(cards + more)
        (self.folder / "cards.new").replace(self.folder / "cards")

    def up(self, site="", emulate=False):
        return super().up(site, emulate)

    def reload(self, site, code=0):
        return self.run(f"berth reload {self.write('site.toml', site)}", code=code)

    def join(self, head, options=""):
        return self.run(head.out(f"berth invite {options}"))

    def node(self, name):
        nodes = self.json("berth nodes --json")["nodes"]
        return next((node for node in nodes if node["name"] == name), None)

    def wait_for_state(self, name, state):
        wait_for(lambda: self.node(name)["state"] == state, f"{name} to be {state}")

    def hook(self, name, body):
        path = self.network.folder / name
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def cut(self):
        """Packets vanish, and neither end is told."""
        self.network.ip(f"link set {self.name} nomaster")

    def heal(self):
        self.network.ip(f"link set {self.name} master switch")

    def processes(self):
        """All that were started on this host, known by its private namespace."""
        ours = os.readlink(f"/proc/{self.holder.pid}/ns/net")
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.readlink(entry / "ns/net") == ours and int(entry.name) != self.holder.pid:
                    found.append(int(entry.name))
        return found

    @staticmethod
    def name_of(pid):
        with contextlib.suppress(OSError):
            return Path(f"/proc/{pid}/comm").read_text().strip()

    def supervisors(self):
        return [pid for pid in self.processes() if self.name_of(pid) == "berth-superviso"]

    def send_to_all(self, number):
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def freeze(self):
        """As a virtual machine is paused, except that the clocks go on."""
        self.cut()
        self.send_to_all(signal.SIGSTOP)

    def thaw(self):
        self.heal()
        self.send_to_all(signal.SIGCONT)

    def power_off(self):
        while pids := self.processes():
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for pid in pids:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, number)
            wait_for(lambda: not any(map(is_alive, pids)))

    def close(self):
        """Has the supervisors end their jobs, so that they take their cgroups away."""
        self.run("berth down", code=None)
        for pid in self.supervisors():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
        wait_for(lambda: not self.supervisors(), "the supervisors to end")
        self.power_off()
        self.holder.communicate()
        self.check_logs()


class Network:
    def __enter__(self):
        if os.geteuid() != 0:
            pytest.skip("only root can make hosts and act as their users")
        stand_in_folder()
        self.switch = hold_namespaces(["-n"], "ip link add switch up type bridge; echo; exec cat")
        self.hosts = []
        self.folder = Path(tempfile.mkdtemp(prefix="berth-hosts-", dir="/tmp"))
        self.folder.chmod(0o755)
        # A copy, since the build may be in a folder that only root can enter.
        for part in ("bin", "libexec", "share", "tests/nvml"):
            shutil.copytree(BUILD / part, self.folder / Path(part).name, symlinks=True)
        for name, uid in UIDS.items():
            (self.folder / name).mkdir(mode=0o700)
            os.chown(self.folder / name, uid, uid)
        (self.folder / "work").mkdir()
        (self.folder / "work").chmod(0o1777)
        return self

    def __exit__(self, *_):
        for host in self.hosts:
            host.close()
        self.switch.communicate()
        shutil.rmtree(self.folder)

    def ip(self, command):
        subprocess.run(
            ["nsenter", f"-t{self.switch.pid}", "-n", "ip", *command.split()], check=True
        )

    def add(self, name, uids=None):
        host = Host(self, name, UIDS | (uids or {}))
        self.hosts.append(host)
        self.ip(f"link add {name} type veth peer name eth0 netns {host.holder.pid}")
        self.ip(f"link set {name} master switch up")
        host.run(f"sh -c 'ip address add {address_of(name)}/24 dev eth0; ip link set eth0 up'")
        return host

    def cluster(self, site="", nodes=3):
        """A controller that runs no jobs, and the compute nodes that have joined it."""
        head = self.add("head")
        head.write("site.toml", site + HEAD)
        line = head.json("berth init --json --site site.toml")["join"]
        members = [self.add(f"gpu{number}") for number in range(1, nodes + 1)]
        for member in members:
            member.run(line)
        return head, *members


HEAD = '\n[[nodes]]\nnames = "localhost"\nrole = "login"\n'
