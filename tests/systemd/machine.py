"""A Debian guest under QEMU that boots systemd, driven through a root shell on a serial port.

It has no network card. Its disk is a throwaway copy of the one that scripts/build-guest made.
"""

import json
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
from harness import BUILD, ROOT

CANNOT_BUILD = 77
PATIENCE = 300
NEEDLESS_UNITS = [
    "getty.target",
    "serial-getty@ttyS0.service",
    "e2scrub_reap.service",
    "timers.target",
    *(f"modprobe@{name}.service" for name in ("configfs", "dm_mod", "efi_pstore", "fuse", "loop")),
]
KERNEL_OPTIONS = [
    "root=/dev/nvme0n1 rw console=ttyS0 quiet panic=-1 mitigations=off",
    "systemd.hostname=guest systemd.debug_shell=ttyS1",
    "systemd.default_timeout_start_sec=300",
    *(f"systemd.mask={unit}" for unit in NEEDLESS_UNITS),
]
CGROUP_OPTIONS = {
    "v2": "",
    # With no version 2 hierarchy at all, as on Rocky 8.
    "v1": "systemd.unified_cgroup_hierarchy=0 systemd.legacy_systemd_cgroup_controller=1",
}
CPUS = 2


def wait_for(condition, what):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.5)
    return value


def guest_image():
    """The folder with the kernel and the disk. Skips the test if no guest can be had here."""
    for program in ["qemu-system-x86_64", "dpkg-shlibdeps"]:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed: scripts/setup systemd")
    words = [ROOT / "scripts/build-guest", "--cached"]
    result = subprocess.run(words, capture_output=True, text=True)
    if result.returncode == CANNOT_BUILD:
        pytest.skip(result.stderr.strip())
    assert result.returncode == 0, result.stderr
    return Path(result.stdout.strip())


