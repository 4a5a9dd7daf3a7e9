"""A user's and a project's quota on a real ext4, under QEMU."""

import re
import subprocess
from pathlib import Path

import pytest
from guest import boot, guest_root

SETQUOTA, CHATTR, MKFS = "/usr/sbin/setquota", "/usr/bin/chattr", "/sbin/mkfs.ext4"

SITE = """
[[storage]]
name = "home"
path = "{home}"
quota = "30G"

[[storage]]
name = "project"
path = "/disk/project"
"""

SCRIPT = """
for module in loop quota_tree quota_v2; do insmod /$module.ko; done
mkdir /disk; chmod 1777 /tmp; chmod 755 /; ln -s /proc/mounts /etc/mtab
losetup /dev/loop0 /disk.img; mount -t ext4 -o usrquota,prjquota /dev/loop0 /disk
mkdir /disk/alice /disk/project; chown 1000 /disk/alice /disk/project
/usr/bin/chattr -p 7 +P /disk/project
setquota -u 1000 0 8M 0 0 /disk; setquota -P 7 0 5M 0 0 /disk
su alice -c '
    export PATH=/berth/bin:/bin HOME=/disk/alice; cd
    head -c 2000000 /dev/zero >/disk/project/data
    berth up --site /site.toml; berth quota
    berth run -- dd if=/dev/zero of=filling bs=64k; berth why 1
    berth check -- true'
"""


def test_the_kernels_figures_stand_in_place_of_the_sites(tmp_path):
    if not all(Path(program).exists() for program in (SETQUOTA, CHATTR, MKFS)):
        pytest.skip("the quota tools are not installed: scripts/setup system")
    root = guest_root(tmp_path, [SETQUOTA, CHATTR])
    features = ["-O", "quota,project", "-E", "quotatype=usrquota:prjquota", "-I", "256"]
    subprocess.run([MKFS, "-q", *features, root / "disk.img", "24M"], check=True)
    (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\nalice:x:1000:1000::/disk/alice:\n")
    (root / "site.toml").write_text(SITE)
    console = re.sub(r"\x1b\[[0-9;]*m", "", boot(root, SCRIPT))
    for expected in [
        r"home +/disk/alice +2M +8M +25% +no +the kernel's quota",
        r"project +/disk/project +2M +5M +40% +no +the kernel's quota",
        r"it ran out of disk space or quota \[quota\]",
        r"the job writes to home, which has used 8M of its 8M",
    ]:
        assert re.search(expected, console), console
