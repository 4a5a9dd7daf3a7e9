"""A FUSE file system that takes requests and never answers them.

A process whose request has been taken cannot be killed until the file system is closed.
"""

import contextlib
import os
import select
import struct
import subprocess
import threading

import pytest

FUSE_INIT = 26
LARGEST_REQUEST = 1 << 20


def take_requests(device, done):
    with contextlib.suppress(OSError):  # once it has been unmounted
        while not done.is_set():
            if not select.select([device], [], [], 0.05)[0]:
                continue
            with contextlib.suppress(BlockingIOError):
                _, opcode, unique = struct.unpack_from("IIQ", os.read(device, LARGEST_REQUEST))
                if opcode == FUSE_INIT:
                    body = struct.pack("IIIIHHI", 7, 22, 0, 0, 0, 0, 4096)  # protocol 7.22
                    os.write(device, struct.pack("IiQ", 16 + len(body), 0, unique) + body)


@contextlib.contextmanager
def hung_mount(host, path, mounted_by=0, then_unmount=True):
    """Covers `path` on that host. If it is left mounted, it then fails every request."""
    try:
        device = os.open("/dev/fuse", os.O_RDWR | os.O_NONBLOCK)
    except OSError as error:
        pytest.skip(f"FUSE cannot be used here: {error}")
    options = f"fd={device},rootmode=40755,user_id={mounted_by},group_id=0,allow_other"
    words = host.words(f"mount -cin -t fuse -o {options} hung {path}")
    mounting = subprocess.run(
        words, env=host.env, pass_fds=[device], capture_output=True, text=True
    )
    if mounting.returncode != 0:
        os.close(device)
        pytest.skip(f"FUSE cannot be mounted here: {mounting.stderr}")

    done = threading.Event()
    server = threading.Thread(target=take_requests, args=(device, done))
    server.start()
    try:
        yield
    finally:
        done.set()
        server.join()
        os.close(device)
        if then_unmount:
            host.run(f"umount -cl {path}")