def make_deb(folder):
    quickly = ["-DCPACK_DEBIAN_COMPRESSION_TYPE=none", "-DCPACK_STRIP_FILES=ON"]
    words = ["cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "DEB", "-B", folder, *quickly]
    subprocess.run(words, check=True, capture_output=True)
    return next(folder.glob("*.deb"))


class Machine:
    def __init__(self, image, cgroups, archive, folder):
        """`archive` is a tar file, which the guest finds as /dev/vda."""
        self.cgroups = cgroups
        self.console = folder / "console"
        self.transcript = folder / "transcript"
        self.commands = 0
        self.shell, theirs = socket.socketpair()
        self.qemu = subprocess.Popen(
            [
                # One thread for both CPUs needs no barriers between them, and so costs less.
                *f"qemu-system-x86_64 -accel tcg,thread=single -smp {CPUS} -m 1024".split(),
                *["-nodefaults", "-nic", "none", "-display", "none"],
                *["-kernel", image / "kernel"],
                *["-append", " ".join([*KERNEL_OPTIONS, CGROUP_OPTIONS[cgroups]])],
                *["-drive", f"file={image}/disk,format=raw,if=none,id=root,snapshot=on"],
                *["-device", "nvme,drive=root,serial=root"],
                *["-drive", f"file={archive},format=raw,if=virtio,readonly=on"],
                *["-serial", f"file:{self.console}"],
                *["-chardev", f"socket,id=shell,fd={theirs.fileno()}", "-serial", "chardev:shell"],
            ],
            stdin=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
        )
        theirs.close()

    def close(self):
        self.qemu.kill()
        self.qemu.wait()
        self.shell.close()

    def read_until(self, pattern):
        received = ""
        deadline = time.monotonic() + PATIENCE
        while not (found := re.search(pattern, received, re.DOTALL)):
            self.shell.settimeout(max(deadline - time.monotonic(), 0.001))
            try:
                piece = self.shell.recv(65536)
            except TimeoutError:
                piece = b""
            assert piece, f"the guest is silent after:\n{received}\n{self.console.read_text()}"
            received += piece.decode(errors="replace").replace("\r", "")
        return found

    def wait_for_boot(self):
        self.read_until(r"# $")
        self.shell.sendall(b"stty -echo -icanon; PS1= PS2= exec env PS1= PS2= /bin/dash\n")
        self.read_until(r"dash\n")
        self.wait_until("systemctl is-system-running --wait | grep -qE 'running|degraded'")

    def reboot(self):
        self.shell.sendall(b"systemctl reboot\n")
        self.wait_for_boot()

    def run(self, line, code=0):
        """Runs lines of sh as root. `code` is the exit code that they must have, or None."""
        self.commands += 1
        mark = f"@{self.commands}@"
        command = f"timeout {PATIENCE - 20} sh -ec {shlex.quote(line)} </dev/null 2>&1"
        self.shell.sendall(f'o=$({command}); printf "{mark}%d\\n%s{mark}\\n" $? "$o"\n'.encode())
        found = self.read_until(rf"{mark}(\d+)\n(.*){mark}\n")
        result = subprocess.CompletedProcess(line, int(found[1]), found[2])
        with self.transcript.open("a") as transcript:
            print(time.strftime("%T"), line, f"=> {found[1]}", found[2], sep="\n", file=transcript)
        assert code in (None, result.returncode), f"{line}: {result.returncode}\n{result.stdout}"
        return result

    def out(self, line, code=0):
        """What the lines printed, on stdout and stderr, without the last newline."""
        return self.run(line, code).stdout

    def json(self, line, code=0):
        return json.loads(self.out(line, code))

    def succeeds(self, line):
        return self.run(line, code=None).returncode == 0

    def wait_until(self, line):
        wait_for(lambda: self.succeeds(line), line)

    def write(self, path, text):
        self.run(f'mkdir -p "$(dirname {path})"; printf %s {shlex.quote(text)} >{path}')

    def property(self, unit, name):
        return self.out(f"systemctl show --value --property={name} {unit}")

    def submit(self, line, options=""):
        """Queues a line of sh as alice, from her home."""
        alice = "setpriv --reuid=alice --regid=alice --init-groups --reset-env"
        job = f"berth submit {options} -- sh -c {shlex.quote(line)}"
        return int(self.out(f"{alice} env --chdir=/home/alice {job} 2>/dev/null"))

    def start(self, name, options="", first="true"):
        """Starts a job that runs `first`, and then waits. Returns its id and its process."""
        job = self.submit(f"{first}; echo $$ >/tmp/{name}.pid; exec sleep infinity", options)
        return job, self.pid_of(name)

    def pid_of(self, name):
        """Waits for the job that start() gave this name to run."""
        self.wait_until(f"test -s /tmp/{name}.pid")
        return int(self.out(f"cat /tmp/{name}.pid"))

    def show(self, job):
        return self.json(f"berth show --json {job}")

    def wait_for_state(self, job, state):
        return wait_for(lambda: (shown := self.show(job))["state"] == state and shown, state)

    def cancel(self, *jobs):
        self.run("berth cancel " + " ".join(map(str, jobs)))
        for job in jobs:
            self.wait_for_state(job, "cancelled")

    def cgroups_of(self, pid):
        """The process's cgroup for each controller. systemd's own hierarchy is "units"."""
        paths = {}
        for line in self.out(f"cat /proc/{pid}/cgroup").splitlines():
            _, controllers, path = line.split(":", 2)
            paths |= dict.fromkeys(controllers.split(","), path)
        if self.cgroups == "v2":
            return dict.fromkeys(["units", "memory", "devices", "cpuset"], paths[""])
        kept = {name: paths[name] for name in ["memory", "devices", "cpuset"]}
        return {"units": paths["name=systemd"], **kept}

    def findings(self, code=0):
        """What `berth doctor` says, by rule."""
        report = self.json("berth doctor --json", code)
        return {finding["rule"]: finding for finding in report["findings"]}
