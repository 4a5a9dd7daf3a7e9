"""Confinement on a kernel with only version 2 cgroups, under QEMU.

The guest starts the agent as systemd does: in one cgroup, with $BERTH_CGROUP naming another.
"""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT

KERNEL = ROOT / ".cache/guest-kernel"

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
cd /sys/fs/cgroup; mkdir daemons jobs
echo "+memory +cpuset" >cgroup.subtree_control
echo 0 >daemons/cgroup.procs
sleep 600 & echo $! >jobs/cgroup.procs
cd /tmp; hostname guest
export PATH=/berth/bin:/bin BERTH_HOME=/tmp/berth HOME=/tmp
berth up; berth nodes | grep "not held"; berth down
export BERTH_CGROUP=/jobs
berth up; berth nodes | grep -q "not held" || echo confined
berth run -- sh -c 'echo cpus $(nproc), locked $(ulimit -l), in $(cat /proc/$PPID/cgroup)'
berth run --mem 32M -- sh -c 'head -c 200000000 /dev/zero | sort'
echo left: $(cd /sys/fs/cgroup/jobs; ls -d */)
poweroff -f
"""


def libraries_of(program):
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    return re.findall(r"(/\S+) \(0x", listing)


def test_cores_memory_and_locked_memory(tmp_path):
    if not (KERNEL.exists() and shutil.which("qemu-system-x86_64")):
        pytest.skip("there is no QEMU or no kernel for it: scripts/setup system")
    if any("asan" in library for library in libraries_of(BUILD / "bin/berthd")):
        pytest.skip("the sanitizers are too slow under emulation")
    root = tmp_path / "root"
    for part in ("bin", "libexec"):
        shutil.copytree(BUILD / part, root / "berth" / part, symlinks=True)
    for file in ["/bin/busybox", *libraries_of(BUILD / "bin/berthd")]:
        (root / file[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, root / file[1:])
    for folder in ("proc", "sys", "dev", "tmp"):
        (root / folder).mkdir()
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    pack = "find . | cpio --quiet -o -H newc -R 0:0 >../initrd"
    subprocess.run(pack, shell=True, cwd=root, check=True)

    machine = "qemu-system-x86_64 -accel tcg -nic none -smp 2 -m 512 -nographic -no-reboot"
    boot = ["-kernel", KERNEL, "-initrd", Path(tmp_path, "initrd")]
    boot += ["-append", "console=ttyS0 quiet loglevel=0 panic=-1"]
    # Through timeout(1), so that a guest that hangs still shows how far it came.
    console = subprocess.run(
        ["timeout", "300", *machine.split(), *boot], input="", capture_output=True, text=True
    ).stdout
    for expected in [
        "jobs are not held to their cores or memory: ",
        "\nconfined\n",
        "cpus 1, locked unlimited, in 0::/jobs/supervisors\n",
        "ran out of memory: it reached 3",
        "left: supervisors/\n",
    ]:
        assert expected in console, console
