"""The packages that `make test-packages` builds, each on a system that has nothing else of ours."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
from harness import ROOT

# Whatever it starts ends with it.
ENTER = """
mount -t proc proc "$1/proc"; mount --rbind /dev "$1/dev"
exec chroot "$2" "$1" sh -ec "$3"
"""


class System:
    def __init__(self, folder):
        if os.geteuid() != 0:
            pytest.skip("only root can enter another root folder")
        self.folder = folder

    def run(self, script, uid=0):
        words = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec", ENTER, "sh"]
        done = subprocess.run(
            [*words, self.folder, f"--userspec={uid}:{uid}", script],
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/home/ada" if uid else "/root"},
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture
def built():
    def newest(pattern):
        found = sorted(ROOT.glob(pattern), key=os.path.getmtime)
        return found[-1] if found else pytest.skip(f"there is no {pattern}: make test-packages")

    return newest


@pytest.fixture
def old_system(tmp_path):
    """BusyBox and the glibc 2.28 of Enterprise Linux 8, with no other library."""
    system = System(tmp_path / "root")
    glibc = ROOT / ".cache/portable-compiler/x86_64-conda-linux-gnu/sysroot/lib64"
    (system.folder / "lib64").mkdir(parents=True)
    for library in [*glibc.glob("*-2.28.so"), *glibc.glob("*.so.[0-9]")]:
        if not library.name.startswith(("libgcc", "libstdc")):
            shutil.copy(library, system.folder / "lib64")
    for folder in ("bin", "dev", "etc", "proc", "root", "tmp", "home/ada", "var/lib"):
        (system.folder / folder).mkdir(parents=True)
    os.chown(system.folder / "home/ada", 1000, 1000)
    (system.folder / "tmp").chmod(0o1777)
    users = "root:x:0:0::/root:/bin/sh\nada:x:1000:1000::/home/ada:/bin/sh\n"
    (system.folder / "etc/passwd").write_text(users)
    shutil.copy("/bin/busybox", system.folder / "bin")
    subprocess.run(["chroot", system.folder, "/bin/busybox", "--install", "-s", "/bin"], check=True)
    return system


@pytest.fixture
def debian(tmp_path):
    """The least of this machine's Debian release."""
    system = System(tmp_path / "root")
    release = subprocess.getoutput(". /etc/os-release; echo $VERSION_CODENAME")
    words = ["debootstrap", "--variant=minbase", release, system.folder]
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
    shutil.copy("/etc/hosts", system.folder / "etc")
    yield system
    shutil.rmtree(system.folder)
