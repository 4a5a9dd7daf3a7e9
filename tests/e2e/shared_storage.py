"""Storage that several hosts share, and that can hang and take a host's locks away.

Each host mounts one folder through a FUSE client of its own, tests/storage_stand_in.cpp. It fails
in the ways that Linux's NFSv4 client was seen to, and tests/nfs repeats the main tests on that.
"""

import contextlib
import signal
import subprocess

import pytest
from harness import BUILD

CLIENT = BUILD / "tests/storage-stand-in"
MOUNT_POINT = "/var/lib/shared"
FOLDER = f"{MOUNT_POINT}/berth"


class SharedMount:
    """`locks` is "shared", or "local" as with NFS's nolock."""

    def __init__(self, host, locks="shared"):
        if not CLIENT.exists():
            pytest.skip("the tests were built without libfuse3: scripts/setup test")
        self.host = host
        self.files = host.network.folder / "shared"
        self.files.mkdir(exist_ok=True)
        host.run(f"mkdir {MOUNT_POINT}")
        self.mount(locks)

    def mount(self, locks="shared"):
        try:
            self.device = open("/dev/fuse", "r+b", buffering=0)  # noqa: SIM115
        except OSError as error:
            pytest.skip(f"FUSE cannot be used here: {error}")
        fd = self.device.fileno()
        options = f"fd={fd},rootmode=40755,user_id=0,group_id=0,allow_other,default_permissions"
        words = self.host.words(f"mount -cin -t fuse -o {options} shared {MOUNT_POINT}")
        if subprocess.run(words, env=self.host.env, pass_fds=[fd]).returncode != 0:
            self.device.close()
            pytest.skip("FUSE cannot be mounted here")
        self.client = subprocess.Popen([CLIENT, self.files, f"/dev/fd/{fd}", locks], pass_fds=[fd])

    @contextlib.contextmanager
    def hung(self):
        """The host's calls block, and it keeps its locks."""
        self.client.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.client.send_signal(signal.SIGCONT)

    def expire(self):
        """Others can take the host's locks. Its calls block, since `device` stays open."""
        self.client.kill()
        self.client.wait()

    def unmount(self):
        """The blocked calls fail, and so does every later one on a file that was open."""
        self.expire()
        self.device.close()
        self.host.run(f"umount -cl {MOUNT_POINT}", code=None)

    def reconnect(self, locks="shared"):
        self.unmount()
        self.mount(locks)
