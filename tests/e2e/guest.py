"""A Linux guest under QEMU, for what needs a kernel of its own."""

import re
import shutil
import subprocess

import pytest
from harness import BUILD, ROOT

GUEST = ROOT / ".cache/guest"

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
cd /tmp; hostname guest
export PATH=/berth/bin:/bin:/usr/sbin BERTH_HOME=/tmp/berth HOME=/tmp
{}
poweroff -f
"""


def libraries_of(program):
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    return re.findall(r"(/\S+) \(0x", listing)


def guest_root(folder, programs=()):
    """Makes a root with berth, BusyBox, the kernel's modules and `programs`."""
    if not ((GUEST / "kernel").exists() and shutil.which("qemu-system-x86_64")):
        pytest.skip("there is no QEMU or no kernel for it: scripts/setup system")
    libraries = libraries_of(BUILD / "bin/berthd")
    if any("asan" in library for library in libraries):
        pytest.skip("the sanitizers are too slow under emulation")
    root = folder / "root"
    for part in ("bin", "libexec"):
        shutil.copytree(BUILD / part, root / "berth" / part, symlinks=True)
    for program in programs:
        libraries += libraries_of(program)
    for file in ["/bin/busybox", *programs, *libraries]:
        (root / file[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, root / file[1:])
    for name in ("proc", "sys", "dev", "tmp", "etc"):
        (root / name).mkdir()
    for module in GUEST.glob("*.ko"):
        shutil.copy(module, root)
    return root


def boot(root, script):
    """Runs the lines of sh as root there, and returns what the console showed."""
    (root / "init").write_text(INIT.format(script))
    (root / "init").chmod(0o755)
    pack = "find . | cpio --quiet -o -H newc -R 0:0 >../initrd"
    subprocess.run(pack, shell=True, cwd=root, check=True)
    machine = "qemu-system-x86_64 -accel tcg -nic none -smp 2 -m 512 -nographic -no-reboot"
    files = ["-kernel", GUEST / "kernel", "-initrd", root.parent / "initrd"]
    options = ["-append", "console=ttyS0 quiet loglevel=0 panic=-1"]
    # Through timeout(1), so that a guest that hangs still shows how far it came.
    command = ["timeout", "300", *machine.split(), *files, *options]
    return subprocess.run(command, input="", capture_output=True, text=True).stdout
